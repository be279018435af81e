"""Rows whose label says that they sum up others: totals, and opening and closing balances."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from .cells import Row, bytes_of, filled, row_of, unguarded
from .header import Sample

Role: TypeAlias = Literal["total", "opening", "closing"]

LABEL_COLUMNS = 3
BALANCE_LABEL_COLUMNS = 6
# In these last rows, a label may stand in any column.
LAST_ROWS = 10

_TOTAL = (
    "(grand |sub-? ?|sous-)?totals?|sum|summe|(gesamt|end|zwischen)summe|gesamt(betrag)?|insgesamt|"
    "total (general|général|geral)|totale|(sub|eind)?totaal|suma|summa|razem|итого|всего|合計|"
    "合计|总计|小計|小计|総計|합계"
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
        return (
            label.endswith(("total", "totals")) or self.is_plain or (self.is_last and bool(label))
        )

    @property
    def kinds(self) -> list[str]:
        return [Sample.kind(self.cells[at]) for at in filled(self.cells)]

    @property
    def line(self) -> str:
        return ", ".join(self.cells[at] for at in filled(self.cells))


def role_of(label: str) -> Role | None:
    return next((role for role, p in _PATTERNS.items() if re.search(p, label, re.IGNORECASE)), None)


def labelled_rows(batch: pa.Table, is_last: bool) -> dict[int, str]:
    labels = _matches(_label_columns(batch, LABEL_COLUMNS), _PATTERNS["total"])
    balances = f"{_PATTERNS['opening']}|{_PATTERNS['closing']}"
    labels |= _matches(_label_columns(batch, BALANCE_LABEL_COLUMNS), balances)
    if is_last:
        start = max(len(batch) - LAST_ROWS, 0)
        others = batch.slice(start).columns[LABEL_COLUMNS:-1]
        for at, label in _matches(others, rf"{_START}({_TOTAL})\W*$").items():
            labels.setdefault(start + at, label)
    return labels


def may_have_labels(batch: pa.Table) -> bool:
    chunks = (chunk for column in _label_columns(batch, LABEL_COLUMNS) for chunk in column.chunks)
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in chunks)
    return any(word in text for text in texts for word in (b"otal", b"OTAL", b"alance", b"ALANCE"))


def lacks_label(batch: pa.Table) -> bool:
    """Whether the last row has only numbers, where the row before it has a name."""
    if len(batch) < 2:
        return False
    before, last = (row_of(batch, len(batch) - back) for back in (2, 1))
    is_numbers = all(Sample.kind(cell) in ("number", "year") for cell in last if cell)
    return is_numbers and bool(before[0]) and not last[0]


def _label_columns(batch: pa.Table, count: int) -> list[pa.ChunkedArray]:
    return [*batch.columns[:count], *batch.columns[count:][-1:]]


def _has_words(column: pa.ChunkedArray) -> bool:
    return any(bytes_of(chunk)[0].max(initial=0) >= ord("A") for chunk in column.chunks)


def _matches(columns: list[pa.ChunkedArray], pattern: str) -> dict[int, str]:
    labels: dict[int, str] = {}
    for column in filter(_has_words, columns):
        found = pc.indices_nonzero(pc.match_substring_regex(column, pattern, ignore_case=True))
        for at, label in zip(found.to_pylist(), column.take(found).to_pylist(), strict=True):
            labels.setdefault(at, unguarded(label.strip()))
    return labels
