"""The settings that override the decisions made in reading a file."""

import re
from typing import Literal

from workings.core.setting import declared, setting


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
    if not all(entry.endswith(("=text", "=number", "=date", "=duration")) for entry in entries):
        raise ValueError("write NAME=text, NAME=number, NAME=date or NAME=duration")
    return entries


def file_option(entry: str) -> tuple[str, str, str]:
    """The file, the setting and the value in `FILE:OPTION=VALUE`."""
    names = [one.name.replace("_", "[-_]") for one in declared(Reading) if one.name != "for_file"]
    if not (parts := re.fullmatch(rf"(.+?):(?:--)?({'|'.join(names)})=(.*)", entry)):
        raise ValueError("write FILE:OPTION=VALUE with a reading option, as in a.csv:decimal=,")
    return parts[1], parts[2].replace("-", "_"), parts[3]


def _file_options(entries: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(filter(file_option, entries))


class Reading:
    date_order: Literal["dmy", "mdy", "ymd"] | None = setting(
        None, "How to read a date like 03/04/25."
    )
    earliest_year: int | None = setting(
        None, "The first year that two digits can stand for.", "YEAR", ge=1000, le=9000
    )
    times: Literal["local", "utc"] | None = setting(None, "How to read a time that has an offset.")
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
    totals: Literal["keep", "drop"] | None = setting(None, "For rows of totals and balances.")
    hidden_rows: Literal["keep", "drop"] | None = setting(None, "For a sheet's hidden rows.")
    merged: Literal["fill", "leave"] | None = setting(
        None, "Repeat a label that is merged, or written once, in its rows."
    )
    column_type: tuple[str, ...] = setting(
        (), "Read a column as text, number, date or duration.", "NAME=TYPE", check=_column_types
    )
    missing: tuple[str, ...] = setting((), "Text that means a missing value, such as TBD.", "TEXT")
    for_file: tuple[str, ...] = setting(
        (), "A reading option for one file alone.", "FILE:OPTION=VALUE", check=_file_options
    )
