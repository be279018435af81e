"""Users' tables, as the rest of the product sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol, TypeVar

from pydantic import AfterValidator, BeforeValidator, NonNegativeInt

from workings.core.execution import Failure, Job
from workings.core.record import Record
from workings.core.run import Finding


def _separator(given: str | None) -> str | None:
    character = "\t" if given in ("tab", "\\t") else given
    if character is not None and (len(character) != 1 or not character.isascii()):
        raise ValueError("give one ASCII character, or tab")
    return character


def _encoding(name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise ValueError("name an encoding such as utf-8 or cp1252") from None
    return name


def _column_type(entry: str) -> str:
    if not entry.endswith(("=text", "=number", "=date")):
        raise ValueError("write NAME=text, NAME=number or NAME=date")
    return entry


def _one_or_more(given: object) -> object:
    return (given,) if isinstance(given, str) else given


Item = TypeVar("Item")
Repeatable = Annotated[tuple[Item, ...], BeforeValidator(_one_or_more)]


class ReadOptions(Record):
    """Overrides for the decisions made in reading a file. Each field is also a flag."""

    date_order: Literal["dmy", "mdy"] | None = None
    """How to read a date such as 03/04/2025."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, which says how to read a number such as 1,234."""
    delimiter: Annotated[str | None, AfterValidator(_separator)] = None
    """The character between a text file's cells, or `tab`."""
    quote: Literal['"', "'", "none"] | None = None
    """The character around a text file's cells, or `none`."""
    encoding: Annotated[str | None, AfterValidator(_encoding)] = None
    """A text file's encoding, such as cp1252."""
    sheet: Repeatable[str] = ()
    """Read only this sheet of a workbook, or this table of a database."""
    skip_rows: NonNegativeInt | None = None
    """How many rows stand above the header, empty ones included."""
    header_rows: NonNegativeInt | None = None
    """How many rows the header takes; 0 if there is none."""
    footer_rows: NonNegativeInt | None = None
    """How many rows of notes stand under the table, empty ones aside."""
    totals: Literal["keep", "drop"] | None = None
    """Keep or drop all rows labelled as totals, and not only those that add up."""
    merged: Literal["fill", "leave"] | None = None
    """Whether a label that is merged over several rows is repeated in each."""
    column_type: Repeatable[Annotated[str, AfterValidator(_column_type)]] = ()
    """NAME=text, NAME=number or NAME=date. Text is kept exactly as it was written."""
    missing: Repeatable[str] = ()
    """Text that stands for a missing value, such as TBD."""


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

    def review(self, program: str, *, sql: bool) -> Sequence[Finding]:
        """`data-not-read`, and `empty-filter` with the nearest real values."""

    def close(self) -> None: ...
