from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

import pytest

from workings.core.values import Symbolic, Table
from workings.review import match_choice, same_answer, same_answer_in


def symbolic(text, approximation=None):
    return Symbolic(text, text, approximation)


SAME = [
    (Fraction(3, 8), 0.375),
    (Decimal("0.3750"), "3/8"),
    (0.1 + 0.2, Decimal("0.3")),
    (Fraction(1, 3), Decimal(1) / 3),
    (Fraction(10, 3), "3.33333333333"),
    (Fraction(1, 3**50), 1 / 3**50),
    (1200, "$1,200.00"),
    (-5, "-$5"),
    (3, "Three"),
    (15, "15 minutes"),
    ("15 min", "15 minutes"),
    (True, "Yes."),
    ("Light  Blue", "light blue"),
    (date(2021, 5, 1), "May 1st, 2021"),
    (datetime(2021, 5, 1), "05/01/2021"),
    ([1, 2.0], (1, 2)),
    ({2, 1}, [1, 2]),
    ({"a": 0.5}, {"a": Fraction(1, 2)}),
    (Table(("n",), ((42,),)), 42),
    (Table(("shop", "sales"), (("a", 1), ("b", 2))), {"b": 2, "a": 1}),
    (symbolic("sqrt(2)", 2**0.5), 2**0.5),
    (symbolic("X + 1"), symbolic("X + 1")),
    (float("inf"), Decimal("Infinity")),
]
DIFFERENT = [
    (-1.5, 1.5),
    (1.5, 15),
    ("1.5", "15"),
    ("-1.5", "1.5"),
    (Fraction(1, 3**50), Fraction(1, 3**51)),
    (1 / 3**50, 1 / 3**51),
    (1 / 3**50, 0),
    (10**30, 10**30 + 1),
    (1234567890.12, 1234567890.13),
    (Fraction(1, 3), 0.33),
    (True, 1),
    (None, 0),
    ("15 minutes", "15 hours"),
    ("2x", 2),
    ("2 pi", 2),
    ("3 or more", 3),
    ([1, 2], [2, 1]),
    ([1, 1, 2], {1, 2}),
    (date(2021, 5, 1), datetime(2021, 5, 1, 9)),
    (symbolic("X + 1"), symbolic("x + 1")),
    (float("inf"), float("-inf")),
    (Decimal("1e999999999"), 1),
    (10**400, 1e308),
]


@pytest.mark.parametrize(("a", "b"), SAME)
def test_same(a, b):
    assert same_answer(a, b) and same_answer(b, a)


@pytest.mark.parametrize(("a", "b"), DIFFERENT)
def test_different(a, b):
    assert not same_answer(a, b) and not same_answer(b, a)


async def test_algebra_is_settled_in_the_sandbox(sandbox):
    square = symbolic("(x + 1)**2")
    assert await same_answer_in(sandbox, square, symbolic("x**2 + 2*x + 1"))
    assert await same_answer_in(sandbox, [square, 1], ["x^2 + 2x + 1", 1])
    assert await same_answer_in(sandbox, symbolic("sin(x)**2 + cos(x)**2"), 1)
    assert await same_answer_in(sandbox, symbolic("Eq(y, 2*x)"), "2y = 4x")
    assert not await same_answer_in(sandbox, square, symbolic("x**2 + 1"))
    assert not await same_answer_in(sandbox, square, "no idea (")


async def test_an_expression_is_never_run_on_the_host(sandbox, tmp_path):
    mark = tmp_path / "mark"
    forged = symbolic(f"__import__('pathlib').Path({str(mark)!r}).touch()")
    assert not await same_answer_in(sandbox, forged, symbolic("x"))
    assert not mark.exists()


CHOICES = [
    (21, "Which? A) 20 B) 21 C) 22", "B"),
    (0.75, "Which?\n(a) 1/2\n(b) 3/4\n(c) 1", "B"),
    (50**0.5, "Which?\nA. 5\nB. 2√5\nC. 5√2", "C"),
    (13.660254, "Which? A)5(√3 + 1) B)6(√3 + √2) C)None of these", "A"),
    (33.3333, "Which? A) Rs. 33.33 B) Rs. 33", "A"),
    (0.25, "Which? A) 20% B) 25%", "B"),
    (Fraction(2, 3), "Which? A) 3:2 B) 2:3", "B"),
    (-4, "Which? A) 4 km B) -4 km", "B"),
    ("blue", "Which? (A) red, (B) blue", "B"),
    ("b", "Which? A) 20 B) 21", "B"),
    (symbolic("2*x + 2"), "Which? A) 2x + 1 B) 2(x + 1)", "B"),
    ([40, 1200], "Which? A) 1,200 and 40 B) 40 and 1,200", "B"),
    ([3, 4], "Which? A) 3, 4, 5 B) 3", None),
    (23, "Which? A) 20 B) 21 C) 22", None),
    (0.4, "Which? A) 0 B) 1", None),
    (21, "What is 3 times 7?", None),
    (21, "(a) What is 3 times 7? (b) 21", None),
]


async def test_choices(sandbox):
    found = [await match_choice(sandbox, value, question) for value, question, _ in CHOICES]
    assert found == [letter for _, _, letter in CHOICES]
