import pytest

import workings
from workings.core.model import HostedRun, Reply, Usage
from workings.testing import ScriptedModel

QUESTION = "A crate holds 387 bolts. How many bolts are in 46 crates?"
PROGRAM = "```python\nresult = 387 * 46\n```"
WRONG_PROGRAM = "```python\nresult = 387 + 46\n```"
# Its plan is right and its arithmetic is not.
PROSE = "There are 387 * 46 = 17702 bolts.\nThe answer is 17702."


def ask(solver, strategy, *replies, question=QUESTION, **options):
    return solver.ask(question, model=ScriptedModel(*replies), strategy=strategy, **options)


def codes(run):
    return [finding.code for finding in run.findings]


@pytest.mark.parametrize(
    "reply",
    [
        "387 * 46",
        "`387 * 46`",
        "387 * 46 = 17702",
        "Multiply:\nresult = 387 × 46",
        PROGRAM,
        "```\n387*46\n```",
    ],
)
def test_an_expression_is_computed_with_no_sandbox(solver, reply):
    run = ask(solver, "expression", reply)
    assert (run.answer.value, run.language, run.usage.calls) == (17802, "expression", 1)


@pytest.mark.parametrize("reply", ["PROGRAM", "sum(387 for _ in range(46))", "80 + 15%"])
def test_an_expression_gives_way_to_a_program(solver, reply):
    run = ask(solver, "expression", reply, PROGRAM)
    assert (run.answer.value, run.language, run.usage.calls) == (17802, "python", 2)


def test_lifting_keeps_the_plan_and_redoes_the_arithmetic(solver):
    run = ask(solver, "lifted", PROSE)
    assert (run.answer.value, run.candidates[0].reasoning) == (17802, PROSE)
    assert solver.replay(run.id).matches


@pytest.mark.parametrize("strategy", ["cot", "direct"])
def test_a_baseline_is_marked_as_not_computed(solver, strategy):
    run = ask(solver, strategy, PROSE)
    assert (run.answer.value, run.program) == (17702, None)
    assert "not-computed" in codes(run)


def test_a_symbolic_value_is_matched_to_its_option(solver):
    program = "import sympy as sp\nx = sp.Symbol('x')\nresult = sp.solve(4 * x - 3, x)[0]"
    run = ask(solver, "symbolic", program, question="Solve 4x = 3.\nA) 4/3\nB) 3/4\nC) 12")
    assert run.answer.text == "B"
    assert solver.replay(run.id).matches


def test_each_sub_questions_value_feeds_the_next(solver):
    model = ScriptedModel(
        "1. How many bolts are in 40 crates?\n2. How many in all?",
        "most = 387 * 40",
        "total = mots + 387 * 6",
        "total = most + 387 * 6",
    )
    run = solver.ask(QUESTION, model=model, strategy="least-to-most")
    assert (run.answer.value, run.candidates[0].repairs) == (17802, 1)
    assert "most = 15480" in model.requests[2].messages[-1].content
    assert solver.replay(run.id).matches


def test_an_agent_sees_each_output_and_reports_only_numbers_from_the_run(solver):
    model = ScriptedModel(
        "First.\n```python\nbolts = [387]\nprint('per crate', bolts[0])\n```",
        "Oops.\n```python\nbolts.append(1)\nbolts[9]\n```",
        "Next.\n```python\nresult = sum(bolts) * 46\n```",
        "There are 17802 bolts. They weigh 955 kg.",
    )
    run = solver.ask(QUESTION, model=model, strategy="agent")
    seen = [request.messages[-1].content for request in model.requests]
    assert "per crate 387" in seen[1] and "IndexError" in seen[2]
    assert "17802" in seen[3] and "per crate" not in seen[3]
    assert (run.answer.value, run.explanation) == (17802, "There are 17802 bolts.")
    assert solver.replay(run.id).matches


def test_an_agent_stops_at_its_step_budget(solver):
    run = ask(solver, "agent", "```python\n1 / 0\n```", max_steps=3)
    assert run.status == "failed" and run.usage.calls <= 4


def hosted(program, output):
    runs = (HostedRun(program=program, output=output),)
    return Reply(
        text=f"The answer is {output}", model="vendor", usage=Usage(calls=1), hosted_runs=runs
    )


@pytest.mark.parametrize(("output", "is_mismatch"), [("17802\n", False), ("17702\n", True)])
def test_a_vendors_program_is_run_again_here(solver, output, is_mismatch):
    run = ask(solver, "hosted", hosted("print(387 * 46)", output))
    assert (run.answer.value, "hosted-mismatch" in codes(run)) == (17802, is_mismatch)
    ran = [event for event in solver.store.events(run.id) if event.type == "executed"]
    assert (ran[0].hosted, ran[0].outcome.stdout) == (True, output)


def test_a_vendors_program_that_cannot_run_here_stands_with_a_note(solver):
    run = ask(solver, "hosted", hosted("import torch\nprint(387 * 46)", "17802"))
    assert run.answer.value == 17802
    assert "could not be rerun" in run.notes[0]
    assert run.report[-1].detail == "It ran only at the vendor."


def by_form(programs, prose):
    """A model that answers prompts for programs from one script and for prose from another."""
    programs, prose = iter(programs), iter(prose)
    return lambda request: next(programs if "Python" in request.messages[0].content else prose)


def test_auto_stops_when_two_kinds_of_derivation_agree(solver):
    run = ask(solver, "auto", by_form([PROGRAM], [PROSE]), samples=5)
    assert {candidate.strategy for candidate in run.candidates} == {"program", "lifted"}
    assert (run.answer.value, run.usage.calls) == (17802, 2)
    assert run.confidence > ask(solver, "program", PROGRAM).confidence


def test_auto_samples_more_on_disagreement(solver):
    run = ask(solver, "auto", by_form([WRONG_PROGRAM, PROGRAM, PROGRAM], [PROSE] * 3), samples=5)
    assert run.answer.value == 17802
    assert 2 < len(run.candidates) <= 5


def test_auto_falls_back_to_prose_when_every_program_fails(solver):
    script = by_form(["1 / 0"] * 2, ["The answer is Friday."])
    run = ask(solver, "auto", script, question="What weekday is 2027-01-01?", samples=3, repairs=0)
    assert run.answer.text == "Friday"
    assert "not-computed" in codes(run)


def test_without_early_stopping_every_sample_is_drawn_with_its_own_seed(solver):
    model = ScriptedModel(PROGRAM)
    solver.ask(QUESTION, model=model, samples=4, early_stop=False, seed=10)
    assert [request.seed for request in model.requests] == [10, 11, 12, 13]


def test_a_doubtful_run_abstains_and_waits_for_a_person(solver):
    run = ask(solver, "program", PROGRAM, WRONG_PROGRAM, samples=2, min_confidence=0.9)
    assert (run.status, run.answer) == ("abstained", None)
    assert "17802" in run.reason and "433" in run.reason
    assert [summary.id for summary in solver.store.summaries(queued=True)] == [run.id]


@pytest.mark.parametrize(
    "weak",
    [["1 / 0"], [workings.ModelError("It is down.")], ["result = 17702", "result = 5"]],
    ids=["fails", "is down", "is doubtful"],
)
def test_the_fallback_model_takes_over(solver, weak):
    strong = ScriptedModel(PROGRAM, name="strong")
    run = ask(solver, "program", *weak, fallback_model=strong, samples=2, min_confidence=0.6)
    assert (run.answer.value, run.model) == (17802, "strong")
    assert "strong took over" in run.notes[0]


def test_the_fallback_model_is_left_alone_when_all_is_well(solver):
    strong = ScriptedModel(PROGRAM)
    assert ask(solver, "program", PROGRAM, fallback_model=strong).answer.value == 17802
    assert strong.requests == []


def test_an_outage_is_an_error_and_uses_no_repair_round(solver):
    model = ScriptedModel(workings.ModelError("It is down."))
    with pytest.raises(workings.ModelError) as caught:
        solver.ask(QUESTION, model=model)
    assert len(model.requests) == 1
    assert solver.store.get(caught.value.run.id).error.kind == "model"


def test_a_judges_doubt_lowers_confidence(solver):
    trusted = ask(solver, "program", WRONG_PROGRAM, "OK", judge=True)
    doubted = ask(
        solver, "program", WRONG_PROGRAM, "Line 1: multiply.\nLine 9: no such line.", judge=True
    )
    assert [(finding.code, finding.line) for finding in doubted.findings] == [("doubted-step", 1)]
    assert doubted.confidence < trusted.confidence


def test_a_judge_can_be_the_callers_own(solver):
    class Sceptic:
        async def judge(self, question, candidate):
            return [workings.Finding(code="doubted-step", message=candidate.program)]

    assert (
        ask(solver, "program", PROGRAM, judge=Sceptic()).findings[0].message == "result = 387 * 46"
    )


def test_an_explanation_keeps_only_sentences_that_the_run_supports(solver):
    run = ask(
        solver, "program", PROGRAM, "There are 17,802 bolts. That is 1,500 dozen.", explain=True
    )
    assert run.explanation == "There are 17,802 bolts."


@pytest.mark.parametrize(
    ("prose", "text"),
    [
        ("2 hours + 30 minutes = 150 minutes. The answer is 150.", "150"),
        ("$3 + 50 cents = $3.50. The answer is 3.50.", "3.5"),
        ("3 * 400 m = 1.2 km. The answer is 1.2.", "1.2"),
        ("100 / 30 = 4 buses (rounding up). The answer is 4.", "4"),
        ("17 / 5 = 3 full boxes. The answer is 3.", "3"),
        ("6 * 7 = 42. The answer is 42. I hope that this answer is helpful!", "42"),
        ("To find the answer: multiply. 6 * 7 = 42. So they cost $42 for 6 pens.", "42"),
        ("6 * 7 = 42\nAnswer: The 6 pens cost $42.", "42"),
        ("The answer is $10k.", "10000"),
    ],
)
def test_lifting_never_spoils_a_right_reply(solver, prose, text):
    assert ask(solver, "lifted", prose).answer.text == text


@pytest.mark.parametrize(
    "code",
    [
        "result = 0\nfor i in range(6):\n    result += 7\n    last = i",
        "cost = 6 * 7\nprint(cost, 'dollars')",
        "def solution():\n    cost = 6 * 7\n    return cost",
    ],
)
def test_a_sub_questions_answer_follows_the_usual_rule(solver, code):
    assert ask(solver, "least-to-most", "1. How much?", code).answer.value == 42


def test_labelled_printed_answers_vote_together(solver):
    printing = ["print('Total:', 6 * 7)", "print(6 + 7)", "print(f'The total is ${7 * 6}')"]
    run = ask(solver, "program", *printing, question="What is 6 times 7?", samples=3)
    assert "42" in run.answer.text and run.notes == ()


@pytest.mark.parametrize(
    "last_lines", ["tip = bill * 0.15\nresult = bill", "bill * 1.15\nresult = bill"]
)
def test_a_step_that_never_reaches_the_answer_is_found(solver, last_lines):
    run = ask(solver, "program", f"bill = 60\n{last_lines}", question="60 plus a 15% tip?")
    assert "unused-value" in codes(run)


@pytest.mark.parametrize(
    ("name", "samples", "calls"), [("local:tiny", None, 3), ("local:tiny", 5, 5), ("big", None, 5)]
)
def test_the_embedded_model_settles_for_three_candidates_unless_asked(name, samples, calls):
    model = ScriptedModel.writing(*(f"result = 6 + 7 * {n}" for n in range(1, 6)))
    model.name = name
    assert workings.ask("How many are 6 and 7?", model=model, samples=samples).usage.calls == calls


@pytest.mark.parametrize(
    ("name", "third", "answer"), [("local:tiny", "planned", 17802), ("big", "program", 433)]
)
def test_the_embedded_model_thinks_before_its_third_program_which_wins_a_tie(name, third, answer):
    wrong_prose = "There are 387 - 46 = 341 bolts.\nThe answer is 341."
    model = ScriptedModel(
        WRONG_PROGRAM, wrong_prose, f"Each crate is full, so multiply.\n{PROGRAM}"
    )
    model.name = name
    run = workings.ask(QUESTION, model=model, samples=3)
    assert [one.strategy for one in run.candidates] == ["program", "lifted", third]
    assert run.answer.value == answer and run.confidence <= 1 / 3


def test_a_word_that_only_begins_with_a_scale_is_none(solver):
    model = ScriptedModel("4 + 8 = 12. The answer is 12 millionaires.")
    assert (
        solver.ask("4 come, then 8. How many?", model=model, strategy="lifted").answer.value == 12
    )
