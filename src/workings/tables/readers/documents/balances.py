"""Checking the rows taken from a document against the running balance that it prints."""

import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise, product

from workings.core.notes import Note
from workings.core.quoting import counted
from workings.tables.readers.cells import Row, line_of
from workings.tables.readers.names import names_balance, names_code, role_of
from workings.tables.readers.notes import Doubt, quoted
from workings.tables.readers.numerals import DEBITS, numeral

MAX_AMOUNT_COLUMNS = 4

_SIDE = re.compile(r"(?i)debit|credit|withdraw|deposit|(paid|money) (in|out)|\b(soll|haben)\b")


@dataclass
class _Step:
    """From one balance to the next."""

    row: Row
    change: Decimal
    moved: list[list[Decimal]]
    """By column, the amounts that should explain it."""

    def holds(self, signs: tuple[int, ...] | None) -> bool:
        """With no signs, some other column says which way each amount goes."""
        if signs:
            return self.change == sum(s * sum(m) for s, m in zip(signs, self.moved, strict=True))
        sums = {Decimal(0)}
        for amount in self.moved[0][:12]:
            sums = {total + sign * amount for total in sums for sign in (1, -1)}
        return self.change in sums


def balance_notes(rows: list[Row]) -> list[Note]:
    """A note that the balance bears the rows out, or a doubt. Nothing if it has no such column."""
    top = next((at for at, row in enumerate(rows[:20]) if _balance_column(row)), None)
    if top is None:
        return []
    header, body = rows[top], rows[top + 1 :]
    balance = _balance_column(header)
    marks = [form.marks for row in body if (form := numeral(row[balance]))]
    mark = max(".,", key=lambda mark: sum(mark in found for found in marks))
    values = [[_amount(cell, mark) for cell in row] for row in body]
    columns = [
        at
        for at, name in enumerate(header)
        if at != balance
        and not names_code(name)
        and 2 * sum(row[at] is not None for row in values) > sum(bool(row[at]) for row in body)
    ][-MAX_AMOUNT_COLUMNS:]
    plans: list[tuple[int, ...] | None] = [*filter(any, product((1, -1, 0), repeat=len(columns)))]
    if len(columns) == 1 and not any((row[columns[0]] or 0) < 0 for row in values):
        plans.append(None)
    pairs = list(zip(body, values, strict=True))
    orders = [_steps(order, balance, columns) for order in (pairs, pairs[::-1])]
    trials = (([s for s in steps if not s.holds(p)], steps) for steps in orders for p in plans)
    wrong, steps = min((t for t in trials if t[1]), key=lambda t: len(t[0]), default=([], []))
    # A list of customers has balances too, which do not run.
    is_running = 2 * len(wrong) <= len(steps) or sum(map(bool, map(_SIDE.search, header))) > 1
    if not (steps and is_running):
        return []
    if not wrong:
        return [Note("running-balance", f"The amounts agree with {quoted(header[balance])}.")]
    text = (
        f"The amounts do not lead to {quoted(header[balance])} in {counted(len(wrong), 'row')}, "
        f"starting with {quoted(line_of(wrong[0].row))}, so a row may be missing or misread; "
        "compare the table with the document."
    )
    return [Doubt("running-balance", text)]


def _balance_column(row: Row) -> int:
    """Its place in a header, or 0. A row such as "Opening balance | 90.00" is no header."""
    is_header = sum(map(bool, row)) > 2 and not any(map(numeral, row))
    return max((at for at, name in enumerate(row) if is_header and names_balance(name)), default=0)


def _amount(cell: str, mark: str) -> Decimal | None:
    form = numeral(cell)
    if not (form and form.digits and mark in form.marks):
        return None
    size = Decimal(re.sub(rf"[^\d{mark}]", "", form.digits).replace(mark, "."))
    return -size if form.negative or form.side in DEBITS else size


def _steps(
    rows: list[tuple[Row, list[Decimal | None]]], balance: int, columns: list[int]
) -> list[_Step]:
    def is_summary(row: Row) -> bool:
        """A total adds nothing to the balance. A payment to Total Fuels has a date."""
        return bool(role_of(line_of(row)))

    steps = []
    known = [at for at, (_, values) in enumerate(rows) if values[balance] is not None]
    for start, end in pairwise(known):
        records = [values for row, values in rows[start + 1 : end + 1] if not is_summary(row)]
        moved = [[amount for values in records if (amount := values[at])] for at in columns]
        row, change = rows[end][0], (rows[end][1][balance] or 0) - (rows[start][1][balance] or 0)
        # Another account starts from its own balance, and a total may sum the balances.
        if any(moved) or not {"opening", "total"} & set(map(role_of, row)):
            steps.append(_Step(row, Decimal(change), moved))
    return steps
