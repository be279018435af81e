import math
import operator
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workings
from workings.languages.expression.evaluator import evaluate
from workings.testing import ScriptedModel


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("(900 - 900 * 0.15) * 1.18 - 20", "882.7"),
        ("0.1 + 0.2", "0.3"),
        ("lcm(4, 6) + factorial(5) + 9 % 4 + 2 ** 5", "165"),
        ("-7 // 2", "-4"),
        ("7 % -3", "-2"),
        ("80*25%+10", "30"),
        ("1000*(5%+1)^2", "1102.5"),
        ("240 * 35%", "84"),
        ("240 - 35% of 240", "156"),
        ("240 * (1 - 35%)", "156"),
        ("2^10 × 3 ÷ 4 − 1", "767"),
        ("2 ** -2", "0.25"),
        ("50%-10%", "0.4"),
        ("round(1000 * (1 + 0.05/365) ** (365 * 30), 2)", "4481.23"),
        ("ceil(sqrt(2) ** 2)", "2"),
        ("(27/8) ** (2/3)", "2.25"),
        ("(-8) ** (1/3)", "-2"),
        ("sqrt(0.0144)", "0.12"),
        ("math.sqrt(2)", "1.41421356237"),
        ("round(2.675, 2)", "2.68"),
        ("round(exp(0) * 1.005, 2)", "1.01"),
        ("sum(100,200,300)", "600"),
        ("round(-2.5)", "-3"),
        ("round(1250, -2)", "1300"),
        ("int(0.29 * 100)", "29"),
        ("log10(1000) + log(8, 2)", "6"),
        ("mean([1, 2, 6]) + median(1, 9, 4) + max(2, 3)", "10"),
        ("comb(52, 5) + perm(5, 2)", "2598980"),
        ("1.5e3 + 1_000", "2500"),
        ("1 ** 10 ** 100", "1"),
        ("+".join(["1"] * 900), "900"),
    ],
)
def test_values_are_exact(expression, text):
    assert workings.calc(expression).answer.text == text


def test_an_endless_decimal_keeps_its_fraction():
    answer = workings.calc("10 / 3").answer
    assert (answer.text, answer.exact, answer.value) == ("3.33333333333", "10/3", Fraction(10, 3))


def test_a_short_decimal_is_a_decimal():
    assert workings.calc("80 * 0.75 * 1.08").answer.value == Decimal("64.8")


def test_an_irrational_value_is_not_called_exact():
    answer = workings.calc("2 * pi").answer
    assert (answer.value, answer.exact) == (2 * math.pi, None)


@pytest.mark.parametrize("expression", ["floor(pi * 10 ** 20)", "round(sqrt(2), 25)"])
def test_rounding_gives_a_float_no_digits_that_it_lacks(expression):
    assert workings.calc(expression).answer.exact is None


def test_a_comma_that_may_be_part_of_a_number_is_pointed_out():
    doubtful, plain = map(workings.calc, ["sum(100,200, 300)", "sum(100,200,300)"])
    assert doubtful.answer.value == plain.answer.value == 600
    assert "100,200 was read as two numbers" in doubtful.findings[0].message
    assert not plain.findings


def test_a_models_expression_with_such_a_comma_goes_back_for_repair():
    model = ScriptedModel("max(1,200, 950)", "max(1200, 950)")
    run = workings.ask(
        "Which is more, 1,200 or 950?", model=model, strategy="expression", samples=1
    )
    assert run.answer.value == 1200


def test_an_integer_past_pythons_printing_limit_keeps_every_digit():
    assert workings.calc("10 ** 9000 + 7").answer.text == "1" + "0" * 8999 + "7"


@pytest.mark.parametrize(
    ("expression", "kind"),
    [
        ("8 ** 8 ** 8 ** 8", "rejected"),
        ("factorial(10 ** 9)", "rejected"),
        ("comb(10 ** 12, 10 ** 6)", "rejected"),
        ("1e999999999", "rejected"),
        ("round(1, 10 ** 12)", "rejected"),
        ("exp(1000)", "rejected"),
        ("+".join(["9 ** 20000"] * 100), "rejected"),
        ("1+" * 3000 + "1", "rejected"),
        ("open('notes.txt')", "rejected"),
        ("(1).real", "rejected"),
        ("'a' * 9", "rejected"),
        ("[n for n in (1, 2)]", "rejected"),
        ("True + 1", "rejected"),
        ("1,200 + 5", "rejected"),
        ("pmt(0.004,360,250,000)", "rejected"),
        ("2 +", "syntax"),
        ("(" * 500 + "1" + ")" * 500, "syntax"),
        ("1\x00", "syntax"),
        ("1 / (2 - 2)", "runtime"),
        ("sqrt(-4)", "runtime"),
        ("factorial(2.5)", "runtime"),
        ("sqrt(1, 2)", "runtime"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_what_is_not_arithmetic_or_is_too_large_fails_by_kind(expression, kind):
    run = workings.calc(expression)
    assert (run.status, run.error.kind) == ("failed", kind)


OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
OPERATORS |= {"//": operator.floordiv, "%": operator.mod}


def combine(parts):
    (left, a), sign, (right, b) = parts
    is_defined = None not in (a, b) and (b != 0 or sign in "+-*")
    return f"({left} {sign} {right})", Fraction(OPERATORS[sign](a, b)) if is_defined else None


numbers = st.decimals(-999, 999, places=3).map(lambda number: (f"({number})", Fraction(number)))
expressions = st.recursive(
    numbers, lambda inner: st.tuples(inner, st.sampled_from(list(OPERATORS)), inner).map(combine)
)


@given(expressions)
def test_it_agrees_with_fraction_arithmetic(case):
    text, expected = case
    outcome = evaluate(text)
    assert (Fraction(outcome.value) if outcome.ok else None) == expected


WORDS = ["9", "0", "99999", "0.5", "1e9", "**", "*", "/", "%", "-", "(", ")", ",", "pi", "'", "."]
WORDS += [
    f"{name}(" for name in ("factorial", "comb", "perm", "round", "sqrt", "log", "lcm", "mean")
]


@given(st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join) | st.text(max_size=30))
def test_any_text_gives_a_number_or_a_typed_failure(text):
    outcome = evaluate(text)
    assert isinstance(outcome.value, int | float | Decimal | Fraction) != bool(outcome.error)


def test_a_sign_that_may_be_a_percentage_or_a_remainder_is_refused():
    assert "25% - 10" in workings.calc("80*25%-10", store=False).error.message
