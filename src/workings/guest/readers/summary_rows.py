"""Rows whose label says that they sum up others: totals, and opening and closing balances."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from .cells import Row, filled
from .kinds import kind_of

Role: TypeAlias = Literal["total", "opening", "closing"]

_TOTAL = (
    "(grand |sub-? ?|sous-)?totals?|sum|summe|(gesamt|end|zwischen)summe|gesamt(betrag)?|insgesamt|"
    "total (general|général|geral)|totale|(sub|eind)?totaal|suma|summa|razem|итого|всего|合計|"
    "合计|总计|小計|小计|総計|합계|totaux|totales|totali|totais|totalt|summen|soma|i alt|yhteensä|"
    "celkem|összesen|toplam|jumlah"
)
_BALANCE = r"bal(ance|\.)?"
_OPENING = (
    rf"(opening|beginning|starting|start|initial|previous|prior|old)( ledger| book)? {_BALANCE}|"
    rf"({_BALANCE} )?(brought forward|brought fwd|b/fwd|b/f|b/d)|{_BALANCE} forward|"
    "(anfangs|eröffnungs|start|begin)saldo|anfangsbestand|alter (kontostand|saldo)|saldovortrag|"
    "saldo (inicial|anterior|iniziale|precedente)|solde (initial|précédent|d'ouverture)|"
    "ancien solde|ingående saldo|期初余额|期首残高|前月繰越"
)
_CLOSING = (
    rf"(closing|ending|end|final|new|current)( ledger| book)? {_BALANCE}|"
    rf"({_BALANCE} )?(carried forward|carried fwd|c/fwd|c/f|c/d)|(end|schluss|eind)saldo|"
    "endbestand|neuer (kontostand|saldo)|saldo (final|finale|actual|atual)|"
    "solde (final|de clôture)|nouveau solde|utgående saldo|期末余额|期末残高|次月繰越"
)
# "Opening Balance Equity" is an account, so only a date or a bracket may follow.
_ENDING = (
    r"""[\s:*"]*((as of|as at|at|on|for|am|vom|per|zum|au|al|em|b/[fd]|c/[fd])\b.*|[-(\d].*)?$"""
)
_START = r"""^[\s*="]*"""
# A balance on some day, which only its place and the arithmetic make an opening or a closing one.
_ANY_BALANCE = rf"{_START}((account |daily )?{_BALANCE}|saldo( do dia)?|solde|kontostand){_ENDING}"
_ANY_TOTAL = f"{_TOTAL}|average|mean|overall|all"
_PATTERNS: dict[Role, str] = {
    "opening": rf"{_START}({_OPENING}){_ENDING}",
    "closing": rf"{_START}({_CLOSING}){_ENDING}|{_ANY_BALANCE}",
    "total": rf"""{_START}({_ANY_TOTAL})([\s:("].*)?$|\s(sub)?totals?:?\s*$""",
}
TOTAL_LABEL = _PATTERNS["total"]
BALANCE_LABEL = f"{_PATTERNS['opening']}|{_PATTERNS['closing']}"
PLAIN_TOTAL = rf"{_START}({_TOTAL})\W*$"


@dataclass(frozen=True)
class Suspect:
    """A row that may sum up others."""

    number: int
    """Its place among all the rows."""
    position: int
    """How many data rows come before it."""
    cells: Row
    label: str
    is_last: bool

    @cached_property
    def role(self) -> Role:
        is_first_balance = not self.number and re.search(_ANY_BALANCE, self.label, re.IGNORECASE)
        return "opening" if is_first_balance else role_of(self.label) or "total"

    @cached_property
    def is_known(self) -> bool:
        """Whether it was its label that made it a suspect, and not what it lacks."""
        return role_of(self.label) is not None

    @property
    def family(self) -> str | bool:
        """Rows that are totals or data together: those of one label, or of no known label."""
        return self.label if self.is_known else bool(self.label)

    @property
    def is_vague(self) -> bool:
        """Whether it takes arithmetic to show a closing balance. New Balance makes shoes."""
        return bool(re.search(rf"(?i)^(new|current)|{_ANY_BALANCE}", self.label))

    @property
    def is_subtotal(self) -> bool:
        if self.is_plain:
            return self.label.lower().startswith(("sub", "sous", "zwischen", "小"))
        is_bare = self.kinds.count("text") == 1 and len(self.kinds) < len(self.cells)
        is_worded = re.search(r"(?i)^(sub-?total|total (for|-))\s|\stotal:?$", self.label)
        return is_bare and bool(is_worded) and "date" not in self.kinds

    @property
    def is_plain(self) -> bool:
        """Whether its label says "total" and no more."""
        return bool(re.fullmatch(rf"(?i)\W*({_TOTAL})\W*", self.label))

    @property
    def says_total(self) -> bool:
        return bool(re.search(rf"(?i)^\W*({_TOTAL})\b|totals?\W*$", self.label))

    @property
    def is_called_total(self) -> bool:
        label = self.label.lower().rstrip(":")
        is_final = self.is_last and self.is_known
        return label.endswith(("total", "totals")) or self.is_plain or is_final

    @cached_property
    def kinds(self) -> list[str]:
        return [kind_of(self.cells[at]) for at in filled(self.cells)]

    @property
    def line(self) -> str:
        return ", ".join(self.cells[at] for at in filled(self.cells))


def role_of(label: str) -> Role | None:
    return next((role for role, p in _PATTERNS.items() if re.search(p, label, re.IGNORECASE)), None)
