"""Whether two answers give the same figures for the same things, however each is laid out."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from workings.core.numerals import Number
from workings.core.values import Table, Value, plain_form, text_form
from workings.review.equality import Figure, as_float, normalised

MAX_CELLS = 100_000

Labels = frozenset[str]


def same_figures(a: Value, b: Value, numbers_match: Callable[[Number, Number], bool]) -> bool:
    """A pivot agrees with its long form, and a mapping with its table, in any order.

    Each figure must stand beside the same labels in both, as far as both have those labels.
    """
    ours, theirs = _Layout(a), _Layout(b)
    if not 1 < len(ours.figures) == len(theirs.figures) or MAX_CELLS in (ours.cells, theirs.cells):
        return False
    shared = ours.labels & theirs.labels
    # One may have a column that the other lacks, but not other labels in a column that both have.
    common = [one for side in (ours, theirs) for one in side.fields.values() if one & shared]
    if not (common and all(one <= shared for one in common)):
        return False
    named = (
        key for key in ours.fields.keys() & theirs.fields.keys() if key and isinstance(key[-1], str)
    )
    if any(ours.fields[key] != theirs.fields[key] for key in named):
        return False
    own, other = ours.by(shared), theirs.by(shared)
    return own.keys() == other.keys() and all(
        len(numbers) == len(other[labels]) and all(map(numbers_match, numbers, other[labels]))
        for labels, numbers in own.items()
    )


class _Layout:
    """An answer's figures, each with its row's texts, its column's name and the keys above it."""

    def __init__(self, value: Value) -> None:
        self.figures: list[tuple[Labels, float]] = []
        self.fields: dict[tuple[Hashable, ...], set[str]] = defaultdict(set)
        """The labels of each column of text, and of each mapping's keys."""
        self.cells = 0
        self._add(plain_form(value), Labels(), ())

    @property
    def labels(self) -> Labels:
        return Labels().union(*(labels for labels, _ in self.figures))

    def by(self, shared: Labels) -> dict[Labels, list[float]]:
        groups = defaultdict(list)
        for labels, number in sorted(self.figures, key=lambda figure: figure[1]):
            groups[labels & shared].append(number)
        return groups

    def _add(self, value: Value, labels: Labels, path: tuple[Hashable, ...]) -> None:
        match value:
            case Table(columns, rows):
                for row in rows:
                    self._add_row(zip(columns, row, strict=False), labels, path)
            case dict() if not any(isinstance(_read(item), str) for item in value.values()):
                for key, item in value.items():
                    self.fields[path].add(label := _label(key))
                    self._add_row([("", item)], labels | {label}, (*path, label))
            case dict():
                self._add_row(value.items(), labels, path)
            case list() | tuple():
                self._add_row(enumerate(value), labels, path)

    def _add_row(
        self, row: Iterable[tuple[Hashable, Value]], labels: Labels, path: tuple[Hashable, ...]
    ) -> None:
        if self.cells == MAX_CELLS:
            return
        cells = [(name, _read(item)) for name, item in row]
        self.cells = min(self.cells + len(cells), MAX_CELLS)
        for name, text in cells:
            if isinstance(text, str) and text:
                self.fields[(*path, name)].add(text)
                labels |= {text}
        for name, item in cells:
            own = labels | {_label(name)} if name and isinstance(name, str) else labels
            if isinstance(item, float) and item == item:
                self.figures.append((own, item))
            else:
                self._add(item, own, (*path, None))


def _read(item: Value) -> Value:
    """A figure as a float, and any other single value as a label."""
    if isinstance(item, Table | dict | list | tuple | None):
        return item
    read = normalised(item)
    number = as_float(read.number) if isinstance(read, Figure) and not read.unit else None
    return _label(item) if number is None else number


def _label(item: Value) -> str:
    return text_form(item if isinstance(read := normalised(item), Figure) else read)
