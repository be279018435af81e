"""Python's parser, for use from any thread."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from workings.core.forks import on_fork

_turn = threading.RLock()
on_fork(before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release)


@contextmanager
def parsing() -> Iterator[None]:
    """Goes round each use of `ast.parse` or `symtable`, and hides their warnings.

    Two threads that parse at once can get a `SystemError`, or each other's warning filters.
    """
    with _turn, warnings.catch_warnings(action="ignore"):
        yield
