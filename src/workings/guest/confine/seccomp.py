"""The system call allowlist, which scripts/generate-seccomp compiles."""

import ctypes
import os
import struct
from pathlib import Path

from .libc import call

OWN_PID = 0x7E57AB1E
"""Stands in a compiled filter for the process's own id."""

_PR_SET_SECCOMP = 22
_SECCOMP_MODE_FILTER = 2
_INSTRUCTION_BYTES = 8


def filter_path(machine: str) -> Path:
    return Path(__file__).with_name(f"{machine}.bpf")


def compiled_filter() -> bytes:
    return filter_path(os.uname().machine).read_bytes()


def restrict_calls(template: bytes) -> None:
    program = template.replace(struct.pack("I", OWN_PID), struct.pack("I", os.getpid()))
    address = ctypes.cast(ctypes.c_char_p(program), ctypes.c_void_p).value
    header = struct.pack("HP", len(program) // _INSTRUCTION_BYTES, address)
    call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header, 0, 0)
