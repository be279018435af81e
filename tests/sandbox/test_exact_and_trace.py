from datetime import date
from decimal import Decimal
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workings.core.values import Opaque
from workings.testing.conformance.base import run

RATE = F(5, 1200)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("80 * (1 - 0.25) * 1.08", F("64.8")),
        ("int(0.29 * 100)", 29),
        ("0.1 + 0.2 == 0.3", True),
        ("0.3 // 0.1, 0.3 % 0.1, divmod(1, 0.1)", (F(3), F(0), (F(10), F(0)))),
        ("round(2.675, 2), round(2.665, 2), round(-2.675, 2)", (F("2.68"), F("2.67"), F("-2.68"))),
        ("round(2.5), round(1250, -2), round(1234.5, -2)", (3, 1300, F(1200))),
        ("((10**17 + 1) ** 3) ** (1 / 3)", F(10**17 + 1)),
        ("2 ** -1, 27 ** (1 / 3), pow(2, -2), pow(3, 4, 5)", (F(1, 2), F(3), F(1, 4), 1)),
        ("2 ** 0.5", 2**0.5),
        ("x = [1, 2]\nx[0] /= 3\nx[1] **= -1\nx[1] **= 2\nx", [F(1, 3), F(1, 4)]),
        ("marks = [1, 2, 2]\nsum(marks) / len(marks)", F(5, 3)),
        ("len(range(int(4.35 * 100)))", 435),
        ("import math\nmath.ceil(1.1 * 100), math.sqrt(0.01)", (110, F(1, 10))),
        ("from math import *\nint(log(1000, 10)), sin(0.0), fsum([0.1] * 3)", (3, 0.0, F("0.3"))),
        ("float('0.1') * 3, float('inf'), isinstance(0.5, float)", (F("0.3"), float("inf"), True)),
        ("(1.1 * 100).is_integer()", True),
        (
            "f'{0.1 + 0.2} {2.675:.2f} {1234.5:,.2f} {1 / 8:.1%} {0.5:g}'",
            "0.3 2.68 1,234.50 12.5% 0.5",
        ),
        ("print(10 / 3)", F(10, 3)),
        ("print('Total:', 0.1 + 0.2)", "Total: 0.3"),
        ("def solution():\n    return 1 / 3", F(1, 3)),
        ("r = 0.05 / 12\n1000 * r / (1 - (1 + r) ** -360)", 1000 * RATE / (1 - (1 + RATE) ** -360)),
        ("(today.day + 1) / 7", F(3, 7)),
        ("from datetime import timedelta\ntoday + timedelta(days=2) * 1.5", date(2025, 3, 5)),
        ("import statistics\nstatistics.mean([0.1, 0.2])", F("0.15")),
        ("x = 1.0\nsteps = 0\nwhile x > 0:\n    x /= 2\n    steps += 1\nsteps", 1075),
        ("x, n = 0, 0\nwhile x < 1:\n    x += 0.1\n    n += 1\nn", 10),
        ("{0.3: 'found'}.get(0.1 * 3), len({0.1 + 0.2, 0.3, 3 / 10})", ("found", 1)),
        ("sorted('ab', key={'a': 0.1 + 0.2, 'b': 0.3}.get)", ["a", "b"]),
        ("1 / 3 == 0.3333333333333333", True),
        ("'%.2f %d' % (1.005, 0.29 * 100), '{:.1f}'.format(0.25)", ("1.01 29", "0.3")),
        ("from decimal import Decimal\nDecimal(str(1.1 * 3))", Decimal("3.3")),
        ("try:\n    x = float('n/a')\nexcept ValueError:\n    x = 0.29\nint(x * 100)", 29),
        ("x = 1000\nfor day in range(3650):\n    x *= 1 + 0.05 / 365\nround(x, 2)", F("1648.66")),
        (" + ".join(["0.1"] * 500), F(50)),
    ],
)
def test_the_exact_run(native, code, expected):
    outcome = run(native, code, exact=True, trace=True, variables={"today": date(2025, 3, 2)})
    assert repr(outcome.exact.value) == repr(expected)
    assert repr(outcome.value) == repr(
        run(native, code, variables={"today": date(2025, 3, 2)}).value
    )
    assert outcome.stdout.count("\n") == code.count("print")


@pytest.mark.parametrize(
    "code",
    [
        "import random\nrandom.random()",
        "import datetime\ndatetime.datetime.now().microsecond",
        "open('log', 'a').write('once')",
        "1 / (0.1 + 0.2 - 0.3)",
        "try:\n    result = 1 / (0.1 + 0.2 - 0.3)\nexcept Exception as e:\n    result = str(e)",
        "def f():\n    try:\n        1 / (0.1 + 0.2 - 0.3)\n    finally:\n        return 0\nf()",
    ],
)
def test_the_plain_result_stands_alone(native, code):
    outcome = run(native, code, exact=True)
    assert (outcome.ok, outcome.exact) == (True, None)


def test_a_session_carries_exact_values_forward(session):
    run(session, "import math\nthird = 1 / 3\nitems = [1]\nthird", exact=True)
    outcome = run(session, "items.append(2)\nthird * len(items)", exact=True)
    assert (outcome.value, outcome.exact.value) == (2 / 3, F(2, 3))


def test_an_exact_run_that_never_ends_stops_itself_and_spares_the_session(session):
    code = "x, laps = 0.1 + 0.2, 0\nwhile x == 0.3:\n    laps += 1\nlaps"
    outcome = run(session, code, exact=True)
    assert (outcome.value, outcome.exact) == (0, None)
    assert run(session, "laps").value == 0


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("+-*/"), st.integers(1, 99_999)), max_size=8))
def test_any_chain_of_decimals_is_exact(native, chain):
    code, expected = "x = 1.5\n", F(3, 2)
    for sign, cents in chain:
        code += f"x {sign}= {cents / 100}\n"
        term = F(cents, 100)
        expected = {"+": expected + term, "-": expected - term, "*": expected * term}.get(
            sign, expected / term
        )
    assert run(native, code + "x", exact=True).exact.value == expected


def test_the_trace_holds_each_lines_last_value(native):
    code = """items = []
for n in range(3):
    items.append(n)
def split(total):
    low, *rest = total, 0
    return low
if (size := len(items)) > 1:
    big = list(range(1000))
size += split(4)
1 / 0"""
    steps = run(native, code, trace=True, setup="hidden = 1").steps
    assert [(step.line, step.name, step.value) for step in steps] == [
        (1, "items", []),
        (2, "n", 2),
        (7, "size", 3),
        (8, "big", Opaque("list", "list of 1,000 items")),
        (5, "low", 4),
        (5, "rest", [0]),
        (9, "size", 7),
    ]


def test_loops_are_traced_however_they_end(native):
    code = """best = total = 0
for n in (1, 2, 3):
    total += n
    if n > 9:
        best = never = n
def first_square(limit):
    while True:
        limit += 1
        if (square := limit**2) > 20:
            return square
for _ in range(first_square(0)):
    share = 1
    share /= best"""
    outcome = run(native, code, trace=True)
    assert outcome.error.line == 13
    assert sorted((step.line, step.name, step.value) for step in outcome.steps) == [
        (1, "best", 0),
        (1, "total", 0),
        (2, "n", 3),
        (3, "total", 6),
        (8, "limit", 5),
        (9, "square", 25),
        (12, "share", 1),
    ]


def test_tracing_changes_nothing(native):
    code = """
import enum, weakref
class Colour(enum.Enum):
    RED = 1
class Touchy:
    def __repr__(self): raise SystemExit(1)
    def __len__(self): raise SystemExit(1)
def documented():
    "words"
    __private = type = 1
thing = Touchy()
watch = weakref.ref(thing)
del thing
numbers = (n for n in range(3))
watch(), documented.__doc__, documented(), list(numbers), dir()
"""
    traced, plain = run(native, code, trace=True), run(native, code)
    assert plain.ok
    assert traced.value == plain.value
