from fractions import Fraction

import pytest

from workings import Table
from workings.review import Agreement, ParsedQuestion, same_answer

RATE, MONEY = "What is the growth rate?", "Pens are $2. How much do they cost?"


def variances(status):
    return Table(("region", "status", "by"), (("North", status, 10), ("South", status, 20)))


@pytest.mark.parametrize(
    ("question", "a", "b", "agree"),
    [
        (MONEY, 812.3456, 812.35, True),
        (MONEY, 8123.46, 8123, True),
        (MONEY, Fraction(1, 3), 0.33, True),
        (MONEY, 812.3456, 812.34, False),
        (MONEY, 16.07, 16.1, False),
        (MONEY, 12.5, 13, False),
        (MONEY, 0.004, 0, False),
        (MONEY, 10**15 + 1, 10**15, False),
        (RATE, 0.072, 7.2, True),
        (RATE, 0.071834, "7.18%", True),
        (MONEY, 0.15, 15, False),
        ("How much tax is due at 5%?", 0.15, 15, False),
        ("What is 15% of 3?", 0.45, 45, False),
        ("Lunch is $8, with 5% tax. What is the tax?", 0.4, 40, False),
        ("What is the hourly rate?", 0.25, 25, False),
        (MONEY, "$500 profit", "$500 loss", False),
        (MONEY, "Loss: $500", "$500 loss", True),
        (MONEY, "$5 per day", "$5 per week", False),
        (MONEY, "$5M", 5, False),
        (MONEY, "$5M", "5 million dollars", True),
        ("Sales are $4 million. What is the profit?", 1.2, 1_200_000, False),
        (MONEY, 1.2, 1_200_000, False),
        (MONEY, "£7", "7 GBP", True),
        (MONEY, "£7", "$7", False),
        (MONEY, "7 francs", "7 dollars", False),
        (MONEY, "Net gain: 40", "Net loss: 40", False),
        (MONEY, "Profit: $500 (12%)", "Loss: $500 (12%)", False),
        (MONEY, "North: 12 March 2024", "South: 12 March 2024", False),
        (MONEY, "The answer is 12 March 2024", "2024-03-12", True),
        (MONEY, variances("over"), variances("under"), False),
        (MONEY, "Total: 40", "The answer is 40", True),
        (MONEY, {"net": 100, "vat": 19.004}, [100, 19.004], True),
    ],
)
async def test_agreement(sandbox, question, a, b, agree):
    agreement = Agreement(ParsedQuestion(question), sandbox)
    assert [await agreement.holds(a, b), await agreement.holds(b, a)] == [agree, agree]


def test_grading_stays_strict_but_reads_a_formula():
    assert not same_answer(812.3456, 812.35)
    assert not same_answer(0.15, 15)
    assert same_answer(7**0.5, "sqrt(7)")
    assert same_answer(2 * 3**0.5, "2√3")
    assert not same_answer(2.6458, "sqrt(7)")
