"""The answer is what a program computed: the vote and a repair may choose, and never change it."""

import pytest

import workings
from workings.core.quoting import fenced
from workings.testing import ScriptedModel


def ask(solver, question, *expressions, **options):
    model = ScriptedModel.writing(*(f"result = {one}" for one in expressions))
    options = {"samples": len(expressions), "early_stop": False, "repairs": 0, **options}
    return solver.ask(question, model=model, **options)


@pytest.mark.parametrize(
    ("question", "expression", "text", "display"),
    [
        ("Round 18.20 kg up to a whole number, then halve it.", "-(-18.20 // 1) / 2", "9.5", "9.5"),
        ("A rod is 80 cm to the nearest ten. What is its least length?", "80 - 5", "75", "75"),
        (
            "Seven share $100. What does each get, to the cent?",
            "100 / 7",
            "14.2857142857",
            "$14.29",
        ),
    ],
)
def test_the_questions_words_round_nothing(solver, question, expression, text, display):
    answer = ask(solver, question, expression).answer
    assert (answer.text, answer.display) == (text, display)


def test_a_scale_word_merges_no_figures(solver):
    question = "A firm with 3 million users has 6 offices. How many users is that for each?"
    run = ask(solver, question, "3e12 / 6", *["3e6 / 6"] * 3, "3 / 6")
    assert run.answer.value == 500_000
    assert [one.vote for one in run.candidates] == ["against", "for", "for", "for", "against"]


@pytest.mark.parametrize(
    ("question", "expressions", "text"),
    [
        ("What is a quarter of 9,001.7?", ["round(9001.7 / 4)", "9001.7 / 4"], "2250.425"),
        ("What is a quarter of 9,001.7?", ["round(9001.7 / 4)"] * 2 + ["9001.7 / 4"], "2250.425"),
        ("What is a quarter of 9,001.7?", ["round(2250.425)", "round(2250.425, 1)"], "2250.4"),
        ("What is 9,001.7 / 4, rounded?", ["9001.7 / 4", "round(9001.7 / 4)"], "2250"),
        ("What is a third of 300?", ["300 * 0.33333", "300 / 3"], "100"),
        ("From 40 to 50, what is the growth rate?", ["10 / 40", *["10 / 40 * 100"] * 2], "25"),
        ("From 40 to 50, what is the growth in %?", ["10 / 40 * 100", *["10 / 40"] * 2], "0.25"),
    ],
)
def test_of_figures_that_agree_the_right_form_is_given(solver, question, expressions, text):
    run = ask(solver, question, *expressions)
    assert ({one.vote for one in run.candidates}, run.answer.text) == ({"for"}, text)


@pytest.mark.parametrize(
    ("question", "expression", "display"),
    [
        ("Users rose from 5 to 205. What is the percentage rise?", "(205 - 5) / 5", "40"),
        ("Users rose from 5 to 205. What is the percentage rise?", "200 / 5 * 100", "4,000%"),
        ("30% walk and 25% cycle. What percentage do either?", "30 + 25", "55%"),
    ],
)
def test_only_a_percentage_is_shown_as_one(solver, question, expression, display):
    assert ask(solver, question, expression).answer.display == display


@pytest.fixture
def staff(tmp_path):
    rows = ["44,yes,1,Quay", "51,yes,1,Quay", "58,left,0,", "39,no,0,Hill", "62,yes,1,Quay"]
    (path := tmp_path / "staff.csv").write_text("\n".join(["age,driver,smoker,site", *rows]))
    return path


@pytest.mark.parametrize(
    ("question", "program"),
    [
        ("How many drivers are over 45?", "len(df[(df.age > 45) & (df.driver == 'yes')])"),
        ("How many smokers are over 45?", "len(df[(df.age > 45) & df.smoker.astype(bool)])"),
        (
            "How many drivers are over 45?",
            "SELECT count(*) FROM df WHERE age > 45 AND driver = 'yes'",
        ),
    ],
)
def test_a_condition_is_not_a_list_of_things(solver, staff, question, program):
    language, strategy = ("sql", "sql") if "SELECT" in program else ("python", "program")
    model = ScriptedModel(f"```{language}\n{program}\n```")
    run = solver.ask(question, data=staff, model=model, strategy=strategy)
    assert (run.answer.value, run.findings, run.usage.calls) == (2, (), 1)


AGES = "What do the ages add up to?"
SOME, ALL = "result = df.head(2).age.sum()", "result = df.age.sum()"


def test_programs_that_obeyed_one_finding_are_one_vote_and_both_figures_show(staff):
    def replies(*programs):
        return ScriptedModel(*(fenced(p, "sql" if "SELECT" in p else "python") for p in programs))

    some, every = "SELECT sum(age) FROM (FROM df LIMIT 2)", "SELECT sum(age) FROM df"
    with workings.Solver(data=staff, samples=2) as solver:
        run = solver.ask(AGES, model=replies(SOME, ALL, some, every))
        agreed = solver.ask(AGES, model=replies(ALL, every))
        alone = solver.ask(AGES, model=replies(ALL), samples=1)
    assert [one.changed_by.answer for one in run.candidates] == ["95", "95"]
    assert run.answer.value == agreed.answer.value == 254
    assert run.confidence < alone.confidence < agreed.confidence
    assert any("gave 95, and then 254" in note and "2 of 5 rows" in note for note in run.notes)


def test_an_agent_that_changes_its_figure_on_a_finding_shows_both(solver, staff):
    model = ScriptedModel(fenced(SOME, "python"), "Done.", fenced(ALL, "python"), "Done.")
    run = solver.ask(AGES, data=staff, model=model, strategy="agent")
    assert (run.answer.value, run.leading_candidate.changed_by.answer) == (254, "95")


def test_a_guess_from_the_wording_starts_no_repair(solver):
    model = ScriptedModel.writing("result = 4 * 2.5", "result = 4 * 2.5 + 7")
    run = solver.ask("A fare is 2.50 and a pass is 7. What do 4 fares cost?", model=model)
    assert (run.answer.value, run.usage.calls) == (10, 1)
    assert [finding.code for finding in run.findings] == ["unused-number"]
    assert run.confidence <= 0.6


def test_paid_out_is_as_well_named_as_paid_in(solver, tmp_path):
    (file := tmp_path / "bank.csv").write_text("Payee,Paid out,Paid in\nMill,310.4,\nTill,,900\n")
    model = ScriptedModel.writing("result = df[df.Payee == 'Mill']['Paid out'].sum()")
    assert solver.ask("How much was paid to Mill?", data=file, model=model).findings == ()
