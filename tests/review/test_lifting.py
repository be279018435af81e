from datetime import date
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workings.strategies.lifting import lift, stated_answer

LIFTED = [
    # A wrong result is replaced wherever it is used.
    (
        "387 * 46 = 17702 kg. Less 2, 17702 - 2 = 17700. The answer is 17700.",
        "step_1 = 387 * 46|result = step_1 - 2",
    ),
    (
        "4 boxes x 12 pens per box = 48 pens. 48 pens ÷ 6 = 8. The answer is 8.",
        "pens = 4 * 12|result = pens / 6",
    ),
    ("$1,200.50 × 3 = $3,601.50. The answer is $3,601.50.", "result = 1200.5 * 3"),
    ("60 miles/hour * 2 hours = 120 miles. The answer is 120 miles.", "result = 60 * 2"),
    ("$15/hour * 8 hours = $120. The answer is 120.", "result = 15 * 8"),
    ("5 * 3 = 15 + 2 = 17. The answer is 17.", "step_1 = 5 * 3|result = step_1 + 2"),
    ("5 * 3 = 16 + 2 = 18. The answer is 18.", "step_1 = 5 * 3|result = step_1 + 2"),
    ("5 * 3 + 2 = 16 + 2 = 18. The answer is 18.", "result = 5 * 3 + 2"),
    ("Total = 5 * 3 + 4 * 2\n= 15 + 8\n= 23\nThe answer is 23.", "result = 5 * 3 + 4 * 2"),
    ("20% of 50 is 10. 50 - 10 = 40. The answer is 40.", "step_1 = 0.2 * 50|result = 50 - step_1"),
    ("80 - 25% = 60. The answer is 60.", "result = 80 * (1 - 0.25)"),
    (
        "100% - 30% = 70%. 70% of 90 = 63. The answer is 63.",
        "step_1 = 1 - 0.3|result = step_1 * 90",
    ),
    ("10 / 40 = 0.25 = 25%. The answer is 25%.", "result = 10 / 40 * 100"),
    ("10 / 40 * 100 = 25%. The answer is 25%.", "result = 10 / 40 * 100"),
    (
        "2/3 of 18 = 12. 12 ÷ 1/2 = 24. The answer is 24.",
        "step_1 = 2 / 3 * 18|result = step_1 / (1 / 2)",
    ),
    ("1 - 1/4 = 3/4. 3/4 * 20 = 15. The answer is 15.", "step_1 = 1 - 1 / 4|result = step_1 * 20"),
    ("2 1/2 * 4 = 10. The answer is 10.", "result = (2 + 1 / 2) * 4"),
    (r"\( \frac{120}{4} \times 3 = 90 \text{ km} \), so \boxed{90}.", "result = 120 / 4 * 3"),
    (r"$\frac{8 + 4}{2} = 6$. The answer is $6$.", "result = (8 + 4) / 2"),
    (
        "16 - 3 = <<16-3=13>>13 eggs. 13 * 2 = $<<13*2=26>>26.\n#### 26",
        "step_1 = 16 - 3|result = step_1 * 2",
    ),
    (
        "1. Cost: **3 * 7 = 21**\n2. Change: 50 - 21 = **29**\n\n**Answer:** 29",
        "step_1 = 3 * 7|result = 50 - step_1",
    ),
    ("- 12 (red) + 5 (blue) = 17 balls\nThe answer is 17.", "result = 12 + 5"),
    (
        "12 plus 5 equals 17. 17 times 2 is 34. The answer is 34.",
        "step_1 = 12 + 5|result = step_1 * 2",
    ),
    ("Half of the pens is 90 / 2 = 45. The answer is 45.", "result = 90 / 2"),
    # Algebra is done again from the equation that sets it up.
    ("So 3x + 5 = 26, 3x = 31 and x = 10. The answer is 10.", "result = (26 - 5) / 3"),
    (
        "n + (n + 8) = 50. Then 2n = 42, n = 42 / 2 = 20, and 20 + 8 = 28. The answer is 28.",
        "step_1 = (50 - 8) / (1 + 1)|result = step_1 + 8",
    ),
    ("$1,400 = 0.8p, so p = $1,700. The answer is 1700.", "result = 1400 / 0.8"),
    ("2(x - 3) = x + 9, so x = 12. The answer is 12.", "result = (9 + 3 * 2) / (2 - 1)"),
    ("x - (1/4)x = (3/4)x. (3/4)x = 18, so x = 27. The answer is 27.", "result = 18 / (3 / 4)"),
    (
        "4 * 6 = 25. So x - 25 = 7 and x = 32. The answer is 32.",
        "step_1 = 4 * 6|result = 7 + step_1",
    ),
    ("3 times a week * 4 weeks = 12. The answer is 12.", "result = 3 * 4"),
    ("5 - 9 = -4. -4 * 3 = -12. The answer is -12.", "step_1 = 5 - 9|result = step_1 * 3"),
    ("54 / 8 = 6.75, so 7 packs. The answer is 7.", "import math||result = math.ceil(54 / 8)"),
    ("17 / 5 = 3 remainder 2. The answer is 3.", "result = 17 // 5"),
    ("In 3 days he reads 3 * 20 = 60 pages. The answer is 60.", "result = 3 * 20"),
    ("He has 14 left (20 - 6 = 14). The answer is 14.", "result = 20 - 6"),
    ("2(3 + 4) = 14. 14^2 = 196. The answer is 196.", "step_1 = 2 * (3 + 4)|result = step_1 ** 2"),
    ("The total = 6 * 7. The answer is 42.", "result = 6 * 7"),
    (
        "2 * 3 = 6. Again, 2 * 3 = 6. 6 + 1 = 7. The answer is 7.",
        "step_1 = 2 * 3|result = step_1 + 1",
    ),
    ("2.5 lakh * 2 = 5 lakh. The answer is 5 lakh.", "result = 250000 * 2"),
    ("3 crores + 4 crores = 8 crores. The answer is 8 crores.", "result = 30000000 + 40000000"),
    ("1.5 million * 2 = 3 million. The answer is 3 million.", "result = 1500000 * 2"),
]


@pytest.mark.parametrize(("prose", "program"), LIFTED)
def test_equations_become_steps(prose, program):
    assert lift(prose, "") == program.replace("|", "\n")


def test_a_number_in_the_question_is_not_mistaken_for_a_result_twice():
    prose = "4 * 5 = 20. With the other 20, 20 + 20 = 40. The answer is 40."
    assert lift(prose, "4 bags of 5, and 20 more?") == "step_1 = 4 * 5\nresult = step_1 + 20"


@pytest.mark.parametrize(
    "prose",
    [
        "",
        "It is plainly so. The answer is 12.",
        "3 + 4 = 7. The answer is 12.",
        "2x + 3 = 7. The answer is 7.",
        "3 times x + 5 = 20, so x = 5. The answer is 5.",
        "Half of x + 4 = 10, so x = 12. The answer is 12.",
        "√x + 5 = 9, so x = 16. The answer is 16.",
        "x^2 + 3x = 10, so x = 2. The answer is 2.",
        "x + 6 = 2 times as much, so x = 6. The answer is 6.",
        "x + 10% = 110, so x = 100. The answer is 100.",
        "x * x + 1 = 10, so x = 3. The answer is 3.",
        "x - 3 * 2 = 7. The answer is 7.",
        "The total - 3 * 2 = 7. The answer is 7.",
        "5 * price = 20. The answer is 20.",
        "It takes 3-4 days. The answer is -1.",
        "9 ^ 9 ^ 9 = 5. The answer is 5.",
        "3 + 4 = 7. The answer is Tuesday.",
        "6P2 * 100 = 3000. The answer is 3000.",
        "(a long remark in brackets must not take exponential time, 1) The answer is 2.",
    ],
)
def test_an_answer_with_no_equation_is_not_lifted(prose):
    assert lift(prose, "") is None


PIECES = ["1", "20", "0", "3.5", "9" * 200, "%", "+", "-", "*", "/", "^", "(", ")", "=", "=", "x"]


@given(st.lists(st.sampled_from([*PIECES, " ", " ", "of", "√", "class", ". "]), max_size=25))
def test_whatever_is_lifted_is_python(pieces):
    program = lift(f"{''.join(pieces)} = 20. The answer is 20.", "")
    assert program is None or compile(program, "lifted", "exec")


@pytest.mark.parametrize(
    ("prose", "answer"),
    [
        ("So 3 + 4 = 7. The answer is 7.", 7),
        ("The answer is $1,234.50.", Decimal("1234.5")),
        ("The answer is -$5.", -5),
        ("The answer is 5. No, wait. The answer is 6 apples.", 6),
        ("The answer is 1/3.", Fraction(1, 3)),
        ("The answer is 25%.", 25),
        ("The answer is 3 * 4 = 12.", 12),
        ("The answer is 40 miles in 2 hours.", 40),
        (r"The final answer is $\boxed{\frac{2}{3}}$.", Fraction(2, 3)),
        ("The answer is (b) 21.", "B"),
        ("The answer is C.", "C"),
        ("The answer is 2024-02-29.", date(2024, 2, 29)),
        ("The answer is 05/01/2021.", "05/01/2021"),
        ("The answer is March 5, 2021.", "March 5, 2021"),
        ("The answer is 3:45 pm.", "3:45 pm"),
        ("The answer is **light blue**.", "light blue"),
        ("The answer is 2, 3, 5.", "2, 3, 5"),
        ("42", 42),
        ("She buys 3 and so has 18 in all.", 18),
        ("I cannot tell from what is given.", None),
        ("", None),
    ],
)
def test_stated_answer(prose, answer):
    assert stated_answer(prose) == answer
