"""What a terminal shows while a question is being answered."""

import sys
from typing import Self

from rich.console import Group, RenderableType
from rich.filesize import decimal
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table as Grid

from workings.cli.display import listing
from workings.cli.terminal import err, one_line, styled
from workings.core.events import Event, Executed, Progress, Prompted, Proposed, Retrying, Token
from workings.core.working import Working

LINES_SHOWN = 16


class Watcher:
    """Shows downloads and replies as they come, on standard error, and erases them afterwards."""

    def __init__(self) -> None:
        self._spinner = Spinner("dots", styled("Starting", "dim"))
        self._done: list[RenderableType] = []
        self._progress: Progress | None = None
        self._reply = ""
        self._live = Live(
            console=err,
            transient=True,
            get_renderable=self._render,
            redirect_stdout=False,
            refresh_per_second=8,
        )

    def __enter__(self) -> Self:
        if err.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()

    def on_event(self, event: Event) -> None:
        self._progress = event if isinstance(event, Progress) else None
        match event:
            case Progress(task=task):
                self._doing(task)
            case Prompted():
                self._doing("Reading the question")
                self._reply = ""
            case Token(text=text):
                self._doing("Writing")
                self._reply += text
            case Retrying(cause=cause, wait_seconds=seconds):
                self._doing(f"{cause} Trying again in {seconds:.0f} s")
                self._reply = ""
            case Executed(outcome=outcome) if outcome.error:
                self._done.append(styled(f"✗ {one_line(outcome.error.message, 90)}", "dim"))
            case Proposed(candidate=candidate) if candidate.answer:
                found = f"✓ {candidate.strategy}: {one_line(candidate.answer.text, 60)}"
                self._done.append(styled(found, "dim"))

    def confirm(self, program: str) -> bool | str:
        """Show a program and wait. Anything but yes or no goes back to the model."""
        self._live.stop()
        err.print(listing(Working(program=program)))
        err.print("Run it? [y]es, [n]o, or say what to change: ", end="")
        reply = sys.stdin.readline().strip()
        self.__enter__()
        if reply.lower() in ("y", "yes", "n", "no", ""):
            return reply.lower().startswith("y")
        return reply

    def _doing(self, task: str) -> None:
        self._spinner.update(text=styled(task, "dim"))

    def _render(self) -> RenderableType:
        status = Grid.grid(padding=(0, 2))
        if (progress := self._progress) and progress.total:
            amount = f"{progress.done / progress.total:.0%}"
            if progress.unit == "bytes":
                amount = f"{decimal(progress.done)} of {decimal(progress.total)}"
            status.add_row(
                self._spinner, ProgressBar(progress.total, progress.done, width=24), amount
            )
        else:
            status.add_row(self._spinner)
        lines = [line for line in self._reply.split("\n") if not line.startswith("```")]
        return Group(*self._done, status, styled("\n".join(lines[-LINES_SHOWN:])))
