from datetime import date
from fractions import Fraction

import pytest

from tests.review.candidates import answering
from workings.core.execution import Failure, Step
from workings.core.run import Candidate
from workings.review import ParsedQuestion, build_report, checked_commentary

QUESTION = ParsedQuestion("What is 3 and 4 more?")


def adding(*codes, **fields):
    return answering(7, *codes, program="result = 3 + 4", **fields)


def failed(kind):
    return Candidate(strategy="program", program="x", error=Failure(kind=kind, message=kind))


@pytest.mark.parametrize(
    ("candidate", "passed"),
    [
        (answering(7), [True, True, None, None, True]),
        (adding(), [True, True, True, True, True]),
        (adding("float-error"), [True, True, True, True, True]),
        (adding("unused-number"), [True, True, False, True, True]),
        (adding("ungrounded-number"), [True, True, True, False, True]),
        (adding("not-computed", computed=False), [None, None, None, False, None]),
        (failed("syntax"), [False, None, None, None, None]),
        (failed("rejected"), [True, False, None, None, None]),
        (failed("timeout"), [True, False, None, None, True]),
    ],
)
def test_the_five_checks_are_kept_apart(candidate, passed):
    report = build_report(candidate, QUESTION, sandbox="native")
    names = ["parsed", "ran", "models-question", "grounded", "contained"]
    assert {check.name: check.passed for check in report} == dict(zip(names, passed, strict=True))


def test_the_report_gives_assumptions_and_the_sandbox():
    report = build_report(adding(assumptions=("A month is 30 days",)), QUESTION, sandbox="monty")
    assert "Assumed: A month is 30 days." in report[2].detail
    assert "monty" in report[4].detail


@pytest.mark.parametrize(
    ("sentence", "is_kept"),
    [
        ("The 1,200 guests fill 150 tables.", True),
        ("That is about 0.33, or 33.3%.", True),
        ("It ends on 2024-03-05.", True),
        ("No figure here.", True),
        ("They fill 151 tables.", False),
        ("They fill seventeen tables.", False),
        ("That leaves -150 tables.", False),
        ("That is about 0.34.", False),
        ("It comes to 999.", False),
    ],
)
def test_a_sentence_needs_a_source_for_each_number(sentence, is_kept):
    steps = [
        Step(line=1, name="tables", value=150),
        Step(line=2, name="end", value=date(2024, 3, 5)),
    ]
    candidate = answering(Fraction(1, 3), steps=steps, program="result = a / b  # 999")
    said = checked_commentary(f"First this. {sentence}", "Seat 1200 guests.", candidate)
    assert said.text == (f"First this. {sentence}" if is_kept else "First this.")
    assert bool(said.notice) != is_kept


@pytest.mark.parametrize(
    ("value", "place", "said"),
    [
        (Fraction(9873, 8), "{f1}", "1,234.13"),
        (2024, "{f1}", "2024"),
        (Fraction(1, 8), "{f1:percent}", "12.5%"),
        (0.07, "{f1:percent}", "7%"),
    ],
)
def test_a_figure_is_filled_in_as_the_answer_shows_it(value, place, said):
    assert checked_commentary(f"It is {place}.", "Why?", answering(value)).text == f"It is {said}."
