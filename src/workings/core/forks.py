"""Living through a fork, as under gunicorn or `multiprocessing`.

A child inherits its parent's connections, processes and folders, but none of its threads. It must
neither use them nor tidy them away.
"""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from types import MethodType
from typing import Any

_starts: weakref.WeakKeyDictionary[object, Callable[[Any], None]] = weakref.WeakKeyDictionary()
# Kept for good, because freeing a client may close a connection that the parent still uses.
_inherited: list[dict[str, Any]] = []


def in_each_process(start: Callable[[], None]) -> None:
    """Call an object's method now, and again in each forked child while the object lives."""
    assert isinstance(start, MethodType)
    _starts[start.__self__] = start.__func__
    start()


def on_fork(**hooks: Callable[[], object]) -> None:
    """`os.register_at_fork`, where the system can fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


class ScratchFolder:
    """A private temporary folder, which only the process that made it removes."""

    def __init__(self, prefix: str) -> None:
        self.name = tempfile.mkdtemp(prefix=prefix)
        self.cleanup = weakref.finalize(self, _remove, self.name, os.getpid())


def _remove(folder: str, maker: int) -> None:
    if os.getpid() == maker:
        shutil.rmtree(folder, ignore_errors=True)


def _start_afresh() -> None:
    for owner, start in list(_starts.items()):
        _inherited.append(dict(vars(owner)))
        start(owner)


on_fork(after_in_child=_start_afresh)
