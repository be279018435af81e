"""Rounding that a question asks for, where the program left it out."""

from decimal import Decimal

import pytest

from workings import arithmetic
from workings.core.working import Answer, Working
from workings.review import Reviewer
from workings.testing import ScriptedModel

SHARE = "Three people split $200. What does each get, to the nearest cent?"


def rounded(question, expression, context=""):
    answer = Answer.of(arithmetic.evaluate(expression).value)
    working = Working(program=f"result = {expression}", answer=answer)
    return Reviewer(question, context).rounded(working).answer


@pytest.mark.parametrize(
    ("question", "expression", "text"),
    [
        ("What does each get, to the nearest penny?", "100 / 7", "14.29"),
        ("What is left? Round to 1 decimal place.", "-1 / 4", "-0.3"),
        ("What is the mean, to 2 places?", "1 / 8", "0.13"),
        ("What is it? Give your answer to 2 d.p.", "1 / 8", "0.13"),
        ("What is it? (Round to the nearest tenth if need be.)", "1 / 8", "0.1"),
        ("What is it, to the nearest dollar?", "5 / 2", "3"),
        ("What is it, to the nearest dollar?", "round(12.3456, 2)", "12"),
        ("What is it, to the nearest hundred?", "12345 * 2", "24700"),
        ("What is it, to the nearest thousand dollars?", "12345 * 2", "25000"),
        ("How many miles is it, to the nearest tenth of a mile?", "10 / 3", "3.3"),
        ("What is the rise, to the nearest tenth of a percent?", "1 / 3 * 100", "33.3"),
        ("What is it, to three significant figures?", "2 ** 0.5 * 1000", "1410"),
        ("How many vans? Round up to the nearest whole number.", "21 / 10", "3"),
        ("What is it? Round your final answer down to the nearest dollar.", "29 / 10", "2"),
    ],
)
def test_it_is_done_where_it_is_asked_of_the_answer(question, expression, text):
    assert rounded(question, expression).text == text


@pytest.mark.parametrize(
    ("question", "expression"),
    [
        ("How many are there if I add 3 to the ten boxes?", "10 + 3"),
        ("What is the fare to the tenth stop?", "5 / 4"),
        ("What is the fee for a shop with 2 signs?", "617 * 2"),
        ("What does it cost to ship to 1 place?", "5 / 4"),
        ("What is the price, to the nearest ten cents?", "49 / 4"),
        ("How many litres, to the nearest hundred millilitres?", "2350 / 10"),
        ("How many tons is it, to the nearest pound?", "5 / 4"),
        ("What is the sum? Round each line to the cent.", "1 / 8"),
        ("Prices are kept to the cent. What is their mean?", "1 / 8"),
        ("What is their mean? The scale reads to the nearest pound.", "5 / 4"),
        ("What is the mean, if prices are given to the nearest dollar?", "5 / 4"),
        ("What is the most that gives 300 when rounded to the nearest hundred?", "300 + 49"),
        ("What is 1,250 rounded to the nearest hundred, less 1,240?", "round(1250, -2) - 1240"),
        ("What is it? Do not round to the nearest dollar.", "5 / 4"),
        ("What is it, truncated to 1 decimal place?", "19 / 100"),
        ("What is it, to the nearest dollar, rounding down?", "19 / 10"),
        ("We always round down. What is it, to the nearest dollar?", "19 / 10"),
        ("What is it? Round up to 2 decimal places.", "1 / 3"),
        ("What is it, to the nearest dollar?", "round(12.497, 2)"),
        ("What is the profit, to the nearest thousand?", "140 * 3"),
        ("Sales grew by some percent. What is the rate, to 1 decimal place?", "1 / 8"),
        ("By how much did 80 grow to reach 180, to the nearest percent?", "(180 - 80) / 80"),
        ("Sales are 4 million. What is a third, to the nearest dollar?", "5 / 4"),
    ],
)
def test_at_any_doubt_the_programs_figure_stands(question, expression):
    assert rounded(question, expression) == Answer.of(arithmetic.evaluate(expression).value)


def test_a_rule_in_the_context_is_left_to_the_program():
    assert rounded(SHARE, "200 / 3", "Payouts are rounded down.").text == "66.6666666667"


@pytest.mark.parametrize(
    ("question", "value", "text"),
    [
        ("What are the two shares, to the cent?", "10 / 3, 20 / 3", "[3.33, 6.67]"),
        ("Which year, and how much, to the nearest hundred?", "[2024, 5 * 61]", "[2024, 305]"),
    ],
)
def test_several_figures_lose_only_decimals(solver, question, value, text):
    assert (
        solver.ask(question, model=ScriptedModel.writing(f"result = {value}")).answer.text == text
    )


def test_the_run_says_that_it_rounded_and_from_what(solver):
    run = solver.ask(SHARE, model=ScriptedModel.writing("result = 200 / 3"))
    assert (run.answer.text, run.answer.rounded_from) == ("66.67", "66.6666666667")
    assert run.notes == ("The program gave 66.6666666667, which was rounded as the question asks.",)
    assert "Rounded as asked, from 66.6666666667" in run._repr_html_()
    assert solver.store.get(run.id).answer == solver.replay(run.id).answer == run.answer

    own = solver.ask(SHARE, model=ScriptedModel.writing("result = round(200 / 3, 2)"))
    assert (own.answer.text, own.answer.rounded_from, own.notes) == ("66.67", None, ())


def test_the_users_checks_and_type_get_the_figure_that_is_given(solver):
    seen, model = [], ScriptedModel.writing("result = 200 / 3")
    run = solver.ask(SHARE, model=model, check=seen.append, returns=Decimal)
    assert seen == [run.answer.value] == [Decimal("66.67")]
    assert run.answer.rounded_from == "66.6666666667"


def test_a_count_that_was_rounded_up_as_asked_is_not_doubted(solver):
    question = "A van holds 10 boxes. How many vans take 21? Round up to the nearest whole number."
    run = solver.ask(question, model=ScriptedModel.writing("result = 21 / 10"))
    assert (run.answer.value, run.findings) == (3, ())
