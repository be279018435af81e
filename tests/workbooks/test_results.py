import csv
import hashlib
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import openpyxl
import pytest

from workings import Solver
from workings.core.errors import InputError
from workings.core.execution import Artifact
from workings.core.run import Run
from workings.core.sources import Source
from workings.core.values import Table
from workings.core.working import Answer, Finding
from workings.render.spreadsheets import WorkbookRun, csv_text, write_csv, write_workbook
from workings.solver.export import export_runs
from workings.store import Review
from workings.testing import ScriptedModel

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t1", "{=1+1}", "https://example.com"]
STOCK = Table(("item", "left"), (("nail", 40), ("bolt", 7)))
SALES = "region,amount,margin\nNorth,$1200.50,12%\nSouth,$300.00,8.5%\nNorth,$99.50,10%\n"


def answered(value, unit=None, **fields):
    return Run(status="answered", answer=Answer.of(value, unit), **fields)


def values(sheet):
    return [list(row) for row in sheet.values]


@pytest.fixture
def saved(tmp_path):
    def save(*entries, **front):
        write_workbook(tmp_path / "out.xlsx", entries, front)
        return openpyxl.load_workbook(tmp_path / "out.xlsx")

    return save


def test_no_text_in_a_csv_file_starts_a_formula():
    table = Table(("=name",), tuple((text,) for text in FORMULAS[:6]))
    cells = [cell for [cell] in csv.reader(csv_text(table).splitlines())]
    assert cells == [f"'{text}" for text in ("=name", *FORMULAS[:6])]


def test_csv_keeps_values_exactly():
    row = (-5, 0.1 + 0.2, 18.0, Decimal("1.50"), None, date(2025, 1, 31), "007", 'a,"b"')
    line = csv_text(Table(tuple("abcdefgh"), (row,))).splitlines()[1]
    assert line == '-5,0.30000000000000004,18,1.50,,2025-01-31,007,"a,""b"""'


def test_text_stays_text_on_every_sheet(saved):
    texts = (*FORMULAS, "<r><t>&</r>", "007")
    row = (*texts, 10**20, 2.5, date(2025, 1, 31), date(1850, 1, 1), True)
    table = Table(tuple(map(str, row)), (row,))
    run = answered({"=a": table}, question="=1+1", program="=2+2", notes=("=3+3",))
    book = saved(WorkbookRun(run, [Source(name="=4+4", path=None, sha256="0")], title="=5+5"))
    expected = [*texts, str(10**20), 2.5, datetime(2025, 1, 31), "1850-01-01", True]
    assert values(book.active)[4] == expected
    cells = [cell for sheet in book for row in sheet.rows for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


@pytest.mark.parametrize(
    ("value", "sheets"),
    [
        (Fraction(1, 4), {"Answer": [["answer"], [0.25]]}),
        ([3, 1], {"Answer": [["answer"], [3], [1]]}),
        ([], {"Answer": [["answer"]]}),
        ({"a": 1, "b": "x"}, {"Answer": [["name", "value"], ["a", 1], ["b", "x"]]}),
        ({("a", 2): 5}, {"Answer": [["name 1", "name 2", "value"], ["a", 2, 5]]}),
        ([{"a": 1}, {"b": 2}], {"Answer": [["a", "b"], [1, None], [None, 2]]}),
        ({"N": {"q": 1}, "S": {"q": 2}}, {"Answer": [["name", "q"], ["N", 1], ["S", 2]]}),
        ({"a": [1, 2], "b": [3]}, {"Answer": [["a", "b"], [1, 3], [2, None]]}),
        ([("a", 1), ("b", 2)], {"Answer": [["1", "2"], ["a", 1], ["b", 2]]}),
        (
            (STOCK, 47),
            {
                "Answer": [["name", "value"], ["Part 2", 47]],
                "Part 1": [["item", "left"], ["nail", 40], ["bolt", 7]],
            },
        ),
        (
            {"2031": {"sum": 3, "parts": [1, 2]}},
            {"2031": [["name", "value"], ["sum", 3]], "2031 parts": [["answer"], [1], [2]]},
        ),
    ],
)
def test_every_part_of_a_result_is_laid_out(saved, value, sheets):
    book = saved(WorkbookRun(answered(value)))
    assert {sheet.title: values(sheet) for sheet in book.worksheets[:-1]} == sheets


def test_any_key_gives_a_sheet_of_its_own(saved):
    keys = ["a/b", "A:B", "'q'", "History", "Workings", "x" * 40, "x" * 41, "?"]
    names = saved(WorkbookRun(answered(dict.fromkeys(keys, STOCK)))).sheetnames
    assert names[:5] == ["a b", "A B 2", "q", "History 2", "Workings"]
    assert names[5:] == ["x" * 31, "x" * 29 + " 2", "Sheet", "Workings 2"]


@pytest.mark.parametrize(
    ("column", "cells", "program", "expected"),
    [
        ("left", [1200, 7], "", "#,##0"),
        ("year", [2031], "", "0"),
        ("cost", [2.5, 1 / 3], "", "#,##0.00"),
        ("ratio", [0.00042], "", "#,##0.00000"),
        ("amount", [5], "df.groupby('region')['amount'].sum()", '"€"#,##0.00'),
        ("sum(amount)", [5], "SELECT * FROM (SELECT sum(amount) FROM df)", '"€"#,##0.00'),
        ("amount", [5], "df.groupby('region')['amount'].count()", "#,##0"),
        ("amount", [0.25], "by['amount'] / total", "#,##0.00"),
        ("amount", [5.5], "df['amount'] = df['amount'] * rate", "#,##0.00"),
        ("yield", [0.125], "df['yield'].max()", "0.0%"),
        ("share", [0.25], "part / whole", "0.0%"),
        ("share pct", [25.5], "part / whole * 100", '0.0"%"'),
        ("share pct", [0.5], "part / whole * 100", "#,##0.0"),
        ("pct", [0.5], "df['pct']", "#,##0.0"),
        ("due", [date(2031, 5, 1)], "", "yyyy-mm-dd"),
        ("opens", [time(9)], "", "hh:mm:ss"),
        ("took", [timedelta(hours=30)], "", "[h]:mm:ss"),
    ],
)
def test_a_sign_is_shown_only_where_there_is_ground_for_it(saved, column, cells, program, expected):
    source = Source(name="a.csv", path=None, sha256="0", units={"amount": "€", "yield": "%"})
    run = answered(Table((column,), tuple(zip(cells))), program=program)
    assert saved(WorkbookRun(run, [source])).active["A2"].number_format == expected


def test_several_runs_share_one_workbook(saved):
    doubt = Finding(code="implausible", message="It is large.", line=1)
    total = answered(Decimal("1200.5"), "$", question="Total?", findings=(doubt,), confidence=0.4)
    entries = [
        WorkbookRun(total, title="Total"),
        WorkbookRun(answered(STOCK), title="Stock"),
        WorkbookRun(Run.failed("runtime", "KeyError: 'x'"), title="Broken"),
    ]
    figures = Table(("figure", "now"), (("Total", total.answer), ("Rate", Answer.of(15, "%"))))
    book = saved(*entries, Figures=figures)
    assert book.sheetnames == ["Figures", "Stock", "Workings"]
    shown = [(cell.value, cell.number_format) for cell in book["Figures"]["B"][1:]]
    assert shown == [(1200.5, '"$"#,##0.00'), (15, '0"%"')]
    record = {cell for row in values(book["Workings"]) for cell in row}
    assert {"Total?", 1200.5, "It is large.", "Line 1: It is large."} <= record
    assert "The program looked for 'x', which is not there." in record


def test_a_file_that_is_no_picture_is_named(saved):
    cut = Artifact(name="a.png", media_type="image/png", size=5, content=b"\x89PNG\r")
    book = saved(WorkbookRun(answered(1, artifacts=(cut,))))
    assert book.sheetnames == ["Answer", "Workings"]
    assert "a.png" in str(values(book["Workings"]))


def test_a_bad_destination_is_named(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        write_csv(tmp_path / "no/a.csv", Answer.of(1))


def test_the_command_saves_tables_totals_charts_and_workings(workings):
    Path("sales.csv").write_text(SALES)
    program = (
        "by = df.groupby('region')['amount'].sum()\nby.plot.bar()\n"
        "result = {'regions': by, 'large': df[df['amount'] > 1000], 'total amount': by.sum()}"
    )
    ended = workings(
        "exec", "-", "--data", "sales.csv", "--output", "a.xlsx", "--json", stdin=program
    )
    workings("runs", "export", ended.json["id"], "--output", "b.xlsx")
    for name in ("a.xlsx", "b.xlsx"):
        book = openpyxl.load_workbook(name)
        assert book.sheetnames == [
            "Answer",
            "regions",
            "large",
            "figure-1",
            "Workings",
            "Source rows",
        ]
        assert values(book["regions"]) == [["region", "amount"], ["North", 1300], ["South", 300]]
        assert book["Answer"]["B2"].number_format == '"$"#,##0.00'
        assert [cell.number_format for cell in book["large"][2][1:]] == ['"$"#,##0.00', "0.0%"]
        assert book["large"].freeze_panes == "A2"
        assert "xl/media/image1.png" in zipfile.ZipFile(name).namelist()
        record = str(values(book["Workings"]))
        digest = hashlib.sha256(SALES.encode()).hexdigest()
        assert all(text in record for text in ("by.plot.bar()", "kept 1 of 3", "sales.csv", digest))


def test_csv_takes_a_mapping_and_refuses_several_parts(workings):
    workings("exec", "-", "--output", "a.csv", stdin="result = {'a': 1}")
    assert Path("a.csv").read_text("utf-8-sig") == "name,value\na,1\n"
    ended = workings("exec", "-", "--output", "b.csv", stdin="result = {'a': [1], 'total': 1}")
    assert (ended.code, ended.out) == (2, "{'a': [1], 'total': 1}\n")
    assert "2 parts" in ended.err and ".xlsx" in ended.err
    assert not Path("b.csv").exists()


def test_an_approved_answer_is_exported(tmp_path):
    model = ScriptedModel.writing("result = 2 * 3")
    with Solver(store=tmp_path / "store") as solver:
        run = solver.ask("2 times 3?", model=model, min_confidence=1)
        solver.store.add_review(run.id, Review(decision="approve"))
        export_runs(solver.store, [run.id], None, path := tmp_path / "answer.csv")
    assert (run.status, path.read_text("utf-8-sig").split()) == ("abstained", ["answer", "6"])


def test_an_input_is_named_for_the_file_that_stood_in(tmp_path):
    source = Source(name="may.csv", path=str(tmp_path / "june.csv"), sha256="0")
    write_workbook(path := tmp_path / "book.xlsx", [WorkbookRun(answered(1), [source])])
    rows = values(openpyxl.load_workbook(path)["Workings"])
    assert ["Inputs", "june.csv, read as may.csv", "SHA-256 0"] in rows


@pytest.mark.parametrize(
    ("language", "program"),
    [
        ("python", "by = df.groupby('stall').taken.sum()\nby['Overall'] = by.sum()\nresult = by"),
        ("sql", "SELECT stall, sum(taken) FROM df GROUP BY ROLLUP (stall)"),
        ("sql", "SELECT stall, year(day) AS yr, sum(taken) FROM df GROUP BY 1, 2"),
    ],
)
def test_no_total_counts_a_subtotal_or_adds_up_years(solver, tmp_path, language, program):
    (file := tmp_path / "takings.csv").write_text(
        "stall,day,taken\nA,2030-01-05,10\nB,2031-01-05,25\n"
    )
    solver.save(solver.execute(program, language=language, data=file), tmp_path / "a.xlsx")
    rows = openpyxl.load_workbook(tmp_path / "a.xlsx", data_only=True)["Answer"].values
    cells = {cell for row in rows for cell in row}
    assert 25 in cells and not cells & {70, 4061}
