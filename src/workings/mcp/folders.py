"""The folders that the user shares, and what an agent can learn of the files in them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from workings.core.errors import InputError
from workings.core.record import Record
from workings.mcp.results import MAX_TABLE_ROWS, MAX_TEXT_CHARACTERS
from workings.solver import Solver
from workings.solver.attachments import PROSE, read_attachment
from workings.tables.description import Style
from workings.tables.profile import TableInfo
from workings.tables.readers.rules import format_of


class SharedFile(Record):
    path: str
    bytes: int
    modified: datetime


class FileList(Record):
    files: tuple[SharedFile, ...]
    next_offset: int | None
    """Null once there are no more."""


class FileContents(Record):
    tables: tuple[TableInfo, ...] = ()
    profile: str | None = None
    """Each column's range, values and blanks, with the first rows."""
    text: str | None = None
    """That of a document."""
    next_offset: int | None = None
    """Where the rest of the text starts."""


class Folders:
    def __init__(self, folders: Sequence[Path]) -> None:
        if missing := [folder for folder in folders if not folder.is_dir()]:
            raise InputError(f"{missing[0]} is not a folder. Check --folder.")
        self.paths = list(dict.fromkeys(folder.resolve() for folder in folders))

    def file(self, name: str, shown: str = "") -> Path:
        """A file, or a folder of them. The reader of a folder refuses any link in it."""
        # Resolved first, so that neither `..` nor a link leads out.
        paths = (
            [] if not name or "\0" in name else [(folder / name).resolve() for folder in self.paths]
        )
        for path in paths:
            if any(map(path.is_relative_to, self.paths)) and (path.is_file() or path.is_dir()):
                return path
        raise InputError(
            f"{shown or name!r} is not a file in a shared folder. "
            "The user shares one with --folder."
        )

    def files(self, names: Sequence[str]) -> list[Path]:
        return [self.file(name) for name in names]

    def listed(self, pattern: str, offset: int) -> FileList:
        files = tuple(islice(self._matching(pattern), offset, offset + MAX_TABLE_ROWS + 1))
        has_more = len(files) > MAX_TABLE_ROWS
        return FileList(
            files=files[:MAX_TABLE_ROWS], next_offset=offset + MAX_TABLE_ROWS if has_more else None
        )

    def _matching(self, pattern: str) -> Iterator[SharedFile]:
        for folder in self.paths:
            for path in _readable_in(folder):
                # Two folders may each have a file of one name.
                name = (path if self.paths[1:] else path.relative_to(folder)).as_posix()
                if fnmatch(f"/{name}".casefold(), f"*{pattern}*".casefold()):
                    with suppress(InputError, OSError, RuntimeError):
                        status = self.file(name).stat()
                        modified = datetime.fromtimestamp(int(status.st_mtime), UTC)
                        yield SharedFile(path=name, bytes=status.st_size, modified=modified)


def _readable_in(folder: Path) -> Iterator[Path]:
    """In order, without hidden files and Excel's lock files."""
    for parent, inner, names in os.walk(folder):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        for name in sorted(names):
            is_readable = format_of(name) or name.lower().endswith(PROSE)
            if is_readable and not name.startswith((".", "~$")):
                yield Path(parent, name)


async def inspected(path: Path, offset: int, solver: Solver) -> FileContents:
    """A file's tables as a program would get them, and its text if it is a document."""
    dataset, document = await read_attachment(path, solver)
    found, is_private = FileContents(), solver.settings.schema_only
    if dataset:
        with closing(dataset):
            profile = dataset.describe("", Style(schema_only=is_private))
        # Notes quote cells.
        tables = [
            one.but(notes=() if is_private else one.notes, note_details=())
            for one in dataset.tables
        ]
        found = FileContents(tables=tables, profile=profile)
    elif is_private:
        raise InputError(f"{path.name} has no table, and --schema-only keeps its text private.")
    if document is None or is_private:
        return found
    text, end = document.text, offset + MAX_TEXT_CHARACTERS
    return found.but(text=text[offset:end], next_offset=end if end < len(text) else None)
