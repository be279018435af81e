"""A statement in any bank format, and the one table that a file's statements make."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TypeAlias

from workings.core.notes import Note
from workings.core.quoting import counted
from workings.tables.readers.cells import TRUE_POINT, in_batches, numbered
from workings.tables.readers.grids import TextTable
from workings.tables.readers.notes import Doubt, listed, quoted
from workings.tables.readers.rules import ReadError

Entry: TypeAlias = dict[str, str | Decimal | None]
"""A transaction's cells, by column. Its `amount` is negative for money that leaves the account."""

_ALWAYS = ("date", "amount")


@dataclass
class Statement:
    account: str = ""
    currency: str = ""
    opening: Decimal | None = None
    closing: Decimal | None = None
    details: dict[str, str] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def net(self) -> Decimal:
        amounts = (entry["amount"] for entry in self.entries)
        return sum((one for one in amounts if isinstance(one, Decimal)), Decimal(0))


def decimal(text: str | None, mark: str = "") -> Decimal | None:
    """Unless the decimal mark is known, it is the last point or comma."""
    if not text or not (text := re.sub(r"[\s'$£€]", "", text)):
        return None
    mark = mark or max(".,", key=text.rfind)
    plain = text.replace("," if mark == "." else ".", "").replace(mark, ".")
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", plain):
        raise ReadError(f"it has {quoted(text)} for an amount; download it again")
    return Decimal(plain)


def cut_short() -> ReadError:
    return ReadError("it ends in the middle of a statement; download it again")


def as_table(statements: list[Statement]) -> TextTable:
    """Every account is in it, so that no sum leaves one out unseen."""
    accounts: dict[tuple[str, str], list[Statement]] = {}
    for one in statements:
        accounts.setdefault((one.account, one.currency), []).append(one)
    entries = [
        entry | {"currency": entry.get("currency") or one.currency, "account": one.account}
        for one in statements
        for entry in one.entries
    ]
    names = dict.fromkeys(name for entry in entries for name in entry) or _ALWAYS
    columns = [n for n in names if n in _ALWAYS or any(e.get(n) not in (None, "") for e in entries)]
    rows = [[_cell(entry.get(name)) for name in columns] for entry in entries]
    notes = [note for one in statements for note in one.notes]
    notes += (note for own in accounts.values() for note in _checked(own))
    if len(accounts) > 1:
        text = f"It holds {len(accounts)} accounts: {listed([name for name, _ in accounts])}."
        notes.append(Note("accounts", text))
    currencies = sorted({str(entry["currency"]) for entry in entries} - {""})
    at = columns.index("amount")
    if len(currencies) > 1:
        text = f'The amounts are in {" and ".join(currencies)}; "currency" gives each row\'s.'
        notes.append(Doubt("mixed-currencies", text, places=(at,)))
    held = Counter(account for account, _ in accounts)
    details = {
        " ".join(
            [name, account, *[currency] * (held[account] > 1)] if len(accounts) > 1 else [name]
        ): value
        for (account, currency), own in accounts.items()
        for name, value in _details(own).items()
    }
    return TextTable(
        "",
        columns,
        lambda: numbered(in_batches(rows)),
        list(dict.fromkeys(notes)),
        remarks={at: "negative for money out"},
        units={at: currencies[0]} if len(currencies) == 1 else {},
        titles=[f"{name}: {value}" for name, value in details.items()],
    )


def _cell(value: str | Decimal | None) -> str:
    if isinstance(value, Decimal):
        return f"{value + 0:f}".replace(".", TRUE_POINT)
    return " ".join((value or "").split())


def _details(own: list[Statement]) -> dict[str, str]:
    first, last = own[0], own[-1]
    known = {"Account": first.account, "Currency": first.currency, **last.details}
    balances = {"Opening balance": first.opening, "Closing balance": last.closing}
    known |= {name: f"{value:f}" for name, value in balances.items() if value is not None}
    return {name: value for name, value in known.items() if value}


def _checked(own: list[Statement]) -> Iterator[Note]:
    """Each of an account's statements against its balances, and against the one before."""
    closed, agreed = None, 0
    for one in own:
        where = f" of {quoted(one.account)}" * bool(one.account)
        if None not in (closed, one.opening) and closed != one.opening:
            text = (
                f"A statement{where} closes at {closed:,f} and the next opens at "
                f"{one.opening:,f}, so one may be missing or repeated."
            )
            yield Doubt("balance", text)
        closed = one.closing
        if one.opening is None or one.closing is None:
            continue
        if one.opening + one.net == one.closing:
            agreed += 1
        else:
            text = (
                f"The transactions{where} take the opening balance of {one.opening:,f} to "
                f"{one.opening + one.net:,f}, but the closing balance is {one.closing:,f}; "
                "download the statement again."
            )
            yield Doubt("balance", text)
    if agreed == len(own):
        text = f"The amounts agree with the balances of {counted(agreed, 'statement')}."
        yield Note("balance", text)
    elif any(None in (one.opening, one.closing) for one in own):
        yield Note("balance", "It lacks an opening or a closing balance to check the amounts by.")
