"""Which suspects are totals: those that add up, and those that their label and place give away."""

from collections import Counter
from collections.abc import Iterator

from .cells import quoted
from .notes import Doubt
from .summary_rows import Suspect
from .sums import Sums


class TotalRows:
    """`extras` has, by column, each thing that a total may count beyond the rows."""

    def __init__(
        self,
        held: list[Suspect],
        sums: list[Sums],
        extras: list[list[float]],
        *,
        data_rows: int,
        text_columns: int,
        is_ordered: bool,
    ) -> None:
        self._held, self._sums, self._is_ordered = held, sums, is_ordered
        self.stale: list[Doubt] = []
        """On the first row that was left out though it does not add up."""
        self.kept: list[Doubt] = []
        true = self._true_totals(extras)
        self.left_out = true | self._stale_totals(true, data_rows, text_columns)

    def _true_totals(self, extras: list[list[float]]) -> set[int]:
        totals: list[int] = []
        near: list[int] = []
        breaks: list[int] = []
        rows = Counter(suspect.family for suspect in self._held)
        for index, suspect in enumerate(self._held):
            is_ordered = self._is_ordered and suspect.is_called_total
            # To equal a single row is weak evidence, so it needs a clear label or others like it.
            may_copy = suspect.is_called_total or (not suspect.label and rows[suspect.family] > 1)
            spans = self._spans(index, breaks)
            if suspect.role != "total":
                breaks.append(index)
            elif is_ordered or any(
                _adds_up(suspect, verdicts, may_copy=may_copy)
                for extra in extras
                for verdicts in _verdicts(index, spans, self._sums, extra)
            ):
                totals.append(index)
                breaks.append(index)
            elif (suspect.is_subtotal or not suspect.label) and _is_near(index, breaks, self._sums):
                breaks.append(index)
                near.append(index)
            else:
                for column in self._sums:
                    column.count_as_data(index)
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
                self._doubt_kept(row, "--totals keep")
        return true

    def _spans(self, index: int, breaks: list[int]) -> list[tuple[int, int]]:
        """It may close the rows since a recent total or since the top, or stand over its rows."""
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
                    self._doubt_kept(row, "--footer-rows")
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

    def _doubt_kept(self, row: Suspect, flag: str) -> None:
        message = f"Kept {quoted(row.line)}, which may be a total ({flag})."
        self.kept.append(Doubt(message, tuple(s.column for s in self._sums)))

    def _doubt_stale(self, index: int) -> None:
        claiming = (s for s in self._sums if s.claims[index] is not None)
        columns = tuple(s.column for s in claiming if not s.is_balanced(index))
        if columns and not self.stale:
            message = (
                f"Left out {quoted(self._held[index].line)}, which the other rows do not add up "
                "to: it is out of date, or rows are missing (--totals)."
            )
            self.stale.append(Doubt(message, columns))


def _verdicts(
    index: int, spans: list[tuple[int, int]], sums: list[Sums], extras: list[float]
) -> Iterator[list[str | None]]:
    for start, end in spans:
        yield [s.verdict(index, start, end, extra) for s, extra in zip(sums, extras, strict=True)]


def _adds_up(suspect: Suspect, verdicts: list[str | None], *, may_copy: bool) -> bool:
    agreeing, differing, copies = map(verdicts.count, ("sum", "other", "copy"))
    # An account's number and an amount may both repeat in an undated line of a journal.
    if may_copy or (copies > 1 and suspect.is_known):
        agreeing += copies
    if agreeing > differing or (agreeing == differing > 0 and suspect.is_plain):
        return True
    is_mean = suspect.label.lower().startswith(("average", "mean"))
    return is_mean and verdicts.count("mean") > differing


def _is_near(index: int, breaks: list[int], sums: list[Sums]) -> bool:
    start = breaks[-1] if breaks else -1
    claiming = [column for column in sums if column.claims[index]]
    return 3 * sum(column.is_near(index, start) for column in claiming) > 2 * len(claiming)
