"""Users' tables, as the rest of the product sees them."""

from collections.abc import Sequence
from typing import Literal, Protocol

from workings.core.execution import Failure, Job, Outcome
from workings.core.record import Record
from workings.core.run import Finding


class ReadOptions(Record):
    """Overrides for the decisions made in reading a file. Each field is also a flag."""

    date_order: Literal["dmy", "mdy"] | None = None
    """How to read a date such as 03/04/2025."""


class Source(Record):
    """One input, as the trail remembers it."""

    name: str
    path: str | None
    """None for a frame that was passed in memory."""
    sha256: str


class ColumnInfo(Record):
    name: str
    type: str


class TableInfo(Record):
    name: str
    rows: int
    columns: tuple[ColumnInfo, ...]
    notes: tuple[str, ...] = ()
    """Each decision made in reading it, with the flag that overrides it."""


class Dataset(Protocol):
    """Files and frames, parsed once and ready for any number of programs."""

    @property
    def sources(self) -> Sequence[Source]: ...

    @property
    def tables(self) -> Sequence[TableInfo]: ...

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

    def review(self, program: str, outcome: Outcome, *, sql: bool) -> Sequence[Finding]:
        """`data-not-read`, and `empty-filter` with the nearest real values."""

    def close(self) -> None: ...
