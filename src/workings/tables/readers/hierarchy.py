"""The groups of a statement such as a profit and loss account: what each summary line covers."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from workings.core.numerals import significant_digits
from workings.tables.readers.names import TOTAL_WORDS

# How far above a total its group may start, in rows.
REACH = 20_000
# A derived line's last few terms may each have either sign. Among more, the sign changes once.
ANY_SIGN, MAX_TERMS = 8, 300

_TOTAL_PART = re.compile(
    rf"(?i)^\W*(?:{TOTAL_WORDS})\b\W*(?:(?:for|of|de|des|du|der)\s+)?|\W*\b(?:sub-?)?totals?\W*$"
)


@dataclass
class Outline:
    """Rows are known by their place among all the table's rows, its totals included."""

    headings: set[int] = field(default_factory=set)
    totals: set[int] = field(default_factory=set)
    """Those that stand above the indented rows which add up to them."""
    sections: dict[int, str] = field(default_factory=dict)
    """The section that starts at a row, as in "Assets > Bank"."""


class Hierarchy:
    """Reads down a table, and folds each group of rows into the line that sums it up.

    `figures` and `labels` cover every row, and are called only if a line needs them.
    """

    def __init__(
        self, rows: int, figures: Callable[[], np.ndarray], labels: Callable[[], list[str]]
    ) -> None:
        self._load_figures, self._load_labels = figures, labels
        self._is_open = np.ones(rows, bool)
        """Whether a row is in no group so far."""
        self.starts: dict[int, int] = {}
        """The first row that each summary line covers."""

    @cached_property
    def _figures(self) -> np.ndarray:
        return self._load_figures()

    @cached_property
    def _labels(self) -> list[str]:
        return self._load_labels()

    def fold(self, start: int, line: int) -> None:
        self._is_open[start:line] = False
        self.starts[line] = start

    def skip(self, line: int) -> None:
        self._is_open[line] = False

    def summed_by(self, line: int, *, is_likely: bool) -> int | None:
        """Where the rows start that add up to a line.

        Some run of small numbers does so by chance, so it takes a heading or a long figure too.
        """
        terms, claim = self._terms(line), self._figures[line]
        # Most groups are short.
        sums = (np.nancumsum(self._figures[near], axis=0) for near in (terms[:MAX_TERMS], terms))
        for at in next(filter(len, (np.flatnonzero(_agree(s, claim, 0.005)) for s in sums)), [])[
            :1
        ]:
            start = self._start_of(terms[at])
            digits = max(significant_digits(one) for one in claim if one == one)
            is_named = self._labels[start].casefold() == self._name_of(line).casefold()
            if is_likely or is_named or self._is_blank(start - 1) or (at and digits > 3):
                return start
        return None

    def derived_by(self, line: int, *, is_total: bool) -> int | None:
        """Where the rows start that give a line such as gross profit, added or taken away.

        A line that is called a total may do so only with whole groups, as "Total net assets" does.
        """
        claim = self._figures[line]
        terms = [
            term for term in self._terms(line)[:MAX_TERMS].tolist() if not self._is_blank(term)
        ]
        # Statements in thousands are rounded line by line.
        slack = np.where((abs(claim) >= 1000) & (claim % 1 == 0), 1.005, 0.005)
        for count, term in enumerate(terms, 1):
            if is_total and term not in self.starts:
                return None
            is_edge = term in self.starts or count == len(terms) or self._is_blank(term - 1)
            if not is_edge or (count == 1 and term not in self.starts):
                continue
            figures = np.nan_to_num(self._figures[terms[:count]])
            if count <= ANY_SIGN:
                signs = np.array([(*rest, 1) for rest in product((1, -1), repeat=count - 1)])
            else:
                signs = 1 - 2 * np.tri(count, k=-1)
            # A ledger shows income as a credit, and so below zero.
            if _agree(np.vstack([signs, -signs]) @ figures, claim, slack).any():
                return self._start_of(term)
        return None

    def outline(self, indents: np.ndarray, totals: set[int]) -> Outline:
        """The named groups: those that a total closes, and those indented under a line."""
        labels = self._labels
        outline, groups = Outline(), dict[tuple[int, str], tuple[int, str]]()
        for line in sorted(totals & self.starts.keys()):
            name, start = self._name_of(line), self.starts[line]
            if not name or name == labels[line].strip():
                continue
            for at in (*range(start, min(start + 5, line)), start - 1):
                if self._is_blank(at) and name.casefold() in labels[at].casefold():
                    outline.headings.add(at)
                    name, start = labels[at].strip(" :"), at
                    break
            groups[start, name] = line, name
        for line in np.flatnonzero(np.diff(indents) > 0).tolist():
            under = indents[line + 1 : line + 1 + REACH]
            end = line + 1 + int(np.append(under <= indents[line], True).argmax())
            parts = [
                at for at in range(line + 1, end) if indents[at] == under[0] and at not in totals
            ]
            total = np.nansum(self._figures[parts], axis=0, keepdims=True)
            if line in totals or line in outline.headings:
                continue
            if self._is_blank(line):
                outline.headings.add(line)
            elif len(parts) > 1 and _agree(total, self._figures[line], 0.005).any():
                outline.totals.add(line)
            else:
                continue
            groups.setdefault((line, labels[line].strip(" :")), (end - 1, labels[line].strip(" :")))
        # One group of all the rows tells none of them apart.
        if [(start, end) for (start, _), (end, _) in groups.items()] == [(0, len(labels) - 1)]:
            return outline
        outline.sections = _paths(
            [(start, end, name) for (start, _), (end, name) in groups.items()]
        )
        return outline

    def _terms(self, line: int) -> np.ndarray:
        """The rows and folded groups above a line, nearest first."""
        top = max(line - REACH, 0)
        return top + np.flatnonzero(self._is_open[top:line])[::-1]

    def _name_of(self, total: int) -> str:
        return _TOTAL_PART.sub("", self._labels[total]).strip()

    def _start_of(self, term: int) -> int:
        return int(self.starts.get(term, term))

    def _is_blank(self, row: int) -> bool:
        return row >= 0 and bool(np.isnan(self._figures[row]).all())


def _agree(sums: np.ndarray, claim: np.ndarray, slack: float | np.ndarray) -> np.ndarray:
    """Which sums give half of a line's figures, or more. Its rates do not add up."""
    is_claimed = np.nan_to_num(claim) != 0
    agreeing = ((abs(sums - claim) <= slack) & is_claimed).sum(axis=1)
    agree: np.ndarray = (2 * agreeing >= is_claimed.sum()) & (agreeing > 0)
    return agree


def _paths(groups: list[tuple[int, int, str]]) -> dict[int, str]:
    """The names of the groups that a row is in, outermost first, at each row where they change."""
    waiting = sorted(groups, key=lambda group: (-group[0], group[1]))
    inside: list[tuple[int, int, str]] = []
    paths = {}
    for row in sorted({edge for start, end, _ in groups for edge in (start, end + 1)}):
        inside = [group for group in inside if group[1] >= row]
        while waiting and waiting[-1][0] == row:
            inside.append(waiting.pop())
        paths[row] = " > ".join(name for *_, name in inside)
    return paths
