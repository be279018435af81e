"""The settings that override the decisions made in reading a file."""

from typing import Literal

from workings.core.setting import setting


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


def _column_types(entries: tuple[str, ...]) -> tuple[str, ...]:
    if not all(entry.endswith(("=text", "=number", "=date")) for entry in entries):
        raise ValueError("write NAME=text, NAME=number or NAME=date")
    return entries


class Reading:
    date_order: Literal["dmy", "mdy"] | None = setting(None, "How to read a date like 03/04/2025.")
    decimal: Literal[".", ","] | None = setting(None, "The decimal mark, for a number like 1,234.")
    delimiter: str | None = setting(
        None, "The character between a text file's cells.", "CHAR|tab", check=_separator
    )
    quote: Literal['"', "'", "none"] | None = setting(None, "The character around those cells.")
    encoding: str | None = setting(None, "A text file's, such as cp1252.", "NAME", check=_encoding)
    sheet: tuple[str, ...] = setting((), "Read only this sheet or table.", "NAME")
    skip_rows: int | None = setting(None, "Rows above the header, empty ones included.", ge=0)
    header_rows: int | None = setting(None, "Rows in the header; 0 if there is none.", ge=0)
    footer_rows: int | None = setting(None, "Rows of notes under the table, less empty ones.", ge=0)
    totals: Literal["keep", "drop"] | None = setting(None, "For all rows labelled as totals.")
    merged: Literal["fill", "leave"] | None = setting(None, "Repeat a merged label in its rows.")
    column_type: tuple[str, ...] = setting(
        (), "Read a column as text, number or date.", "NAME=TYPE", check=_column_types
    )
    missing: tuple[str, ...] = setting((), "Text that means a missing value, such as TBD.", "TEXT")
