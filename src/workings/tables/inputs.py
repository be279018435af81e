"""What a caller passed as data, checked and turned into files that the sandbox can read."""

import hashlib
import os
import re
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from workings.core.errors import InputError
from workings.core.notes import Note
from workings.core.settings import ReadOptions
from workings.core.sources import Source
from workings.languages.python.values import numbers_rows
from workings.tables.addresses import TableCopy
from workings.tables.dataset import DataFile, UploadedFile
from workings.tables.folders import MAX_FILES, files_in, is_several, name_of, notes_on_unread
from workings.tables.readers.rules import FORMATS, MAX_MB, format_of, unused_name

# A path, a `DataFile`, or a pandas or Polars frame, whose type cannot be named without an import.
DataInput: TypeAlias = str | os.PathLike[str] | Any
DataInputs: TypeAlias = Sequence[DataInput] | Mapping[str, DataInput]

MAX_INPUTS = 50
# These are parsed whole, where the rest are streamed.
MAX_MB_IN_MEMORY = {"workbook": 100, "json": 200, "document": 100, "statement": 100}
# An address that may hold a password, which no message repeats.
_LOGIN = re.compile(r"\w\w:[/\\].*(@|password=)")


@dataclass(frozen=True)
class InputFile:
    name: str
    path: Path
    format: str
    is_frame: bool = False
    options: ReadOptions = field(default_factory=ReadOptions)
    inferred: ReadOptions = field(default_factory=ReadOptions)
    stands_in: bool = False
    """Whether it is read as an earlier file was."""
    address: str | None = None
    """For a copy of a PostgreSQL table, where it came from."""
    upload: str | None = None
    """The name that it came with, if it was uploaded."""
    notes: tuple[Note, ...] = ()
    """The decisions that were made in copying it."""
    members: tuple["InputFile", ...] = ()
    """For a folder, a pattern or a list, the files whose tables are stacked."""

    @property
    def own_name(self) -> str:
        """What its owner calls it. A file that stands in for another has that one's `name`."""
        is_on_disk = not (self.is_frame or self.address or self.format == "list")
        return self.upload or (self.path.name if self.stands_in and is_on_disk else self.name)

    @property
    def megabytes(self) -> int:
        return sum(file.path.stat().st_size for file in self.members or [self]) // 10**6

    def source(self) -> Source:
        path = None if self.is_frame or self.upload else self.address or str(self.path)
        if not self.members:
            return Source(name=self.name, path=path, upload=self.upload, sha256=checksum(self.path))
        parts = [member.source() for member in self.members]
        digest = hashlib.sha256(
            repr([(one.name, one.sha256) for one in parts]).encode()
        ).hexdigest()
        paths = [one.path for one in parts] if self.format == "list" else []
        source = Source(name=self.name, path=None if paths else path, sha256=digest)
        is_upload = any(one.upload for one in parts)
        return source.but(
            members=tuple(paths) * all(paths),
            upload=self.upload or self.name if is_upload else None,
        )


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def input_files(inputs: DataInputs, folder: Path) -> list[InputFile]:
    """Check each input, and save those that are frames in `folder`."""
    named = list(inputs.items()) if isinstance(inputs, Mapping) else [("", one) for one in inputs]
    if not 0 < len(named) <= MAX_INPUTS:
        raise InputError(f"Got {len(named)} data files. Pass between 1 and {MAX_INPUTS}.")
    return [
        _input_file(name, DataFile.of(one), folder / f"frame-{number}.parquet")
        for number, (name, one) in enumerate(named)
    ]


def _input_file(key: str, data: DataFile, frame_path: Path) -> InputFile:
    name = key or data.name
    if isinstance(copy := data.given, TableCopy):
        file = InputFile(
            name, copy.path, "parquet", address=str(copy.address), notes=(*copy.notes,)
        )
    elif isinstance(copy, UploadedFile):
        file = _uploaded(name or copy.name, copy)
    elif isinstance(data.given, list | tuple):
        file = _listed_files(name, data.given, frame_path)
    elif isinstance(data.given, str | os.PathLike):
        path = Path(data.given).expanduser()
        # An address may hold a `?`, and its password must reach no message.
        is_folder = is_several(path) and not _LOGIN.search(str(path))
        file = _folder(name, path) if is_folder else checked_file(name, path)
    else:
        file = saved_frame(name or "data", data.given, frame_path)
    return replace(file, options=data.options, inferred=data.inferred, stands_in=data.stands_in)


def _uploaded(name: str, copy: UploadedFile) -> InputFile:
    if not copy.members:
        return replace(checked_file(name, copy.path), upload=copy.name)
    members = tuple(_uploaded(one.name, one) for one in copy.members)
    notes = notes_on_unread(copy.unread)
    return InputFile(name, copy.path, "folder", upload=copy.name, notes=notes, members=members)


def _folder(name: str, path: Path) -> InputFile:
    files, notes = files_in(path)
    members = tuple(checked_file(*file) for file in files.items())
    return InputFile(name or name_of(path), path.absolute(), "folder", notes=notes, members=members)


def _listed_files(name: str, items: Sequence[Any], frame_path: Path) -> InputFile:
    is_nested = any(isinstance(one, list | tuple | Mapping) for one in items)
    if is_nested or not 0 < len(items) <= MAX_FILES:
        raise InputError(f"A list of data to stack takes from 1 to {MAX_FILES} files or frames.")
    members: list[InputFile] = []
    notes: tuple[Note, ...] = ()
    for at, item in enumerate(items):
        path = frame_path.with_stem(f"{frame_path.stem}-{at}")
        file = _input_file("", DataFile.of(item), path)
        for one in file.members or [file]:
            free = unused_name(one.name, [member.name for member in members])
            members.append(replace(one, name=free, options=file.options))
        notes += file.notes if file.members else ()
    return InputFile(name or "data", frame_path, "list", notes=notes, members=tuple(members))


def checked_file(name: str, path: Path, form: str | None = None) -> InputFile:
    name = name or path.name
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path} is no file. Name a file, such as sales.csv.")
        path.open("rb").close()
    except (OSError, ValueError) as error:
        if _LOGIN.search(str(path)):
            remedy = "Give a file's path, or a postgresql:// address as text"
            raise InputError(f"Cannot read data from that address. {remedy}.") from None
        cause = getattr(error, "strerror", error)
        raise InputError(f"Cannot read {path}: {cause}. Check the path.") from None
    named = format_of(path.name) or format_of(name)
    form = form or named or (None if path.suffix else "delimited")
    if form is None:
        raise InputError(f"Cannot read {name} as a table. Save it as one of: {' '.join(FORMATS)}.")
    file = InputFile(name, path.absolute(), form)
    if file.megabytes > (limit := MAX_MB_IN_MEMORY.get(form, MAX_MB)):
        can_stream = form in ("workbook", "json")
        remedy = "Save it as CSV, JSON Lines or Parquet" if can_stream else "Split it"
        raise InputError(f"{name} is over the limit of {limit:,} MB for its format. {remedy}.")
    logs = (Path(f"{path}{ending}") for ending in ("-wal", ".wal"))
    if form == "database" and any(log.exists() and log.stat().st_size for log in logs):
        raise InputError(
            f"{name} has changes that are still in its write-ahead log. "
            "Close the program that has it open, or checkpoint it."
        )
    return file


def saved_frame(name: str, frame: Any, path: Path) -> InputFile:
    libraries = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if hasattr(type(frame), "to_frame"):
        frame = frame.to_frame()
    if "polars" in libraries and hasattr(frame, "lazy"):
        frame.lazy().collect().write_parquet(path)
    elif "pandas" in libraries and hasattr(frame, "columns"):
        _save_pandas(frame, path)
    else:
        raise InputError(
            f"Cannot use a {type(frame).__name__} as data. Pass a path, or a data frame."
        )
    return InputFile(name, path, "parquet", is_frame=True)


def _save_pandas(frame: Any, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    def array(column: Any) -> Any:
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            # A column has one type, so one that mixes several travels as text.
            return pa.array(column.map(str, na_action="ignore"), from_pandas=True)

    if not numbers_rows(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    labels = (label if isinstance(label, tuple) else (label,) for label in frame.columns)
    names = [" ".join(map(str, label)).strip() for label in labels]
    arrays = [array(column) for _, column in frame.items()]
    pyarrow.parquet.write_table(pa.table(arrays, names=names), path)
