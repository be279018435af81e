"""Progress through many questions, on standard error."""

import time
from datetime import timedelta
from typing import Self

from rich.progress import BarColumn, Progress, TextColumn

from workings.cli.terminal import err, printable, say
from workings.core import events
from workings.core.model import Usage

# Into a log, a line now and then takes the place of the bar.
LOG_SECONDS = 15
MAX_NOTES = 10


class Tally:
    def __init__(self) -> None:
        text = TextColumn("{task.description}", markup=False)
        self._bar = Progress(BarColumn(20), text, console=err, transient=True, refresh_per_second=2)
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

    def on_event(self, event: events.Event) -> None:
        """Shows slow work, such as a download, and each note the first time that it comes."""
        if isinstance(event, events.Notice) and len(self._notes) < MAX_NOTES:
            if event.message not in self._notes:
                say(event.message)
            self._notes.add(event.message)
        if isinstance(event, events.Progress):
            self._show(event.task + (f": {event.done / event.total:.0%}" if event.total else ""))

    def _show(self, text: str, completed: int | None = None, total: int | None = None) -> None:
        self._bar.update(self._task, description=printable(text), completed=completed, total=total)
        if not err.is_terminal and time.monotonic() - self._logged > LOG_SECONDS:
            self._logged = time.monotonic()
            say(text)


def cost_text(usage: Usage) -> str:
    return "cost unknown" if usage.cost is None else f"${usage.cost:,.4f}"
