"""One call into pandas, and where the rows of the objects in it came from."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..joined import Joined
from ..ledger import Ledger, Steps
from ..texts import SAMPLE

ORIGIN = "_workings_origin"


@dataclass(frozen=True)
class Origin:
    """Travels with a frame or a series, in an attribute that pandas neither reads nor saves."""

    ledger: Ledger | None = None
    table: str = ""
    steps: Steps = frozenset()
    columns: frozenset[str] = frozenset()
    """The columns that a series was calculated from."""
    made: Mapping[Hashable, "Origin"] = field(default_factory=dict)
    """The columns of a frame that the program calculated."""
    frame: Any = None
    """The frame that columns were picked from, whose index still names their rows."""
    joined: tuple[Joined, ...] = ()


@dataclass
class Call:
    ledger: Ledger
    unit_columns: Sequence[str]
    line: int
    name: str
    subject: Any
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    result: Any
    inner: Any = None
    """What pandas worked out on the way: how a join paired its rows, or a pivot's grouping."""

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)

    def origin(self, thing: Any) -> Origin:
        return origin_of(thing, self.ledger)

    def column(self, frame: Any, name: Hashable) -> Origin:
        whole = self.origin(frame)
        made = whole.made.get(name, Origin())
        columns = made.columns or frozenset([str(name)])
        return replace(whole, steps=whole.steps | made.steps, columns=columns, made={}, frame=frame)

    def sources(self, thing: Any, names: Any = None) -> frozenset[str]:
        """The columns behind a series, or behind the named columns of a frame."""
        if isinstance(thing, pd.DataFrame):
            chosen = thing.columns if names is None else labels(names)
            return frozenset().union(*(self.column(thing, name).columns for name in chosen))
        name = getattr(thing, "name", None)
        return self.origin(thing).columns or frozenset([] if name is None else [str(name)])

    def record(
        self, operation: str, before: int, after: int, origin: Origin, **facts: Any
    ) -> Origin:
        steps = self.ledger.add(self.line, operation, before, after, origin.steps, **facts)
        return replace(origin, steps=steps)

    def gives(self, origin: Origin) -> None:
        if is_table(self.result):
            vars(self.result)[ORIGIN] = origin


Observer = Callable[[Call], None]


def origin_of(thing: Any, ledger: Ledger) -> Origin:
    """What an earlier turn of a session made has no origin in this one."""
    origin: Origin | None = vars(thing).get(ORIGIN) if is_table(thing) else None
    return origin if origin and origin.ledger is ledger else Origin(ledger)


def is_table(thing: Any) -> bool:
    return isinstance(thing, pd.DataFrame | pd.Series)


def labels(given: Any) -> list[Any]:
    """The names in an argument that takes one name or several."""
    items = given if isinstance(given, list | tuple | pd.Index) else [given]
    return [item for item in items if isinstance(item, str | int)]


def aligned(column: Any, rows: Any) -> Any:
    """The values of `column` in the rows that `rows` still has, or None if that cannot be told."""
    if column is None or column.index.equals(rows.index):
        return column
    if not column.index.is_unique:
        return None
    places = column.index.get_indexer(rows.index)
    return None if (places < 0).any() else column.take(places)


def truths(mask: Any) -> Any:
    """A mask as a plain array, in which a blank is false."""
    is_plain = isinstance(mask.dtype, np.dtype) and mask.dtype.kind == "b"
    return mask.to_numpy() if is_plain else mask.to_numpy(dtype=bool, na_value=False)


def text_sample(series: Any) -> list[object]:
    """Some distinct cells of a series of text, and none of any other series."""
    if not isinstance(series, pd.Series) or not pd.api.types.is_string_dtype(series.dtype):
        return []
    return [cell for cell in series.iloc[:SAMPLE].unique() if isinstance(cell, str)]
