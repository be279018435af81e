"""The arithmetic that tells whether a row that looks like a total or a balance is one."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
import pyarrow as pa

from workings.core.numerals import significant_digits
from workings.tables.readers.cells import (
    Row,
    filled,
    one_array,
)
from workings.tables.readers.header import kind_of
from workings.tables.readers.hierarchy import Hierarchy
from workings.tables.readers.names import ANY_BALANCE, DERIVED_LABEL, TOTAL_WORDS, Role, role_of
from workings.tables.readers.notes import Doubt, quoted

# Fewer rows than this add up to another by chance.
MIN_SUMMED = 3

# Past this many columns of amounts, no pair of them is taken for debits and credits.
MAX_PAIRED = 8

_KEPT = "Kept {} as a row, though it may be no transaction."


@dataclass(frozen=True)
class PossibleTotal:
    """A candidate: a row that may sum up others."""

    number: int
    """Its place among all the rows."""
    position: int
    """How many data rows come before it."""
    cells: Row
    label: str
    is_last: bool
    row: int
    """The number that a spreadsheet shows for it."""

    @cached_property
    def role(self) -> Role:
        is_first_balance = not self.number and re.search(ANY_BALANCE, self.label, re.IGNORECASE)
        return "opening" if is_first_balance else role_of(self.label) or "total"

    @cached_property
    def is_known(self) -> bool:
        """Whether its label made it a candidate, and not the cells that it lacks."""
        return role_of(self.label) is not None or self.is_derived

    @cached_property
    def is_derived(self) -> bool:
        """Whether it is named like gross profit, which is no plain sum of the rows above it."""
        is_named = re.search(DERIVED_LABEL, self.label, re.IGNORECASE) and not role_of(self.label)
        return bool(is_named) and self.is_bare

    @property
    def rates(self) -> set[int]:
        """The columns of its percentages, if it has no other figures, as a gross margin has not."""
        figures = {at for at, cell in enumerate(self.cells) if kind_of(cell) == "number"}
        return figures if all(self.cells[at].endswith("%") for at in figures) else set()

    @property
    def is_bare(self) -> bool:
        """Whether it has no words but its label, and no date."""
        return self.kinds.count("text") == 1 and "date" not in self.kinds

    @property
    def other_labels(self) -> set[int]:
        """The columns of its words that name no total, if its label does."""
        words = (at for at in filled(self.cells) if kind_of(self.cells[at]) == "text")
        return {at for at in words if self.says_total and not role_of(self.cells[at])}

    @property
    def family(self) -> str | bool:
        """Rows that are totals or data together: those of one label, or of no known label."""
        return self.label if self.is_known else bool(self.label)

    @property
    def is_vague(self) -> bool:
        """Whether it takes arithmetic to show a closing balance. New Balance makes shoes."""
        return bool(re.search(rf"(?i)^(new|current)|{ANY_BALANCE}", self.label))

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
        return bool(re.fullmatch(rf"(?i)\W*({TOTAL_WORDS})\W*", self.label))

    @property
    def says_total(self) -> bool:
        return bool(re.search(rf"(?i)^\W*({TOTAL_WORDS})\b|totals?\W*$", self.label))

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


class RunningSums:
    """One column's sum up to each candidate, and the figure that the candidate claims there.

    A candidate is named by its index. -1 is the table's top, and their count is its end.
    """

    def __init__(
        self, column: int, data: pa.ChunkedArray, claims: np.ndarray, held: list[PossibleTotal]
    ) -> None:
        self.column = column
        self.claims = [None if math.isnan(claim) else claim for claim in claims.tolist()]
        values = as_floats(one_array(data))
        parts = np.split(values, [candidate.position for candidate in held])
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
        """What the claim is of the rows in a span: their `sum`, `mean` or `copy`, or `other`."""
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


class TotalCheck:
    """Which candidates are totals to leave out, and the doubts on them.

    `extras` has, by column, each thing that a total may count beyond the rows.
    """

    def __init__(
        self,
        held: list[PossibleTotal],
        sums: list[RunningSums],
        extras: list[list[float]],
        hierarchy: Hierarchy,
        *,
        amounts: set[int],
        data_rows: int,
        text_columns: int,
        is_ordered: bool,
    ) -> None:
        self._held, self._sums, self._is_ordered = held, sums, is_ordered
        self._amounts = amounts
        self._hierarchy, self._has_groups = hierarchy, False
        self.stale: list[Doubt] = []
        """On the first row that was left out though it does not add up."""
        self.kept: list[Doubt] = []
        true = self._true_totals(extras)
        self.left_out = true | self._stale_totals(true, data_rows, text_columns)

    def _true_totals(self, extras: list[list[float]]) -> set[int]:
        totals: list[int] = []
        near: list[int] = []
        breaks: list[int] = []
        rows = Counter(candidate.family for candidate in self._held)
        for index, candidate in enumerate(self._held):
            if candidate.role != "total":
                breaks.append(index)
                self._hierarchy.skip(candidate.number)
            elif self._sums_up(index, breaks, extras, is_alone=rows[candidate.family] == 1):
                totals.append(index)
                breaks.append(index)
            elif (candidate.is_subtotal or not candidate.label) and _is_near(
                index, breaks, self._sums
            ):
                self._hierarchy.fold(
                    self._row_after(breaks[-1] if breaks else -1), candidate.number
                )
                breaks.append(index)
                near.append(index)
            else:
                for column in self._sums:
                    column.count_as_data(index)
        return self._by_family(totals, near, rows)

    def _by_family(self, totals: list[int], near: list[int], rows: Counter[str | bool]) -> set[int]:
        """Those that add up or nearly do, if most rows with the same label do too."""
        # Revenue, costs and profit alone are three facts, and no statement.
        if len(totals) == 1 and self._held[totals[0]].is_derived and not self._is_ordered:
            totals = []
        # Among many rows of a product called Total Care, one will add up by chance.
        totals += [index for index in near if self._held[index].label]
        adding = Counter(self._held[index].family for index in totals)
        families = {family for family in rows if 2 * adding[family] > rows[family]}
        true = {at for at in totals if self._held[at].family in families or self._held[at].is_last}
        for index in near:
            if index in true or self._held[index].family in families:
                true.add(index)
                self._doubt_stale(index)
        for index, row in enumerate(self._held):
            if index not in true and not row.is_known and 4 * adding[row.family] > rows[row.family]:
                self._doubt_kept(row, "totals", "keep")
        return true

    def _sums_up(
        self, index: int, breaks: list[int], extras: list[list[float]], *, is_alone: bool
    ) -> bool:
        """Whether a candidate is a total of other rows, which are then folded into it."""
        row, hierarchy = self._held[index], self._hierarchy
        # To equal a single row is weak evidence, so it needs a clear label or others like it.
        may_copy = row.is_called_total or not (row.label or is_alone)
        spans = (
            span
            for extra in extras * (not row.is_derived)
            for span in self._spans(index, breaks)
            if _adds_up(row, _verdicts(index, span, self._sums, extra), may_copy=may_copy)
        )
        is_named = row.says_total and row.is_bare and (row.is_subtotal or not row.is_plain)
        start = None
        if row.is_derived and row.rates and row.rates <= self._amounts:
            start = row.number
        elif span := next(spans, None):
            start = self._row_after(span[0]) if span[1] == index else row.number
            self._doubt_beside(index, span)
        elif is_named and self._sums:
            start = hierarchy.summed_by(
                row.number, is_likely=(row.is_subtotal and not row.is_last) or self._has_groups
            )
        if (
            start is None
            and is_alone
            and self._sums
            and (row.is_derived or (is_named and self._has_groups))
        ):
            is_item = self._is_in_next_total(index, breaks[-1] if breaks else -1)
            start = None if is_item else hierarchy.derived_by(row.number, is_total=is_named)
        if start is None and not (self._is_ordered and row.is_called_total):
            return False
        if start is None or start == row.number:
            hierarchy.skip(row.number)
        else:
            hierarchy.fold(start, row.number)
        self._has_groups |= is_named or row.is_derived
        return True

    def _is_in_next_total(self, index: int, last: int) -> bool:
        """Net income is one of the lines of equity, though net assets less the others give it."""
        after = index + 1
        if after == len(self._held) or self._held[index].number == self._row_after(last):
            return False
        own = [column.claims[index] or 0 for column in self._sums]
        verdicts = _verdicts(after, (last, after), self._sums, own)
        return self._held[after].says_total and _adds_up(self._held[after], verdicts, may_copy=True)

    def _row_after(self, index: int) -> int:
        return self._held[index].number + 1 if index >= 0 else 0

    def _spans(self, index: int, breaks: list[int]) -> list[tuple[int, int]]:
        """The rows that it may sum: since a recent total, since the top, under it, or all."""
        spans = [(start, index) for start in [*breaks[:-21:-1], -1]]
        if self._held[index].is_known:
            return [*spans, (index, index + 1), (-1, len(self._held))]
        return spans

    def _stale_totals(self, true: set[int], data_rows: int, text_columns: int) -> set[int]:
        """Rows that are totals by their label and their place, though they do not add up."""
        stale = set()
        true_labels = {self._held[index].label for index in true}
        named = [index for index in true if self._held[index].says_total]
        last_true = max(named, default=-1)
        # As "Total income" does, which makes "Total expenses" no product's name.
        names_sections = any(not self._held[at].is_plain and at != last_true for at in named)
        for index, row in enumerate(self._held):
            if index in true or not row.position or row.role != "total":
                continue
            is_near = any(
                column.is_near(index) and column.is_beyond(index) for column in self._sums
            )
            is_at_end = row.position == data_rows and index > last_true
            if "date" in row.kinds or not row.says_total:
                # It may as well be a purchase from a firm called Total, or a row with no name.
                is_under_total = is_at_end and last_true >= 0 and "date" not in row.kinds
                may_close = is_near and row.is_last and (row.says_total or not row.is_known)
                if may_close or (is_under_total and self._held[last_true].position == data_rows):
                    self._doubt_kept(row, "footer_rows")
                continue
            is_bare = row.kinds.count("text") == 1
            signs = [row.is_plain, is_bare, is_near or (is_bare and text_columns > 1)]
            has_figures = bool(self._sums) or "number" in row.kinds
            closes_table = is_at_end and sum(signs) >= 2 and has_figures
            is_one_of_many = names_sections or (row.is_called_total and row.label in true_labels)
            if closes_table or (is_bare and is_one_of_many):
                stale.add(index)
                self._doubt_stale(index)
        return stale

    def _doubt_kept(self, row: PossibleTotal, setting: str, value: str | None = None) -> None:
        text = f"Kept {quoted(row.line)}, which may be a total."
        columns = tuple(s.column for s in self._sums)
        self.kept.append(Doubt("possible-total", text, setting, value, places=columns))

    def _doubt_beside(self, index: int, span: tuple[int, int]) -> None:
        """A figure with a label of its own, which sums nothing, may be a row of another table."""
        row = self._held[index]
        columns = tuple(
            one.column
            for one in self._sums
            if one.column - 1 in row.other_labels
            and one.claims[index]
            and one.verdict(index, *span) in (None, "other")
        )
        if columns and not self.stale:
            message = (
                f"Left out {quoted(row.line)} as a total, though part of it may be a row of a "
                "second table. An empty column between the two parts them."
            )
            self.stale.append(Doubt("stale-total", message, "totals", places=columns))

    def _doubt_stale(self, index: int) -> None:
        claiming = (s for s in self._sums if s.claims[index] is not None)
        columns = tuple(s.column for s in claiming if not s.is_balanced(index))
        if columns and not self.stale:
            message = (
                f"Left out {quoted(self._held[index].line)}, which the other rows do not add up "
                "to: it is out of date, or rows are missing."
            )
            self.stale.append(Doubt("stale-total", message, "totals", places=columns))


def _verdicts(
    index: int, span: tuple[int, int], sums: list[RunningSums], extras: list[float]
) -> list[str | None]:
    return [s.verdict(index, *span, extra) for s, extra in zip(sums, extras, strict=True)]


def _adds_up(candidate: PossibleTotal, verdicts: list[str | None], *, may_copy: bool) -> bool:
    agreeing, differing, copies = map(verdicts.count, ("sum", "other", "copy"))
    # An account's number and an amount may both repeat in an undated line of a journal.
    if may_copy or (copies > 1 and candidate.is_known):
        agreeing += copies
    if agreeing > differing or (agreeing == differing > 0 and candidate.is_plain):
        return True
    is_mean = candidate.label.lower().startswith(("average", "mean"))
    return is_mean and verdicts.count("mean") > differing


def _is_near(index: int, breaks: list[int], sums: list[RunningSums]) -> bool:
    start = breaks[-1] if breaks else -1
    claiming = [column for column in sums if column.claims[index]]
    return 3 * sum(column.is_near(index, start) for column in claiming) > 2 * len(claiming)


class BalanceCheck:
    """Which candidates are balances to leave out, and the doubts on them."""

    def __init__(
        self,
        held: list[PossibleTotal],
        sums: list[RunningSums],
        running: Collection[int],
        *,
        has_dates: bool,
    ) -> None:
        self._held, self._sums = held, sums
        self._movements = [column for column in sums if column.column not in running] or sums
        self._is_dated = has_dates or bool(running)
        self.left_out: set[int] = set()
        self.doubts: dict[int, Doubt] = {}
        opening = None
        for index, candidate in enumerate(held):
            if candidate.role == "total" or not self._is_statement_line(index):
                continue
            if candidate.role == "closing":
                opening = self._close(opening, index)
                continue
            opening = index
            # Where transactions have dates, a line with none is no transaction.
            if self._has_amount(index) and ("date" in candidate.kinds or not has_dates):
                self._doubt(index, _KEPT, "drop")
            else:
                self.left_out.add(index)

    def _is_statement_line(self, index: int) -> bool:
        """In a schedule with a column for each year, the balances are what one asks about."""
        claims = self._claims(index)
        return self._is_dated or len(claims) == 1

    def _close(self, opening: int | None, closing: int) -> int | None:
        """Judge a closing balance, and return the balance that the next rows start from."""
        row = self._held[closing]
        # After one account's closing balance, the next account may start from nothing.
        adds_up = self._adds_up(opening, closing) or not self._claims(closing)
        if opening is not None and self._held[opening].role == "closing" and not adds_up:
            opening, adds_up = None, self._adds_up(opening, closing, from_nothing=True)
        # Some banks list the newest first, and then the opening balance is the last row.
        if opening is None and (later := self._opening_after(closing)) is not None:
            opening = later if self._adds_up(later, closing) else None
            adds_up |= opening is not None
        if not adds_up and row.is_vague and self._has_amount(closing):
            if self._is_dated and row.is_last and not row.label.lower().startswith("new"):
                self._doubt(closing, _KEPT, "drop")
            return opening
        for index in {opening, closing}:
            if index is not None:
                self.left_out.add(index)
                self.doubts.pop(index, None)
        if not adds_up and (opening is not None or self._has_amount(closing)):
            self._doubt(closing, "Left out {}, which the rows above it do not add up to.", "keep")
        return closing

    def _opening_after(self, closing: int) -> int | None:
        later = range(closing + 1, len(self._held))
        return next((at for at in later if self._held[at].role == "opening"), None)

    def _adds_up(self, opening: int | None, closing: int, *, from_nothing: bool = False) -> bool:
        start, end = sorted([-1 if opening is None else opening, closing])
        moves = [column.between(start, end) for column in self._movements]
        moves += [a - b for a, b in permutations(moves[:MAX_PAIRED], 2)]
        # An overdrawn balance may be shown by its column alone, so either sign may be meant.
        return any(
            math.isclose(abs(after + sign * before), abs(move), abs_tol=0.005)
            for before in (
                [0.0] if opening is None or from_nothing else self._claims(opening) or [0.0]
            )
            for after in self._claims(closing)
            for sign in (-1, 1)
            for move in moves
        )

    def _claims(self, index: int) -> list[float]:
        return [claim for column in self._sums if (claim := column.claims[index]) is not None]

    def _has_amount(self, index: int) -> bool:
        return any(column.claims[index] for column in self._movements)

    def _doubt(self, index: int, message: str, instead: str) -> None:
        if index not in self.left_out or self._held[index].role == "closing":
            columns = tuple(column.column for column in self._movements)
            text = message.format(quoted(self._held[index].line))
            self.doubts[index] = Doubt("balance", text, "totals", instead, places=columns)


def ends_that_sum(columns: Iterable[pa.ChunkedArray]) -> list[int]:
    """Which of rows 0 and -1 is the others' sum beyond chance: in two columns, or to 3 digits."""
    digits: dict[int, list[int]] = {0: [], -1: []}
    for values in (np.nan_to_num(as_floats(one_array(column))) for column in columns):
        total, count = values.sum(), np.count_nonzero(values)
        for row, found in digits.items():
            if (claim := values[row]) and count > MIN_SUMMED and math.isclose(2 * claim, total):
                found.append(significant_digits(claim))
    return [row for row, found in digits.items() if len(found) > 1 or sum(found) >= 3]


def as_floats(values: pa.Array) -> np.ndarray:
    numbers: np.ndarray = values.to_numpy(zero_copy_only=False)
    is_duration = pa.types.is_duration(values.type)
    return numbers / np.timedelta64(1, "s") if is_duration else numbers.astype(float)
