import csv
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest

from workings.core.errors import InputError
from workings.core.values import Table
from workings.spreadsheets import csv_text, export_table

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t1", "{=1+1}", "https://example.com"]


def test_no_text_in_a_csv_file_starts_a_formula():
    table = Table(("=name",), tuple((text,) for text in FORMULAS[:6]))
    cells = [cell for [cell] in csv.reader(csv_text(table).splitlines())]
    assert cells == [f"'{text}" for text in ("=name", *FORMULAS[:6])]


def test_csv_keeps_values_exactly():
    row = (-5, 0.1 + 0.2, 18.0, Decimal("1.50"), None, date(2025, 1, 31), "007", 'a,"b"')
    line = csv_text(Table(tuple("abcdefgh"), (row,))).splitlines()[1]
    assert line == '-5,0.30000000000000004,18,1.50,,2025-01-31,007,"a,""b"""'


def test_xlsx_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    row = (*FORMULAS, "007", 10**20, 2.5, date(2025, 1, 31), True)
    export_table(Table(tuple(map(str, row)), (row,)), tmp_path / "out.xlsx")
    header, cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows
    expected = [*FORMULAS, "007", str(10**20), 2.5, datetime(2025, 1, 31), True]
    assert [cell.value for cell in cells] == expected
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in (*header, *cells))


@pytest.mark.parametrize(
    ("name", "says"), [("a.pdf", ".csv or .xlsx"), ("no/a.csv", "Cannot write")]
)
def test_a_bad_destination_is_named(tmp_path, name, says):
    with pytest.raises(InputError, match=says):
        export_table(Table(("a",), ()), tmp_path / name)
