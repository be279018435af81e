"""Receives the files that a program made. Their names and sizes are the program's word."""

import mimetypes
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from workings.core.errors import InputError
from workings.core.execution import Artifact
from workings.core.files import numbered_names

_UNSAFE = re.compile(r"[^\w.,+=@()\- ]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MAX_NAME_BYTES = 200


class Collector:
    """Holds files in memory, or streams them to a folder, where it never replaces a file."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._name = ""
        self._file: BinaryIO | None = None
        self._done: dict[str, Artifact] = {}
        self._names: dict[str, Iterator[str]] = {}
        self.count = self.size = 0

    def begin(self, claimed_name: str) -> None:
        self._end()
        self.count += 1
        with self._saving():
            self._name = self._free_name(_safe_name(claimed_name))
            if self._folder:
                self._folder.mkdir(parents=True, exist_ok=True)
            self._file = (self._folder / self._name).open("xb") if self._folder else BytesIO()

    def write(self, data: bytes) -> None:
        if self._file is None:
            raise ValueError("a file's contents came before its name")
        self.size += len(data)
        with self._saving():
            self._file.write(data)
            self._file.flush()

    def finish(self) -> tuple[Artifact, ...]:
        self._end()
        done, self._done = self._done, {}
        return tuple(done.values())

    def discard(self) -> None:
        """Remove whatever `finish` has not handed over."""
        for artifact in self.finish():
            if artifact.path:
                artifact.path.unlink(missing_ok=True)

    def _free_name(self, wanted: str) -> str:
        # Going on from the last number given, so that many files of one name take linear time.
        return next(filter(self._is_free, self._names.setdefault(wanted, numbered_names(wanted))))

    def _is_free(self, name: str) -> bool:
        path = self._folder and self._folder / name
        return name not in self._done and not (path and (path.exists() or path.is_symlink()))

    def _end(self) -> None:
        if (file := self._file) is None:
            return
        self._file = None
        self._done[self._name] = Artifact(
            name=self._name,
            media_type=_media_type(self._name),
            size=file.tell(),
            path=self._folder and self._folder / self._name,
            content=file.getvalue() if isinstance(file, BytesIO) else b"",
        )
        with self._saving():
            file.close()

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot save the program's files in {self._folder}: {error.strerror}. "
                "Free some space or choose another folder."
            ) from error


_pythons_own_types = cache(mimetypes.MimeTypes)


def _media_type(name: str) -> str:
    # Python's own table comes first, since any installer can change Windows' registry.
    known = _pythons_own_types().guess_type(name)[0] or mimetypes.guess_type(name)[0]
    return known or "application/octet-stream"


def _safe_name(claimed: str) -> str:
    ending = claimed.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore")
    name = _UNSAFE.sub("_", ending).strip(". ").lstrip("-. ") or "file"
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name
