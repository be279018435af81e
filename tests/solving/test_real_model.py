"""The real embedded model, through the real sandbox."""

import pytest

import workings
from tests.local_model.small_model import small_gguf

pytestmark = pytest.mark.real_model

# The smallest model can only follow a pattern, so it is given one.
PRODUCTS = """
instructions = "Write one line of Python that puts the answer in `result`."

[[examples]]
question = "What is 12 times 31?"
reply = "result = 12 * 31"

[[examples]]
question = "What is 905 times 64?"
reply = "result = 905 * 64"
"""


def test_the_smallest_model_writes_a_program_that_answers(tmp_path):
    (pack := tmp_path / "products.toml").write_text(PRODUCTS)
    options = {"model": f"local:{small_gguf()}", "strategy": "program", "samples": 1}
    run = workings.ask("What is 48213 times 977?", pack=str(pack), **options)
    assert run.answer.text == "47104101"
    assert run.leading_candidate.computed


@pytest.fixture(scope="module")
def solver():
    with workings.Solver("local:HuggingFaceTB/SmolLM3-3B", store=False) as solver:
        yield solver


@pytest.mark.large_model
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
