"""What a run records of its inputs: each file, how it was read, and its tables' shapes."""

import hashlib
from pathlib import PurePath
from typing import Any, Literal

from pydantic import Field, field_serializer

from workings.core.record import Record
from workings.core.settings import ReadOptions

ColumnType = Literal[
    "integer", "number", "text", "date", "datetime", "time", "duration", "boolean", "object"
]
DateOrder = Literal["dmy", "mdy", "ymd"]


def fingerprint(text: str) -> str:
    """Tells a category that was seen before from a new one, without holding its text."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


class ColumnShape(Record):
    name: str
    type: ColumnType
    blanks: int = 0
    unit: str | None = None
    date_order: DateOrder | None = None
    is_unique: bool = False
    categories: tuple[str, ...] = ()
    """The fingerprints of its texts, where they are few."""


class Layout(Record):
    """What a later file of its kind should have too. Its labels are fingerprints."""

    units: tuple[str, ...] = ()
    """The scales and the currencies that its titles state, such as `thousand` and `$`."""
    # These three are its `Opening`'s.
    labels: tuple[str, ...] = ()
    is_newest_first: bool | None = None
    signs: dict[str, dict[str, int]] = Field(default_factory=dict)


class TableShape(Record):
    name: str
    source: int
    """Which of the run's inputs it came from, counted from 0."""
    rows: int
    columns: tuple[ColumnShape, ...]
    layout: Layout | None = None
    """None in the runs of an earlier release."""
    period: tuple[str, ...] = ()
    """The first and the last day in its first column of dates."""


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
    members: tuple[str, ...] = ()
    """The paths of a list of files that were stacked. A folder or a pattern has a `path`."""
    sha256: str
    options: ReadOptions = Field(default_factory=ReadOptions)
    """Those that it was read with, whether they were given for it or for all files."""
    inferred: ReadOptions = Field(default_factory=ReadOptions)
    """What the reader worked out from its cells. A guess is left out, and so stays a doubt."""
    units: dict[str, str] = Field(default_factory=dict)
    """The currency or unit of each column that has one, for formatting results."""
    scale: str | None = None
    """Such as `thousand`, where its titles state one."""

    @property
    def given(self) -> str | list[str] | None:
        """What reads it again."""
        return self.path or list(self.members) or None

    @property
    def own_name(self) -> str:
        """What its owner calls it. A file that stands in for another has that one's `name`."""
        is_file = self.path and not self.upload and "://" not in self.path
        return PurePath(self.path or "").name if is_file else self.upload or self.name

    @field_serializer("options", "inferred")
    def _only_chosen(self, options: ReadOptions) -> dict[str, Any]:
        return chosen_in(options)
