import pytest

from workings.arithmetic import evaluate
from workings.testing import ScriptedModel


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("pmt(10%, 2, -210)", 121),
        ("pmt(10%, 2, -210, 0, 1)", 110),
        ("pmt(0, 4, -100)", 25),
        ("pv(10%, 2, -121)", 210),
        ("fv(10%, 2, -100)", 210),
        ("fv(10%, 2, 0, -100)", 121),
        ("nper(10%, -121, 210)", 2),
        ("rate(2, -121, 210)", 0.1),
        ("npv(10%, [-100, 110, 121])", 100),
        ("irr([-100, 0, 121]) * 100", 10),
        ('xirr(["2031-01-01", "2032-01-01"], [-100, 125])', 0.25),
        ('xnpv(25%, ["2031-01-01", "2032-01-01"], [-60, 125])', 40),
    ],
)
def test_calc_has_the_finance_functions(expression, value):
    assert float(evaluate(expression).value) == pytest.approx(value)


@pytest.mark.parametrize(
    ("expression", "says"),
    [
        ("npv(10%, -100, 60)", "npv(rate, [flows])"),
        ("pmt(1, 2)", "pmt(rate, periods, pv"),
        ("irr([1, 2])", "negative"),
        ("nper(10%, -1, 100)", "no solution"),
        ("xirr([2031-1-1, 2032-1-1], [-1, 2])", "in quotes"),
        ('xirr(["2031-01-01"], [-1, 2])', "length"),
    ],
)
def test_a_wrong_call_is_explained(expression, says):
    assert says in evaluate(expression).error.message


def test_a_model_hears_of_them_only_where_they_apply(solver):
    model = ScriptedModel("result = round(-pmt(6 / 100 / 12, 24, 5000), 2)")
    run = solver.ask("What is the monthly payment on a 5000 loan at 6% for 24 months?", model=model)
    assert run.answer.text == "221.6"
    assert "pyxirr has pmt(" in model.requests[0].messages[-1].content
    model = ScriptedModel("result = 5000 * 6 / 100")
    solver.ask("What is a year's interest on a 5000 loan at 6%?", model=model)
    assert "pyxirr" not in str(model.requests[0].messages)
