from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

import pytest

from workings.testing import ScriptedModel


def ask(solver, program):
    return solver.ask("Compute it.", model=ScriptedModel.writing(program), repairs=0)


def codes(run):
    return [finding.code for finding in run.findings]


@pytest.mark.parametrize(
    ("program", "value", "text", "in_json"),
    [
        ("80 * (1 - 0.25) * 1.08", Decimal("64.8"), "64.8", "64.8"),
        ("result = 36 / 2", 18, "18", 18),
        ("result = 10 / 3", Fraction(10, 3), "3.33333333333", "3.33333333333"),
        ("result = [0.1 * 3, 4 / 2]", [Decimal("0.3"), 2], "[0.3, 2]", ["0.3", 2]),
        ("result = 7 ** 30", 7**30, str(7**30), str(7**30)),
        ("from decimal import Decimal\nDecimal('2.50') * 2", Decimal("5.00"), "5.00", "5.00"),
        (
            "import datetime as d\nd.date(2028, 2, 29)",
            date(2028, 2, 29),
            "2028-02-29",
            "2028-02-29",
        ),
        ("import datetime as d\nd.timedelta(days=3)", timedelta(3), "3 days", "P3D"),
        ("import numpy as np\nnp.arange(5).sum()", 10, "10", 10),
        ("result = 3 > 4", False, "False", False),
    ],
)
def test_values_keep_their_type_through_the_store(solver, program, value, text, in_json):
    run = ask(solver, program)
    for answer in (run.answer, solver.store.get(run.id).answer):
        assert (answer.value, type(answer.value), answer.text) == (value, type(value), text)
        assert answer.to_json()["value"] == in_json
    assert "float-error" not in codes(run)


def test_a_real_float_error_shows_both_values_on_its_line(solver):
    run = ask(solver, "share = 0.29\nseats = int(share * 100)\nresult = seats")
    (finding,) = [finding for finding in run.findings if finding.code == "float-error"]
    assert (run.answer.value, finding.line) == (29, 2)
    assert "28" in finding.message and "29" in finding.message


def test_a_mortgage_payment_is_a_short_decimal(solver):
    answer = ask(solver, "r = 0.065 / 12\nresult = 300000 * r / (1 - (1 + r) ** -360)").answer
    assert (answer.text, answer.exact) == ("1896.20407048", None)


def test_the_users_own_program_runs_as_written(solver):
    assert solver.execute("int(0.29 * 100)").answer.value == 28


def test_each_variables_value_is_tied_to_its_line(solver):
    steps = ask(solver, "price = 80\n\ncut = price * 0.1\nresult = price - cut").steps
    assert [(s.line, s.name, s.value) for s in steps] == [
        (1, "price", 80),
        (3, "cut", 8),
        (4, "result", 72),
    ]


@pytest.mark.parametrize(
    ("asking", "text"),
    [
        ("What are the net amount and the tax?", "Net: 100\nTax: 10"),
        ("What is the net? How much is the tax?", "Net: 100\nTax: 10"),
        ("What is the tax, given the net and the rate?", "Tax: 10.0"),
    ],
)
def test_printed_working_is_part_of_the_answer_only_if_asked_for(solver, asking, text):
    model = ScriptedModel.writing("net = 110 / 1.1\nprint('Net:', net)\nprint('Tax:', 110 - net)")
    run = solver.ask(f"A bill of 110 includes 10% tax. {asking}", model=model, repairs=0)
    assert (run.leading_answer.text, solver.replay(run.id).matches) == (text, True)


def test_a_nan_in_both_runs_is_no_float_error(solver):
    assert "float-error" not in codes(ask(solver, "result = [3 * 4, float('nan') * 5]"))


@pytest.mark.parametrize(
    "expression",
    [
        "np.prod(np.arange(1, 26))",
        "np.int64(2) ** 64",
        "np.int64(2**40) * 2**40",
        "(np.array([50_000, 3], 'int32') * 50_000).sum()",
        "(pd.Series([50_000, None], dtype='Int32') * pd.Series([50_000], dtype='Int32')).sum()",
    ],
)
def test_integers_that_overflow_give_no_answer(solver, expression):
    assert "too large for" in ask(solver, f"result = {expression}").error.message


def test_integers_that_fit_are_left_as_they_are(solver):
    program = """
a = np.array([2**62, -5])
a += 1
keys = pd.Series([1, 2], ["a", "a"]) * 2 + True, pd.RangeIndex(2) + 1, np.prod(a[1:], 0, np.int64)
top = np.int64(2**62) + (2**62 - 1)
result = [int(a[0]), int(top), int(np.prod([[2, 3]], axis=1)[0]), int(np.dot([2, 3], [4, 5]))]
"""
    assert ask(solver, program).answer.value == [2**62 + 1, 2**63 - 1, 6, 23]
