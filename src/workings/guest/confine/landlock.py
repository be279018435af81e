"""Landlock: which paths a process may read and write."""

import functools
import os
import stat
import struct
from collections.abc import Iterable

from .libc import call, forbid_new_privileges

# These calls have the same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, _READ_FOLDER, _REMOVE_FOLDER, _REMOVE_FILE = (1 << n for n in range(1, 6))
_MAKE_FOLDER, _MAKE_FILE, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_READ = _READ_FILE | _READ_FOLDER
_WRITE = _WRITE_FILE | _REMOVE_FOLDER | _REMOVE_FILE | _MAKE_FOLDER | _MAKE_FILE
_OF_A_FILE = _READ_FILE | _WRITE_FILE | _TRUNCATE
# How many rights over files each version knows. Later versions know at least the last count.
_RIGHTS_KNOWN = (0, 13, 14, 15, 15, 16)


@functools.cache
def version() -> int:
    """The kernel's Landlock version, or 0 where it has none."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict_paths(readable: Iterable[str], writable: Iterable[str]) -> None:
    known = version()
    handled = (1 << _RIGHTS_KNOWN[min(known, len(_RIGHTS_KNOWN) - 1)]) - 1
    # TCP, abstract sockets and signals, which seccomp also denies.
    network, scopes = 0b11 * (known >= 4), 0b11 * (known >= 6)
    attributes = struct.pack("QQQ", handled, network, scopes)
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path in readable:
        _allow(ruleset, path, _READ)
    for path in writable:
        _allow(ruleset, path, (_READ | _WRITE | _REFER | _TRUNCATE) & handled)
    forbid_new_privileges()
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    target = os.open(path, os.O_PATH)
    if not stat.S_ISDIR(os.fstat(target).st_mode):
        rights &= _OF_A_FILE
    call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    os.close(target)
