"""An answer's unit and option, as a user sees them."""

import pytest

from workings.testing import ScriptedModel


@pytest.fixture
def answer(solver):
    def ask(question, value):
        model = ScriptedModel.writing(f"result = {value}")
        return solver.ask(question, model=model, samples=1, repairs=0).answer

    return ask


@pytest.mark.parametrize(
    ("question", "unit"),
    [
        ("How many litres arrive?", "litres"),
        ("How many miles per hour is that?", "miles per hour"),
        ("What is the area in square metres?", "square metres"),
        ("How long, in minutes, is the trip?", "minutes"),
        ("Pens are £2 each. How much do 7 pens cost?", "£"),
        ("A desk is $400 before 8% tax. What is the total?", "$"),
        ("6% of a class pass each day. What percentage pass in 7 days?", "%"),
        ("What percentage of the class passed?", None),
        ("What is 15 percent of 80?", None),
        ("How many pages does she read in 3 hours?", None),
        ("Pens are $2 or €3. How much do 7 pens cost?", None),
        ("Pens are $2 each. How many can I buy?", None),
        ("How many pound cakes does she bake?", None),
        ("How many hours a day does he practise?", None),
        ("A lamp is $40. What is the price in pesos, at 17 to the dollar?", None),
        ("A lamp is $40. What is the price in CAD?", None),
        ("A lamp is $40, and a shade is one dirham. What is the total?", None),
        ("A lamp is ₹400, and a shade is INR 20. What is the total?", "₹"),
        ("A share is $40 and earns $2. What is the price to earnings ratio?", None),
        ("Debt is $400 and equity $600. What is the cost of capital?", None),
        ("Sales are $4 million and costs $3 million. What is the profit?", None),
        ("Gum is $0.35. What is the cost of four, in cents?", "cents"),
        ("Gum is 35 cents and tea is $2. What is the total?", None),
        ("Gum is $0.35. How much sugar does four packs contain?", None),
    ],
)
def test_a_unit_is_given_only_where_it_is_plain(answer, question, unit):
    assert answer(question, "6 * 7").unit == unit


@pytest.mark.parametrize(
    ("question", "value", "text", "display"),
    [
        ("Chairs are $411.50. How much do 3 cost?", "411.5 * 3", "1234.5", "$1,234.50"),
        ("We earn $5 and spend $1,205. What is the profit?", "5 - 1205", "-1200", "-$1,200"),
        ("A stamp is $0.0035. What is the cost of one?", "0.0035 * 1", "0.0035", "$0.0035"),
        ("Three share $100. How much does each pay?", "100 / 3", "33.3333333333", "$33.33"),
        ("What percentage is 3 of 20?", "3 / 20 * 100", "15", "15%"),
        ("What percentage is 3 of 20?", "3 / 20", "0.15", "0.15"),
        ("What percentage of 80 is 180?", "180 / 80", "2.25", "2.25"),
        ("A pen is $1.50. What is the cost of 4?", "(cents := 150) * 4", "600", "600"),
        ("Which year is 30 after 1996?", "1996 + 30", "2026", "2026"),
    ],
)
def test_an_answer_has_a_form_for_people(answer, question, value, text, display):
    given = answer(question, value)
    assert (given.text, given.to_json()["display"]) == (text, display)


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("What is 50 less 25?\nA) 20\nB) 25", "B"),
        ("What is 50 less 25?\nA. 20\nB. 25\nC. 30", "B"),
        ("Choose the difference of 50 and 25.\nA: 20\nB: 25", "B"),
        ("What is the result?\nA) $25 loss\nB) $25 profit", "25"),
        ("How far is it?\nA) 25 km\nB) 25 m", "25"),
        ("What is the gap?\nDepot A: 25\nDepot B: 50", "25"),
        ("What is the gap between the depots?\nA: 25\nB: 50\nC: 50", "25"),
        ("A) 25\nB) 50\nHow much more is the second?", "25"),
        ("Two bids came in, (a) 25 and (b) 50. What is the gap?", "25"),
    ],
)
def test_a_value_becomes_a_letter_only_where_a_choice_is_offered(answer, question, text):
    assert answer(question, "50 - 25").text == text


SALES = """\
Year,Region,Revenue,Cost,Fee,Margin,Budget ($000)
2030,West,"$1,200.10",$200,€5,10%,$7
2031,West,$300.30,$100,€6,20%,$8
2031,East,$50.00,$20,€7,30%,$9
"""
COLUMN_UNITS = {
    "df[df['Region'] == 'West']['Revenue'].sum()": "$1,500.40",
    "west = df.loc[df.Region == 'West', 'Cost']\nresult = round(west.mean(), 2)": "$150",
    "df.groupby('Year').Revenue.sum().max() - df['Cost'].min()": "$1,180.10",
    "SELECT round(sum(revenue), 2) AS revenue FROM df WHERE Year = 2031": "$350.30",
    "df.groupby('Year')['Revenue'].sum().idxmax()": "2030",
    "df[df.Revenue == df.Revenue.max()]['Year'].min()": "2030",
    "(df['Revenue'] > 100).sum()": "2",
    "df.groupby('Region').count()['Revenue'].max()": "2",
    "df['Cost'] = df['Cost'] > 50\nresult = df['Cost'].sum()": "2",
    "df['Cost'].sum() / 1000": "0.32",
    "df['Cost'].sum() + df['Fee'].sum()": "338",
    "df['Margin'].max()": "0.3",
    "df['Budget ($000)'].sum()": "24",
    "SELECT count(Revenue) FROM df": "3",
    "SELECT max(Cost) FROM (SELECT count(*) AS Cost FROM df GROUP BY Year)": "2",
}


def test_a_total_of_a_column_has_its_unit(solver, tmp_path):
    (path := tmp_path / "sales.csv").write_text(SALES, encoding="utf-8")
    data, shown = solver.load(path), {}
    for program in COLUMN_UNITS:
        language = "sql" if program.startswith("SELECT") else "python"
        model = ScriptedModel(f"```{language}\n{program}\n```")
        strategy = "sql" if language == "sql" else "program"
        run = solver.ask("Compute it.", model=model, data=data, strategy=strategy, repairs=0)
        shown[program] = run.answer.display
    data.close()
    assert shown == COLUMN_UNITS


@pytest.mark.parametrize(
    ("program", "display"),
    [
        ("75 / (3 * 100)", "0.25"),
        ("75 / 300  # not yet * 100", "0.25"),
        ("75 / (3 * 100) * 100", "25%"),
    ],
)
def test_a_hundred_from_the_question_makes_no_percentage(answer, program, display):
    question = "She buys 3 boxes of 100 pens and sells 75. What percentage did she sell?"
    assert answer(question, program).display == display


def test_tens_of_billions_keep_their_cents(answer):
    found = answer("Three heirs share $37,037,036,703.70. What is the total?", "37037036703.7 / 3")
    assert found.display == "$12,345,678,901.23"


def test_a_turkish_capital_i_is_read_as_a_letter(answer):
    assert answer("FİRST QUARTER sales were 6 times 7. What were they?", "6 * 7").value == 42
