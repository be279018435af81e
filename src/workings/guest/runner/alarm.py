"""Stopping a program from inside, which spares a session's variables. The host's kill backs it."""

import signal
from typing import Self

from ..limits import LONGEST_SECONDS, Limit


class LimitReached(BaseException):
    def __init__(self, limit: Limit) -> None:
        self.limit = limit


class Alarm:
    """`with alarm.after(seconds)` fails a block that runs late, even if it catches the signal."""

    def __init__(self) -> None:
        self._seconds, self._clock, self._rang = 0.0, signal.ITIMER_REAL, False
        self.install()

    def install(self) -> None:
        """Take the signals, which the last program may have used for itself."""
        signal.signal(signal.SIGALRM, self._ring)
        signal.signal(signal.SIGPROF, self._ring)

    def after(self, seconds: float, *, of_cpu: bool = False) -> Self:
        self._seconds, self._rang = min(seconds, LONGEST_SECONDS), False
        self._clock = signal.ITIMER_PROF if of_cpu else signal.ITIMER_REAL
        return self

    def __enter__(self) -> None:
        signal.setitimer(self._clock, self._seconds)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        signal.setitimer(self._clock, 0)
        # duckdb, for one, turns the interruption into an error of its own.
        if self._rang and kind is not LimitReached:
            raise LimitReached("time")

    def _ring(self, *_: object) -> None:
        self._rang = True
        raise LimitReached("time")
