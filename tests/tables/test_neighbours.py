"""Rows that take their meaning from their neighbours, and the cells of printed-style reports."""

from datetime import date, datetime

import pytest

from workings import ask
from workings.script import load_frames, read_files
from workings.tables.description import Style
from workings.testing import ScriptedModel


@pytest.mark.parametrize(
    ("name", "out", "into"),
    [
        ("Type", "debit", "credit"),
        ("Type", "D", "C"),
        ("Soll/Haben-Kennzeichen", "S", "H"),
        ("Af Bij", "Af", "Bij"),
        ("收/支", "支出", "收入"),
        ("CdtDbtInd", "DBIT", "CRDT"),
        ("Dr/Cr", "Dr.", "Cr."),
        ("Kind", "Withdrawal", "Deposit"),
    ],
)
def test_a_column_of_directions_signs_the_amounts(read, name, out, into):
    rows = f"2025-03-03,7,80.50,{into},180.50\n2025-03-04,8,30.25,{out},150.25\n"
    table = read(f"Date,Ref,Amount,{name},Balance\n{rows}")
    assert table.columns["Amount"] == [80.5, 30.25]
    assert (table.columns["Amount signed"], table.doubted) == ([80.5, -30.25], set())


def test_a_balance_may_have_a_direction_of_its_own(read):
    columns = read(
        "Text,Amount,Dr/Cr,Balance,Dr/Cr\nRent,9.00,DR,4.00,DR\nPay,7.00,CR,3.00,CR\n"
    ).columns
    assert (columns["Amount signed"], columns["Balance signed"]) == ([-9, 7], [-4, 3])


@pytest.mark.parametrize(
    "text",
    [
        "Item,Amount,Type\na,-4.00,debit\nb,5.00,credit\n",
        "Item,Amount,Payment method\na,4.00,Debit\nb,5.00,Credit\n",
        "Pupil,Score,Grade\na,4,A\nb,5,B\n",
        "Pupil,Score,Grade\na,4,C\nb,5,D\nc,6,B\n",
    ],
)
def test_other_words_sign_nothing(read, text):
    assert len(read(text).columns) == 3


def test_a_direction_that_is_not_known_is_doubted(read):
    table = read("Item,Amount,Type\na,4.00,Deposit\nb,5.00,Withdrawal\nc,6.00,Transfer\n")
    assert (table.columns["Amount signed"], table.doubted) == ([4, -5, None], {"Amount signed"})


def test_balances_are_checked_against_the_signed_amounts(read):
    rows = "2025-03-03,Pay,80.00,C\n2025-03-04,Rent,30.00,D\n"
    table = read(f"Date,Text,Amount,D/C\n,Opening balance,5.00,C\n{rows},Closing balance,55.00,C\n")
    assert (table.columns["Amount signed"], table.doubted) == ([80, -30], set())


@pytest.mark.parametrize(
    "rows",
    [
        "14/03/2025,CARD,4.25,\n,GROCER,,\n,LEEDS,,\n15/03/2025,PAY,,90.00\n,ACME,,\n",
        "14/03/2025,CARD,,\n,GROCER,,\n,LEEDS,4.25,\n15/03/2025,PAY,,\n,ACME,,90.00\n",
        "14/03/2025,CARD,4.25,\n,GROCER,,\nDate,Details,Out,In\n,LEEDS,,\n"
        "15/03/2025,PAY ACME,,90.00\n",
    ],
)
def test_a_description_may_run_on(read, rows):
    table = read(f"Date,Details,Out,In\n{rows}")
    assert table.columns["Details"] == ["CARD GROCER LEEDS", "PAY ACME"]
    assert (table.columns["Out"], table.columns["In"]) == ([4.25, None], [None, 90])
    assert (table.numbers[0], table.doubted) == (2, set())
    assert (3, "joined to the row above", ["", "GROCER", "", ""]) in table.aside


def test_a_statement_may_give_each_day_once(read):
    table = read(
        "Date,Details,Out,Balance\n14/03/2025,CARD,,\n,GROCER,4.00,\n,CARD,,\n,BUS,2.00,94.00\n"
        "15/03/2025,CARD,,\n,CAFE,3.00,91.00\n"
    )
    assert table.columns["Details"] == ["CARD GROCER", "CARD BUS", "CARD CAFE"]
    assert [day.day for day in table.columns["Date"]] == [14, 14, 15]


def test_a_record_with_only_a_name_is_joined_to_nothing(read):
    text = "Joined,Name,Fee\n2025-01-05,Al,5\n,Bo,\n2025-01-09,Cy,7\n"
    assert read(text).columns["Name"] == ["Al", "Bo", "Cy"]


@pytest.mark.parametrize("again", ["#1", ""])
def test_an_order_s_labels_are_repeated_and_its_amounts_are_not(read, again):
    text = (
        f"Order,Status,Total,Qty,Item\n#1,paid,50.00,1,Mug\n{again},,,2,Cap\n#2,void,9.00,1,Tee\n"
    )
    table = read(text)
    assert table.columns["Order"] == ["#1", "#1", "#2"]
    assert table.columns["Status"] == ["paid", "paid", "void"]
    assert (table.columns["Total"], table.doubted) == ([50, None, 9], set())
    assert read(text, merged="leave").columns["Status"] == ["paid", None, "void"]


def test_one_label_on_first_lines_is_only_doubted(read):
    table = read("Customer,Note,Amount\nAl,late,1\nAl,,2\nBo,paid,3\nBo,,4\n")
    assert (table.columns["Note"], table.doubted) == (["late", None, "paid", None], {"Note"})


@pytest.mark.parametrize(
    "heading",
    ["{} {},,,\nBeginning Balance,,,100.00\n", "{},{},,\n", "{} {},,,100.00\n", "\n{} {}\n\n"],
)
def test_a_ledger_s_accounts_become_a_column(read, heading):
    rows = "2026-06-03,Acme,5.00,105.00\n2026-06-19,Bolt,7.00,112.00\nTotal for it,,12.00,\n"
    accounts = (heading.format(*account) + rows for account in [(4000, "Sales"), (6100, "Rent")])
    table = read("Date,Name,Amount,Balance\n" + "".join(accounts))
    assert table.columns["section"] == ["4000 Sales"] * 2 + ["6100 Rent"] * 2
    assert (table.columns["Date"][3], table.doubted) == (date(2026, 6, 19), set())


def test_an_account_s_heading_and_balance_need_not_be_in_the_date_column(read):
    rows = "Opening balance,,50.00\nInvoice,2026-06-03,5.00\nInvoice,2026-06-19,7.00\n"
    table = read(f"Type,Date,Debit\nSales,,\n{rows}Rent,,\n{rows}")
    assert table.columns["section"] == ["Sales", "Sales", "Rent", "Rent"]
    assert (table.columns["Debit"], table.doubted) == ([5, 7, 5, 7], set())


def test_a_broker_s_account_fields_come_after_its_trades(read_all):
    tables = read_all(
        "Account,Header,Field Name,Field Value\nAccount,Data,Currency,USD\n"
        "Trades,Header,Symbol,Qty\nTrades,Data,A,3\n"
    )
    assert [table.name for table in tables] == ["Trades", "Account"]


def test_a_no_break_space_in_a_name_is_a_space(read):
    assert read("who,n\nDe\xa0Wit,1\nDe Wit,2\n").columns["who"] == ["De Wit"] * 2


def test_a_group_s_total_among_rows_of_no_group(read):
    table = read(
        "Customer,Due\nAsh,10\nElm Homes,\nLot 1,20\nLot 2,30\nTotal Elm Homes,50\nOak,4\n"
        "TOTAL,64\n"
    )
    assert (table.columns["Due"], table.doubted) == ([10, 20, 30, 4], set())
    assert table.columns["section"] == [None, "Elm Homes", "Elm Homes", None]


PROFIT = (
    "Line,2025,2024\nIncome,,\nGoods,910,800\nServices,305,200\nTotal Income,1215,1000\n"
    "Materials,400,350\nGross Profit,815,650\nExpenses,,\nStaff,,\nWages,200,190\nPensions,21,19\n"
    "Total Staff,221,209\nRent,70,70\nTotal Expenses,291,279\nOperating profit,524,371\n"
    "Interest received,6,4\nTax,100,75\nNet Income,430,300\n"
)


def test_a_profit_and_loss_account_keeps_only_its_own_lines(read):
    table = read(PROFIT)
    assert (table.columns["2025"], table.doubted) == ([910, 305, 400, 200, 21, 70, 6, 100], set())
    staff = "Expenses > Staff"
    assert table.columns["section"] == [
        "Income",
        "Income",
        None,
        staff,
        staff,
        "Expenses",
        None,
        None,
    ]


def test_a_margin_among_the_amounts_is_set_aside(read):
    table = read(PROFIT.replace("Expenses,,", "Gross margin %,67.1%,65.0%\nExpenses,,"))
    assert (table.columns, table.doubted) == (read(PROFIT).columns, set())


def test_margins_among_percentages_are_data(read):
    assert len(read("Ratio,n\nGross margin,40%\nGrowth,5%\nNet margin,9%\n").columns["n"]) == 3


def test_a_group_may_start_with_a_row_of_its_own_name(read):
    table = read("Customer,Due\nAsh,10\nElm,5\nLot 1,20\nTotal Elm,25\nOak,4\nTOTAL,39\n")
    assert (table.columns["Due"], table.doubted) == ([10, 5, 20, 4], set())


def test_a_balance_sheet_s_net_income_is_one_of_its_lines(read):
    table = read(
        "Line,Amount\nBank,530\nDebtors,212\nTotal Assets,742\nCreditors,145\nLoan,100\n"
        "Total Liabilities,245\nNet Assets,497\nEquity,\nCapital,100\nRetained,280\n"
        "Net Income,117\n"
        "Total Equity,497\n"
    )
    assert (table.columns["Amount"], table.doubted) == ([530, 212, 145, 100, 100, 280, 117], set())


def test_a_stale_subtotal_of_a_statement_is_still_doubted(read):
    assert "2025" in read(PROFIT.replace("Rent,70,70", "Rent,75,75")).doubted


def test_labels_may_be_indented_by_columns(read):
    table = read(
        ",,,Jan - Dec 25\nIncome,,,\n,Sales,,\n,,Goods,90\n,,Fees,30\n,Total Sales,,120\n"
        ",Grants,,5\nTotal Income,,,125\n"
    )
    assert table.columns["column_1"] == ["Goods", "Fees", "Grants"]
    assert table.columns["section"] == ["Income > Sales", "Income > Sales", "Income"]


def test_a_line_above_the_indented_rows_that_add_up_to_it(read):
    table = read("Area,n\nNorth,30\n  York,10\n  Hull,20\nSouth,9\n  of which Bath,4\n")
    assert table.columns["n"] == [10, 20, 9, 4]


STATEMENT = "Date,Text,Out,In\n13/06/2026,Post,40.00,\n15/06/2026,Acme,,300.00\n"


@pytest.mark.parametrize(
    "details",
    [
        "Account name,Fir Ltd\nAccount number,00412233\nOpening balance,1000.50\n\n",
        "Account number:,00412233\nOpening balance:,1000.50\n",
        "Account number: 00412233\nOpening balance: 1000.50\n\n",
        "Account name,Account number,Opening balance\nFir Ltd,00412233,1000.50\n\n",
    ],
)
def test_account_details_are_no_table_and_can_be_looked_up(load, run, write, details):
    dataset = load(write(details + STATEMENT, "bank.csv"))
    code = (
        "found = tables['bank_details'].set_index('label')\n"
        "result = [len(tables), df['In'].sum(), found.text['Account number'], "
        "found.number['Opening balance']]"
    )
    assert run(dataset, code).value == [1, 300, "00412233", 1000.5]


def test_totals_can_be_looked_up_and_the_profile_says_how(load, run, write):
    dataset = load(write(PROFIT, "pl.csv"))
    code = "result = tables['pl_totals'].set_index('label').loc['Gross Profit', '2024']"
    assert run(dataset, code).value == 650
    query = """SELECT "2025" FROM pl_totals WHERE label = 'Net Income'"""
    assert run(dataset, query, sql=True).value == 430
    for schema_only in (False, True):
        profile = dataset.describe("What is gross profit?", Style(schema_only=schema_only))
        assert 'tables["pl_totals"]' in profile
        assert ("Gross Profit" in profile) != schema_only


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("header", ["Area,People", "Area,2023,2024"])
def test_a_narrow_table_above_a_wider_one(read_all, gap, header):
    rows = "".join(f"Area {letter}{',7' * header.count(',')}\n" for letter in "ABCDEFGHIJKL")
    wide = "Town,a,b,c,d,e\nYork,1,2,3,4,5\nHull,6,7,8,9,10\n"
    narrow, wider = read_all(f"{header}\n{rows}{gap}{wide}")
    assert (len(narrow.columns["Area"]), wider.columns["e"]) == (12, [5, 10])


def test_level_rows_beside_a_spacer_are_one_table(read):
    text = "Post,Unit,Pay,,Field,Valid\nP1,Legal,60,,Law,1\nP2,Land,45,,Property,0\n"
    assert read(text).columns["Field"] == ["Law", "Property"]


def test_a_first_record_with_a_word_among_numbers_is_no_header(read):
    table = read(
        "03/14/2025,-6.00,ATM,Cash\n03/15/2025,-9.00,1041,Cheque\n03/16/2025,-1.00,1042,Cheque\n"
    )
    assert table.columns["column_2"] == [-6, -9, -1]


def test_a_header_of_five_rows(read):
    header = ",UK,,,,\n,Men,,,,Women\n,Young,,Old,,Old\n,In,,In,,In\nYear,a,b,a,b,a\n"
    columns = read(f"{header}2020,1,2,3,4,5\n2021,6,7,8,9,10\n").columns
    assert list(columns)[2::3] == ["UK Men Young In b", "UK Women Old In a"]
    assert columns["Year"] == [2020, 2021]


@pytest.mark.parametrize(
    "text",
    [
        ",Farms,Mines\nUnit,Hours,Hours\nNo. Obs,2,2\nSeries ID,X1A,X2B\n2024-03-01,1,8\n"
        "2024-06-01,2,9\n",
        "Title,Mines\nCDID,ABMI\nUnit,m\nRelease date,14-02-2025\nImportant notes,\n"
        "2023,8\n2024 Q1,9\n",
        "Table 1\nTitle,Farms,Mines\nUnits,%,%\n\nSource,ABS,ABS\nSeries ID,A,B\n"
        "31/03/2024,1,8\n30/06/2024,2,9\n",
        "StartDate,Mines\nStart Date,How many mines?\n{id: start},{id: Q1}\n2024-03-01,8\n"
        "2024-06-01,9\n",
    ],
)
def test_rows_about_the_columns_are_no_data(read, text):
    assert read(text).columns["Mines"] == [8, 9]


@pytest.mark.parametrize(
    "cells",
    [
        ["11.0 p", ":", "7.5 be"],
        ["11 p", ": c", "7.5"],
        ["11[p]", "[x]", "7.5 [note 2]"],
        ["11*", "..", "7.5 (e)"],
    ],
)
def test_official_figures_carry_flags(read, cells):
    table = read("geo\t2023\n" + "".join(f"A\t{cell}\n" for cell in cells))
    assert (table.columns["2023"], table.doubted) == ([11, None, 7.5], set())


def test_a_letter_after_a_number_is_not_always_a_flag(read):
    assert read("who,house\nAl,12 b\nBo,14\n").columns["house"] == ["12 b", "14"]
    assert read("who,sales\nAl,1.5 b\nBo,2.5\n").doubted == {"sales"}


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("2025.03.14.", date(2025, 3, 14)),
        ("2025. 03. 14.", date(2025, 3, 14)),
        ("14.03.2025.", date(2025, 3, 14)),
        ("14. 3. 2025", date(2025, 3, 14)),
        ("20250314213000", datetime(2025, 3, 14, 21, 30)),
        ("20250314213000.000[-5:EST]", datetime(2025, 3, 14, 21, 30)),
    ],
)
def test_dates_as_banks_write_them(read, cell, value):
    assert read(f"DTPOSTED;n\n{cell};1\n{cell};2\n").columns["DTPOSTED"] == [value] * 2


def test_white_space_may_follow_a_closing_quote(read):
    table = read(
        'Text,Amount,Ccy\n"a ""b"" ,c" ,"-1,040.25"\t,HKD\n"two\nlines"\t,"25.00"\t\t,HKD\n'
    )
    assert table.columns["Text"] == ['a "b" ,c', "two\nlines"]
    assert (table.columns["Amount"], table.doubted) == ([-1040.25, 25], set())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_text_file_may_be_named_xls(read, write, encoding):
    assert read(write("Text\tn\nRent\t4\n", "bank.xls", encoding)).columns["n"] == [4]


def test_one_odd_cell_leaves_amounts_as_numbers_with_a_doubt(read):
    table = read("Text,Amount\na,4.50\nb,see note\nc,5.00\nd,6.25\n")
    assert (table.columns["Amount"], table.doubted) == ([4.5, None, 5, 6.25], {"Amount"})


@pytest.mark.parametrize("rows", [3, 20, 100])
def test_pounds_in_a_file_that_excel_saved(read, write, rows):
    lines = (f"{10 + n % 18}/03/2025,Dale Foods,£{n * 37}.42,£7.{n:02}\r\n" for n in range(rows))
    table = read(write("Date,Supplier,Net,VAT\r\n" + "".join(lines), encoding="cp1252"))
    assert (table.columns["Net"][1], table.units["Net"]) == (37.42, "£")


def test_tabs_part_the_columns_though_the_first_holds_commas(read):
    table = read("freq,geo\t2022 \t2023 \nA,AT\t10.5 s\t11.0 p\nA,BE\t: \t7.5 \nA,CZ\t2.0 \t: c\n")
    assert (table.columns["2022"], table.units["2022"]) == ([10.5, None, 2], None)


def test_an_exported_script_reaches_the_totals_too(write):
    tables = load_frames(read_files([("pl.csv", str(write(PROFIT)))]))
    assert list(tables) == ["pl"]
    assert tables["pl_totals"]["label"].iloc[-1] == "Net Income"


@pytest.mark.parametrize(
    ("question", "program", "codes"),
    [
        ("What is the net change?", "df['Amount'].sum()", ["unsigned-net"]),
        ("What do they come to?", "df['Amount'].sum()", ["mixed-directions"]),
        ("What is the net change?", "df['Amount signed'].sum()", []),
        ("What was spent?", "df.loc[df['Type'] == 'debit', 'Amount'].sum()", []),
        ("What went on rent?", "df.loc[df['Text'] == 'Rent', 'Amount'].sum()", []),
    ],
)
def test_a_sum_that_ignores_the_direction_is_found(write, question, program, codes):
    path = write("Text,Amount,Type\nPay,90.00,credit\nRent,30.25,debit\nRent,2.00,debit\n")
    model = ScriptedModel(f"```python\nresult = {program}\n```")
    run = ask(question, data=[path], model=model, strategy="program", samples=1, repairs=0)
    assert [finding.code for finding in run.candidates[0].findings] == codes
