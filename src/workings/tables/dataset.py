"""A question's data: the files that a caller names, and the tables that were parsed from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workings.core.errors import InputError
from workings.core.execution import Failure, Job, Limits
from workings.core.forks import ScratchFolder
from workings.core.settings import ReadOptions, Settings
from workings.core.sources import Source
from workings.tables.column_names import unit_columns
from workings.tables.description import Style, advise, describe
from workings.tables.profile import TableInfo, TableProfile

# Loading a frame takes up to twice its size, and a program then makes copies.
WORKING_ROOM = 3


@dataclass(frozen=True)
class UploadedFile:
    """A copy that will soon be gone, so a run records the name that it came with and no path."""

    path: Path
    name: str
    members: tuple["UploadedFile", ...] = ()
    """If it is a folder, the files whose tables are stacked."""
    unread: tuple[str, ...] = ()
    """The names of whatever else that folder held."""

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
        self.inferred, self.stands_in = inferred or ReadOptions(), inferred is not None

    @classmethod
    def of(cls, given: Any) -> "DataFile":
        return given if isinstance(given, DataFile) else cls(given)


class Dataset:
    """Files and frames, parsed once and ready for any number of programs."""

    sources: Sequence[Source]
    tables: Sequence[TableInfo]

    def __init__(
        self,
        sources: Sequence[Source],
        profiles: Sequence[TableProfile],
        cache: ScratchFolder,
        limits: Limits,
    ) -> None:
        self.sources, self.profiles, self._cache = tuple(sources), profiles, cache
        self.tables = tuple(table.info for table in profiles)
        self.paths = {table.name: f"inputs/{table.file}" for table in profiles}
        self.unit_columns = unit_columns(profiles)
        self.needs_sql = sum(t.bytes for t in profiles) * WORKING_ROOM > limits.memory_mb * 2**20
        """Whether the data is too large for data frames within the memory limit."""

    def with_files(self, job: Job) -> Job:
        """The job, able to read each of the tables' files as `inputs/NAME`."""
        names = (name for table in self.profiles for name in table.files.values())
        files = {name: Path(self._cache.name, name) for name in names}
        return replace(job, files={**job.files, **files})

    def describe(self, question: str, style: Style) -> str:
        """A profile for a prompt, with cell text fenced as data."""
        return describe(self.profiles, question, style)

    def advise(self, program: str, failure: Failure, *, schema_only: bool) -> str:
        """The failure as a model should read it: with the real names, or with no cell's value."""
        return advise(self.profiles, program, failure, schema_only=schema_only)

    def close(self) -> None:
        self._cache.cleanup()
