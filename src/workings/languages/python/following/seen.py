"""A value of the program with its trail, and one operation on such values."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd

from workings.languages.python.frames.calls import is_table
from workings.languages.trails import Grid, Lost, Places, Trail, together

VALUES = None
"""The one column in the grid of a series or a list."""


@dataclass(eq=False)
class Seen:
    """All the names of one object share it, so a change through one shows through the others."""

    value: Any
    trail: Any = None
    """None for what owes nothing to the tables, a `Trail` for a single figure, a `Grid` for what
    has rows, a list of `Seen` for a list or a dict of figures, a `Through`, or a `Lost`."""

    def __post_init__(self) -> None:
        self.become(self.trail)

    def become(self, trail: Any) -> None:
        self.trail = trail
        self._index = self.value.index if is_table(self.value) else None
        self._length = len(self.value) if isinstance(self.value, list | dict) else None

    def checked(self) -> "Seen":
        """Its trail is lost if its rows have changed where the program was not followed."""
        is_same = self._index is None or self._index is self.value.index
        if not is_same or (self._length is not None and self._length != len(self.value)):
            self.become(Lost("a change made in place"))
        return self

    def is_of(self, value: Any) -> bool:
        """The compiler may put another object, which is equal, in the place of a constant."""
        is_plain = type(value) is type(self.value) and isinstance(value, str | int | float)
        return self.value is value or (is_plain and self.value == value)

    @property
    def is_constant(self) -> bool:
        if isinstance(self.trail, list):
            return all(item.is_constant for item in self.trail)
        return self.trail is None

    @property
    def grid(self) -> Grid:
        if isinstance(self.trail, Grid):
            return self.trail
        if self.is_constant:
            return grid_like(self.value, Trail(len(self.value)))
        raise self.trail if isinstance(self.trail, Lost) else Unknown

    @property
    def whole(self) -> Trail:
        """All that it was made from, as one row."""
        match self.checked().trail:
            case Trail() as figure:
                return figure
            case Grid() as grid:
                return grid.across.whole()
            case list(items):
                return together((item.whole for item in items), 1)
            case Lost() as lost:
                return Trail(1, lost=str(lost))
            case None:
                return Trail(1)
        raise Unknown


class Unknown(Exception):
    """No rule covers the operation."""


@dataclass(frozen=True)
class Through:
    """What stands between a table and a result, such as `.loc`, `.str` or its groups."""

    name: str
    table: Seen


@dataclass
class Operation:
    name: str
    line: int
    subject: Seen
    result: Any
    args: Sequence[Seen] = ()
    kwargs: Mapping[str, Seen] = field(default_factory=dict)
    is_pure: Callable[[Any], bool] = callable
    """Whether a function of the program's reads nothing that came from the tables."""
    note: Callable[..., None] = print
    """Keeps a step: its operation, its rows before and after, and what gives its marks."""
    pairing: Any = None
    """pandas' last merge, with the places of its rows on each side."""

    @property
    def inputs(self) -> list[Seen]:
        return [*self.args, *self.kwargs.values()]

    def given(self, position: int, name: str, default: Any = None) -> Seen:
        if position < len(self.args):
            return self.args[position]
        return self.kwargs.get(name) or Seen(default)

    def option(self, name: str, default: Any = None) -> Any:
        return self.kwargs[name].value if name in self.kwargs else default


def is_figure(value: Any) -> bool:
    return pd.api.types.is_scalar(value) or isinstance(value, pd.DateOffset)


def grid_like(value: Any, trail: Trail) -> Grid:
    return Grid.of(trail, value.columns if isinstance(value, pd.DataFrame) else [VALUES])


def column_of(grid: Grid, name: Any) -> Grid:
    return Grid(grid.own, {VALUES: grid.columns[name]})


def places_in(index: Any, labels: Any) -> Places:
    """Where each label is in an index, or None if they are the same. No label may be in doubt."""
    if index is labels or index.equals(labels):
        return None
    if not index.is_unique or index.nlevels != labels.nlevels:
        raise Unknown
    return index.get_indexer(labels)


def lined_up(seen: Seen, result: Any) -> Grid:
    """Its grid over the result's rows: by label between tables, and otherwise by place."""
    if is_table(seen.value) and is_table(result):
        places = places_in(seen.value.index, result.index)
        return seen.grid if places is None else seen.grid.take(places)
    if len(seen.value) != len(result) or isinstance(seen.value, dict):
        raise Unknown
    return seen.grid


def row_by_row(parts: Iterable[Seen], result: Any) -> Grid:
    """The grid of a result whose each cell was calculated from the same cell of each part."""
    count, grids, figures = len(result), [], []
    for part in parts:
        if isinstance(part.trail, Trail) and is_figure(part.value):
            figures.append(part.trail.shared(count))
        elif not part.is_constant:
            grids.append(lined_up(part, result))
    own = together((grid.own for grid in grids), count)
    if not isinstance(result, pd.DataFrame):
        return Grid(own, {VALUES: together([*(grid.across for grid in grids), *figures], count)})
    columns = {
        name: together([*(g.columns[name] for g in grids), *figures], count) for name in result
    }
    return Grid(own, columns)


def gated(grid: Grid) -> Grid:
    return Grid(grid.own, {name: trail.gated() for name, trail in grid.columns.items()})


def counted(trail: Trail, cells: Any, function: str, line: int) -> Trail:
    """The trail, in which the rows that an aggregate passes over lead nowhere."""
    if function not in ("sum", "mean", "count", "median", "nunique"):
        return trail
    cells = pd.Series(cells, copy=False)
    tests = [(f"The {function} on line {line} passed over its blank", cells.notna())]
    if function == "sum" and (trail.is_gated or pd.api.types.infer_dtype(cells) == "boolean"):
        tests.append((f"It did not meet the condition of the sum on line {line}", cells != 0))
    for why, test in tests:
        if not (kept := test.to_numpy(bool, na_value=False)).all():
            trail = trail.take(np.where(kept, np.arange(len(kept)), -1), why)
    return trail


def names_in(function: FunctionType) -> set[str]:
    """The variables and attributes that a function uses."""
    codes, names = [function.__code__], set[str]()
    for code in codes:
        names.update(code.co_names, code.co_freevars)
        codes += [inner for inner in code.co_consts if hasattr(inner, "co_names")]
    # The treatment of noise has made calls of its operators.
    return {re.sub(r"__decimal_([a-z]+)_.*", r"\1", name) for name in names} - {"__counterpart__"}


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
