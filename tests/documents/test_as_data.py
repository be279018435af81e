"""The tables of PDF, Word and HTML files."""

from itertools import zip_longest

import matplotlib
import pyarrow.parquet
import pypdfium2
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

import workings
from tests.documents.samples import HEADER, TRANSACTIONS
from workings.tables.readers.rules import Options, ReadError, format_of
from workings.tables.readers.to_parquet import convert
from workings.testing import ScriptedModel


@pytest.fixture
def read(tmp_path):
    """Each table's columns, and the texts of its doubts."""

    def read(path, **options):
        reports = convert(path, format_of(path.name), tmp_path / "table-0", Options(**options))
        return [
            (
                pyarrow.parquet.read_table(tmp_path / report["file"]).to_pydict(),
                " ".join(doubt["text"] for doubt in report["doubts"]),
            )
            for report in reports
        ]

    return read


@pytest.fixture
def printed(tmp_path):
    """A PDF whose pages are evenly spaced lines of fixed-width text, as old systems print them."""

    def printed(*pages, sideways=False):
        with matplotlib.rc_context({"pdf.use14corefonts": True}), PdfPages(path) as pdf:
            for page in pages:
                figure = Figure((9, 9))
                for at, line in enumerate(page.split("\n")):
                    place = (0.05 + at / 55, 0.05) if sideways else (0.05, 0.95 - at / 55)
                    turn = {"rotation": 90 * sideways, "rotation_mode": "anchor"}
                    figure.text(*place, line, family="Courier", weight="medium", **turn)
                pdf.savefig(figure)
        return path

    path = tmp_path / "printed.pdf"
    return printed


@pytest.mark.parametrize(
    "name",
    ["ruled.docx", *(f"{n}.pdf" for n in ("ruled", "bare", "tight", "middle", "bottom", "once"))],
)
def test_a_statement_of_several_pages_is_one_table(made, read, name):
    columns, doubts = read(made / name)[0]
    assert list(columns)[:5] == HEADER
    days, payees, amounts, _ = map(list, zip(*TRANSACTIONS, strict=True))
    assert columns["Description"] == payees
    assert columns["Date"] == days
    assert columns["Paid out"] == [-float(one) if one < 0 else None for one in amounts]
    assert columns["Paid in"] == [float(one) if one > 0 else None for one in amounts]
    assert not doubts


def test_a_program_reaches_an_accounts_details_by_name(made, solver):
    query = "SELECT number FROM bare_details WHERE label = 'Overdraft'"
    assert solver.execute(query, language="sql", data=made / "bare.pdf").answer.value == 500


def test_a_name_that_wraps_is_one_name(made, read):
    [(columns, doubts)] = read(made / "wrapped.pdf")
    assert list(columns)[:5] == ["Day of the booking", *HEADER[1:4], "Balance after it"]
    assert (columns["Description"], doubts) == ([payee for _, payee, *_ in TRANSACTIONS], "")


def test_dates_take_their_year_from_the_statements_period(printed, read):
    path = printed("""December 15, 2024 through January 14, 2025

Date     Description       Amount
-----    -----------       ------
12/28    Grocer            -40.25
01/03    Wages             900.00
01/13    Bus                -2.50""")
    assert list(map(str, read(path)[0][0]["Date"])) == ["2024-12-28", "2025-01-03", "2025-01-13"]


def test_names_that_stand_beside_their_figures_and_labels_with_no_name(printed, read):
    path = printed("""              This year        Last year
Tools                    1,200             900
Toys                     (300)              75""")
    assert read(path)[0][0]["This year"] == [1200, -300]


def test_a_page_that_is_a_scan_is_a_doubt(made, tmp_path, read):
    Image.new("L", (600, 800), 255).save(scan := tmp_path / "scan.pdf")
    with pypdfium2.PdfDocument(made / "lease.pdf") as mixed, pypdfium2.PdfDocument(scan) as last:
        mixed.import_pages(last)
        mixed.save(tmp_path / "mixed.pdf")
    assert "page 3, which may be scanned" in read(tmp_path / "mixed.pdf")[0][1]


def test_a_row_that_is_missing_shows_in_the_running_balance(made, read):
    assert 'do not lead to "Balance" in 1 row, starting with "11/03' in read(made / "gap.pdf")[0][1]


def test_a_total_is_left_out_and_checked(made, read):
    for name in ("lease.pdf", "lease.docx"):
        assert read(made / name) == [
            ({"Service": ["Cleaning", "Parking", "Storage"], "Fee": [120, 80.5, 45]}, "")
        ]
    assert "Total" in read(made / "short.pdf")[0][1]


@pytest.mark.parametrize("sideways", [False, True])
def test_amounts_on_a_rows_last_line_with_a_date_only_once_a_day(printed, read, sideways):
    head = "Date        Details                    Paid out    Paid in    Balance\n"
    path = printed(
        f"""Example Bank                                              Page 1 of 2

{head}13 Mar 2025 BALANCE BROUGHT FORWARD                          1,000.00
14 Mar 2025 CARD PAYMENT
            GROCER HIGH ST                40.25
            DIRECT DEBIT
            WATER                         19.75                940.00
15 Mar 2025 TRANSFER
            EXAMPLE LTD                             900.00   1,840.00
            BALANCE CARRIED FORWARD                          1,840.00""",
        f"""Example Bank                                              Page 2 of 2

{head}            BALANCE BROUGHT FORWARD                          1,840.00
18 Mar 2025 CARD PAYMENT
            CITY BUS                       2.50              1,837.50
18 Mar 2025 BALANCE CARRIED FORWARD                          1,837.50""",
        sideways=sideways,
    )
    [(columns, doubts)] = read(path)
    assert columns["Details"] == [
        *("CARD PAYMENT GROCER HIGH ST", "DIRECT DEBIT WATER"),
        *("TRANSFER EXAMPLE LTD", "CARD PAYMENT CITY BUS"),
    ]
    assert [day.day for day in columns["Date"]] == [14, 14, 15, 18]
    assert (columns["Paid out"], doubts) == ([40.25, 19.75, None, 2.5], "")


def test_the_same_header_under_another_title_is_another_table(printed, read):
    def section(title, *amounts):
        rows = (f"03/14/2025   Item {n}       {a:>8}" for n, a in zip("ABC", amounts, strict=False))
        return "\n".join([title, "", "Date         Description    Amount", *rows])

    path = printed(
        section("Deposits", "5.00", "6.00"), section("Withdrawals", "1.00", "2.00", "4.50")
    )
    assert [columns["Amount"] for columns, _ in read(path)] == [[1, 2, 4.5], [5, 6]]
    assert [columns["Amount"] for columns, _ in read(path, sheet=["2"])] == [[5, 6]]


WEB_PAGE = """<meta charset="windows-1252"><style>td {color: red}</style>
<table><tr><td><h1>Kontoumsätze</h1></td></tr><tr><td>
<table><thead><tr><th>Date<th>Payee<th>Amount</thead>
<tr><td rowspan=2>14.03.2025<td>Bäckerei<br>Müller<td><span hidden>9</span>-1.040,25&nbsp;€
<tr><td>Bus<script>x = 1</script><td>-2,50 €</table>
<p>Seite 2</p><table><tr><th>Date<th>Payee<th>Amount
<tr><td>15.03.2025<td>Lohn<td>900,00 €</table></td></tr></table>"""


@pytest.mark.parametrize(
    ("name", "encoding"), [("a.html", "cp1252"), ("a.xls", "cp1252"), ("a.xls", "utf-16")]
)
def test_a_web_page_is_read_whatever_the_bank_calls_it(tmp_path, read, name, encoding):
    (path := tmp_path / name).write_text(WEB_PAGE, encoding)
    [(columns, doubts)] = read(path)
    assert columns["Payee"] == ["Bäckerei Müller", "Bus", "Lohn"]
    assert [day.day for day in columns["Date"]] == [14, 14, 15]
    assert (columns["Amount"], doubts) == ([-1040.25, -2.5, 900], "")


def test_a_sign_in_a_cell_of_its_own_stays_with_its_number(tmp_path, read):
    (path := tmp_path / "filing.htm").write_text(
        "<table><tr><td>Segment<td colspan=3>Profit<tr><td>Tools<td>$<td>1,200<td>"
        "<tr><td>Toys<td><td>(300<td>)<tr><td>Games<td>$<td>(50<td>)</table>"
    )
    assert read(path)[0][0]["Profit"] == [1200, -300, -50]


def test_what_cannot_be_read_is_refused_with_its_reason(made, tmp_path, read):
    Image.new("L", (600, 800), 255).save(scan := tmp_path / "scan.pdf")
    (cut := tmp_path / "cut.pdf").write_bytes((made / "lease.pdf").read_bytes()[:300])
    reasons = {
        scan: "a scan, with no text",
        cut: "damaged",
        made / "locked" / "lease.pdf": "needs a password",
        made / "long.docx": "no table; to ask about its text, pass --context",
    }
    for path, reason in reasons.items():
        with pytest.raises(ReadError, match=reason):
            read(path)


@pytest.mark.own_sandbox
@pytest.mark.parametrize("sandbox", [None, "monty"])
def test_each_back_end_reads_documents(made, sandbox):
    with workings.Solver(sandbox=sandbox) as solver:
        run = solver.execute("SELECT count(*) FROM df", language="sql", data=made / "bare.pdf")
        assert run.answer.value == len(TRANSACTIONS)
        assert "1.2 It rises by 3%" in solver.read_document(made / "lease.docx").text
        assert "1.2 It rises by 3%" in solver.read_document(made / "lease.pdf").text


@pytest.mark.parametrize("form", ["pdf", "csv"])
@pytest.mark.parametrize("costs", [1, 2, 3, 5])
def test_a_total_beside_another_tables_row_takes_none_of_its_rows(
    printed, read, tmp_path, form, costs
):
    income = {"Sales": 100, "Fees": 20, "Rent": 5}
    spent = dict(list({"Wages": 60, "Power": 10, "Tax": 1, "Post": 2, "Fuel": 4}.items())[:costs])
    left, right = (
        [head, *((name, f"{n:.2f}") for name, n in [*side.items(), ("Total", sum(side.values()))])]
        for head, side in ((("Income", "Amount"), income), (("Expense", "Cost"), spent))
    )
    rows = [(*one, *other) for one, other in zip_longest(left, right, fillvalue=("", ""))]
    if form == "pdf":
        path = printed("\n".join("{:10}{:>8}      {:10}{:>8}".format(*row) for row in rows))
    else:
        (path := tmp_path / "both.csv").write_text("\n".join(map(",".join, rows)))
    assert read(path) == [
        ({"Income": [*income], "Amount": [*income.values()]}, ""),
        ({"Expense": [*spent], "Cost": [*spent.values()]}, ""),
    ]


@pytest.mark.parametrize("words", [("EUR", "EUR", "EUR"), ("Leeds", "York", "Everywhere")])
def test_a_word_in_a_row_of_totals_does_not_cut_its_table(read, tmp_path, words):
    text = "Item,Count,In,Amount\nTea,2,{},3.00\nJam,1,{},4.50\nTotal,3,{},7.50\n"
    (path := tmp_path / "bill.csv").write_text(text.format(*words))
    ((columns, doubts),) = read(path)
    assert (columns["Item"], columns["Amount"], doubts) == (["Tea", "Jam"], [3, 4.5], "")


@pytest.mark.parametrize(("count", "more"), [(2, 0), (400, 3)])
def test_a_row_that_may_go_with_a_total_beside_it_is_a_doubt(solver, tmp_path, count, more):
    rows = [f"Sale {n},{n},Bill {n},2" for n in range(1, count + 1)]
    rows += [f"Total,{count * (count + 1) // 2},Tax,1", *[",,Post,2"] * more]
    (path := tmp_path / "both.csv").write_text("\n".join(["Income,Amount,Expense,Cost", *rows]))
    for column, is_doubted in (("Cost", True), ("Amount", False)):
        model = ScriptedModel.writing(f"result = df.{column}.sum()")
        run = solver.ask("What is the sum?", data=path, model=model, samples=1)
        assert any("second table" in one.message for one in run.findings) == is_doubted


@pytest.mark.parametrize(
    ("heading", "days", "years"),
    [
        (
            "15/10/2024 to 14/01/2025",
            ["20/10", "18/11", "16/12", "13/01"],
            [2024, 2024, 2024, 2025],
        ),
        ("Statement date 5 March 2025", ["20 Dec", "15 Jan", "3 Mar"], [2024, 2025, 2025]),
        ("Statement date 5 March 2025", ["20 Dec", "3 Mar"], [2024, 2025]),
    ],
)
def test_a_quarters_dates_are_put_on_each_side_of_new_year(printed, read, heading, days, years):
    rows = "".join(f"\n{day:<9}Grocer            -40.25" for day in days)
    path = printed(
        f"{heading}\n\nDate     Description       Amount\n-----    -----------       ------{rows}"
    )
    assert [day.year for day in read(path)[0][0]["Date"]] == years
