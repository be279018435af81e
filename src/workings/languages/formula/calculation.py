"""Calculates a formula over the tables, inside the sandbox, and counts its rows."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from workings.core.codec import Table, Value
from workings.languages.accounting import MAX_SEARCHED, Ledger, Steps, other_spellings
from workings.languages.formula.arguments import Grid
from workings.languages.formula.cells import DIGITS, FIRST_DAY, from_serial
from workings.languages.formula.corrections import parts_of
from workings.languages.formula.engine import Engine
from workings.languages.formula.syntax import (
    COMPARISONS,
    MAX_ROW,
    Call,
    Expression,
    FormulaError,
    Range,
    Token,
    inlined,
    mapped,
    parse,
    split,
    walk,
)

_MOST_DAYS = 10_000
_GIVE_DATES = frozenset({"DATE", "DATEVALUE", "EDATE", "EOMONTH", "TODAY", "WORKDAY"})
# The argument whose values a function chooses among.
_CHOOSE_FROM = {
    **dict.fromkeys(("", "AVERAGE", "FILTER", "IFERROR", "IFNA", "INDEX", "INT", "LARGE"), 0),
    **dict.fromkeys(("MAX", "MAXIFS", "MEDIAN", "MIN", "MINIFS", "SMALL", "SORT", "SORTBY"), 0),
    **dict.fromkeys(("TAKE", "UNIQUE"), 0),
    **dict.fromkeys(("CHOOSE", "IF"), 1),
    "XLOOKUP": 2,
}

Column = tuple[str, bool]
"""A column of a result: its header, if it is one of a table's, and whether it holds dates."""

_AGGREGATES = {"SUM": "sum", "AVERAGE": "mean", "COUNT": "count", "MAX": "max", "MIN": "min"}
_RELATIONS = {"": "==", "=": "==", "<>": "!="}

_ERRORS = {
    "Div": "#DIV/0!: it divides by zero, or averages no rows",
    "Na": "#N/A: a value that it looks for is not there",
    "Value": "#VALUE!: an argument is missing or of the wrong kind. A whole column has its header",
    "Ref": "#REF!: it refers to a cell outside its range",
    "Num": "#NUM!: a function has no value for these numbers",
    "Calc": "#CALC!: its result is empty",
    "Spill": "#SPILL!: an array in it is too large",
}


class _TableSheet:
    """A table with its header in row 1, whose columns are read as they are needed."""

    def __init__(self, path: str) -> None:
        import pyarrow.parquet

        self._file = pyarrow.parquet.ParquetFile(path, pre_buffer=False)
        self.names: tuple[str, ...] = tuple(self._file.schema_arrow.names)
        self.rows: int = self._file.metadata.num_rows
        self._columns: dict[int, list[Value]] = {}

    def column(self, number: int) -> list[Value]:
        """The cells under a header. Columns count from 1, and those past the table are empty."""
        if self.rows >= MAX_ROW:
            raise FormulaError("The table has more rows than a sheet can. Use SQL.")
        if number > len(self.names):
            return []
        if number not in self._columns:
            read = self._file.read([self.names[number - 1]], use_threads=False)
            self._columns[number] = list(map(_cell, read[0].to_pylist()))
        return self._columns[number]

    def name(self, number: int) -> str:
        return self.names[number - 1] if number <= len(self.names) else ""

    def whole(self) -> Table:
        columns = map(self.column, range(1, len(self.names) + 1))
        return Table(self.names, tuple(zip(*columns, strict=True)))


class Calculation:
    def __init__(self, files: Mapping[str, str], today: date) -> None:
        """`files` has the file of each sheet."""
        self._sheets = {name: _TableSheet(path) for name, path in files.items()}
        self._today = today
        self._ledger = Ledger()

    def watch(self, ledger: Ledger, *_: Any) -> AbstractContextManager[None]:
        self._ledger = ledger
        return nullcontext()

    def answer(self, formula: str) -> Value:
        """One value, a list for one column of them, or else a table."""
        table = self.cells(formula)
        cells = [cell for row in table.rows for cell in row]
        if len(cells) == 1:
            return cells[0]
        return cells if len(table.columns) == 1 else table

    def cells(self, formula: str) -> Table:
        expression = inlined(parse(formula, self._sheets))
        grid = self._evaluated(expression)
        for cell in (cell for row in grid for cell in row if isinstance(cell, dict)):
            raise FormulaError(f"The formula gives {_ERRORS.get(cell['kind'], 'an error')}.")
        columns = _columns_of(expression, self._sheets)
        if len(columns) != len(grid[0]):
            columns = [("", False)] * len(grid[0])
        names = [name or f"column {at}" for at, (name, _) in enumerate(columns, 1)]
        dated = [is_date for _, is_date in columns]
        # What was subtracted from a date may be a date too, which leaves a count of days.
        subtracts = any(sign.text == "-" for sign in split(expression, ("+", "-"))[1])
        typed = partial(_typed, earliest=_MOST_DAYS if subtracts else 0)
        rows = tuple(tuple(map(typed, row, dated)) for row in grid)
        return Table(("answer",) if len(names) == 1 else tuple(names), rows)

    def tables(self) -> dict[str, Table]:
        return {name: sheet.whole() for name, sheet in self._sheets.items()}

    def _evaluated(self, expression: Expression) -> Grid:
        engine = Engine(self._today)
        ranges = [node for node in walk(expression) if isinstance(node, Range)]
        for name in dict.fromkeys(one.sheet for one in ranges):
            sheet, own = self._sheets[name], [one for one in ranges if one.sheet == name]
            last = min(max(one.right for one in own), len(sheet.names))
            for at in range(min(last, *(one.left for one in own)), last + 1):
                engine.fill(name, at, [sheet.name(at), *sheet.column(at)])
        # A spreadsheet has a million empty rows under a table. One of them shows if they matter.
        has_columns = any(one.bottom is None for one in ranges)
        padded = engine.evaluate(self._bounded(expression, spare=1)) if has_columns else None
        counter = _RowCounter(engine, self._sheets, self._ledger)
        engine.on_call, engine.on_comparison = counter.call, counter.comparison
        grid = engine.evaluate(self._bounded(expression, spare=0))
        if padded and not _is_same(padded, grid):
            whole = next(one for one in ranges if one.bottom is None)
            rows = replace(whole, top=2, bottom=self._sheets[whole.sheet].rows + 1)
            raise FormulaError(
                f"The formula takes in the empty rows under the table. Name the rows: {rows.text}."
            )
        return grid

    def _bounded(self, expression: Expression, spare: int) -> Expression:
        # Columns of different sheets must stay equal in length.
        used = {node.sheet for node in walk(expression) if isinstance(node, Range)}
        last = max((self._sheets[name].rows for name in used), default=0) + 1 + spare
        return mapped(expression, lambda one: replace(one, bottom=one.bottom or last))


def evaluate_steps(cells: Sequence[Value], formulas: Sequence[str], today: date) -> list[Value]:
    """Each formula's value, or None, on a sheet with these cells in column B."""
    engine = Engine(today)
    engine.fill("steps", 2, cells)
    values: list[Value] = []
    for formula in formulas:
        values.append(None)
        with suppress(FormulaError):
            values[-1] = engine.evaluate(parse(formula, ["steps"], home="steps"))[0][0]
    return values


def _cell(value: Any) -> Value:
    match value:
        case None | "":
            return None
        case datetime() if value.date() >= FIRST_DAY:
            return datetime.combine(value.date(), value.time())
        case datetime():
            return str(value)
        case date():
            return value if value >= FIRST_DAY else str(value)
        case float() | Decimal() if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        case float() | Decimal():
            return float(value)
        case int():
            return value if abs(value) < 10**DIGITS else str(value)
    return value if isinstance(value, time | timedelta) else str(value)


def _columns_of(expression: Expression, sheets: Mapping[str, _TableSheet]) -> list[Column]:
    """As far as the formula's text shows. Empty where it does not."""
    terms, signs = split(expression, ("+", "-"))
    if signs and not split(expression, COMPARISONS)[1]:
        # A date plus days is a date, and one date less another is not.
        weights = [1, *(1 if sign.text == "+" else -1 for sign in signs)]
        dated = [any(is_date for _, is_date in _columns_of(term, sheets)) for term in terms]
        return [("", sum(w for w, is_date in zip(weights, dated, strict=True) if is_date) == 1)]
    match expression:
        case (Range(sheet, _, left, _, right),):
            return [_column(sheets[sheet], number) for number in range(left, right + 1)]
        case (Call(name),) if name in _GIVE_DATES:
            return [("", True)]
        case (Call("INDEX" | "VLOOKUP" as name, (first, second, (Token("number", at),), *_)),):
            table = _columns_of(first if name == "INDEX" else second, sheets)
            return table[int(float(at)) - 1 : int(float(at))] if float(at) else table
        case (Call("HSTACK", arguments),):
            return [one for part in arguments for one in _columns_of(part, sheets) or [("", False)]]
        case (Call(name, arguments),) if len(arguments) > _CHOOSE_FROM.get(name, len(arguments)):
            return _columns_of(arguments[_CHOOSE_FROM[name]], sheets)
    return []


def _column(sheet: _TableSheet, number: int) -> Column:
    first = next((cell for cell in sheet.column(number) if cell is not None), None)
    return sheet.name(number), isinstance(first, date)


class _RowCounter:
    """Enters a formula's matches, filters and aggregates in the ledger."""

    def __init__(self, engine: Engine, sheets: Mapping[str, _TableSheet], ledger: Ledger) -> None:
        self._engine, self._sheets, self._ledger = engine, sheets, ledger

    def call(self, call: Call) -> None:
        function = _AGGREGATES.get(re.sub("IFS?$", "", call.name))
        if not function or not call.arguments:
            return
        source = call.arguments[2 if call.name.endswith("IF") and len(call.arguments) > 2 else 0]
        if not (totalled := self._rows(source)):
            return
        size = kept = _height(totalled)
        steps, tests = Steps(), list[Expression]()
        for at in (at for at, kind in enumerate(call.kinds) if kind == "c"):
            if not (tested := self._rows(call.arguments[at - 1])):
                return
            tests += [(tested,), call.arguments[at]]
            steps |= self._match(tested, call.arguments[at])
        if tests:
            kept = self._count(Call("COUNTIFS", tuple(tests)))
            steps = self._ledger.add(1, "filter", size, kept, steps)
        name = self._sheets[totalled.sheet].name(totalled.left)
        self._ledger.add(1, "aggregate", kept, 1, steps, function=function, columns=[name])

    def comparison(self, left: Expression, sign: str, right: Expression) -> None:
        if (tested := self._rows(left)) and len(wanted := self._engine.values(right)) == 1:
            both = (Token("infix", "&"), *right)
            if len(wanted[0]) == 1:
                self._match(tested, (Token("text", f'"{sign}"'), *both))

    def _match(self, tested: Range, criterion: Expression) -> Steps:
        sheet = self._sheets[tested.sheet]
        cells = sheet.column(tested.left)[tested.top - 2 : (tested.bottom or 1) - 1]
        value = self._engine.values(criterion)[0][0] if criterion else ""
        text = f"{value:.15g}" if isinstance(value, float) else str(value)
        sign, wanted = parts_of(text)
        facts: dict[str, Any] = {"function": _RELATIONS.get(sign, sign), "wanted": [wanted]}
        if any(isinstance(cell, date) for cell in cells):
            facts |= _about_a_day(wanted, cells)
        elif "*" in wanted or "?" in wanted:
            facts |= {"function": "contains", "wanted": [wanted.strip("*")]}
        elif sign in _RELATIONS and len(cells) <= MAX_SEARCHED:
            # A spreadsheet's own comparisons ignore case.
            others = (one for one in dict.fromkeys(cells) if str(one).lower() != wanted.lower())
            facts["missed"] = other_spellings(others, [wanted], "==")
        matched = self._count(Call("COUNTIF", ((tested,), criterion)))
        name = sheet.name(tested.left)
        return self._ledger.add(1, "match", len(cells), matched, Steps(), columns=[name], **facts)

    def _rows(self, expression: Expression) -> Range | None:
        """The part of a range that is rows of one column of a table."""
        match expression:
            case (Range(name, top, left, int(bottom), right),) if name in self._sheets:
                sheet = self._sheets[name]
                top, bottom = max(top, 2), min(bottom, sheet.rows + 1)
                if left == right <= len(sheet.names) and top < bottom:
                    return Range(name, top, left, bottom, right)
        return None

    def _count(self, call: Call) -> int:
        count = self._engine.values((self._engine.comparable(call),))[0][0]
        return int(count) if isinstance(count, float | int) else 0


def _height(place: Range) -> int:
    return (place.bottom or 0) - place.top + 1


def _about_a_day(wanted: str, cells: list[Any]) -> dict[str, Any]:
    with suppress(ValueError, OverflowError):
        is_serial = re.fullmatch(r"[\d.]+", wanted)
        day = from_serial(float(wanted)) if is_serial else date.fromisoformat(wanted)
        timed = (cell for cell in cells if isinstance(cell, datetime) and cell.time() != time())
        return {"wanted": [day], "same_day": sum(cell.date() == day for cell in timed)}
    return {}


def _is_same(first: Grid, second: Grid) -> bool:
    return len(first) == len(second) and all(
        math.isclose(a, b, rel_tol=1e-12) if type(a) is type(b) is float else a == b
        for rows in zip(first, second, strict=True)
        for a, b in zip(*rows, strict=False)
    )


def _typed(cell: Any, is_date: bool, earliest: int) -> Value:
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        # A formula shows an empty cell as 0.
        return 0 if cell is None else cell
    if not math.isfinite(cell):
        raise FormulaError(f"The formula gives {_ERRORS['Num']}.")
    with suppress(OverflowError):
        if is_date and cell > earliest:
            return from_serial(cell)
    return int(cell) if cell == int(cell) and abs(cell) < 10**DIGITS else cell
