"""Choosing each column's type from the evidence, saying why, and converting its cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from .cells import quoted
from .dates import ORDERS, date_parts
from .evidence import BOOLEANS, Cells, Evidence, without_empty
from .numerals import to_numbers
from .rules import Options

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first"}


@dataclass(frozen=True)
class Reading:
    """How a column's cells become values."""

    kind: str
    """text, verbatim, integer, number, date, datetime or boolean."""
    convention: str | None = None
    """The decimal mark or the date order. Dates that were saved as numbers have none."""
    notes: Sequence[str] = field(default=(), compare=False)
    """Each with `{}` for the column's name, so that columns can share one."""
    remark: str = field(default="", compare=False)
    """What a model should know about the values."""

    def convert(self, cells: Cells) -> pa.Array:
        match self.kind:
            case "integer" | "number":
                kind = pa.int64() if self.kind == "integer" else pa.float64()
                return to_numbers(cells.text, cells.shapes, self.convention or ".", kind)
            case "date":
                return cells.moments(self.convention).cast(pa.date32(), safe=False)
            case "datetime":
                return cells.moments(self.convention)
            case "boolean":
                index = pc.index_in(pc.utf8_lower(cells.text), pa.array(list(BOOLEANS)))
                return pa.array(list(BOOLEANS.values())).take(index)
            case "verbatim":
                return without_empty(cells.verbatim)
        return without_empty(cells.composed)


def choose_readings(
    columns: Sequence[Evidence], options: Options, delimiter: str | None
) -> list[Reading]:
    """A column that could go either way follows the columns beside it that cannot."""
    typed = [column for column in columns if not column.counts["stray"]]
    marks = {marks[0] for column in typed if len(marks := _marks(column)) == 1}
    orders = {orders[0] for column in typed if len(orders := _orders(column)) == 1}
    mark = options.decimal or (marks.pop() if len(marks) == 1 else None)
    order = options.date_order or (orders.pop() if len(orders) == 1 else None)
    is_continental = mark == "," or (mark is None and delimiter == ";")
    readings = []
    for column in columns:
        asked = options.types.get(column.name)
        match asked or _sort(column):
            case "number":
                reading = _as_number(column, options, mark, is_continental, bool(asked))
            case "date":
                reading = _as_date(column, options, order, is_continental, bool(asked))
            case "boolean":
                reading = Reading("boolean", notes=_missing_notes(column, "boolean"))
            case _:
                reading = Reading("verbatim") if asked else _as_mixed(column)
        readings.append(reading)
    return readings


def _sort(column: Evidence) -> str:
    sorts = set(column.counts) - {"marker"}
    if sorts == {"number"} and column.may_be_serial and column.is_named_date:
        return "date"
    return sorts.pop() if len(sorts) == 1 else "text"


def _marks(column: Evidence) -> list[str]:
    return [mark for mark in ".," if all(mark in form.marks for form in column.numerals)]


def _orders(column: Evidence) -> list[str]:
    return [order for order in ORDERS if order not in column.misfits]


def _as_number(
    column: Evidence, options: Options, nearby: str | None, is_continental: bool, is_asked: bool
) -> Reading:
    forms, marks = column.numerals, _marks(column)
    if options.decimal:
        marks = [mark for mark in marks if mark == options.decimal]
    units = sorted({form.unit for form in forms})
    if not is_asked and (objection := _objection(column, marks, units)):
        return _as_text(column, f"Kept {{}} as text: {objection}.")
    unsure = next((cell for form, cell in forms.items() if form.is_ambiguous), None)
    mark = marks[0] if len(marks) == 1 else nearby or ("," if is_continental else ".")
    misfits = (cell for form, cell in forms.items() if mark not in form.marks)
    notes = _missing_notes(column, "number", next(misfits, None))
    if unsure and len(marks) == 2 and (is_continental or "," in unsure):
        role = "a decimal mark" if mark in unsure else "a thousands separator"
        other = "," if mark == "." else "."
        notes.append(
            f"Read the mark in {_cell(unsure)} in {{}} as {role}; "
            f'if that is wrong, pass --decimal "{other}".'
        )
    elif mark == "," and not options.decimal and any("," in form.digits for form in forms):
        notes.append("Read {} with a decimal comma (--decimal).")
    if column.may_be_serial and not is_asked:
        notes.append("Kept {} as numbers, though they may be dates (--column-type NAME=date).")
    unit = " ".join(units).strip()
    if unit == "%":
        notes.append("Read the percentages in {} as fractions: 5% is 0.05 (--column-type).")
        unit = "a fraction: 0.05 means 5%"
    elif dressed := [
        cell
        for form, cell in forms.items()
        if form.unit or (form.negative and cell[0] != "-") or not _is_bare(form.digits, mark)
    ]:
        notes.append(f"Read cells such as {_cell(dressed[0])} in {{}} as numbers (--column-type).")
    is_whole = all(form.is_whole(mark) for form in forms)
    return Reading("integer" if is_whole else "number", mark, notes, unit)


def _is_bare(digits: str, mark: str) -> bool:
    return not set(digits) & set(",.' ") - {mark}


def _objection(column: Evidence, marks: list[str], units: list[str]) -> str | None:
    """Why a column of numerals should not become numbers."""
    if code := next((cell for form, cell in column.numerals.items() if form.is_code), None):
        return (
            f"{_cell(code)} looks like a code, which a number would change "
            "(--column-type NAME=number)"
        )
    if not marks:
        cells = {form.marks: cell for form, cell in column.numerals.items() if len(form.marks) == 1}
        return (
            f"no one decimal mark fits {' and '.join(map(_cell, cells.values()))} "
            "(--decimal, with --column-type NAME=number)"
        )
    if len(set(units) - {""}) > 1 or units == ["", "%"]:
        one, other, *_ = {form.unit: cell for form, cell in column.numerals.items()}.values()
        return f"{_cell(one)} and {_cell(other)} differ in unit (--column-type NAME=number)"
    return None


def _as_date(
    column: Evidence, options: Options, nearby: str | None, is_continental: bool, is_asked: bool
) -> Reading:
    kind = "datetime" if column.has_time else "date"
    if not column.date_shapes:
        cell = _cell(column.examples.get("number", ""))
        notes = _missing_notes(column, "number")
        if not column.may_be_serial:
            notes.append("Read the numbers in {} that cannot be dates as missing.")
        notes.append(f"Read numbers such as {cell} in {{}} as dates (--column-type NAME=number).")
        return Reading(kind, None, notes)
    orders = [order for order in _orders(column) if options.date_order in (None, order)]
    if not orders and not is_asked:
        cells = " and ".join(map(_cell, dict.fromkeys(column.misfits.values())))
        return _as_text(
            column,
            f"Kept {{}} as text: no one date order fits {cells} "
            "(--date-order, with --column-type NAME=date).",
        )
    spellings = [date_parts(shape) or {} for shape in sorted(column.date_shapes)]
    is_dotted = any(parts.get("s") == "." for parts in spellings)
    guess = nearby or ("dmy" if is_continental or is_dotted else "mdy")
    order = orders[0] if len(orders) == 1 else guess
    other = "dmy" if order == "mdy" else "mdy"
    notes = _missing_notes(column, "date", column.misfits.get(order))
    if len(orders) == 2 and column.order_matters:
        notes.append(
            f"Dates such as {_cell(column.order_matters)} in {{}} could go either way, and were "
            f"read {_ORDER_NAMES[order]}; if that is wrong, pass --date-order {other}."
        )
    elif orders and other in column.misfits and not options.date_order:
        notes.append(
            f"Read the dates in {{}} {_ORDER_NAMES[order]}, "
            f"as {_cell(column.misfits[other])} shows (--date-order)."
        )
    if any(len(parts["year"]) == 2 for parts in spellings):
        notes.append("Read two-digit years in {} as 1930 to 2029 (--column-type).")
    if any("zone" in parts for parts in spellings):
        notes.append("Converted the times in {} to UTC (--column-type).")
    return Reading(kind, order, notes)


def _as_mixed(column: Evidence) -> Reading:
    """Text, with a warning where a few cells are all that keep it from being something else."""
    counts = column.counts
    for sort in ("number", "date"):
        others = sorted(set(counts) - {sort, "marker"})
        if counts[sort] >= sum(counts[other] for other in others) > 0:
            cell = _cell(column.examples[others[-1]])
            text = _as_text(
                column,
                f"Kept {{}} as text: {cell} is not a {sort}. To read such cells as missing, "
                f"pass --missing TEXT or --column-type NAME={sort}.",
            )
            return Reading("text", notes=text.notes, remark=f"mostly {sort}s, stored as text")
    return _as_text(column)


def _as_text(column: Evidence, *notes: str) -> Reading:
    if column.trimmed:
        notes += ("Trimmed the spaces around text in {} (--column-type NAME=text).",)
    if column.composed:
        notes += ("Joined separate accents to their letters in {} (--column-type NAME=text).",)
    return Reading("text", notes=notes)


def _missing_notes(column: Evidence, sort: str, misfit: str | None = None) -> list[str]:
    """Name each kind of cell that has no value in a column of this sort."""
    lost = [misfit, *(cell for other, cell in column.examples.items() if other != sort)]
    return [
        f"Read cells such as {_cell(cell)} in {{}} as missing (--column-type NAME=text)."
        for cell in lost
        if cell
    ]


def _cell(text: str) -> str:
    return quoted(text).replace("{}", "{ }")
