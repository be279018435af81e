"""One page of the source rows that a trail led to, read from the parsed tables in the sandbox."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow.parquet

from workings.languages.python.values import typed


def list_rows(
    files: Mapping[str, str],
    tables: Sequence[Mapping[str, Any]],
    reasons: Sequence[str],
    offset: int,
    limit: int | None,
) -> dict[str, Any]:
    """The total, and the rows in blocks: a table's place, then origins, times, reasons and cells.

    Each of `tables` has its `marks`, and names its `file`, its rows' `numbers` and its `set_aside`.
    A block goes by columns, which are quicker to send. Its origins are the rows' numbers, and then
    their own files' names if several were stacked.
    """
    total, end = 0, 2**62 if limit is None else offset + limit
    blocks: list[Any] = []
    for at, table in enumerate(tables):
        marks = np.frombuffer(zlib.decompress(table["marks"]), "<u4").reshape(3, -1)
        page = slice(max(offset - total, 0), max(end - total, 0))
        total += marks.shape[1]
        if len(places := np.cumsum(marks[0], dtype=np.int64)[page]):
            numbers = table["numbers"]
            origins = _cells_at(files[numbers], places) if numbers else [(places + 1).tolist()]
            times, codes = marks[1:, page].tolist()
            cells = _cells_at(files[table["file"]], places)
            blocks.append((at, origins, times, [reasons[code] for code in codes], cells))
        if table["set_aside"]:
            aside = pyarrow.parquet.ParquetFile(files[table["set_aside"]]).read().to_pylist()
            for one in aside[max(offset - total, 0) : max(end - total, 0)]:
                reason, row = f"The reader set it aside: {one.pop('reason')}", one.pop("cells")
                blocks.append((at, [*zip(one.values())], [0], [reason], [*zip(row)]))
            total += len(aside)
    return {"total": total, "blocks": blocks}


def _cells_at(path: str, places: Any) -> list[list[Any]]:
    """It reads a batch at a time, and no further than the last of the places, which ascend."""
    start, taken = 0, []
    for batch in pyarrow.parquet.ParquetFile(path).iter_batches(use_threads=False):
        first, last = np.searchsorted(places, [start, start + len(batch)])
        # pyarrow's own conversion from numpy would load pandas.
        buffer = pyarrow.py_buffer(places[first:last] - start)
        own = pyarrow.Array.from_buffers(pyarrow.int64(), last - first, [None, buffer])
        taken.append(batch.take(own))
        if last == len(places):
            break
        start += len(batch)
    return [typed(column.to_pylist()) for column in pyarrow.Table.from_batches(taken).columns]
