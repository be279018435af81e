"""Opening and closing balances, which stand among a statement's transactions but are none."""

import math
from collections.abc import Collection
from itertools import permutations

from .cells import quoted
from .notes import Doubt
from .summary_rows import Suspect
from .sums import Sums

# Past this many columns of amounts, no pair of them is taken for debits and credits.
MAX_PAIRED = 8
_KEPT = "Kept {} as a row, though it may be no transaction (--totals drop)."


class Balances:
    """Which of the suspects are balances to leave out, and the doubts on them."""

    def __init__(
        self, held: list[Suspect], sums: list[Sums], running: Collection[int], *, is_dated: bool
    ) -> None:
        self._held, self._sums = held, sums
        self._movements = [column for column in sums if column.column not in running] or sums
        self._is_dated = is_dated
        self.left_out: set[int] = set()
        self.doubts: dict[int, Doubt] = {}
        opening = None
        for index, suspect in enumerate(held):
            if suspect.role == "total" or not self._is_statement_line(index):
                continue
            if suspect.role == "closing":
                opening = self._close(opening, index)
                continue
            opening = index
            if self._has_amount(index):
                self._doubt(index, _KEPT)
            else:
                self.left_out.add(index)

    def _is_statement_line(self, index: int) -> bool:
        """In a schedule with a column for each year, the balances are what one asks about."""
        claims = self._claims(index)
        return self._is_dated or len(claims) == 1

    def _close(self, opening: int | None, closing: int) -> int | None:
        """Gives the balance that the next rows start from."""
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
                self._doubt(closing, _KEPT)
            return opening
        for index in {opening, closing}:
            if index is not None:
                self.left_out.add(index)
                self.doubts.pop(index, None)
        if not adds_up and (opening is not None or self._has_amount(closing)):
            self._doubt(
                closing, "Left out {}, which the rows above it do not add up to (--totals keep)."
            )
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

    def _doubt(self, index: int, message: str) -> None:
        if index not in self.left_out or self._held[index].role == "closing":
            columns = tuple(column.column for column in self._movements)
            self.doubts[index] = Doubt(message.format(quoted(self._held[index].line)), columns)
