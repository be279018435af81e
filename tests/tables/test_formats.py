"""Each format, through the sandbox, and what is refused."""

import hashlib
import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import date
from decimal import Decimal

import duckdb
import pandas
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt

from workings.core.errors import InputError

FRAME = pd.DataFrame(
    {"zip": ["02134", "10001"], "day": pd.to_datetime(["2025-01-31", "2025-02-01"]), "n": [1.5, 2]}
)
CHECK = "result = [df['zip'][0], int(df['day'].dt.month.sum()), float(df['n'].sum())]"


@pytest.fixture(params=["sandbox", "warm_monty"])
def reader(request):
    return request.getfixturevalue(request.param)


def save_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        FRAME.to_sql("orders", connection, index=False)


def save_duckdb(path):
    with duckdb.connect(path) as connection:
        connection.from_df(FRAME).create("orders")


def save_ods(path):
    spaces = {"office": "office", "table": "table", "text": "text"}
    declared = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in spaces
    )
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, line.split(',')))}</table:table-row>"
        for line in FRAME.to_csv(index=False).split()
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {declared}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def save_xls(path):
    book = xlwt.Workbook()
    sheet, dated = book.add_sheet("S"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for row, cells in enumerate([FRAME.columns, *FRAME.itertuples(index=False)]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, *[dated] * isinstance(cell, pd.Timestamp))
    book.save(path)


SAVERS = {
    "orders.CSV": lambda path: FRAME.to_csv(path, index=False),
    "orders.txt": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "orders.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "orders.xls": save_xls,
    "orders.ods": save_ods,
    "orders.parquet": FRAME.to_parquet,
    "orders.json": lambda path: FRAME.to_json(path, date_format="iso"),
    "orders.jsonl": lambda p: FRAME.to_json(p, orient="records", lines=True, date_format="iso"),
    "orders.db": save_sqlite,
    "orders.duckdb": save_duckdb,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_frame_and_is_left_alone(load, run, tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    before = path.read_bytes()
    dataset = load(path)
    assert [table.name for table in dataset.tables] == ["orders"]
    assert run(dataset, CHECK).value == ["02134", 3, 3.5]
    assert dataset.sources[0].sha256 == hashlib.sha256(before).hexdigest()
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.set_index("zip"), pl.from_pandas(FRAME), pl.from_pandas(FRAME).lazy()]
)
def test_frames(load, run, frame):
    dataset = load({"orders": frame})
    assert run(dataset, CHECK).value == ["02134", 3, 3.5]
    assert dataset.sources[0].path is None


def test_unusual_frame_columns_become_ordinary_ones(load, run):
    frame = pd.DataFrame(
        {
            "mixed": [1, "a"],
            "money": [Decimal("0.10"), Decimal("0.20")],
            "small": pd.array([100, 100], "int8"),
            "kind": pd.Categorical(["x", "y"]),
            "lists": [[1], [2, 3]],
            7: [None, None],
        }
    )
    dataset = load(frame)
    program = (
        "result = [*df['mixed'], df['money'][1] * 0.5, (df['small'] * 2)[0], *df['kind'] + '!']"
    )
    assert run(dataset, program).value == ["1", "a", 0.1, 200, "x!", "y!"]
    assert run(dataset, "SELECT sum(money) FROM data", sql=True).value == Decimal("0.30")


def test_json_shapes(read_all, write):
    document = {"count": 2, "users": [{"id": 1, "home": {"city": "York"}}, {"id": 2, "tags": [1]}]}
    [table] = read_all(write(json.dumps(document), "data.json"))
    assert table.columns == {"id": [1, 2], "home.city": ["York", None], "tags": [None, "[1]"]}
    assert "count" in table.notes


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("About").write_column(0, 0, ["Read me", "Made by finance"])
        sheet = book.add_worksheet("Sales")
        sheet.merge_range("B2:B3", "Region")
        sheet.merge_range("C2:D2", "Plan")
        sheet.merge_range("E2:F2", "Actual")
        sheet.write_row("C3", ["Q1", "Q2", "Q1", "Q2"])
        sheet.merge_range("B4:B5", "North")
        sheet.write_row("C4", [1.234, 2, 3, 4])
        sheet.write_row("C5", ["2,5", 6, 7])
        sheet.write_formula("F5", "=1/0", None, "#DIV/0!")
        hidden = book.add_worksheet("Lookup")
        hidden.write_column(0, 0, ["day", "2025-01-31"])
        hidden.hide()
    return path


def test_a_workbook_with_a_cover_merged_cells_and_a_hidden_sheet(read_all, workbook):
    sales, about = read_all(workbook)
    assert (sales.name, about.name) == ("Sales", "About")
    assert sales.columns == {
        "Region": ["North", "North"],
        "Plan Q1": [1.234, 2.5],
        "Plan Q2": [2, 6],
        "Actual Q1": [3, 7],
        "Actual Q2": [4, None],
    }
    notes = sales.notes + about.notes
    assert all(words in notes for words in ("1 error cell", "hidden sheet", "--merged"))
    assert read_all(workbook, merged="leave")[0].columns["Region"] == ["North", None]
    assert read_all(workbook, sheet=["Lookup"])[0].columns == {"day": [date(2025, 1, 31)]}


def test_several_inputs_get_distinct_names(load, run, write, workbook):
    dataset = load(write("n\n1\n", "sales.csv"), workbook, write("n\n2\n", "sales.tsv"))
    assert run(dataset, "result = list(tables)").value == [
        "sales",
        "book_Sales",
        "About",
        "sales_2",
    ]


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.csv", "", "holds no table"),
        ("a.csv", b"\x00\x01\x00\x00\xff" * 400, "not text"),
        ("a.csv", ",".join(f"c{n}" for n in range(2001)), "limit is 2,000"),
        ("a.xlsx", b"PK\x03\x04 cut short", "damaged"),
        ("a.parquet", "a,b\n", "damaged"),
        ("a.json", '[{"a": 1},\n{"a"]', "line 2 is not valid JSON"),
        ("a.db", "a,b\n", "neither"),
        ("a.rtf", "{", "Save it as"),
    ],
    ids=lambda part: repr(part)[:20],
)
def test_a_bad_file_gets_one_line(load, write, name, content, says):
    with pytest.raises(InputError, match=says) as raised:
        load(write(content, name))
    assert name in str(raised.value)
    assert "\n" not in str(raised.value)


def test_other_bad_inputs(load, write, tmp_path):
    for given, says in [(tmp_path / "no.csv", "No such file"), (tmp_path, "folder"), (3, "int")]:
        with pytest.raises(InputError, match=says):
            load(given)
    with pytest.raises(InputError, match="Choose from: a"):
        load(write("a\n1\n"), column_type=["b=text"])


def test_a_workbook_that_unpacks_too_far_is_refused(load, tmp_path):
    with (
        zipfile.ZipFile(path := tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED, True, 1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as member,
    ):
        member.writelines([bytes(10**6)] * 510)
    with pytest.raises(InputError, match="unpacks to 510 MB"):
        load(path)


def test_rows_still_in_a_database_log_are_not_missed(load, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "live.db")) as connection:
        connection.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t AS SELECT 1 AS n")
        with pytest.raises(InputError, match="write-ahead log"):
            load(path)
    assert load(path).tables[0].rows == 1


@pytest.mark.parametrize(
    "document",
    [
        {"north": {"2023": 10, "2024": 20}},
        {"columns": ["north"], "index": [2023, 2024], "data": [[10], [20]]},
    ],
)
def test_json_keys_that_are_not_row_numbers_are_kept(read, write, document):
    table = read(write(json.dumps(document), "data.json"))
    assert table.columns == {"_key": [2023, 2024], "north": [10, 20]}


def test_an_index_of_years_goes_in_and_comes_out(load, run):
    dataset = load(pd.DataFrame({"sold": [10, 20]}, index=[2023, 2024]))
    program = "import pandas\nresult = pandas.Series(dict(zip(df['index'] - 2000, df.sold)))"
    assert [list(row) for row in run(dataset, program).value.rows] == [[23, 10], [24, 20]]


def test_a_merged_amount_that_looks_like_a_year_is_counted_once(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "rent.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([("tenant", "rent"), ("Al", 900), ("Bo", 750), ("Cy",), ("Di",)]):
            sheet.write_row(at, 0, row)
        sheet.merge_range(3, 1, 4, 1, 2000)
    assert read(tmp_path / "rent.xlsx").columns["rent"] == [900, 750, 2000, None]


@pytest.mark.parametrize(
    ("cell", "value"), [("<del>150</del> <ins>120</ins>", 120), ("<s>150</s> 120", 120)]
)
def test_a_struck_out_figure_is_left_out(read, write, cell, value):
    rows = f"<tr><th>Item<th>Price<tr><td>Lamp<td>{cell}<tr><td>Desk<td>300"
    assert read(write(f"<table>{rows}</table>", "prices.html")).columns["Price"] == [value, 300]


def test_two_figures_on_two_lines_of_a_cell_are_not_one(read, write):
    rows = "<tr><th>Item<th>Price<tr><td>Lamp<td>150<br>120<tr><td>Desk<td>300"
    assert 150120 not in read(write(f"<table>{rows}</table>", "prices.html")).columns["Price"]


def test_a_type_that_cannot_be_applied_is_noted(read, tmp_path):
    pandas.DataFrame({"Amount": ["1,200", "30"]}).to_parquet(path := tmp_path / "a.parquet")
    assert "a type of its own" in read(path, column_type=["Amount=number"]).notes
