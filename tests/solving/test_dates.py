"""Which day a program takes for today."""

from datetime import date

import pytest

from workings.testing import ScriptedModel

FROM_THE_CLOCK = "result = date.today() + timedelta(days=3)"


@pytest.mark.parametrize(
    "statement",
    [
        "Today is 17 May 2031.",
        "Today's date is 2031-05-17.",
        "Today is Saturday, the 17th of May, 2031.",
        "It is 5/17/2031 today.",
        "Yesterday was May 16, 2031.",
        "The fair opens tomorrow, 18.05.2031.",
    ],
)
def test_a_questions_own_date_stands_over_the_clock(solver, statement):
    model = ScriptedModel.writing(FROM_THE_CLOCK, "result = date(2031, 5, 17) + timedelta(days=3)")
    run = solver.ask(f"{statement} What date is it 3 days from now, until noon?", model=model)
    assert run.answer.value == date(2031, 5, 20)
    assert "Do not read the clock" in model.requests[1].messages[-1].content
    assert str(date.today()) not in model.sent


@pytest.mark.parametrize(
    "question",
    [
        "I was born on 5 May 1990. How old am I?",
        "Today, how old is a car from 1990?",
        "How many years before today was 5 May 1990?",
        "Counting from today, 1990-05-05 is how many years back?",
    ],
)
def test_a_question_that_only_mentions_a_date_may_use_the_clock(solver, question):
    run = solver.ask(question, model=ScriptedModel.writing("result = date.today().year - 1990"))
    assert run.answer.value == date.today().year - 1990


@pytest.mark.parametrize(
    "clock",
    [
        FROM_THE_CLOCK,
        "import datetime\nresult = datetime.datetime.now().date()",
        "result = pd.Timestamp('today')",
    ],
)
def test_a_given_date_stands_over_the_clock(solver, clock):
    model = ScriptedModel.writing(clock, "# Not date.today().\nresult = today + timedelta(days=3)")
    run = solver.ask("What date is it in 3 days?", model=model, today="2031-05-17")
    assert run.answer.value == date(2031, 5, 20)


def test_a_query_cannot_read_the_clock_in_place_of_a_given_date(solver, tmp_path):
    (tmp_path / "bills.csv").write_text("due\n2031-05-01\n2031-06-01\n")
    query = "SELECT count(*) FROM df WHERE due < "
    model = ScriptedModel(f"{query}CURRENT_DATE", f"{query}DATE '2031-05-17'")
    options = {"data": tmp_path / "bills.csv", "strategy": "sql", "today": "2031-05-17"}
    assert solver.ask("How many are overdue?", model=model, **options).answer.value == 1


def test_a_query_for_an_age_may_not_read_the_clock_over_the_questions_date(solver, tmp_path):
    (people := tmp_path / "people.csv").write_text("born\n2000-01-15\n")
    queries = (
        "SELECT year(age(born)) FROM df",
        "SELECT year(age(DATE '2020-03-01', born)) FROM df",
    )
    model = ScriptedModel(*(f"```sql\n{query}\n```" for query in queries))
    run = solver.ask("Today is 1 March 2020. How old?", data=people, model=model, strategy="sql")
    assert run.answer.value == 20


def test_a_formula_that_takes_one_date_from_another_gives_days(solver, tmp_path):
    (log := tmp_path / "T.csv").write_text("kind,day\nx,2031-01-01\ny,2031-01-20\n")
    formula = '=TODAY()-MAX((T!A2:A3="x")*T!B2:B3)'
    assert (
        solver.execute(formula, language="formula", data=log, today="2031-01-31").answer.value == 30
    )
