"""Tables as CSV and xlsx files, in which text never becomes a formula."""

import csv
import io
import math
import re
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from workings.core.errors import InputError
from workings.core.values import Table, Value, is_number, text_form

XLSX_ROWS, XLSX_COLUMNS, XLSX_TEXT = 1_048_576, 16_384, 32_767
# A spreadsheet keeps this many digits of a number.
XLSX_DIGITS = 15

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"[-+][\d.,]*")


def export_table(table: Table, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".xlsx"):
        raise InputError(f"Cannot save a table as {path.name}. End its name with .csv or .xlsx.")
    content = csv_file(table) if suffix == ".csv" else _xlsx(table)
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None


def csv_file(table: Table) -> bytes:
    # Excel takes a CSV file for UTF-8 only if it starts with the byte-order mark.
    return csv_text(table).encode("utf-8-sig", "replace")


def csv_text(table: Table, *, header: bool = True) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = io.StringIO()
    rows = (table.columns, *table.rows) if header else table.rows
    csv.writer(text).writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue()


def _csv_cell(cell: Value) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    text = text_form(cell)
    is_safe = is_number(cell) or not _FORMULA.match(text) or _SIGNED_NUMBER.fullmatch(text)
    return text if is_safe else f"'{text}"


def _xlsx(table: Table) -> bytes:
    import xlsxwriter

    if len(table.rows) >= XLSX_ROWS or len(table.columns) > XLSX_COLUMNS:
        raise InputError("The table is larger than a sheet can be. Save it as .csv.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        patterns = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
        formats = {kind: workbook.add_format({"num_format": p}) for kind, p in patterns.items()}
        bold = workbook.add_format({"bold": True})
        for column, name in enumerate(table.columns):
            sheet.write_string(0, column, name, bold)
        for row, cells in enumerate(table.rows, 1):
            for column, cell in enumerate(cells):
                _write_cell(sheet, row, column, cell, formats)
        sheet.freeze_panes(1, 0)
        sheet.autofit()
    return content.getvalue()


def _write_cell(sheet: Any, row: int, column: int, cell: Value, formats: dict[Any, Any]) -> None:
    is_dated = type(cell) in formats and not getattr(cell, "tzinfo", None)
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif _fits_a_number_cell(cell):
        sheet.write_number(row, column, float(cell))
    elif is_dated and getattr(cell, "year", 1900) >= 1900:
        sheet.write_datetime(row, column, cell, formats[type(cell)])
    elif text := cell if isinstance(cell, str) else _csv_cell(cell):
        if len(text) > XLSX_TEXT:
            raise InputError(f"Row {row} has text that is too long for a sheet. Save it as .csv.")
        sheet.write_string(row, column, text)


def _fits_a_number_cell(cell: Value) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    if isinstance(cell, Decimal) and not cell.is_finite():
        return False
    return is_number(cell) and -(10**XLSX_DIGITS) < cell < 10**XLSX_DIGITS
