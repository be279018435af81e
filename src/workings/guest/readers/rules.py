"""What may be read, under which names and within which limits. The host imports this too."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

MAX_COLUMNS = 2_000
DELIMITERS = ",;\t|"
MAX_TABLES = 100
MAX_UNPACKED_MB = 500

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"), "delimited"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson"), "json-lines"),
    **dict.fromkeys((".sqlite", ".sqlite3", ".db", ".duckdb", ".ddb"), "database"),
    ".json": "json",
}


class ReadError(Exception):
    """A file cannot be read. The message names the cause and the remedy."""


@dataclass(frozen=True)
class Options:
    """`ReadOptions`, which documents each field, as the sandbox receives it."""

    date_order: str | None = None
    decimal: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    encoding: str | None = None
    sheet: Sequence[str] = ()
    skip_rows: int | None = None
    header_rows: int | None = None
    footer_rows: int | None = None
    totals: str | None = None
    merged: str | None = None
    column_type: Sequence[str] = ()
    missing: Sequence[str] = ()
    hidden_rows: str | None = None
    earliest_year: int | None = None
    times: str | None = None
    inferred: Mapping[str, Any] | None = None
    """What an earlier file of this kind showed, for where this one leaves it open."""

    @property
    def before(self) -> "Options":
        return Options(**self.inferred or {})

    @property
    def types(self) -> dict[str, str]:
        """The type that was asked for, by column name."""
        return dict(entry.rsplit("=", 1) for entry in self.column_type)


def format_of(name: str) -> str | None:
    return FORMATS.get(PurePath(name).suffix.lower())


def table_names(source: str, parts: Sequence[str], taken: Collection[str]) -> list[str]:
    """A file's only table is named after the file, and several after their sheets."""
    stem = PurePath(source).stem if format_of(source) else source
    names: list[str] = []
    for part in parts if len(parts) > 1 else [""]:
        name = f"{stem}{part}" if part[:1] in ("", "#") else part
        name = name.replace("#", "_")
        if name != stem and name.casefold() in map(str.casefold, taken):
            name = f"{stem}_{name}"
        names.append(unused_name(name, [*taken, *names]))
    return names


def unused_name(name: str, taken: Collection[str]) -> str:
    # SQL does not tell names apart by their case.
    used = {other.casefold() for other in taken}
    candidate, number = name, 1
    while candidate.casefold() in used:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ReadError(
            f"a table has {columns:,} columns and the limit is {MAX_COLUMNS:,}; "
            "save the columns that you need in a new file"
        )
