"""Labels that are written on only the first of their rows, as in a journal or a pivot table."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from .cells import Row, as_batch, filled, rows_at
from .header import SAMPLE_ROWS
from .kinds import kind_of
from .summary_rows import role_of


def implied_columns(rows: list[Row]) -> list[int]:
    """The first column, if its blanks seem to mean "as above", and the next that share them."""
    records = [row for row in rows[:SAMPLE_ROWS] if _is_record(row)]
    starts = [row for row in records if row[0].strip()]
    if len(starts) < 2 or starts[0] is not records[0] or 3 * len(starts) >= 2 * len(records):
        return []
    # An optional column, such as a status, has the same few words again and again.
    if kind_of(starts[0][0]) != "date" and 2 * len({row[0] for row in starts}) <= len(starts):
        return []
    columns = []
    for at in range(len(starts[0])):
        is_label = all(kind_of(row[at]) in ("text", "date") for row in starts)
        if not is_label or any(bool(row[at].strip()) != bool(row[0].strip()) for row in records):
            break
        columns.append(at)
    return columns


def filled_down(batches: Iterable[pa.Table], count: int, header: Row) -> Iterator[pa.Table]:
    """With the blanks of the first `count` columns filled from above."""
    labels = [""] * count
    for batch in batches:
        rows = rows_at(range(len(batch)), batch)
        for row in filter(_is_record, rows):
            if not row[0].strip():
                row[:count] = (cell.strip() or own for cell, own in zip(row, labels, strict=False))
            elif row[0] != "".join(header[:1]):
                labels = row[:count]
        yield as_batch(rows, batch.num_columns)


def _is_record(row: Row) -> bool:
    words = [row[at] for at in filled(row) if kind_of(row[at]) in ("text", "date")]
    return len(filled(row)) > 1 and bool(words) and not any(map(role_of, words[:2]))
