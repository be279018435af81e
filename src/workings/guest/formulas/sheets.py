"""Tables as sheets: the same cells for the engine and for a saved workbook."""

import math
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from ..values import Table, Value
from .serials import DIGITS, FIRST_DAY
from .syntax import MAX_ROW, FormulaError


class Sheet:
    """A table with its header in row 1, whose columns are read as they are needed."""

    def __init__(self, path: str) -> None:
        import pyarrow.parquet

        self._file = pyarrow.parquet.ParquetFile(path, pre_buffer=False)
        self.names: tuple[str, ...] = tuple(self._file.schema_arrow.names)
        self.rows: int = self._file.metadata.num_rows
        self._columns: dict[int, list[Value]] = {}

    def column(self, number: int) -> list[Value]:
        """The cells under a header. Columns count from 1, and those past the table are empty."""
        if self.rows >= MAX_ROW:
            raise FormulaError("The table has more rows than a sheet can. Use SQL.")
        if number > len(self.names):
            return []
        if number not in self._columns:
            read = self._file.read([self.names[number - 1]], use_threads=False)
            self._columns[number] = list(map(_cell, read[0].to_pylist()))
        return self._columns[number]

    def name(self, number: int) -> str:
        return self.names[number - 1] if number <= len(self.names) else ""

    def whole(self) -> Table:
        columns = map(self.column, range(1, len(self.names) + 1))
        return Table(self.names, tuple(zip(*columns, strict=True)))


def open_sheets(files: Mapping[str, str]) -> dict[str, Sheet]:
    return {sheet: Sheet(path) for sheet, path in files.items()}


def _cell(value: Any) -> Value:
    match value:
        case None | "":
            return None
        case datetime() if value.date() >= FIRST_DAY:
            return datetime.combine(value.date(), value.time())
        case datetime():
            return str(value)
        case date():
            return value if value >= FIRST_DAY else str(value)
        case float() | Decimal() if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        case float() | Decimal():
            return float(value)
        case int():
            return value if abs(value) < 10**DIGITS else str(value)
    return value if isinstance(value, time | timedelta) else str(value)
