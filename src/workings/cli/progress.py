"""What a terminal shows while one question, or many, are being answered."""

import sys
import time
from datetime import timedelta
from typing import Self

from rich.console import Group, RenderableType
from rich.filesize import decimal
from rich.live import Live
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table as Grid

from workings.cli.display import listing
from workings.cli.terminal import err, say, styled
from workings.core.events import (
    Event,
    Executed,
    Notice,
    Progress,
    Prompted,
    Proposed,
    Retrying,
    Token,
)
from workings.core.model import Usage
from workings.core.working import Working
from workings.render.wording import clipped, cost_text, failure, printable
from workings.store.summaries import in_a_line

LINES_SHOWN = 16

# Into a log, a line now and then takes the place of the bar.
LOG_SECONDS = 15
MAX_NOTES = 10


class RunProgress:
    """Shows downloads and replies as they come, on standard error, and erases them afterwards."""

    def __init__(self) -> None:
        self._spinner = Spinner("dots", styled("Starting", "dim"))
        self._done: list[RenderableType] = []
        self._progress: Progress | None = None
        self._reply, self._has_answer = "", False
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
                self._done.append(styled(f"✗ {clipped(failure(outcome.error), 90)}", "dim"))
            case Proposed(candidate=candidate) if candidate.answer:
                found = clipped(in_a_line(candidate.answer), 60)
                if self._has_answer:
                    self._done.append(styled(f"Another attempt gave {found}", "dim"))
                else:
                    self._done.append(styled(f"{found}  is being checked", "bold"))
                self._has_answer = True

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


class BatchProgress:
    """Shows how many questions are done, their cost and the time left, on standard error."""

    def __init__(self) -> None:
        text = TextColumn("{task.description}", markup=False)
        self._bar = Bar(BarColumn(20), text, console=err, transient=True, refresh_per_second=2)
        self._task = self._bar.add_task("Starting", total=None)
        self._began = self._logged = time.monotonic()
        self._first: int | None = None
        self._notes: set[str] = set()

    def __enter__(self) -> Self:
        if err.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if err.is_terminal:
            self._bar.stop()

    def count(self, done: int, total: int, usage: Usage, remark: str = "") -> None:
        """The first count is the starting point, from which the rate is taken."""
        if self._first is None:
            self._first, self._began = done, time.monotonic()
        parts = [f"{done:,}/{total:,}", remark]
        if done > self._first:
            rate = (done - self._first) / max(time.monotonic() - self._began, 1e-3)
            left = timedelta(seconds=round((total - done) / rate))
            speed = f"{rate:.1f}/s" if rate >= 1 else f"{60 * rate:.1f}/min"
            parts += [speed, cost_text(usage) if usage.calls else "", f"{left} left"]
        self._show(" · ".join(filter(None, parts)), completed=done, total=total)

    def on_event(self, event: Event) -> None:
        """Shows slow work, such as a download, and each note the first time that it comes."""
        if isinstance(event, Notice) and len(self._notes) < MAX_NOTES:
            if event.message not in self._notes:
                say(event.message)
            self._notes.add(event.message)
        if isinstance(event, Progress):
            self._show(event.task + (f": {event.done / event.total:.0%}" if event.total else ""))

    def _show(self, text: str, completed: int | None = None, total: int | None = None) -> None:
        self._bar.update(self._task, description=printable(text), completed=completed, total=total)
        if not err.is_terminal and time.monotonic() - self._logged > LOG_SECONDS:
            self._logged = time.monotonic()
            say(text)
