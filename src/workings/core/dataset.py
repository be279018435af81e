"""The `Dataset` Protocol: all that the solver knows of a question's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, Protocol

from pydantic import Field, field_serializer

from workings.core.errors import InputError
from workings.core.execution import Failure, Job
from workings.core.record import Record
from workings.core.settings import ReadOptions, Settings
from workings.core.table_profile import TableInfo, TableProfile
from workings.core.working import Finding


@dataclass(frozen=True)
class UploadedFile:
    """A copy that will soon be gone, so a run records the name that it came with and no path."""

    path: Path
    name: str

    def __fspath__(self) -> str:
        return str(self.path)


class DataFile:
    """A file or a frame with a name or reading options of its own, such as `date_order="dmy"`.

    `inferred` is what an earlier file of its kind showed, as `Source.inferred` records it. It
    applies only where this file leaves the matter open.
    """

    def __init__(
        self, given: Any, /, *, name: str = "", inferred: ReadOptions | None = None, **options: Any
    ) -> None:
        if others := options.keys() - (ReadOptions.model_fields.keys() - {"for_file"}):
            raise InputError(f"{min(others)} is not an option for reading one file.")
        self.given, self.name = given, name
        self.options = Settings().updated(options).read_options
        self.inferred = inferred or ReadOptions()

    @classmethod
    def of(cls, given: Any) -> "DataFile":
        return given if isinstance(given, DataFile) else cls(given)


def chosen_in(options: ReadOptions) -> dict[str, Any]:
    """The options that are not at their defaults, as keywords."""
    return options.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)


def overridden(base: ReadOptions, changes: ReadOptions) -> ReadOptions:
    """`changes` over `base`. Types add up, by column, and so do the texts that mean missing."""
    types = {entry.rpartition("=")[0]: entry for entry in (*base.column_type, *changes.column_type)}
    missing = dict.fromkeys((*base.missing, *changes.missing))
    return base.but(**chosen_in(changes)).but(column_type=(*types.values(),), missing=(*missing,))


class Source(Record):
    """One input, as the trail remembers it."""

    name: str
    path: str | None
    """None for a frame that was passed in memory, and for an upload."""
    upload: str | None = None
    """The name that it was uploaded under, where `name` is the one that programs know."""
    sha256: str
    options: ReadOptions = Field(default_factory=ReadOptions)
    """Those that it was read with, whether they were given for it or for all files."""
    inferred: ReadOptions = Field(default_factory=ReadOptions)
    """What the reader worked out from its cells. A guess is left out, and so stays a doubt."""
    units: dict[str, str] = Field(default_factory=dict)
    """The currency or unit of each column that has one, for formatting results."""

    @property
    def is_upload(self) -> bool:
        # The first release recorded the path of the server's copy.
        return bool(self.upload) or PurePath(self.path or "").parent.match("workings-upload-*")

    @property
    def own_name(self) -> str:
        """What its owner calls it. A file that stands in for another has that one's `name`."""
        is_file = self.path and not self.is_upload and "://" not in self.path
        return PurePath(self.path or "").name if is_file else self.upload or self.name

    @field_serializer("options", "inferred")
    def _only_chosen(self, options: ReadOptions) -> dict[str, Any]:
        return chosen_in(options)


class Dataset(Protocol):
    """Files and frames, parsed once and ready for any number of programs."""

    @property
    def sources(self) -> Sequence[Source]: ...

    @property
    def tables(self) -> Sequence[TableInfo]: ...

    @property
    def profiles(self) -> Sequence[TableProfile]: ...

    @property
    def needs_sql(self) -> bool:
        """Whether the data is too large for a data frame within the memory limit."""

    def describe(self, question: str, *, schema_only: bool) -> str:
        """A profile for a prompt, within a token budget, with cell text fenced as data."""

    def attach(self, job: Job) -> Job:
        """The job, with `tables` and `df` defined for its program."""

    def query(self, job: Job) -> Job:
        """A job that runs `job.code` as one read-only SQL query over the tables."""

    def with_files(self, job: Job) -> Job:
        """The job, with the path of each table's Parquet file in its variable `files`."""

    def advise(self, program: str, failure: Failure, *, schema_only: bool) -> str:
        """The failure as a model should read it: with the real names, or with no cell's value."""

    def review(self, program: str, *, sql: bool) -> Sequence[Finding]:
        """What the program's text alone shows against the tables."""

    def close(self) -> None: ...
