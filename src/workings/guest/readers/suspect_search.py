"""Finding the rows that may sum up others: by their label, or by what they lack."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import Row, bytes_of, filled, one_array, rows_at, trimmed, unguarded
from .kinds import kind_of
from .summary_rows import BALANCE_LABEL, PLAIN_TOTAL, TOTAL_LABEL

LABEL_COLUMNS = 3
BALANCE_LABEL_COLUMNS = 6
# In these last rows, a label may stand in any column.
LAST_ROWS = 10
# These rows show what a record holds, and at a long file's end they are all searched.
END_ROWS = 100

_STEMS = (b"otal", b"OTAL", b"alance", b"ALANCE", b"umme", b"aldo")


class SuspectSearch:
    """One pass over a table's batches. Labelled rows and others each stop at `limit`."""

    def __init__(self, limit: int) -> None:
        self.cut: set[bool] = set()
        """Whether the rows that passed the limit are those with a known label, or the others."""
        self._room, self._seen = {True: limit, False: limit}, 0
        self._has_labels = self._is_dated = False
        self._keys: list[int] = []
        """The columns in which a record has words or a date."""

    def labels_in(self, batch: pa.Table, is_last: bool) -> dict[int, str]:
        """Each suspect's label by its place, in order. A row of only figures has an empty one."""
        if not self._seen:
            self._learn(batch)
        labels = {} if True in self.cut else self._search(batch)
        self._seen += len(batch)
        return dict(sorted((self._at_the_end(batch) | labels if is_last else labels).items()))

    def _learn(self, batch: pa.Table) -> None:
        for at, cells in enumerate(batch.slice(0, END_ROWS).to_pydict().values()):
            kinds = [kind_of(cell) for cell in cells if cell.strip()]
            if 2 * (kinds.count("text") + kinds.count("date")) >= len(cells):
                self._keys.append(at)
                self._is_dated |= kinds.count("date") > kinds.count("text")

    def _search(self, batch: pa.Table) -> dict[int, str]:
        keys = np.zeros(len(batch), np.int16)
        for at in self._keys:
            keys += np.diff(bytes_of(trimmed(one_array(batch[at])))[1]) > 0
        # In a row that lacks much of what a record has, a label may stand in any column.
        sparse = np.flatnonzero(keys <= (len(self._keys) // 2 if self._keys else -1))
        columns = batch.take(sparse).columns if len(sparse) else []
        found = _matches(columns, f"{TOTAL_LABEL}|{BALANCE_LABEL}")
        labels = {int(sparse[at]): label for at, label in found.items()}
        # Matching every cell of a long file is slow, so it gets a quicker look first.
        if not self._seen or self._has_labels or _may_have_labels(batch):
            labels |= _labelled(batch)
        self._has_labels |= bool(labels)
        others = np.setdiff1d(sparse, list(labels), assume_unique=True)
        unlabelled = {} if self.cut else self._unlabelled(batch, keys[others], others)
        return self._limited(unlabelled, is_known=False) | self._limited(labels, is_known=True)

    def _limited(self, labels: dict[int, str], *, is_known: bool) -> dict[int, str]:
        places = sorted(labels)[: self._room[is_known]]
        self._room[is_known] -= len(places)
        if len(places) < len(labels):
            self.cut.add(is_known)
        return {at: labels[at] for at in places}

    def _unlabelled(self, batch: pa.Table, keys: np.ndarray, sparse: np.ndarray) -> dict[int, str]:
        """Rows of only figures, and in a dated table those with words in place of a date."""
        # A journal may give the date on only the first line of each entry.
        takes_words = self._is_dated and 3 * np.count_nonzero(keys == 1) <= len(batch)
        places = sparse[keys <= takes_words][: 2 * self._room[False] + 1].tolist()
        labels = zip(places, map(_lone_label, rows_at(places, batch)), strict=True)
        return {at: text for at, text in labels if text == "" or (text and takes_words)}

    def _at_the_end(self, batch: pa.Table) -> dict[int, str]:
        labels = {}
        if self._seen > 3 and len(batch) > 1:
            before, last = rows_at([len(batch) - 2, len(batch) - 1], batch)
            if before[0].strip() and _lone_label(last) == "":
                labels[len(batch) - 1] = ""
        start = max(len(batch) - LAST_ROWS, 0)
        found = _matches(batch.slice(start).columns, PLAIN_TOTAL)
        labels |= {start + at: label for at, label in found.items()}
        start = max(len(batch) - END_ROWS, 0)
        return labels | {start + at: label for at, label in _labelled(batch.slice(start)).items()}


def _lone_label(row: Row) -> str | None:
    """The words of a row of figures, if it has them in at most one cell and starts with no id."""
    kinds = {at: kind_of(row[at]) for at in filled(row)}
    words = [at for at, kind in kinds.items() if kind == "text"]
    figures = [at for at, kind in kinds.items() if kind in ("number", "year")]
    if not figures or figures[0] == 0 or len(words) > 1 or "date" in kinds.values():
        return None
    return row[words[0]].strip() if words else ""


def _labelled(batch: pa.Table) -> dict[int, str]:
    totals = _matches(_label_columns(batch, LABEL_COLUMNS), TOTAL_LABEL)
    return totals | _matches(_label_columns(batch, BALANCE_LABEL_COLUMNS), BALANCE_LABEL)


def _may_have_labels(batch: pa.Table) -> bool:
    columns = filter(_has_words, _label_columns(batch, LABEL_COLUMNS))
    texts = (bytes_of(chunk)[0].tobytes() for column in columns for chunk in column.chunks)
    return any(stem in text for text in texts for stem in _STEMS)


def _label_columns(batch: pa.Table, count: int) -> list[pa.ChunkedArray]:
    return [*batch.columns[:count], *batch.columns[count:][-1:]]


def _has_words(column: pa.ChunkedArray) -> bool:
    return any(bytes_of(chunk)[0].max(initial=0) >= ord("A") for chunk in column.chunks)


def _matches(columns: list[pa.ChunkedArray], pattern: str) -> dict[int, str]:
    """Each row's first cell that matches. The columns go as one, since compiling is slow."""
    chunks = [chunk for column in filter(_has_words, columns) for chunk in column.chunks]
    if not chunks:
        return {}
    cells, labels = pa.concat_arrays(chunks), dict[int, str]()
    found = pc.indices_nonzero(pc.match_substring_regex(cells, pattern, ignore_case=True))
    for at, label in zip(found.to_pylist(), cells.take(found).to_pylist(), strict=True):
        labels.setdefault(at % len(columns[0]), unguarded(label.strip()))
    return labels
