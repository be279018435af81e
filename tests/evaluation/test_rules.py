from datetime import date
from decimal import Decimal
from fractions import Fraction

import pytest

from workings import Table
from workings.evaluation import rules


def finance(answer, scale=""):
    return {"answer": answer, "scale": scale}


LABELS = {"mean": "6.31", "shape": "Not Normal"}
CASES = [
    # The rule, a target, answers that are right, and answers that are wrong.
    (rules.maths, Decimal("18.0"), [18, 18.0009, "18", Fraction(36, 2)], [18.002, -18, None, "x"]),
    (rules.maths, 1, [1], [True, 10**400, float("nan"), [1, 1]]),
    (rules.maths, 5_000_000_001, [5_000_000_001.0], [5_000_000_000]),
    (rules.exact_text, "dog dog", ["dog dog "], ["Dog dog", "dog  dog", ["dog", "dog"]]),
    (rules.exact_text, "3", [3, 3.0], ["three", 3.5]),
    (rules.big_bench, ["3", "three"], [3, "Three"], [4, "3 pens"]),
    (rules.big_bench, ["yes"], [True, "Yes"], [False, 1]),
    (rules.big_bench, ["04/30/2021"], ["04/30/2021", date(2021, 4, 30)], ["30/04/2021"]),
    (rules.tabmwp, ["4,656"], [4656, "$4,656", 4656.0004], [4656.002, 4.656]),
    (rules.tabmwp, ["5/19"], [Fraction(5, 19), 0.263], [0.26]),
    (rules.tabmwp, ["15 minutes", "B"], ["15 Minutes", "B"], ["15 hours", 15, "A"]),
    (
        rules.dabench,
        LABELS,
        [{"mean": 6.31, "shape": "Not Normal", "more": 1}, "@shape[Not Normal] @mean[6.310]"],
        [{"mean": 6.31}, {"mean": 6.3101, "shape": "Not Normal"}, 6.31, ""],
    ),
    (rules.dabench, {"places": "Oman, Peru"}, [["Oman", "Peru"]], ["Oman"]),
    (rules.wikitablequestions, ["47,900"], [47900, "47,900"], [47.9]),
    (rules.wikitablequestions, ['"Déjà Vu" (live)'], ["deja vu", "Déjà Vu[3]"], ["deja"]),
    (rules.wikitablequestions, ["May 2, 1998"], [date(1998, 5, 2)], [date(1998, 2, 5), 1998]),
    (
        rules.wikitablequestions,
        ["Ann", "Bo"],
        [["bo", "Ann", "Ann"], Table(("name",), (("Bo",), ("Ann",)))],
        ["Ann", ["Ann", "Bo", "Cy"]],
    ),
    (rules.tatqa, finance(17.7, "percent"), ["17.7%", "17.701 percent", 0.177], [17.7, 0.18]),
    (rules.tatqa, finance(-698, "thousand"), ["-698 thousand", -698_000], [-698, "698 thousand"]),
    (rules.tatqa, finance(["$0.5 million"]), [500_000, "0.5 million"], [0.5]),
    (rules.tatqa, finance(["the cost method."]), ["Cost method"], ["method"]),
    (rules.tatqa, finance(["1,568.6", "690.5"]), [[690.5, 1568.6]], [1568.6]),
]


@pytest.mark.parametrize(("rule", "target", "right", "wrong"), CASES)
def test_rule(rule, target, right, wrong):
    assert [answer for answer in right if not rule(answer, target)] == []
    assert [answer for answer in wrong if rule(answer, target)] == []
