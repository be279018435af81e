"""An exception as the fields of a failure, with only the program's own lines."""

import errno
import traceback
from collections.abc import Mapping
from typing import Any

from ..answers import located
from ..limits import Limit, breach
from ..plain_values import TooLarge
from .alarm import LimitReached

MAX_MESSAGE = 1000

_LIMIT_OF_ERRNO: dict[int | None, Limit] = {
    errno.ENOMEM: "memory",
    errno.ENOSPC: "disk",
    errno.EFBIG: "disk",
    errno.EMFILE: "descriptors",
}
# How libraries written in C++ say the same.
_LIMIT_OF_WORDS: dict[str, Limit] = {
    "can't start new thread": "threads",
    "Out of Memory Error": "memory",
    "std::bad_alloc": "memory",
    "failed to map segment": "memory",
    "No space left on device": "disk",
    "File too large": "disk",
}


def describe(
    error: BaseException, filename: str, code: str, limits: Mapping[str, Any]
) -> dict[str, Any]:
    frames = [
        (line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == filename and line
    ]
    kind, words = "runtime", _words(error)
    if isinstance(error, SyntaxError) and not frames and error.filename in (filename, None):
        kind, words = "syntax", error.msg
        frames = [(error.lineno or 1, "<module>")]
    message = f"{type(error).__name__}: {words}".removesuffix(": ")
    limit = _limit(error, words)
    failure = breach(limit, limits) if limit else {"kind": kind, "message": message}
    return located(failure, frames, code)


def _words(error: BaseException) -> str:
    try:
        return " ".join(str(error)[:MAX_MESSAGE].split())
    except Exception:
        return ""


def _limit(error: BaseException, words: str) -> Limit | None:
    if isinstance(error, LimitReached):
        return error.limit
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, TooLarge):
        return "value"
    if isinstance(error, OSError) and error.errno in _LIMIT_OF_ERRNO:
        return _LIMIT_OF_ERRNO[error.errno]
    return next((limit for sign, limit in _LIMIT_OF_WORDS.items() if sign in words), None)
