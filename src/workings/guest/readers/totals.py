"""Total rows, which are dropped only when the arithmetic says that they are totals.

A row that looks like one is held back while the columns are typed, since its label would turn a
column of dates into text. If it then fails to add up, the table is read again with it.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from .body import without_rows
from .cells import Row, as_batch, counted, quoted, row_of
from .columns import Reading
from .evidence import Cells
from .header import Sample
from .rules import Options

LABEL_COLUMNS = 3
# More labels than this are a category called Total, not a report's totals.
MAX_LABELS = 5_000

_WORDS = (
    "(grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|insgesamt|zwischensumme|totale|totaal|"
    "suma|summa|razem|итого|всего|合計|合计|总计|小計|小计|総計|합계|average|mean|overall|all"
)
_LABEL = rf"^\s*({_WORDS})([\s:(].*)?$|\s(sub)?total:?\s*$"
_PLAIN_LABEL = re.compile(r"(grand |sub-? ?)?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Suspect:
    number: int
    """Its place among all the rows."""
    position: int
    """How many data rows come before it."""
    cells: Row
    label: str
    is_last: bool


class Totals:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._cleared: dict[int, Suspect] = {}
        self.start_pass()

    def start_pass(self) -> None:
        self._held: list[Suspect] = []
        self._seen = self._labels = 0

    def hold_back(self, batch: pa.Table, is_last: bool) -> pa.Table:
        if self._options.totals == "keep" or not len(batch):
            return batch
        # Matching every cell of a long file is slow, so its middle gets a quicker look first.
        is_likely = is_last or not self._seen or self._labels or _mentions_total(batch)
        labels = _labelled_rows(batch) if is_likely else {}
        self._labels += len(labels)
        if self._labels > MAX_LABELS:
            labels = {at: label for at, label in labels.items() if is_last and at == len(batch) - 1}
        if is_last and self._seen + len(batch) > 3 and _lacks_label(batch):
            labels.setdefault(len(batch) - 1, "")
        rows = [at for at in sorted(labels) if self._seen + at not in self._cleared]
        for at in rows:
            number, ends = self._seen + at, is_last and at == len(batch) - 1
            position = number - len(self._held)
            self._held.append(Suspect(number, position, row_of(batch, at), labels[at], ends))
        self._seen += len(batch)
        return without_rows(batch, rows)

    def confirm(self, data: Path, columns: dict[int, Reading]) -> bool:
        """Whether every held row is a total of `data`. Those that are not go back next time."""
        if not self._held:
            return True
        cells = as_batch([suspect.cells for suspect in self._held], len(self._held[0].cells))
        file = pyarrow.parquet.ParquetFile(data)
        sums = []
        for name, (at, reading) in zip(file.schema_arrow.names, columns.items(), strict=True):
            if reading.kind in ("integer", "number"):
                as_number = Reading("number", reading.convention)
                claims = as_number.convert(Cells(cells[at].combine_chunks(), self._options))
                values = file.read([name], use_threads=False)[0].to_numpy().astype(float)
                sums.append(_Sums(values, claims.to_pylist(), self._held, reading.kind))
        totals = self._true_totals(sums)
        others = (suspect for index, suspect in enumerate(self._held) if index not in totals)
        self._cleared.update((suspect.number, suspect) for suspect in others)
        return len(totals) == len(self._held)

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._held:
            labels = list(dict.fromkeys(suspect.label or "no label" for suspect in self._held))
            notes.append(
                f"Left out {counted(len(self._held), 'total row')} "
                f"({', '.join(map(quoted, labels[:3]))}{', …' * (len(labels) > 3)}); "
                "--totals keep keeps them."
            )
        if doubtful := [row.label for row in self._cleared.values() if _is_called_total(row)]:
            notes.append(
                f"Kept {counted(len(doubtful), 'row')} such as {quoted(doubtful[0])}, which the "
                "other rows do not add up to; --totals drop leaves them out."
            )
        return notes

    def _true_totals(self, sums: list["_Sums"]) -> set[int]:
        totals: list[int] = []
        for index, suspect in enumerate(self._held):
            is_ordered = self._options.totals == "drop" and _is_called_total(suspect)
            if is_ordered or self._adds_up(index, totals, sums):
                totals.append(index)
            else:
                for column in sums:
                    column.count_as_data(index)
        # Among many rows of a product called Total Care, one will add up by chance.
        rows = Counter(suspect.label for suspect in self._held)
        adding = Counter(self._held[index].label for index in totals)
        labels = {label for label in rows if 2 * adding[label] > rows[label]}
        return {at for at in totals if self._held[at].label in labels or self._held[at].is_last}

    def _adds_up(self, index: int, totals: list[int], sums: list["_Sums"]) -> bool:
        suspect = self._held[index]
        # It may close the rows since a recent total or since the top, or stand over its rows.
        starts = [*totals[-20:], -1] if suspect.label else [-1]
        spans = [(start, index) for start in starts]
        if suspect.label:
            spans += [(index, index + 1), (-1, len(self._held))]
        for start, end in spans:
            verdicts = [column.verdict(index, start, end) for column in sums]
            agreeing, differing = verdicts.count("sum"), verdicts.count("other")
            # To equal a single row is weak evidence, so it needs a second column or a clear label.
            if verdicts.count("copy") > 1 or _is_called_total(suspect):
                agreeing += verdicts.count("copy")
            is_plain = _PLAIN_LABEL.fullmatch(suspect.label)
            if agreeing > differing or (agreeing == differing > 0 and is_plain):
                return True
            is_mean = suspect.label.lower().startswith(("average", "mean"))
            if is_mean and verdicts.count("mean") > differing:
                return True
        return False


class _Sums:
    """One column's running sums at each suspect, with the table's ends before and after them."""

    def __init__(
        self, values: np.ndarray, claims: list[float | None], held: list[Suspect], kind: str
    ) -> None:
        places = [0, *(suspect.position for suspect in held), len(values)]
        parts = np.split(values, places[1:-1])
        self._sums = np.cumsum([0, *(np.nansum(part) for part in parts)])
        self._counts = np.cumsum([0, *(np.count_nonzero(part == part) for part in parts)])
        self._range = np.nanmin(values, initial=np.inf), np.nanmax(values, initial=-np.inf)
        self._claims = claims
        self._is_whole = kind == "integer"

    def count_as_data(self, index: int) -> None:
        if (claim := self._claims[index]) is not None:
            self._sums[index + 2 :] += claim
            self._counts[index + 2 :] += 1

    def verdict(self, index: int, start: int, end: int) -> str | None:
        claim = self._claims[index]
        total = self._sums[end + 1] - self._sums[start + 1]
        count = self._counts[end + 1] - self._counts[start + 1]
        if claim is None or claim == total == 0:
            return None
        # Shown figures are rounded, so a true total can miss their sum in the last place.
        last_place = 10.0 ** -len(repr(claim).partition(".")[2].rstrip("0"))
        slack = (count >= 10) * 2 if self._is_whole and claim > 1000 else 0
        slack = slack if self._is_whole else min(last_place * count**0.5, abs(claim) / 1000)
        if count and math.isclose(claim, total, abs_tol=slack):
            return "sum" if count > 1 else "copy"
        if count and math.isclose(claim, total / count, abs_tol=last_place / 2):
            return "mean"
        # A rate or a price in a total row is a blend of its column, and tells nothing.
        return None if self._range[0] <= claim <= self._range[1] and count > 1 else "other"


def _is_called_total(row: Suspect) -> bool:
    label = row.label.lower().rstrip(":")
    return label.endswith(("total", "totals")) or (row.is_last and bool(label))


def _label_columns(batch: pa.Table) -> list[pa.ChunkedArray]:
    return [*batch.columns[:LABEL_COLUMNS], *batch.columns[LABEL_COLUMNS:][-1:]]


def _mentions_total(batch: pa.Table) -> bool:
    chunks = (chunk for column in _label_columns(batch) for chunk in column.chunks)
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in chunks)
    return any(b"otal" in text or b"OTAL" in text for text in texts)


def _labelled_rows(batch: pa.Table) -> dict[int, str]:
    labels: dict[int, str] = {}
    for column in _label_columns(batch):
        found = pc.indices_nonzero(pc.match_substring_regex(column, _LABEL, ignore_case=True))
        for at, label in zip(found.to_pylist(), column.take(found).to_pylist(), strict=True):
            labels.setdefault(at, label.strip())
    return labels


def _lacks_label(batch: pa.Table) -> bool:
    """Whether the last row has only numbers, where the row before it has a name."""
    if len(batch) < 2:
        return False
    before, last = (row_of(batch, len(batch) - back) for back in (2, 1))
    is_numbers = all(Sample.kind(cell) in ("number", "year") for cell in last if cell)
    return is_numbers and bool(before[0]) and not last[0]
