"""What the sandbox is asked: a formula's answer over some tables, or a sheet of steps."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from datetime import date
from typing import Any

from ..tables.ledger import Ledger
from ..values import Table, Value
from .counting import Counter
from .engine import Engine, Grid
from .result_columns import columns_of
from .serials import DIGITS, from_serial
from .sheets import open_sheets
from .syntax import Expression, FormulaError, Range, inlined, mapped, parse, walk

_ERRORS = {
    "Div": "#DIV/0!: it divides by zero, or averages no rows",
    "Na": "#N/A: a value that it looks for is not there",
    "Value": "#VALUE!: an argument is missing or of the wrong kind. A whole column has its header",
    "Ref": "#REF!: it refers to a cell outside its range",
    "Num": "#NUM!: a function has no value for these numbers",
    "Calc": "#CALC!: its result is empty",
    "Spill": "#SPILL!: an array in it is too large",
}


class Calculation:
    def __init__(self, files: Mapping[str, str], today: date) -> None:
        """`files` has the file of each sheet."""
        self._sheets = open_sheets(files)
        self._today = today
        self._ledger = Ledger()

    def watch(self, ledger: Ledger, *_: Any) -> AbstractContextManager[None]:
        self._ledger = ledger
        return nullcontext()

    def answer(self, formula: str) -> Value:
        """One value, a list for one row or column of them, or else a table."""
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
        columns = columns_of(expression, self._sheets)
        if len(columns) != len(grid[0]):
            columns = [("", False)] * len(grid[0])
        names = [name or f"column {at}" for at, (name, _) in enumerate(columns, 1)]
        dated = [is_date for _, is_date in columns]
        rows = tuple(tuple(map(_typed, row, dated)) for row in grid)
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
        counter = Counter(engine, self._sheets, self._ledger)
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


def _is_same(first: Grid, second: Grid) -> bool:
    return len(first) == len(second) and all(
        math.isclose(a, b, rel_tol=1e-12) if type(a) is type(b) is float else a == b
        for rows in zip(first, second, strict=True)
        for a, b in zip(*rows, strict=False)
    )


def _typed(cell: Any, is_date: bool) -> Value:
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        # A formula shows an empty cell as 0.
        return 0 if cell is None else cell
    if not math.isfinite(cell):
        raise FormulaError(f"The formula gives {_ERRORS['Num']}.")
    with suppress(OverflowError):
        if is_date and cell > 0:
            return from_serial(cell)
    return int(cell) if cell == int(cell) and abs(cell) < 10**DIGITS else cell
