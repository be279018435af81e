"""A recipe's answer beside the one of the period before, cell by cell."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from workings.core.values import Table, Value, is_number, text_form
from workings.core.working import Answer
from workings.recipes import RecipeAnswer, RecipeRun
from workings.render.figures import Figures, shortened
from workings.render.formats import Formats, units_of
from workings.render.tables import FIGURES, ColumnView, TableView, tables_in

_NO_TABLE = Table((), ())


class Figure(NamedTuple):
    table: str
    row: str
    column: str
    """Each of these three is empty where the answer has only one."""
    now: Answer | None
    before: Answer | None

    @property
    def label(self) -> str:
        return ", ".join(filter(None, self[:3]))

    @property
    def change(self) -> Answer | None:
        now, before = self.now, self.before
        if not (now and before and (now.unit, now.scale) == (before.unit, before.scale)):
            return None
        if not (_is_finite(now.value) and _is_finite(before.value)):
            return None
        change = _exactly(now.value) - _exactly(before.value)
        return Answer.of(change, "points" if now.unit == "%" else now.unit).but(scale=now.scale)


def figures_of(run: RecipeAnswer, result: RecipeRun) -> list[Figure]:
    """There is always one, though it is blank for a question that only draws."""
    answers = run.answer, run.previous and run.previous.answer
    now, before = (
        dict(tables_in(one.value)) if one and not _is_single(one) else {} for one in answers
    )
    formats = Formats(run.program or "", units_of(read.source for read in result.inputs_of(run)))
    figures = [
        figure
        for name in now | before
        for figure in _cells(name, now.get(name, _NO_TABLE), before.get(name, _NO_TABLE), formats)
    ]
    singles = [one if one and _is_single(one) else None for one in answers]
    return [Figure("", "", "", *singles)] * (any(singles) or not figures) + figures


def compared(
    run: RecipeAnswer, result: RecipeRun, max_rows: int, locale: Figures | None = None
) -> list[TableView]:
    """Each table has its rows' labels, and then three columns for each of its own, unless empty."""
    tables: dict[str, list[Figure]] = {}
    for figure in figures_of(run, result) if run.answer else ():
        if figure.now or figure.before:
            tables.setdefault(figure.table, []).append(figure)
    return [_view(name, some, max_rows, locale or Figures()) for name, some in tables.items()]


def _view(name: str, figures: list[Figure], max_rows: int, locale: Figures) -> TableView:
    rows = list(dict.fromkeys(one.row for one in figures))
    shown, cells = rows[:max_rows], {(one.row, one.column): one for one in figures}
    columns = [ColumnView(name="", is_numeric=False, cells=shown, in_full=shown)]
    for column in dict.fromkeys(one.column for one in figures):
        own = [cells.get((row, column), Figure(name, row, column, None, None)) for row in shown]
        columns += _three_columns(column or "This run", own, locale)
    left_out = f"The first {len(shown):,} of {len(rows):,} rows." if shown != rows else None
    return TableView(name=name, columns=[c for c in columns if any(c.cells)], left_out=left_out)


def _three_columns(name: str, figures: list[Figure], locale: Figures) -> Iterator[ColumnView]:
    triples = [(one.now, one.before, one.change) for one in figures]
    numbers = (one.display for row in triples for one in row if one and is_number(one.value))
    has_cents = any(re.fullmatch(r"-?\W?[\d,]+\.\d\d", text) for text in numbers)

    def written(answer: Answer | None) -> str:
        if not (answer and is_number(answer.value)):
            return answer.display if answer else ""
        text = shortened(answer.display)
        # Beside cents, 0.9 is written 0.90, and 5 is written 5.00.
        if has_cents and (found := re.fullmatch(r"(-?[^\w-]?)([\d,]{1,20})(\.\d)?", text)):
            text = f"{found[1]}{int(found[2].replace(',', '')):,}{found[3] or '.0'}0"
        return locale.number(text)

    heads = (name, None), ("Before", "was"), ("Change", "change")
    for (head, compares), answers in zip(heads, zip(*triples, strict=True), strict=True):
        cells, in_full = map(written, answers), [one.text if one else "" for one in answers]
        yield ColumnView(
            name=head, is_numeric=True, cells=cells, in_full=in_full, compares=compares
        )


def _cells(name: str, now: Table, before: Table, formats: Formats) -> Iterator[Figure]:
    keys = _keys([table for table in (now, before) if table.rows])
    new, old = _by_label(now, keys), _by_label(before, keys)
    columns = [one for one in dict.fromkeys((*now.columns, *before.columns)) if one not in keys]
    figures = [one for one in columns if any(is_number(row.get(one)) for row in new.values())]
    units = {
        column: formats.inherited(column, [c for c in figures if c != column]) for column in figures
    }
    for label in new | old:
        for column in columns:
            # A mapping's figures are named by their keys.
            unit = formats.inherited(label, ()) if now.columns == FIGURES else units.get(column)
            pair = [_answer(rows.get(label, {}).get(column), unit) for rows in (new, old)]
            if any(pair):
                yield Figure(name, label, column * (len(columns) > 1 or not label), *pair)
        if not columns:
            pair = [Answer.of("listed") if label in rows else None for rows in (new, old)]
            yield Figure(name, label, "", *pair)


def _keys(tables: Sequence[Table]) -> list[str]:
    """The fewest of the columns of labels that tell the rows apart."""
    keys: list[str] = []
    columns = [
        {head: [row[at] for row in t.rows] for at, head in enumerate(t.columns)} for t in tables
    ]
    shared = [
        head for head in (tables[0].columns if tables else ()) if all(head in c for c in columns)
    ]
    figures = [head for head in shared if any(any(map(is_number, c[head])) for c in columns)]
    is_list = any(len(table.rows) > 1 for table in tables)
    for head in shared:
        cells = [cell for one in columns for cell in one[head]]
        # Whole numbers that lead a table of figures are its years or its accounts.
        is_code = is_list and head == shared[0] and figures[1:] and {*map(type, cells)} == {int}
        if is_code or head not in figures:
            keys.append(head)
            labels = (
                [*zip(*(map(text_form, one[key]) for key in keys), strict=True)] for one in columns
            )
            if all(len(set(some)) == len(some) for some in labels):
                break
    return keys


def _by_label(table: Table, keys: Sequence[str]) -> dict[str, dict[str, Value]]:
    """Rows that share a label, or have none, are counted off."""
    rows, seen = {}, Counter[str]()
    for cells in table.rows:
        row = dict(zip(table.columns, cells, strict=True))
        label = " ".join("(blank)" if row[key] is None else text_form(row[key]) for key in keys)
        seen[label] += 1
        if not keys and len(table.rows) > 1:
            rows[f"Row {seen[label]}"] = row
        else:
            rows[label + f" ({seen[label]})" * (seen[label] > 1)] = row
    return rows


def _answer(cell: Value, unit: str | None) -> Answer | None:
    # A column in per cent holds fractions, and an answer in per cent does not.
    return (
        None if cell is None else Answer.of(cell, unit if is_number(cell) and unit != "%" else None)
    )


def _is_single(answer: Answer) -> bool:
    return answer.type not in ("none", "table", "object", "list", "set")


def _is_finite(value: Value) -> bool:
    return is_number(value) and (isinstance(value, int | Fraction) or math.isfinite(value))


def _exactly(number: Value) -> Fraction:
    # A float stands for the digits that are shown of it.
    return Fraction(text_form(number) if isinstance(number, float) else number)
