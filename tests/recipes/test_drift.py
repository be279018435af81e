"""What stops a recipe, what is only reported, and what is no drift at all."""

import re

import pandas
import pytest

from tests.recipes.conftest import JULY, JUNE
from workings import Run, Source
from workings.core.settings import ReadOptions
from workings.recipes.drift import Use, drift_in, expectation
from workings.recipes.history import CategoryKey
from workings.recipes.recipe import Input
from workings.recipes.result import InputRead
from workings.tables.profile import TableProfile
from workings.tables.readers.rules import Options
from workings.tables.readers.to_parquet import convert

PROGRAM = "result = df[df.Date.dt.day > 1].groupby('Region')['Amount'].sum()"
MONTH_FIRST = JULY.replace("01/08", "07/31")
SWAPPED = JULY.replace("Region,Amount,Memo", "Memo,Amount,Region")

KEY = CategoryKey.new()


@pytest.fixture
def drift(write, tmp_path):
    """By the real reader, in this process, which is quick."""

    def read(text, **options):
        path = write("sales.csv", text)
        [report] = convert(path, "delimited", tmp_path / "table-0", Options(**options))
        return TableProfile.model_validate(report | {"name": "sales"})

    def drift(new, old=JUNE, program=PROGRAM, language="python", saved=None, question="", **given):
        before, options = read(old, **saved or {}), (saved or {}) | given
        run = Run(status="answered", program=program, language=language)
        table = expectation([Use(run, before.shape, is_first=True)], KEY)
        expected = Input(name="sales.csv", options=saved or {}, tables=[table])
        now = read(new, inferred={"date_order": before.inferred.date_order}, **options)
        source = Source(name="sales.csv", path=None, sha256="", options=ReadOptions(**options))
        found = InputRead(name="sales.csv", given="new.csv", source=source, tables=[now.info])
        drift = drift_in(expected, found, [now], KEY, [program], [question])
        return [(one.kind, one.column, one.stops) for one in drift]

    return drift


@pytest.mark.parametrize(
    "new",
    [
        JULY,
        JULY.replace("Memo", "Remark"),
        JULY.replace("Aniseed", ""),
        "Amount,Invoice,Region,Date\n5,A-1,North,2025-07-01\n7,A-2,North,2025-07-02\n",
        JULY.replace(",", ";").replace(".", ","),
    ],
    ids=["next month", "unused column", "unused blank", "reordered", "decimal comma"],
)
def test_a_harmless_difference_is_no_drift(drift, new):
    assert drift(new) == []


@pytest.mark.parametrize(
    ("new", "kind", "column"),
    [
        (JULY.replace("Amount", "amount"), "missing-column", "Amount"),
        (JULY.replace("10.10", "ask Jo"), "retyped-column", "Amount"),
        (JULY.replace("01/07/2025", "soon"), "retyped-column", "Date"),
        (MONTH_FIRST, "date-order", "Date"),
        (JULY.partition("\n")[0], "no-rows", None),
    ],
    ids=["renamed", "text in amounts", "text in dates", "month first", "empty"],
)
def test_what_would_change_a_figure_stops_the_run(drift, new, kind, column):
    assert drift(new) == [(kind, column, True)]


@pytest.mark.parametrize(
    ("new", "kind", "column"),
    [
        (JULY.replace("South,5", "south,5"), "new-category", "Region"),
        (JULY.replace("10.10", ""), "new-blanks", "Amount"),
        (JULY + "A-9,01/07/2025,North,1.50,Tea\n" * 5, "row-count", None),
        (JULY.replace("Invoice", "Bill"), "missing-column", "Invoice"),
    ],
    ids=["category", "blank", "rows", "key gone"],
)
def test_what_deserves_a_look_is_reported(drift, new, kind, column):
    assert drift(new) == [(kind, column, False)]


def test_another_date_order_stops_the_run_until_it_is_given(drift):
    stop, day_first = [("date-order", "Date", True)], {"date_order": "dmy"}
    assert drift(MONTH_FIRST, saved=day_first) == stop
    assert drift(MONTH_FIRST, saved=day_first, date_order="mdy") == []
    assert drift(MONTH_FIRST, date_order="mdy") == []
    iso = "Date,Region,Amount\n2025-06-01,North,5\n2025-06-02,South,5\n"
    assert drift(JULY, old=iso) == stop


@pytest.mark.parametrize(("old", "new"), [("$5", "€5"), ("5%", "5")])
def test_another_unit_stops_the_run(drift, old, new):
    old, new = (f"Region,Amount\nNorth,{cell}\nSouth,{cell}\n" for cell in (old, new))
    assert drift(new, old=old) == [("retyped-column", "Amount", True)]


def test_a_program_relies_on_the_columns_that_it_does_not_name(drift):
    assert ("moved-column", "Memo", True) in drift(SWAPPED, program="df.iloc[:, 2].nunique()")
    renamed, gone = JULY.replace("Memo", "Remark"), ("missing-column", "Memo", True)
    assert gone in drift(renamed, program="len(df.drop_duplicates())")
    assert gone in drift(renamed, program="SELECT * FROM sales", language="sql")
    assert gone in drift(renamed, program="SELECT count(MEMO) FROM df", language="sql")
    assert drift(renamed, program="SELECT count(*) FROM df", language="sql") == []


def test_duplicate_keys_are_counted_beside_the_figures(solver, ask, write):
    recipe = solver.save_recipe(None, ask("How many?", "result = len(df)"))
    result = solver.run_recipe(recipe, data=write("july.csv", JULY.replace("A-202", "A-201")))
    assert result.status == "answered"
    assert [one.message for one in result.drift] == [
        'In july.csv, the column "Invoice" has a duplicate key in 1 row.'
    ]


REPORT = """\
{title}

Line,Apr,May,Jun
Sales,900,950,1000
Other income,10,20,30
Wages,-400,-410,-420
Rent,-100,-100,-105
"""
PLAIN = REPORT.format(title="Profit and loss in $")
LINES = PLAIN.splitlines(keepends=True)


def with_column(name):
    rows = [f"{line.rstrip()},{name if at == 0 else 7 * at}\n" for at, line in enumerate(LINES[2:])]
    return "".join([*LINES[:2], *rows])


@pytest.mark.parametrize(
    ("title", "stops"),
    [
        ("Profit and loss in $ thousands", True),
        ("Profit and loss ($000)", True),
        ("Profit and loss in EUR", True),
        ("Profit and loss for July, in USD", False),
        ("Profit and loss", False),
    ],
)
def test_a_title_that_states_another_unit_stops_the_run(drift, title, stops):
    found = drift(REPORT.format(title=title), PLAIN, "df['Jun'].sum()")
    assert found == [("stated-unit", None, True)] * stops


@pytest.mark.parametrize(
    ("program", "new", "stops"),
    [
        ("df.select_dtypes('number').sum().sum()", "Budget", True),
        ("df.drop(columns='Line').sum(axis=1)", "Budget", True),
        ("df.set_index('Line').loc['Sales'].sum()", "Budget", True),
        ("SELECT sum(COLUMNS(* EXCLUDE Line)) FROM df", "Budget", True),
        ("df.select_dtypes('number').sum().sum()", "Jul", False),
        ("df[['Apr', 'May', 'Jun']].sum().sum()", "Jul", True),
        ("SELECT sum(Jun) FROM df", "July", True),
        ("df[['Apr', 'May', 'Jun']].sum().sum()", "Budget", False),
    ],
)
def test_a_new_column_of_figures_stops_a_program_that_it_bears_on(drift, program, new, stops):
    language = "sql" if program.startswith("SELECT") else "python"
    assert drift(with_column(new), PLAIN, program, language) == [("new-column", new, stops)]


def test_a_new_month_does_not_stop_a_question_that_names_the_old_one(drift):
    found = drift(with_column("Jul"), PLAIN, "df['Jun'].sum()", question="The profit in June?")
    assert found == [("new-column", "Jul", False)]


def test_flipped_signs_stop_the_run_even_where_they_were_mixed(drift):
    flipped = "".join(LINES[:3]) + "".join(LINES[3:]).replace(",", ",-").replace("--", "")
    assert drift(flipped, PLAIN, "df['Jun'].sum()") == [("flipped-signs", "Jun", True)]
    assert drift(PLAIN.replace(",30", ",-30"), PLAIN, "df['Jun'].sum()") == []
    negative = re.sub(r",(\d+\.)", r",-\1", JULY)
    assert drift(negative) == [("flipped-signs", "Amount", True)]
    assert drift(JULY.replace("10.10", "-10.10")) == []


@pytest.mark.parametrize(
    ("program", "stops"),
    [
        ("df['Jun'].iloc[2]", True),
        ("june = df.Jun.copy()\nresult = june[2]", True),
        ("df.loc[2, 'Jun']", True),
        ("df['Jun'].iloc[:2].sum()", True),
        ("SELECT Jun FROM df LIMIT 1 OFFSET 2", True),
        ("=sales!D4", True),
        ("df['Jun'].iloc[0] + df['Jun'].iloc[-1]", False),
        ("df.sort_values('Jun')['Jun'].iloc[2]", False),
        ("df[df.Line == 'Wages']['Jun'].iloc[0]", False),
    ],
)
def test_a_row_that_moved_stops_a_program_that_takes_it_by_place(drift, program, stops):
    moved = "".join([*LINES[:4], "Grants,5,6,7\n", *LINES[4:]])
    language = {"S": "sql", "=": "formula"}.get(program[0], "python")
    assert (("moved-row", None, True) in drift(moved, PLAIN, program, language)) == stops


def test_the_last_of_a_list_may_change_but_not_its_order(drift):
    last, (head, *rows) = "df['Amount'].iloc[-1]", JULY.splitlines(keepends=True)
    assert drift(JULY, program=last) == []
    assert drift("".join([head, *rows[::-1]]), program=last) == [("moved-row", None, True)]
    months = "Month,Amount\nApril,4\nMay,5\nJune,7\n"
    assert drift(months + "July,6\n", months, last) == []


def test_free_text_has_no_categories(drift):
    def statement(month):
        lines = (f"{n + 1}.50,Card payment {month}{n}\n" for n in range(62))
        return "Amount,Description\n" + "".join(lines)

    program = "df[df.Description.str.contains('Card')].Amount.sum()"
    assert drift(statement("b"), statement("a"), program) == []
    one_more = statement("a") + "1.00,Interest\n"
    assert drift(one_more, statement("a"), program) == [("new-category", "Description", False)]


def test_flipped_signs_stop_the_run_on_a_typed_table(solver, tmp_path):
    before = pandas.DataFrame({"item": list("abcdef"), "amount": [5.5, 6, 7, 8, 9, 10]})
    before.to_parquet(first := tmp_path / "first.parquet")
    before.assign(amount=-before.amount).to_parquet(second := tmp_path / "second.parquet")
    recipe = solver.save_recipe(None, [solver.execute("df.amount.sum()", data=first).id])
    assert [one.kind for one in solver.run_recipe(recipe, data=second).drift] == ["flipped-signs"]
