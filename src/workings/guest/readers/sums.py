"""A column's running sums, against which the rows that claim to sum it up are checked."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from .cells import Row, one_array
from .reading import Reading
from .rules import Options
from .summary_rows import Suspect
from .views import Cells

SUMMED = ("integer", "number", "duration")
# Fewer rows than this add up to another by chance.
MIN_SUMMED = 3


def amounts(rows: Sequence[Row], column: int, reading: Reading, options: Options) -> np.ndarray:
    """Some rows' cells in one column, as numbers or NaN."""
    cells = Cells(pa.array([row[column] for row in rows], pa.string()), options)
    if reading.kind == "integer":
        reading = replace(reading, kind="number")
    return _floats(reading.convert(cells))


def sums_the_others(row: int, columns: Sequence[pa.ChunkedArray]) -> bool:
    """Whether a row does so beyond chance: in two columns, or in one to three digits."""
    digits = []
    for values in (_floats(one_array(column)) for column in columns):
        claim, others = float(values[row]), np.nan_to_num(np.delete(values, row))
        if claim and np.count_nonzero(others) >= MIN_SUMMED and math.isclose(claim, others.sum()):
            digits.append(len(f"{abs(claim):.12g}".replace(".", "").strip("0")))
    return len(digits) > 1 or sum(digits) >= 3


def _floats(values: pa.Array) -> np.ndarray:
    numbers: np.ndarray = values.to_numpy(zero_copy_only=False)
    is_duration = pa.types.is_duration(values.type)
    return numbers / np.timedelta64(1, "s") if is_duration else numbers.astype(float)


class Sums:
    """The sums at each suspect, which is named by its index. -1 and their count are the ends."""

    def __init__(
        self, column: int, data: pa.ChunkedArray, claims: np.ndarray, held: list[Suspect]
    ) -> None:
        self.column = column
        self.claims = [None if math.isnan(claim) else claim for claim in claims.tolist()]
        values = _floats(one_array(data))
        parts = np.split(values, [suspect.position for suspect in held])
        self._sums = np.cumsum([0, *(np.nansum(part) for part in parts)])
        self._counts = np.cumsum([0, *(np.count_nonzero(part == part) for part in parts)])
        self._range = np.nanmin(values, initial=np.inf), np.nanmax(values, initial=-np.inf)
        self._is_whole = not pa.types.is_floating(data.type)

    def count_as_data(self, index: int) -> None:
        if (claim := self.claims[index]) is not None:
            self._sums[index + 2 :] += claim
            self._counts[index + 2 :] += 1

    def between(self, start: int, end: int) -> float:
        return float(self._sums[end + 1] - self._sums[start + 1])

    def is_balanced(self, index: int) -> bool:
        """Whether a claim of nothing is that of rows which cancel out."""
        return self.claims[index] == self.between(-1, index) == 0

    def is_near(self, index: int, start: int = -1) -> bool:
        """Whether a claim is of the size of the sum above it."""
        claim, total = self.claims[index], self.between(start, index)
        return bool(claim and total and 0.5 <= claim / total <= 2)

    def is_beyond(self, index: int) -> bool:
        """Whether a claim lies outside the range of the rows."""
        claim = self.claims[index]
        return claim is not None and not self._range[0] <= claim <= self._range[1]

    def verdict(self, index: int, start: int, end: int, extra: float = 0) -> str | None:
        claim, total = self.claims[index], self.between(start, end) + extra
        count = self._counts[end + 1] - self._counts[start + 1]
        if claim is None or claim == total == 0:
            return None
        # Shown figures are rounded, so a true total can miss their sum in the last place.
        last_place = 10.0 ** -len(repr(claim).partition(".")[2].rstrip("0"))
        slack = (count >= 10) * 2 if self._is_whole and claim > 1000 else 0
        slack = slack if self._is_whole else min(last_place * count**0.5, abs(claim) / 1000)
        if count and math.isclose(claim, total, abs_tol=max(slack, 1e-7)):
            return "sum" if count > 1 else "copy"
        if count and math.isclose(claim, total / count, abs_tol=last_place * 0.501):
            return "mean"
        # A rate or a price in a total row is a blend of its column, and tells nothing.
        return "other" if self.is_beyond(index) or count <= 1 else None
