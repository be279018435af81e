"""What a workbook is made from: runs, formulas, inputs, and the values that cells show."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from workings.core.run import Run
from workings.core.source_rows import SourceRows
from workings.core.sources import Source
from workings.core.values import Table, Value, is_number, text_form
from workings.core.working import Answer
from workings.languages.formula.cells import DIGITS, FIRST_DAY
from workings.store import Review


@dataclass(frozen=True)
class Formula:
    """A formula that Workings has evaluated. Nothing else is ever written as one."""

    text: str
    value: Value
    is_array: bool = False
    """Whether it works on ranges cell by cell, which a file has to say."""
    size: tuple[int, int] = (1, 1)
    """The rows and columns that it fills. `value` is that of the first cell."""
    is_total: bool = False
    """It adds up rows of a file, so its places will suit any value that it comes to have."""


@dataclass(frozen=True)
class Input:
    """A value that the reader is invited to change."""

    value: Value


def shown(cell: Value) -> Value:
    """The value that a cell shows: text for anything that a spreadsheet has no type for."""
    if isinstance(cell, Answer) and isinstance(cell.value, Table):
        return f"a table of {len(cell.value.rows):,} rows"
    if isinstance(cell, Answer) and cell.value is None:
        return cell.text
    value = cell.value if isinstance(cell, Answer | Formula | Input) else cell
    match value:
        case None | bool() | str() | timedelta():
            return value
        case float() if math.isnan(value):
            return None
        case datetime():
            fits = value.tzinfo is None and value.date() >= FIRST_DAY
        case date():
            fits = value >= FIRST_DAY
        case time():
            fits = value.tzinfo is None
        case _:
            fits = _fits_a_number_cell(value)
    return value if fits else text_form(value)


def _fits_a_number_cell(value: Value) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, Decimal) and not value.is_finite():
        return False
    return is_number(value) and -(10**DIGITS) < value < 10**DIGITS


@dataclass(frozen=True)
class LiveAnswer:
    """An answer that a spreadsheet can work out again."""

    answer: Value
    """The run's, with a `Formula` in place of each value that has one."""
    sheets: Mapping[str, Table] = field(default_factory=dict)
    """Those that the formulas read, under exactly these names."""


@dataclass(frozen=True)
class WorkbookRun:
    """A run to write into a workbook, with its inputs."""

    run: Run
    sources: Sequence[Source] = ()
    title: str = ""
    """Names its sheets, where a workbook holds several runs."""
    live: LiveAnswer | None = None
    source_rows: SourceRows | None = None
    review: Review | None = None


def time_format(value: Value) -> str | None:
    match value:
        case datetime():
            return "yyyy-mm-dd hh:mm:ss"
        case date():
            return "yyyy-mm-dd"
        case time():
            return "hh:mm:ss"
        case timedelta():
            # Excel cannot show a negative time.
            is_in_hours = value % timedelta(1) and value > timedelta(0)
            return "[h]:mm:ss" if is_in_hours else 'General "days"'
    return None
