"""The real embedded model, through the real sandbox."""

import pytest

import workings

pytestmark = pytest.mark.real_model


@pytest.fixture(scope="module")
def solver():
    with workings.Solver("local:HuggingFaceTB/SmolLM2-1.7B-Instruct", store=False) as solver:
        yield solver


@pytest.mark.parametrize(
    ("question", "strategy", "answer"),
    [
        ("A jacket costs $240 and is discounted by 35%. What is the sale price?", "auto", "156"),
        (
            "A ship carries 48,213 crates of 977 nails each. How many nails is that?",
            "program",
            "47104101",
        ),
        ("What date is 100 days after March 5, 2027?", "program", "2027-06-13"),
    ],
)
def test_it_answers(solver, question, strategy, answer):
    run = solver.ask(question, strategy=strategy)
    assert run.answer.text == answer
    assert run.candidates[run.leader].computed
    assert run.calibrated
