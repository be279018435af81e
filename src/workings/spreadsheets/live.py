"""Live answers, made only of formulas that the sandbox has evaluated."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta

from workings.core.values import Table, Value, is_number
from workings.guest.formulas.serials import serial
from workings.guest.formulas.sheet_names import quoted
from workings.guest.formulas.syntax import inlined, parse, text_of, works_cell_by_cell
from workings.spreadsheets.cells import Formula, Input
from workings.spreadsheets.entry import Live
from workings.spreadsheets.steps import FIRST_ROW, Row
from workings.spreadsheets.translation import Cells

HELD = "No formula: this is the run's value, and does not follow the inputs."
PARTLY_HELD = "Rests on a value that has no formula."


def live_formula(text: str, cells: Table, sheets: Mapping[str, Table]) -> Live:
    """`cells` is what the formula gave over `sheets`."""
    tree = parse(text, sheets)
    (first, *beside), *below = cells.rows
    size = len(cells.rows), len(cells.columns)
    formula = Formula(f"={text_of(tree)}", first, works_cell_by_cell(inlined(tree)), size)
    return Live(Table(cells.columns, ((formula, *beside), *below)), sheets)


def live_steps(
    rows: Sequence[Row], answer: Cells, evaluated: Mapping[str, Value], sheet: str
) -> Live | None:
    """A step keeps a formula only if that gave the run's own value. None if no step does."""
    lines: list[tuple[Value, ...]] = []
    held = set[str]()
    for number, row in enumerate(rows, FIRST_ROW):
        formula = next((one for one in row.formulas if agree(evaluated.get(one), row.value)), None)
        cell: Value
        if row.is_input:
            cell, remark = Input(row.value), "Input"
        elif formula:
            cell = Formula(f"={formula}", row.value)
            remark = PARTLY_HELD * bool(held & _cells_in(formula))
        else:
            cell, remark = row.value, HELD
        if remark in (HELD, PARTLY_HELD):
            held.add(f"B{number}")
        lines.append((row.label, cell, row.source, remark))
    if not any(isinstance(line[1], Formula) for line in lines):
        return None

    def linked(cells: Cells) -> Value:
        if isinstance(cells, dict):
            return {key: linked(one) for key, one in cells.items()}
        if isinstance(cells, list):
            return list(map(linked, cells))
        return Formula(f"={quoted(sheet)}!{cells}", rows[int(cells[1:]) - FIRST_ROW].value)

    return Live(
        linked(answer), {sheet: Table(("name", "value", "program", "remark"), tuple(lines))}
    )


def agree(computed: Value, recorded: Value) -> bool:
    """Whether a spreadsheet's value is the run's, to the digits that it works in."""
    computed, recorded = (
        serial(one) if isinstance(one, date | time | timedelta) else one
        for one in (computed, recorded)
    )
    if is_number(computed) and is_number(recorded):
        return -1e300 < recorded < 1e300 and math.isclose(computed, recorded, rel_tol=1e-10)
    return computed is not None and type(computed) is type(recorded) and computed == recorded


def _cells_in(formula: str) -> set[str]:
    spans = re.findall(r"\bB(\d+)(?::B(\d+))?", formula)
    return {f"B{row}" for top, end in spans for row in range(int(top), int(end or top) + 1)}
