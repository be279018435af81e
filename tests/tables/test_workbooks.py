"""What a workbook holds beyond its values, in each of its formats."""

import re
import shutil
import struct
import subprocess
import zipfile
from dataclasses import dataclass
from datetime import date, timedelta
from xml.sax.saxutils import escape, quoteattr

import openpyxl
import pytest
import xlsxwriter
import xlwt

from workings.core.errors import InputError
from workings.tables.readers.rules import ReadError

FORMATS = {"USD": '"$"#,##0.00', "EUR": "#,##0.00\\ [$€-407]", "hours": "[h]:mm"}
FORMATS |= {side: f'""0.00" {side}"' for side in ("Dr", "Cr")}
ERROR = "#DIV/0!"


@dataclass
class Styled:
    value: float
    style: str


@pytest.fixture(params=["sandbox", "warm_monty"])
def reader(request):
    return request.getfixturevalue(request.param)


def save_xlsx(path, cells, hidden):
    book = openpyxl.Workbook()
    for (row, column), value in cells.items():
        cell = book.active.cell(row + 1, column + 1, getattr(value, "value", value))
        if isinstance(value, Styled):
            cell.number_format = FORMATS[value.style]
    for row in hidden:
        book.active.row_dimensions[row + 1].hidden = True
    book.save(path)


def save_xls(path, cells, hidden):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet")
    for (row, column), value in cells.items():
        if isinstance(value, Styled):
            sheet.write(row, column, value.value, xlwt.easyxf(num_format_str=FORMATS[value.style]))
        elif value == ERROR:
            sheet.row(row).set_cell_error(column, 0x07)
        else:
            sheet.write(row, column, xlwt.Formula(value[1:]) if str(value)[:1] == "=" else value)
    for row in hidden:
        sheet.row(row).hidden = True
    book.save(path)


def ods_cell(value):
    match value:
        case Styled(days, "hours"):
            return f'office:value-type="time" office:time-value="PT{days * 24:.0f}H00M00S">'
        case Styled(amount, "Dr" | "Cr" as side):
            return f'table:style-name="{side}" office:value-type="float" office:value="{amount}">'
        case Styled(amount, code):
            return f'office:value-type="currency" office:currency="{code}" office:value="{amount}">'
        case int() | float():
            return f'office:value-type="float" office:value="{value}">'
        case _ if value == ERROR:
            return f'calcext:value-type="error"><text:p>{value}</text:p>'
        case _ if value.startswith("="):
            formula = re.sub(r"([A-Z]\d+)", r"[.\1]", value).replace("]:[", ":").replace(",", ";")
            return f"table:formula={quoteattr('of:' + formula)}>"
    return f'office:value-type="string"><text:p>{escape(value)}</text:p>'


def save_ods(path, cells, hidden):
    def gap(tag, unit, count):
        return f'<table:table-{tag} table:number-{unit}-repeated="{count}"/>' * bool(count)

    body, next_row = "", 0
    for row in sorted({row for row, _ in cells}):
        body += gap("row", "rows", row - next_row)
        body += "<table:table-row" + ' table:visibility="filter"' * (row in hidden) + ">"
        next_row, next_column = row + 1, 0
        for column in sorted(column for at, column in cells if at == row):
            body += gap("cell", "columns", column - next_column)
            body += f"<table:table-cell {ods_cell(cells[row, column])}</table:table-cell>"
            next_column = column + 1
        body += "</table:table-row>"
    spaces = "".join(
        f' xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "style", "table", "text")
    )
    spaces += ' xmlns:number="urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0"'
    styles = "".join(
        f'<number:number-style style:name="N{side}"><number:number/>'
        f"<number:text> {side}</number:text></number:number-style>"
        f'<style:style style:name="{side}" style:data-style-name="N{side}"/>'
        for side in ("Dr", "Cr")
    )
    libre = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "content.xml",
            f'<office:document-content{spaces} xmlns:calcext="{libre}">'
            f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>"
            f'<office:spreadsheet><table:table table:name="Sheet">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def record(kind, layout="", *fields, texts=()):
    body = struct.pack(f"<{layout}", *fields)
    body += b"".join(struct.pack("<I", len(text)) + text.encode("utf-16-le") for text in texts)
    return (
        bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body
    )


def save_xlsb(path, cells, hidden):
    styles = record(278) + record(615, "I", len(FORMATS))
    styles += b"".join(record(44, "H", n, texts=[f]) for n, f in enumerate(FORMATS.values(), 164))
    styles += record(616) + record(626, "I", 1) + record(47, "HH12x", 0xFFFF, 0) + record(627)
    styles += record(617, "I", len(FORMATS) + 1) + record(47, "16x")
    styles += b"".join(record(47, "HH10xH", 0, 164 + n, 1) for n in range(len(FORMATS)))
    sheet = record(129) + record(148, "4I", 0, max(cells)[0], 0, max(cells)[1]) + record(145)
    for (row, column), value in sorted(cells.items()):
        sheet += record(0, "I4xHxB5x", row, 300, 0x10 * (row in hidden)) * (column == 0)
        if isinstance(value, Styled):
            sheet += record(5, "IId", column, 1 + list(FORMATS).index(value.style), value.value)
        elif value == ERROR:
            sheet += record(3, "I4xB", column, 7)
        elif isinstance(value, str):
            sheet += record(6, "I4x", column, texts=[value])
        else:
            sheet += record(5, "I4xd", column, value)
    listed = record(143) + record(156, "II", 0, 1, texts=["r0", "Sheet"]) + record(144)
    base = "http://schemas.openxmlformats.org"

    def links(**targets):
        each = (
            f'<Relationship Id="r{n}" Type="{base}/officeDocument/2006/relationships/{kind}" '
            f'Target="{target}"/>'
            for n, (kind, target) in enumerate(targets.items())
        )
        space = f"{base}/package/2006/relationships"
        return f'<Relationships xmlns="{space}">{"".join(each)}</Relationships>'

    parts = {
        "[Content_Types].xml": f'<Types xmlns="{base}/package/2006/content-types"><Default '
        'Extension="bin" ContentType="application/vnd.ms-excel.sheet.binary.macroEnabled.main"/>'
        "</Types>",
        "_rels/.rels": links(officeDocument="xl/workbook.bin"),
        "xl/workbook.bin": record(131) + listed + record(157, "26x") + record(132),
        "xl/_rels/workbook.bin.rels": links(worksheet="worksheets/s.bin", styles="styles.bin"),
        "xl/styles.bin": styles + record(618) + record(279),
        "xl/worksheets/s.bin": sheet + record(146) + record(130),
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


SAVERS = {"xlsx": save_xlsx, "xls": save_xls, "ods": save_ods}


def saver(folder, form):
    def save(*rows, hidden=(), more=None):
        cells = {(r, c): value for r, row in enumerate(rows) for c, value in enumerate(row)}
        (SAVERS | {"xlsb": save_xlsb})[form](
            path := folder / f"book.{form}", cells | (more or {}), hidden
        )
        return path

    return save


@pytest.fixture(params=SAVERS)
def book(request, tmp_path):
    return saver(tmp_path, request.param)


@pytest.fixture
def xlsx(tmp_path):
    return saver(tmp_path, "xlsx")


def test_computed_cells_are_numbers(read, book):
    values = [100 / 7, 0.1 + 0.2, 1234567890123456.0]
    table = read(book(["k", "n"], *zip("abc", values, strict=True)))
    assert table.columns["n"] == [pytest.approx(100 / 7), 0.3, values[2]]


def test_durations(read, book):
    table = read(book(["k", "n"], ["a", Styled(0.25, "hours")], ["b", Styled(1.5, "hours")]))
    assert table.columns["n"] == [timedelta(hours=6), timedelta(hours=36)]


def test_a_currency_may_be_only_in_the_format(read, book):
    table = read(book(["k", "n"], ["a", Styled(5, "EUR")], ["b", Styled(6, "EUR")]))
    assert (table.units["n"] in ("€", "EUR"), table.doubted) == (True, set())
    table = read(book(["k", "n"], ["a", Styled(5, "EUR")], ["b", Styled(6, "USD")]))
    assert (table.columns["n"], table.units["n"], table.doubted) == ([5, 6], None, {"n"})
    assert table.columns["n currency"] in (["€", "$"], ["EUR", "USD"])


@pytest.mark.parametrize("form", ["xlsx", "xls", "xlsb", "ods"])
@pytest.mark.parametrize(("side", "values"), [("Cr", [-500, 30.5]), ("Dr", [500, 30.5])])
def test_debits_and_credits_may_be_only_in_the_format(read, tmp_path, form, side, values):
    path = saver(tmp_path, form)(["k", "n"], ["a", Styled(500, "Dr")], ["b", Styled(30.5, side)])
    assert read(path).columns["n"] == values


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_sides_in_the_formats_that_libreoffice_saves(read, tmp_path):
    formats = ['[$₹-4009]#,##0.00" {}"', '0.00" {0}";0.00" {0}"', '""0.00" {}"']
    book = openpyxl.Workbook()
    book.active.append(["a", "b", "c"])
    for row, side in ((2, "Dr"), (3, "Cr")):
        for column, code in enumerate(formats, 1):
            book.active.cell(row, column, row).number_format = code.format(side)
    book.save(path := tmp_path / "sides.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "ods", "--outdir", tmp_path, path]
    subprocess.run(command, check=True, capture_output=True)
    for saved in (path, path.with_suffix(".ods")):
        assert list(read(saved).columns.values()) == [[-2, 3]] * 3


@pytest.mark.parametrize(("day", "doubted"), [(3, {"Date"}), (23, set())])
def test_dates_that_a_spreadsheet_half_converted(read, xlsx, day, doubted):
    path = xlsx(["Date", "n"], [date(2025, 1, 3), 1], [date(2025, 5, day), 2], ["13/03/2025", 4])
    assert read(path).doubted == doubted


def test_a_merged_account_number_is_a_label(read, xlsx):
    path = xlsx(["Text", "Account", "Fee"], ["a", 4000, 5], ["b"], ["c", 4100, 7])
    book = openpyxl.load_workbook(path)
    for cells in ("B2:B3", "C2:C3"):
        book.active.merge_cells(cells)
    book.save(path)
    columns = read(path).columns
    assert (columns["Account"], columns["Fee"]) == ([4000, 4000, 4100], [5, None, 7])


def test_a_column_of_currencies_needs_no_second(read, xlsx):
    rows = ["EUR", Styled(5, "EUR")], ["USD", Styled(6, "USD")]
    assert list(read(xlsx(["Currency", "n"], *rows)).columns) == ["Currency", "n"]


@pytest.mark.parametrize("total", [12, 112])
def test_hidden_rows_are_doubted_until_settled(read, book, total):
    path = book(["k", "n"], ["a", 5], ["b", 100], ["c", 7], ["Total", total], hidden=[2])
    assert (read(path).columns["n"], read(path).doubted) == ([5, 100, 7], {"*"})
    for choice, values in [("keep", [5, 100, 7]), ("drop", [5, 7])]:
        table = read(path, hidden_rows=choice)
        assert (table.columns["n"], table.doubted) == (values, set())


def test_a_binary_workbook_has_its_errors_hidden_rows_and_currencies(read, tmp_path):
    rows = [["k", "n"], ["a", Styled(5, "USD")], ["b", ERROR], ["c", Styled(7, "USD")]]
    path = saver(tmp_path, "xlsb")(*rows, hidden=[3])
    table = read(path)
    assert (table.columns["n"], table.units["n"], table.doubted) == ([5, None, 7], "$", {"*", "n"})
    assert read(path, hidden_rows="drop").columns["k"] == ["a", "b"]


def test_an_error_cell_is_named(read, book):
    table = read(book(["k", "n"], ["a", 5], ["b", ERROR]))
    assert (table.columns["n"], table.doubted) == ([5, None], {"n"})
    assert "1 error cell as missing, from B3" in table.notes


def test_formulas_with_no_value_are_calculated(read, book):
    rows = (
        ["a", 2, "=B2*1.5"],
        ["b", 4, "=ROUND(B3/3,2)+C2"],
        ["Total", "=SUM(B2:B3)", "=SUM(C2:C3)"],
    )
    table = read(book(["k", "n", "m"], *rows))
    assert (table.columns["m"], table.doubted) == ([3, 4.33], set())
    assert "Calculated 4 formulas" in table.notes


def test_binary_noise_changes_no_result(read, xlsx):
    results = {
        "=IF(0.1+0.2=0.3,1,0)": 1,
        "=IF(A2*3>C2,1,0)": 0,
        "=C2-A2-B2": 0,
        "=IF(D4=0,1,0)": 1,
        "=IF(SUM(A2:B2,-C2)<>0,1,0)": 0,
        "=SUMPRODUCT(--(A2:C2*3={0.3,0.6,0.9}))": 3,
        "=INT(4.35*100)": 435,
        "=FLOOR(0.7, 0.1)": 0.7,
        "=CEILING(A2*3,A2)": 0.3,
        '=LEN(A2+B2&"")': 3,
        "=IF(1/3*3=1,-A2%*100,7)": -0.1,
        '=IFERROR(IF(1/0>1,1,2),3) + (Z9="") + (Z9=0)': 5,
        "=IF(A2+1E-12=A2,1,0)": 0,
    }
    path = xlsx(["a", "b", "c", "n"], *([0.1, 0.2, 0.3, formula] for formula in results))
    assert dict(zip(results, read(path).columns["n"], strict=True)) == results


def test_criteria_and_lookups_are_read_as_a_spreadsheet_reads_them(read, xlsx):
    results = {
        '=COUNTIF(A2:A5,">10%")': 3,
        '=SUMIF(A2:A5,"<1,000")': 0.7,
        '=COUNTIFS(A2:A5,">="&"$1,200.00")': 1,
        "=COUNTIF(A2:A5,0.3)": 2,
        "=COUNTIF(A2:A5,0.1+0.2)": 2,
        '=COUNTIF(A2:A5,">0.3")': 1,
        "=MATCH(1199.9+0.1,A2:A5,0)": 4,
        "=ROUND(RATE(30,-30011.46,100000),4)": 0.3,
        "=DB(9000,900,5,6)": 0,
    }
    shares = [0.1, "=A2*3", 0.1 + 0.2, 1200, *[7] * 5]
    path = xlsx(["share", "n"], *zip(shares, results, strict=True))
    assert dict(zip(results, read(path).columns["n"], strict=True)) == results


def test_comparisons_ignore_noise_in_each_format(read, book):
    table = read(book(["k", "n"], ["a", 0.1], ["b", "=IF(B2+0.2=0.3,1,2)"]))
    assert table.columns["n"] == [0.1, 1]


@pytest.mark.parametrize(
    "formula",
    [
        "=MYMACRO(1)",
        "=IFERROR(MYMACRO(1),0)",
        "=IFERROR([1]Rates!A1,0)",
        "=IFERROR(rate,0)",
        '=SUMPRODUCT(--(LEFT(A1:A2,1)="a"))',
        '=SUM(SUMIFS(B1:B2,A1:A2,{"z","a"}))',
        "=B3+1",
        '=IFERROR(COUNTIF(B2,">1/2/2031"),0)',
        "=IFERROR(IRR({-100,230,-132}),0)",
        "=DSUM(A1:B2,2,A1:A2)",
    ],
)
def test_what_cannot_be_calculated_is_missing_and_never_zero(read, xlsx, formula):
    table = read(xlsx(["k", "n"], ["a", "=2+3"], ["b", formula], ["c", "=IFERROR(B3,0)"]))
    assert (table.columns["n"], table.doubted) == ([5, None, None], {"n"})
    assert "2 formulas that could not be calculated" in table.notes


def test_placeholders_are_calculated_in_the_sandbox(load, run, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet, rates = book.add_worksheet(), book.add_worksheet("Our rates")
        rates.write("A1", 2)
        rates.hide()
        book.define_name("rate", "='Our rates'!$A$1")
        sheet.write_row("A1", ["n", "m", "due", "twice", "label"])
        for row in (2, 3):
            sheet.write_row(f"A{row}", [row, f"=IFERROR(A{row}*rate,0)"])
            sheet.write(f"C{row}", f"=DATE(2025,A{row},1)", book.add_format({"num_format": 14}))
            sheet.write(f"E{row}", f'="no. "&A{row}')
        sheet.write_array_formula("D2:D3", "{=A2:A3*2}")
    rows = run(load(path), "FROM df", sql=True).value.rows
    assert rows == ((2, 4, date(2025, 2, 1), 4, "no. 2"), (3, 6, date(2025, 3, 1), 6, "no. 3"))


def test_formulas_that_name_a_table_s_columns(read, tmp_path):
    formulas = {"cost": "=[@qty]*[@[unit price]]", "share": "=[@cost]/SUM(Lines[cost])"}
    columns = [{"header": name} for name in ("qty", "unit price")]
    columns += [{"header": name, "formula": formula} for name, formula in formulas.items()]
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        table = {"name": "Lines", "columns": columns, "data": [[2, 5], [3, 10]]}
        book.add_worksheet("Our lines").add_table("A1:D3", table)
    table = read(path)
    assert (table.columns["cost"], table.columns["share"]) == ([10, 30], [0.25, 0.75])


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, change(name, text))
    return path


def test_a_saved_zero_among_saved_results_stands(read, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "n")
        sheet.write_formula("A2", "=MYMACRO(1)", None, 7)
        sheet.write_formula("A3", "=MYMACRO(2)", None, 0)
    table = read(rewritten(path, lambda _, text: text.replace(' fullCalcOnLoad="1"', "")))
    assert (table.columns["n"], table.notes) == ([7, 0], "")


def test_a_sheet_with_prefixes_and_no_addresses(read, xlsx):
    def terse(name, text):
        if "worksheets" not in name:
            return text
        text = re.sub(r"<(/?)(?=[a-z])", r"<\1x:", re.sub(r' r="\w+"', "", text))
        return text.replace("xmlns=", "xmlns:x=")

    table = read(rewritten(xlsx(["k", "n"], ["a", 5], ["b", ERROR], hidden=[1]), terse))
    assert table.doubted == {"n", "*"}


@pytest.mark.parametrize("form", SAVERS)
@pytest.mark.parametrize("stray", [" ", "x"])
def test_stray_cells_at_the_edges_cost_nothing(read, tmp_path, form, stray):
    # A reader that laid out the rectangle between these two would need hundreds of gigabytes.
    last_row, last_column, name = (65535, 255, "IV1") if form == "xls" else (1048575, 16383, "XFD1")
    more = {(last_row, 0): stray, (0, last_column): stray}
    table = read(saver(tmp_path, form)(["k", "n"], ["a", 5], ["b", "=B2+1"], more=more))
    assert table.columns == {"k": ["a", "b"], "n": [5, 6]}
    assert (name in table.notes) == (stray == "x")


def test_a_refusal_names_the_cell(read, xlsx):
    with pytest.raises(ReadError, match="reaches to cell XFD1,"):
        read(xlsx(["k", "n"], ["a", 5], more={(row, 16383): "x" for row in range(20)}))


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"%PDF-1.7\n1 0 obj\n<< /Type /Catalog >>\n", "a PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a PNG image"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "a JPEG image"),
        (b"<!DOCTYPE html><html><body>Sign in", "a web page"),
    ],
)
def test_a_renamed_file_is_named_for_what_it_is(load, write, content, says):
    with pytest.raises(InputError, match=f"data.csv: it is {says}"):
        load(write(content))


def test_a_renamed_workbook(read, book, write):
    path = book(["k", "n"], ["a", 5])
    with pytest.raises(ReadError, match=f"workbook.* rename it to {path.suffix}$"):
        read(write(path.read_bytes()))
    assert read(write("k\tn\na\t5\n", path.name)).columns == {"k": ["a"], "n": [5]}


def test_a_header_may_start_like_an_image(read):
    assert list(read("BMI,age\n21,30\n").columns) == ["BMI", "age"]


def test_a_formula_on_a_hidden_sheet_is_held_to_the_same_test(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["k", "n"], ["a", 5], ["b", "=Calc!A1"]):
        book.active.append(row)
    hidden = book.create_sheet("Calc")
    hidden["A1"], hidden.sheet_state = "=IFERROR(MYMACRO(1),0)", "hidden"
    book.save(path := tmp_path / "book.xlsx")
    assert read(path).columns["n"] == [5, None]
