"""Amounts with no sign, whose direction is in another column: debit or credit, S or H, 收 or 支."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from workings.core.notes import Note
from workings.tables.readers.conversion import Conversion
from workings.tables.readers.evidence import Cells, Evidence
from workings.tables.readers.names import names_amount, names_balance, names_code, names_rate
from workings.tables.readers.notes import Doubt, listed, quoted

_OUT = (
    "debit|debits|debet|débit|débito|debito|dr|db|dbit|dbt|deb|d|-|−|out|paid out|money out|"
    "outflow|outgoing|sent|spend|spent|withdrawal|withdrawals|expense|expenses|expenditure|payment|"
    "disbursement|soll|s|belastung|lastschrift|ausgabe|ausgang|auszahlung|af|a|cargo|debe|gasto|"
    "egreso|retiro|saída|saida|despesa|dare|uscita|addebito|dépense|sortie|wn|obciążenie|borç|"
    "terhelés|t|uttag|дебет|расход|списание|支|支出|借|借方|出|出金|转出|출금|지출"
)
_IN = (
    "credit|credits|kredit|crédit|crédito|credito|cr|crdt|cdt|cre|cred|c|k|+|in|paid in|money in|"
    "inflow|incoming|received|receive|deposit|deposits|income|revenue|receipt|haben|h|gutschrift|"
    "einnahme|eingang|einzahlung|bij|b|abono|haber|ingreso|depósito|entrada|receita|avere|entrata|"
    "accredito|recette|entrée|ma|uznanie|alacak|jóváírás|j|insättning|кредит|приход|доход|"
    "зачисление|пополнение|收|收入|収入|贷|貸|贷方|貸方|入|入金|转入|입금|수입"
)
_SIGNS = dict.fromkeys(_OUT.split("|"), -1) | dict.fromkeys(_IN.split("|"), 1)
_NEITHER = {"/", "不计收支", "中性交易"}
_NAMES_DIRECTION = re.compile(
    r"(?i)deb(it|et).*[ck]red|[ck]red.*deb|soll.*haben|direction|\bsign|indicator|"
    r"kennz|\bsens\b|natur|"
    r"\b(d\W?c|c\W?d|d\W?k|s\W?h|t\W?j|dr\W*cr|cr\W*dr|af\W*bij)\b|cdtdbt|\+\W?-|收.?支|借.?贷"
)
# A sale is paid for by debit card or by credit card, and both are money in.
_NAMES_METHOD = re.compile(
    r"(?i)card|method|tender|funding|pay(ment)?[\W_]*(type|mode|by)|^payment$"
)


@dataclass(frozen=True)
class Direction:
    amount: int
    column: int
    name: str
    """Of the signed column."""

    def signed(self, amounts: pa.Array, cells: Cells) -> pa.Array:
        signs = cells.mapped(_sign_of, pa.int8())
        # Adding zero turns -0.0 into 0.0.
        return pc.add(pc.multiply(amounts, signs), 0)

    def notes(self, columns: Sequence[Evidence]) -> list[Note]:
        amount, words = columns[self.amount], sorted(columns[self.column].words or ())
        out = listed([word for word in words if _sign_of(word) == -1]) or "money out"
        text = (
            f"Added {quoted(self.name)}, which is {quoted(amount.name)} made negative for {out} "
            f"in {quoted(columns[self.column].name)}."
        )
        notes = [Note("direction", text, columns=(amount.name, self.name))]
        unknown = [word for word in words if word not in _NEITHER and not _sign_of(word)]
        has_blanks = columns[self.column].filled < amount.counts["number"]
        if others := [word for word in unknown if word] or [""] * has_blanks:
            text = f"{quoted(self.name)} is missing where the direction is {listed(others)}."
            notes.append(Doubt("direction", text, columns=(self.name,)))
        return notes

    def has_both(self, columns: Sequence[Evidence]) -> bool:
        return {-1, 1} <= set(map(_sign_of, columns[self.column].words or ()))


def directions(columns: Sequence[Evidence], plan: dict[int, Conversion]) -> list[Direction]:
    """Each column of directions, with the amounts that it belongs to, if those have no sign."""
    figures = [
        at
        for at, conversion in plan.items()
        if conversion.kind in ("integer", "number") and conversion.unit != "%"
        if not names_rate(name := columns[at].name) and (names_amount(name) or not names_code(name))
    ]
    found: list[Direction] = []
    for at in (at for at in plan if plan[at].kind == "text" and _holds_directions(columns[at])):
        if not figures:
            break
        amount = min(
            figures, key=lambda other: _unlikeliness(columns[other], plan[other], other - at)
        )
        figures.remove(amount)
        name = columns[amount].name
        has_signs = any(form.negative or form.side for form in columns[amount].numerals)
        # A second column of directions is that of the balance, and stands beside it.
        if not has_signs and (abs(amount - at) == 1 or not (found or names_balance(name))):
            found.append(Direction(amount, at, f"{name} signed"))
    return [one for one in found if all(one.name != column.name for column in columns)]


def _sign_of(word: str) -> int | None:
    return _SIGNS.get(unicodedata.normalize("NFKC", word).casefold().rstrip("."))


def _holds_directions(column: Evidence) -> bool:
    words = {word for word in column.words or () if word and word not in _NEITHER}
    known = {word for word in words if _sign_of(word)}
    has_both = len(set(map(_sign_of, known))) == 2
    # Beside C, which is then a cargo and no credit, A is an abono and not the Dutch af.
    is_ambiguous = {word.casefold() for word in known} == {"a", "c"}
    if not known or is_ambiguous or _NAMES_METHOD.search(column.name):
        return False
    if _NAMES_DIRECTION.search(column.name):
        return has_both or known == words
    # Letters may as well be grades, so under another name it takes a pair that is well known.
    letters = {word.casefold() for word in known if len(word) == 1 and word.isascii()}
    if letters:
        return known == words and letters in ({"d", "c"}, {"s", "h"}, {"+", "-"})
    is_plain = known == words and {word.casefold() for word in known} <= {"debit", "credit"}
    return is_plain or (has_both and len(words) <= len(known) + 2)


def _unlikeliness(column: Evidence, conversion: Conversion, offset: int) -> tuple[float, ...]:
    is_named = names_amount(column.name) and not names_balance(column.name)
    is_beside = abs(offset) == 1
    return (
        names_balance(column.name) and not (is_beside and offset < 0),
        not is_named and not (is_beside and conversion.kind == "number"),
        abs(offset + 0.1),
    )
