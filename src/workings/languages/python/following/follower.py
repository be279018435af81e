"""Keeps the trail of each of a running program's variables, and finds the answer's rows."""

import ast
import builtins
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import FunctionType
from typing import Any, Self

import numpy as np

from workings.languages import trails
from workings.languages.python.following import values
from workings.languages.python.following.reporting import HOOK, Reporting
from workings.languages.python.following.seen import Seen, Unknown, is_figure, names_in
from workings.languages.python.frames.calls import is_table
from workings.languages.python.patches import Patches, around
from workings.languages.python.trees import (
    ANSWER_NAMES,
    Rewriter,
)
from workings.languages.trails import Grid, Lost, Trail

WANTED = "_rows_wanted"
"""The variable that asks for rows. A session's earlier turns run without it."""


class Follower:
    """It stands where row accounting's watcher does, and lasts through a session's turns."""

    def __init__(self, tables: Mapping[str, Any]) -> None:
        self._sources = {
            name: Grid.of(Trail(len(frame), table=name), frame.columns)
            for name, frame in tables.items()
        }
        self.names: dict[str, Seen] = {}
        self.rules: list[Callable[[Any], None]] = []
        self.steps: list[tuple[range, str, int, int, Callable[..., Any]]] = []
        self.given: list[Seen] = []
        """What the program returned, or ended with."""
        self.printed: list[Sequence[Seen]] = []
        self.pairing: Any = None
        self._tables: list[Seen] = []

    @contextmanager
    def __call__(self, *context: Any) -> Iterator[Self]:
        self.namespace: dict[str, Any] = context[-1]
        self.steps, self.given, self.printed = [], [], []
        self._find_tables()
        vars(builtins)[HOOK] = self._report
        merge = "pandas.core.reshape.merge:_MergeOperation"
        with Patches([around(merge, "_get_join_info", self._note_pairing)]):
            yield self

    def rewriter(self, tree: ast.AST) -> Rewriter:
        return Reporting(tree, self)

    def with_rows(self, answer: Any) -> Any:
        """The answer, and the marks of the rows that are wanted or where their trail was lost."""
        if (wanted := self.namespace.get(WANTED)) is None or answer is None:
            return answer
        try:
            return answer, self._marks(answer, wanted)
        except Lost as lost:
            return answer, {"lost": str(lost)}
        except Unknown:
            return answer, {"lost": "the answer, whose parts cannot be told apart"}

    def is_pure(self, function: Any) -> bool:
        if not isinstance(function, FunctionType):
            return not is_table(getattr(function, "__self__", None))
        if not function.__code__.co_filename.startswith("<program"):
            return True
        functions, names = [function], set[str]()
        for one in functions:
            if not all(map(is_figure, one.__defaults__ or ())):
                return False
            found: list[Any] = [self.namespace.get(name) for name in names_in(one) - names]
            names |= names_in(one)
            functions += [f for f in found if getattr(f, "__globals__", None) is self.namespace]
        return self.are_constant(names)

    def are_constant(self, names: set[str]) -> bool:
        return all(self.names[name].checked().is_constant for name in names & self.names.keys())

    def named(self, name: str, value: Any) -> Seen:
        if (seen := self.names.get(name)) and seen.is_of(value):
            return seen.checked()
        if seen and isinstance(seen.trail, Lost):
            return Seen(value, seen.trail)
        is_given = values.is_code(value) or name == "today"
        return Seen(value, None if is_given else Lost(f"the variable {name}"))

    def _report(self, rule: int, value: Any = None) -> Any:
        self.rules[rule](value)
        return value

    def _note_pairing(self, pair_up: Any, operation: Any) -> Any:
        found = pair_up(operation)
        self.pairing = operation, *found[1:]
        return found

    def _find_tables(self) -> None:
        """A session puts the tables back between turns, with any columns that were added."""
        tables, first = self.namespace["tables"], next(iter(self._sources))
        earlier = [*self.names.values(), *self._tables]
        grids = [one.trail for one in earlier if isinstance(one.trail, Grid)]
        self._tables = []
        for name, frame in tables.items():
            trail: Any = Lost("a table that an earlier turn made")
            if (source := self._sources.get(name)) and len(frame) == source.own.count:
                added = Trail(len(frame), lost="a column that an earlier turn added")
                known = {
                    label: one
                    for grid in grids
                    if grid.own is source.own and set(grid.columns) == set(frame.columns)
                    for label, one in grid.columns.items()
                } | dict(source.columns)
                trail = Grid(source.own, {label: known.get(label, added) for label in frame})
            self._tables.append(seen := Seen(frame, trail))
            if name == first and self.namespace.get("df") is frame:
                self.names["df"] = seen
        self.names["tables"] = Seen(tables, list(self._tables))

    def _marks(self, answer: Any, wanted: Mapping[str, Any]) -> dict[str, Any]:
        left_out = wanted["left_out"]
        if step := wanted["step"]:
            facts = step["operation"], step["before"], step["after"]
            found = (s[-1] for s in self.steps if step["line"] in s[0] and s[1:4] == facts)
            for marks in itertools.islice(found, step["earlier"], None):
                return dict(marks(left_out=left_out))
            raise Lost(f"the step on line {step['line']}, or before it")
        whole, row, column = self._answer(answer), wanted["row"], wanted["column"]
        parts = [_inside(whole, path) for path in wanted["paths"]]
        if row is None and column is None:
            trail = trails.together((part.whole for part in parts), 1)
            return trails.marks(trail, None, left_out=left_out)
        trail = (grid := parts[0].grid).across
        if column is not None:
            # The answer's first columns may be the labels of its rows.
            trail = [*[grid.own] * wanted["width"], *grid.columns.values()][
                column - wanted["width"]
            ]
        return trails.marks(trail, row, left_out=left_out)

    def _answer(self, answer: Any) -> Seen:
        for name in ANSWER_NAMES:
            if self.namespace.get(name) is answer:
                return self.named(name, answer)
        last = self.printed[-1] if self.printed else ()
        for seen in [*reversed(self.given), *last]:
            if seen.value is answer:
                return seen
        lines = self.printed if "\n" in str(answer) else [last]
        return Seen(answer, values.figure_of(itertools.chain(*lines)))


def _inside(seen: Seen, path: Sequence[int]) -> Seen:
    """The part of an answer at these places in its lists and mappings."""
    for place in path:
        if isinstance(trail := seen.checked().trail, list):
            seen = trail[place]
        elif isinstance(trail, Grid) and not is_table(seen.value):
            return Seen(None, trail.across.take(np.array([place])))
        else:
            raise trail if isinstance(trail, Lost) else Unknown
    return seen.checked()
