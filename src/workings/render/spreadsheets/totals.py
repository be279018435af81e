"""Live formulas over a run's source rows, and the totals row under its tables.

A formula is written only where the run made such an aggregate, and the rows give its very figure.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from workings.core.run import Run
from workings.core.values import Table, Value, is_number
from workings.languages.formula.cells import quoted
from workings.languages.formula.syntax import letters
from workings.render.spreadsheets.cells import Formula, shown
from workings.tables.column_names import words
from workings.tables.readers.names import role_of

_FUNCTIONS = {"sum": "SUM", "mean": "AVERAGE", "count": "COUNT", "size": "COUNT"}
# A criterion reads a wildcard, an operator, a number or TRUE as more than text.
_PLAIN_KEY = re.compile(r"(?i)(?!true$|false$)[^\W\d][^*?~]{0,200}")
# After any of these a column may hold shares, ranks or running totals, whose sum means nothing.
_NOT_ADDING = re.compile(r"(?i)/|\b(\w*div|pct_change|cum\w+|rank|shift|diff|rolling|over)\b")
_WITH_SUBTOTALS = re.compile(r"(?i)\b(rollup|cube|grouping|margins)\b")
_UNITS = words("currency ccy curr währung devise moneda valuta unit uom")
_HELPERS = re.compile(r"\b(ageing|bridge)\(")


@dataclass(frozen=True)
class Totals:
    run: Run
    sheet: str
    """The name of the sheet that holds `rows`, under a header in its first row."""
    rows: Table | None
    """None unless all the source rows are there, each counted once."""

    def added_to(self, table: Table, first: int) -> tuple[Table, tuple[Value, ...]]:
        """The table with its formulas, and its totals row. `first` is its first row's number."""
        keys = [at for at, name in enumerate(table.columns) if name.casefold() in self._grouped_by]
        columns = [[row[at] for row in table.rows] for at in range(len(table.columns))]
        # A key that the program worked out, such as a year, would be taken for a sum.
        has_only_sums = self._only_adds and len(keys) >= len(self._grouped_by)
        adding = []
        for at, cells in enumerate(columns):
            if at not in keys and any(map(is_number, cells)):
                function, columns[at] = next(self._live(table, at, keys, first), ("", cells))
                adding += [at] * (function in ("SUM", "COUNT") or has_only_sums)
        live = Table(table.columns, tuple(zip(*columns, strict=True)))
        has_own = _WITH_SUBTOTALS.search(self.run.program or "")
        return live, () if has_own else _totals_row(table, adding, first)

    @cached_property
    def _grouped_by(self) -> set[str]:
        return {name.casefold() for step in self.run.row_steps for name in step.by}

    @cached_property
    def _aggregates(self) -> list[tuple[str, str]]:
        """Each one's function, and a column that it read or none."""
        steps = (step for step in self.run.row_steps if step.operation == "aggregate")
        pairs = ((step.function, name) for step in steps for name in (*step.columns, ""))
        return list(dict.fromkeys(pairs))

    @cached_property
    def _only_adds(self) -> bool:
        functions = {function for function, _ in self._aggregates}
        program = self.run.program or ""
        is_grouped = bool(self._grouped_by or _HELPERS.search(program))
        return (
            is_grouped and functions <= {"sum", "count", "size"} and not _NOT_ADDING.search(program)
        )

    def _live(
        self, table: Table, at: int, keys: Sequence[int], first: int
    ) -> Iterator[tuple[str, list[Value]]]:
        """Each function that gives all the figures of a column, with that column as formulas."""
        places = {
            name.casefold(): n for n, name in enumerate(self.rows.columns if self.rows else ())
        }
        by = [places.get(table.columns[key].casefold(), -1) for key in keys]
        labels = [[row[key] for key in keys] for row in table.rows]
        if not self.rows or -1 in by or not all(_is_plain(one) for each in labels for one in each):
            return
        groups, numbers = defaultdict(list), int(isinstance(self.rows.rows[0][0], str))
        for row in self.rows.rows:
            groups[_key([row[place] for place in by])].append(row)
        for name, column in self._aggregates:
            function = _FUNCTIONS.get(name, "")
            # Counting takes the rows' numbers, since the rows that were not counted are not there.
            place = numbers if function == "COUNT" else places.get(column.casefold())
            if not function or place is None:
                continue
            cells = ([row[place] for row in groups[_key(each)]] for each in labels)
            if all(map(_gives, [function] * len(labels), cells, (row[at] for row in table.rows))):
                tests = (zip(by, keys, strict=True) for _ in labels)
                texts = (self._formula(function, place, first + n, t) for n, t in enumerate(tests))
                yield (
                    function,
                    [
                        Formula(t, row[at], is_total=True)
                        for t, row in zip(texts, table.rows, strict=True)
                    ],
                )

    def _formula(
        self, function: str, place: int, row: int, tests: Iterator[tuple[int, int]]
    ) -> str:
        def cells(column: int) -> str:
            name, count = letters(column + 1), len(self.rows.rows) if self.rows else 0
            return f"{quoted(self.sheet)}!${name}$2:${name}${count + 1}"

        criteria = [f"{cells(by)},${letters(key + 1)}{row}" for by, key in tests]
        if not criteria:
            return f"={function}({cells(place)})"
        return f"={function}IFS({','.join([cells(place)] * (function != 'COUNT') + criteria)})"


def _is_plain(key: Value) -> bool:
    if isinstance(key, str):
        return bool(_PLAIN_KEY.fullmatch(key))
    return isinstance(shown(key), int | float | date) and not isinstance(key, bool)


def _key(cells: Sequence[Value]) -> tuple[Value, ...]:
    """As a criterion compares them."""
    return tuple(one.casefold() if isinstance(one, str) else str(shown(one)) for one in cells)


def _gives(function: str, cells: Sequence[Value], figure: Value) -> bool:
    numbers = [float(cell) for cell in map(shown, cells) if is_number(cell)]
    if not (numbers and is_number(shown(figure))):
        return False
    total = math.fsum(numbers)
    value = {"SUM": total, "COUNT": len(numbers), "AVERAGE": total / len(numbers)}[function]
    return math.isclose(value, figure, rel_tol=1e-12, abs_tol=1e-9)


def _totals_row(table: Table, adding: Sequence[int], first: int) -> tuple[Value, ...]:
    """None where the groups may be currencies, or where the table has a total of its own."""
    labels = [name for at, name in enumerate(table.columns) if at not in adding]
    if len(table.rows) < 2 or not adding or 0 in adding or words(" ".join(labels)) & _UNITS:
        return ()
    if any(isinstance(cell, str) and role_of(cell) for row in table.rows for cell in row):
        return ()
    row: list[Value] = ["Total", *[""] * (len(table.columns) - 1)]
    for at in adding:
        total = math.fsum(cell for one in table.rows if is_number(cell := shown(one[at])))
        cells = f"{letters(at + 1)}{first}:{letters(at + 1)}{first + len(table.rows) - 1}"
        row[at] = Formula(f"=SUM({cells})", total, is_total=True)
    return tuple(row)
