"""The rows behind a figure. In each file the header is row 1, so loan 1 is row 2."""

import asyncio
import random
from decimal import Decimal

import openpyxl
import pytest

from workings import InputError, Solver
from workings.core.quoting import fenced
from workings.testing import ScriptedModel

from .conftest import language_of

ALL = [2, 3, 4, 5, 6, 7]
CARDS, MEMBERS = "tables['cards']", "tables['members']"


@pytest.fixture(scope="module")
def solver(tmp_path_factory):
    with Solver(store=tmp_path_factory.mktemp("store"), cache=False, samples=1, repairs=0) as one:
        yield one


@pytest.fixture(scope="module")
def data(solver, paths):
    dataset = solver.load(paths)
    yield dataset
    dataset.close()


@pytest.fixture
def rows(solver, ask, data):
    def rows(program, **choice):
        if language_of(program) == "python":
            program = f"import pandas as pd, numpy as np\n{program}"
        return solver.source_rows(ask("What is it?", program).id, data=data, **choice)

    return rows


def numbers(found, table="loans"):
    assert not found.lost
    return [row.row for row in found.rows if row.table == table for _ in range(row.times or 1)]


FIGURES = {
    "df[df.year == 2024].fee.sum()": [3, 4, 5],
    "x = df.loc[df.fee > 50, 'fee']\nresult = round(float(x.mean()), 2)": [5, 6, 7],
    "len(df.query('year == 2025'))": [6, 7],
    "df[df.fee > df.fee.mean()].shape[0]": [6, 7],
    "(df.branch == 'Quay').sum()": [2, 3],
    "df.refund.count()": [3, 4, 6],
    "np.where(df.year == 2025, df.fee, 0).sum()": [6, 7],
    "df.fee.where(df.year == 2023, 0).sum()": [2],
    "df.apply(lambda r: r['fee'] if r['year'] == 2025 else 0, axis=1).sum()": [6, 7],
    "df.sort_values('fee', ascending=False, ignore_index=True).head(2).fee.sum()": [6, 7],
    "df.set_index('member').drop_duplicates('year').fee.sum()": [2, 3, 6],
    "df.dropna(subset=['note'], inplace=True)\nresult = sum(df.fee)": [2, 3, 4, 6, 7],
    "df.groupby('member').fee.sum().idxmax()": [2, 3, 7],
    "df.groupby('year').fee.sum().sort_values().index[0]": [2],
    "df.groupby('member').first().fee.sum()": [2, 4, 5, 6],
    "df.loc[df.fee.idxmin(), 'branch']": [2],
    "df[df.loan == 3].fee.values[0]": [4],
    "df.year.value_counts()[2025]": [6, 7],
    "df['share'] = df.fee / df.fee.sum()\nresult = df[df.loan == 1].fee.sum()": [2],
    "df['share'] = df.fee / df.fee.sum()\nresult = df[df.loan == 1].share.sum()": ALL,
    "df['last'] = df.fee.shift()\nresult = df[df.loan == 2].fee.sum()": [3],
    "df[df.taken_at.dt.month == 5].assign(n=lambda d: d.fee * 2).n.sum()": [2, 3],
    "pd.concat([df.head(2), df.head(1)]).fee.sum()": [2, 2, 3],
    f"df.merge({CARDS}).fee.sum()": [2, 2, 3, 3, 4, 5, 6, 7, 7],
    f"df.join({MEMBERS}.set_index('member'), on='member').query('kind == \"child\"').fee.sum()": [
        4
    ],
    "def solution():\n    late = df[df.year > 2024]\n    return late.fee.sum()": [6, 7],
    "n = df[df.year == 2023].fee.sum()\nprint(f'In all {n:,.2f}')": [2],
    "if df.head(1).fee.sum() > 5:\n    result = 'yes'\nelse:\n    result = 'no'": [2],
    "df.iloc[::-1].resample('MS', on='taken_at').fee.sum().iloc[0]": [2, 3],
    "df.iloc[::-1].groupby(pd.Grouper(key='taken_at', freq='MS')).fee.sum().iloc[0]": [2, 3],
    "SELECT sum(fee) FROM loans WHERE year = 2024": [3, 4, 5],
    "SELECT count(refund) FROM df": [3, 4, 6],
    "SELECT sum(CASE WHEN year = 2025 THEN fee ELSE 0 END) FROM loans": [6, 7],
    "SELECT count(*) FILTER (year = 2023) FROM loans": [2],
    "SELECT sum(fee) FROM loans JOIN cards USING (member)": [2, 2, 3, 3, 4, 5, 6, 7, 7],
    "SELECT sum(fee) FROM loans WHERE fee > (SELECT avg(fee) FROM loans)": [6, 7],
    "SELECT sum(fee) FROM loans, (SELECT avg(fee) AS a FROM loans) WHERE fee > a": [6, 7],
    "SELECT member FROM loans GROUP BY ALL ORDER BY sum(fee) DESC LIMIT 1": [2, 3, 7],
    "WITH y(a, n) AS (SELECT year, sum(fee) FROM df GROUP BY 1) SELECT n FROM y WHERE a > 2024": [
        6,
        7,
    ],
    "SELECT sum(member) FROM (SELECT DISTINCT member FROM loans)": [2, 4, 5, 6],
    "SELECT sum(fee) FROM (FROM loans WHERE loan < 3 UNION ALL FROM loans WHERE loan = 1)": [
        2,
        2,
        3,
    ],
    "SELECT member FROM loans EXCEPT SELECT member FROM members": [6],
    "SELECT (SELECT sum(fee) FROM loans WHERE loan = 2) - (SELECT fee FROM df WHERE loan = 1)": [
        2,
        3,
    ],
    "SELECT fee FROM loans QUALIFY rank() OVER (ORDER BY fee) = 2": [3],
    "SELECT sum(fee) FROM loans l ANTI JOIN members m ON l.member = m.member": [6],
}


@pytest.mark.parametrize("program", FIGURES)
def test_a_figure_has_the_rows_that_made_it(rows, program):
    assert numbers(rows(program)) == FIGURES[program]


LOST = {
    "df[df.year == 2024].fee.to_numpy().sum()": ".to_numpy() on line 2",
    "df.fee.values[df.year.values == 2024].sum()": ".values on line 2",
    "result = 0\nfor _, r in df.iterrows():\n    if r.fee > 50: result += 1": ".iterrows()",
    "sum(r.fee for r in df.itertuples() if r.year == 2024)": ".itertuples()",
    "df.fee.shift().iloc[2]": ".shift()",
    "df.fee.cumsum().iloc[2]": ".cumsum()",
    "df['x'] = df.fee.diff()\nresult = df[df.loan == 2].x.sum()": ".diff()",
    "d = df\nfor i in d.index:\n    d.loc[i, 'fee'] = 1\nresult = df.head(1).fee.sum()": "the loop",
    "df.groupby('year').apply(lambda g: g[g.fee > 20].fee.sum()).sum()": ".apply()",
    "df.head(1).member.map(lambda m: df[df.member == m].fee.sum()).sum()": ".map()",
    "def f(d):\n    return d[d.fee > 50].fee.sum()\nresult = f(df)": "f()",
    "result = 630": "not calculated from the tables",
    "SELECT max(EUR) FROM (PIVOT loans ON currency USING sum(fee) GROUP BY year)": "PIVOT",
    "SELECT sum(fee) OVER (ORDER BY loan) FROM loans ORDER BY loan DESC LIMIT 1": "a window",
    "SELECT (SELECT count(*) FROM cards c WHERE c.member = l.member) FROM loans l": "subquery",
}


@pytest.mark.parametrize("program", LOST)
def test_a_lost_trail_is_said_to_be_lost(rows, program):
    found = rows(program)
    assert LOST[program] in found.lost
    assert found.rows == ()


@pytest.mark.parametrize(
    "program",
    [
        "df.groupby('year').agg(n=('fee', 'sum'), back=('refund', 'count'))",
        "df.groupby('year', as_index=False).agg({'fee': 'sum', 'refund': 'count'})"
        ".rename(columns={'refund': 'back'})",
        "SELECT year, sum(fee) AS n, count(refund) AS back FROM loans GROUP BY 1 ORDER BY 1",
    ],
)
def test_a_row_or_a_cell_of_a_table(rows, program):
    assert numbers(rows(program, row=2)) == [3, 4, 5]
    assert numbers(rows(program, row=2, column="back")) == [3, 4]
    with pytest.raises(InputError, match="no row 4"):
        rows(program, row=4)


def test_parts_of_other_answers(rows):
    pivot = "df.pivot_table(values='fee', index='year', columns='currency', aggfunc='sum')"
    assert numbers(rows(pivot, row=2, column="EUR")) == [3, 5]
    assert numbers(rows("df.groupby('year').fee.sum().to_dict()", row=3)) == [6, 7]
    mixed = "result = {'first': df.head(1).fee.sum(), 'years': df.groupby('year').size()}"
    assert numbers(rows(mixed, part=1, row=1)) == [2]
    assert numbers(rows(mixed, part=2, row=3)) == [6, 7]


@pytest.mark.parametrize(
    "program",
    [
        f"m = df.merge({MEMBERS})\nm = m[m.year > 2023]\nresult = m.refund.sum()",
        "SELECT sum(refund)\nFROM loans JOIN members USING (member)\nWHERE year > 2023",
    ],
)
def test_each_row_that_was_left_out_has_its_own_reason(rows, program):
    reasons = {r.row: r.reason for r in rows(program, left_out=True).rows if r.table == "loans"}
    assert list(reasons) == [2, 5, 6, 7]
    assert "line 3" in reasons[2]
    assert "blank" in reasons[5]
    assert "join on line 2" in reasons[6]


@pytest.mark.parametrize(
    "program",
    [
        f"m = df.merge({CARDS}.head(4))\nm[m.fee > 20].fee.sum()",
        "SELECT sum(fee) FROM df JOIN (FROM cards WHERE member < 99) USING (member) WHERE fee > 20",
    ],
)
def test_a_step_lists_what_it_did(solver, ask, data, program):
    run = ask("What is it?", program)
    steps = {step.operation: at for at, step in enumerate(run.row_steps, 1)}
    joined = solver.source_rows(run.id, data=data, step=steps["join"])
    assert [(r.row, r.times) for r in joined.rows if r.table == "loans"] == [
        (2, 2),
        (3, 2),
        (6, 0),
        (7, 2),
    ]
    assert {r.row for r in joined.rows if r.table == "cards"} == {2, 3}
    gone = solver.source_rows(run.id, data=data, step=steps["filter"], left_out=True)
    assert numbers(gone) == [2, 3]
    with pytest.raises(InputError, match=f"Those that do: .*{steps['join']} "):
        solver.source_rows(run.id, data=data, step=99)


def test_numbers_are_a_spreadsheets_and_totals_were_set_aside(solver, tmp_path):
    path = tmp_path / "costs.csv"
    path.write_text("Costs in May\n\nitem,cost\nink,5\npaper,7\nglue,9\nTotal,21\n")
    run = solver.execute("df[df.cost > 5].cost.sum()", data=path)
    found = asyncio.run(solver.source_rows_async(run.id, offset=1, limit=5))
    assert found.total == 2
    [row] = found.to_json()["rows"]
    assert (row["file"], row["row"], row["values"]) == ("costs.csv", 6, {"item": "glue", "cost": 9})
    others = {one.row: one.reason for one in solver.source_rows(run.id, left_out=True).rows}
    assert "filter" in others[4]
    assert "set it aside" in others[7]

    path.write_text("item,cost\npaper,7\nglue,9\n")
    with pytest.raises(InputError, match=r"costs\.csv is not the data"):
        solver.source_rows(run.id)
    path.unlink()
    with pytest.raises(InputError, match=r"costs\.csv"):
        solver.source_rows(run.id)


def test_a_rerun_that_gives_another_answer_is_an_error(solver, paths):
    run = solver.execute("SELECT max(uuid()::TEXT) FROM loans", language="sql", data=paths)
    with pytest.raises(InputError, match="another answer"):
        solver.source_rows(run.id)


def test_a_follow_up_has_rows_from_earlier_turns(solver, paths):
    programs = [
        "df['net'] = df.fee - 1\nlate = df[df.year > 2023]\nresult = late.fee.sum()",
        "result = late[late.currency == 'EUR'].net.sum()",
        "result = df.head(1).net.sum()",
    ]
    model = ScriptedModel(*(fenced(one, "python") for one in programs))
    with solver.session(paths, model=model, strategy="program") as session:
        runs = [session.ask("And now?") for _ in programs]
    assert numbers(solver.source_rows(runs[1].id)) == [3, 5, 6, 7]
    assert numbers(solver.source_rows(runs[2].id)) == [2]


@pytest.mark.parametrize("seed", range(6))
def test_the_rows_shown_add_up_to_a_sum(solver, tmp_path, seed):
    pick = random.Random(seed)
    sales, shops = tmp_path / "sales.csv", tmp_path / "shops.csv"
    amounts = ["", *(f"{pick.randint(-999, 9999) / 100:.2f}" for _ in range(20))]
    lines = (f"s{pick.randrange(7)},{pick.randrange(9)},{pick.choice(amounts)}" for _ in range(80))
    sales.write_text("\n".join(["shop,size,amount", *lines]))
    lines = (f"s{pick.randrange(8)},{pick.choice('NSW')}" for _ in range(9))
    shops.write_text("\n".join(["shop,zone", *lines]))
    frame, query = "d = df\n", "FROM sales"
    stages = [
        (f"d = d[d['size'] > {(n := pick.randrange(4))}]", f"FROM ({{}}) WHERE size > {n}"),
        ("d = d.merge(tables['shops'])", "FROM ({}) JOIN shops USING (shop)"),
        ("d = d.drop_duplicates()", "SELECT DISTINCT * FROM ({})"),
        ("d = d.nlargest(30, 'amount')", "FROM ({}) ORDER BY amount DESC, shop, size LIMIT 30"),
        ("d = pd.concat([d, d[d['size'] == 5]])", "FROM ({0}) UNION ALL FROM ({0}) WHERE size = 5"),
    ]
    for python, sql in pick.sample(stages, 4):
        frame, query = f"{frame}{python}\n", sql.format(query)
    programs = {
        "python": f"import pandas as pd\n{frame}result = d.groupby('shop').amount.sum().sum()",
        "sql": f"SELECT sum(n) FROM (SELECT sum(amount) AS n FROM ({query}) GROUP BY shop)",
    }
    for language, program in programs.items():
        run = solver.execute(program, language=language, data=[sales, shops])
        found = solver.source_rows(run.id)
        assert not found.lost
        shown = [row for row in found.rows if row.table == "sales"]
        total = sum(Decimal(str(row.values["amount"])) * row.times for row in shown)
        assert total == round(Decimal(str(run.answer.value)), 2), program
        others = [r for r in solver.source_rows(run.id, left_out=True).rows if r.table == "sales"]
        assert sorted(row.row for row in [*shown, *others]) == list(range(2, 82))
        assert all(row.reason for row in others)


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_workbook_has_the_rows_with_text_as_text(solver, tmp_path, is_stored):
    path, book = tmp_path / "costs.csv", tmp_path / "costs.xlsx"
    path.write_text("item,cost\nink,5\n=1+1,7\nglue,9\n")
    run = solver.execute("df[df.cost > 5].cost.sum()", data=path, store=is_stored)
    solver.save(run, book, data=None if is_stored else path)
    sheet = openpyxl.load_workbook(book)["Source rows"]
    assert list(sheet.values) == [("row", "item", "cost"), (3, "=1+1", 7), (4, "glue", 9)]
    assert sheet["B2"].data_type == "s"
