"""The `Dataset` Protocol: all that the solver knows of a question's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from workings.core.execution import Failure, Job
from workings.core.record import Record
from workings.core.table_profile import TableInfo, TableProfile
from workings.core.working import Finding


@dataclass(frozen=True)
class Named:
    """An input under another name than its own. Unlike a mapping's keys, names may repeat."""

    name: str
    given: Any


class Source(Record):
    """One input, as the trail remembers it."""

    name: str
    path: str | None
    """None for a frame that was passed in memory."""
    sha256: str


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

    def advise(self, program: str, failure: Failure, *, schema_only: bool) -> str:
        """The failure as a model should read it: with the real names, or with no cell's value."""

    def review(self, program: str, *, sql: bool) -> Sequence[Finding]:
        """What the program's text alone shows against the tables."""

    def close(self) -> None: ...
