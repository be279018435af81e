"""An approved answer as a typed function."""

import asyncio
import inspect
import random
import tomllib
from datetime import date
from decimal import Decimal
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
from pydantic import BaseModel, Field

from tests.recipes.conftest import JULY
from workings import FunctionError, InputError, Recipe, Review, Solver, has_effects
from workings.languages.python.stateless import is_stateless
from workings.testing import ScriptedModel

QUESTION = "Quote 12 units at $19.99 each, with 19% tax."
PROGRAM = """\
quantity = 12
unit_price = 19.99
tax_rate = 0.19
net = quantity * unit_price
result = {"net": net, "gross": round(net * (1 + tax_rate), 2)}"""
BASKET = """\
from datetime import date
from decimal import Decimal

def solution():
    lines = [{"item": "tea", "count": 2, "price": Decimal("1.10")}]
    tiers = [(100, 0.1), (0, 0)]
    ordered = date(2025, 1, 31)
    total = sum(line["count"] * line["price"] for line in lines)
    off = [rate for least, rate in tiers if total >= least][0]
    return {"total": float(total) * (1 - off), "weekday": ordered.strftime("%A")}"""


class Quote(BaseModel):
    net: Decimal = Field(ge=0)
    gross: Decimal


@pytest.fixture
def approved(solver, write):
    def approved(program=PROGRAM, question=QUESTION, **options):
        run = solver.ask(question, model=ScriptedModel.writing(program), repairs=0, **options)
        solver.store.add_review(run.id, Review(decision="approve"))
        return run.id

    return approved


def test_a_run_becomes_a_function_with_a_real_signature(solver, approved):
    quote = solver.function(approved(), returns=Quote, check=lambda one: one.gross < 10_000)
    signature = inspect.signature(quote)
    defaults = {name: one.default for name, one in signature.parameters.items()}
    assert defaults == {"quantity": 12, "unit_price": 19.99, "tax_rate": 0.19}
    assert signature.return_annotation is Quote
    assert quote() == Quote(net="239.88", gross="285.46")
    assert asyncio.run(quote.call_async(quantity=3, unit_price=Decimal("0.1"))).net == Decimal(
        "0.3"
    )
    with pytest.raises(FunctionError, match=r"result\.net: it must be at least") as raised:
        quote(quantity=-3)
    assert "quantity = -3" in raised.value.run.program
    with pytest.raises(FunctionError, match="failed a check"):
        quote(quantity=1000)
    assert len(solver.store.summaries()) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"quantiy": 3}, 'no parameter "quantiy"'),
        ({"quantity": "3; import os"}, "Give a number"),
        ({"quantity": None}, "Give a number"),
        ({"quantity": True}, "Give a number"),
        ({"quantity": float("nan")}, "Give a number"),
        ({"quantity": Decimal("0.12345678901234567891")}, "up to 15 digits"),
    ],
)
def test_an_argument_that_does_not_fit_is_refused(solver, approved, arguments, cause):
    with pytest.raises(InputError, match=cause):
        solver.function(approved())(**arguments)


def test_the_type_that_was_asked_for_holds_in_a_file_and_in_a_recipe(solver, approved):
    solver.save_recipe("quote.toml", [approved(returns=Quote)])
    quote = solver.function("quote.toml")
    assert [type(quote(quantity=n)["net"]) for n in (100, 1)] == [Decimal, Decimal]
    with pytest.raises(FunctionError, match="failed a check"):
        quote(quantity=-3)
    assert solver.run_recipe("quote.toml", parameters={"quantity": -3}).status == "failed"


def test_lists_dates_and_decimals_are_parameters(solver, approved):
    basket = solver.function(approved(BASKET, "What does the basket cost?"))
    lines = [{"item": "pot", "count": 3, "price": 40.1}]
    wanted = {"total": Decimal("108.27"), "weekday": "Monday"}
    for given in (lines, pd.DataFrame(lines)):
        assert basket(lines=given, ordered=date(2025, 2, 3)) == wanted
    assert basket.run(lines=lines, ordered="2025-02-03").runs[0].answer.value == wanted
    assert basket(tiers=[(0, 0.5)])["total"] == Decimal("1.1")
    with pytest.raises(InputError, match=r"lines\.0: 'price' is a required property"):
        basket(lines=[{"item": "pot", "count": 3, "cost": 40}])
    assert basket.save("basket.toml").parameters["tiers"] == [[100, 0.1], [0, 0]]


def test_a_value_with_no_variable_is_a_parameter_too(solver, approved):
    program = "def quote(count, price):\n    return count * price\nresult = quote(12, price=19.99)"
    assert solver.function(approved(program))(count=3, price=0.1) == Decimal("0.3")
    renamed = solver.function(approved(program), parameters={"quantity": 12})
    assert list(inspect.signature(renamed).parameters) == ["price", "quantity"]
    run = solver.execute("12 * 19.99", language="expression")
    assert solver.function(run.id, parameters={"count": 12})(count=3) == Decimal("59.97")


def test_a_table_is_a_parameter_and_text_is_never_a_path(solver, ask, write):
    total = solver.function(ask("The total?", "result = df[df.Date.dt.month < 8].Amount.sum()"))
    july = write("july.csv", JULY)
    assert (total(), total(june=july)) == (931, Decimal("510.6"))
    rows = [{"Date": "2025-07-01", "Amount": "0.1"}, {"Date": "2025-07-02", "Amount": 0.2}]
    assert total(june=rows) == Decimal("0.3")
    with pytest.raises(InputError, match="as a list of rows"):
        total(june=str(july))
    with pytest.raises(FunctionError, match='"Amount" is missing'):
        total(june=[{"Date": "2025-07-01"}])
    Path("functions").mkdir()
    saved = total.save("functions/total.toml", examples=[{"june": rows}])
    assert saved.inputs[0].default == "../june.csv"
    assert [one.fault for one in solver.test_function("functions/total.toml")] == [None, None]


def test_it_maps_over_rows_and_says_which_one_failed(solver, approved):
    quote = solver.function(approved(), returns=Quote, require=["quantity < 2000"])
    frame = pd.DataFrame({"quantity": range(1200)})
    assert [one.net for one in quote.map(frame)] == [n * Decimal("19.99") for n in range(1200)]
    rows = [{"quantity": 1}, {"quantity": 2000}, {"quantity": "x"}, {"quantity": 2}]
    with pytest.raises(FunctionError, match=r'Row 2: .* "quantity < 2000 .*" failed'):
        quote.map(rows[:2])
    kinds = map(type, asyncio.run(quote.map_async(rows, keep_errors=True)))
    assert list(kinds) == [Quote, FunctionError, InputError, Quote]


def test_each_call_is_stored_only_on_request(solver, approved):
    solver.function(approved(), store=True)(quantity=5, tax_rate=0.07)
    run = solver.store.get(solver.store.summaries()[0].id)
    assert (run.question, run.findings) == ("Quote 5 units at $19.99 each, with 7% tax.", ())


def test_a_saved_function_has_its_schemas_and_its_examples_are_tests(solver, approved):
    with pytest.raises(InputError, match="cannot hold `check`"):
        solver.function(approved(), check=bool).save("quote.toml")
    solver.function(approved(), returns=Quote).save("quote.toml", examples=[{"quantity": 100}])
    text = Path("quote.toml").read_text("utf-8")
    assert tomllib.loads(text)["examples"][1]["gives"] == {"net": "1999", "gross": "2378.81"}

    tightened = text.replace(
        'quantity = {type = "number"', 'quantity = {minimum = 1, type = "integer"'
    )
    Path("quote.toml").write_text(tightened.replace("1 + tax_rate", "1 - tax_rate"), "utf-8")
    quote = solver.functions(".")["quote"]
    assert quote.description == "Quote {quantity} units at ${unit_price} each, with {tax_rate} tax."
    jsonschema.validate({"quantity": 2}, quote.parameters_schema)
    jsonschema.validate(quote.to_json(quote(quantity=2)), quote.result_schema)
    with pytest.raises(InputError, match="quantity: 0 is less than the minimum of 1"):
        quote(quantity=0)
    assert '"gross": "194.3"}, and must give' in quote.test()[0].fault


def test_a_function_uses_tools_and_its_tests_call_none(solver, approved):
    sent = []

    def price_of(item: str) -> float:
        return {"tea": 1.1, "pot": 40.1}[item]

    @has_effects
    def send(amount: float) -> None:
        sent.append(amount)

    program = "item = 'tea'\nresult = 3 * price_of(item)\nsend(result)"
    run_id = approved(program, "Bill three of tea.", tools=[price_of, send])
    with pytest.raises(InputError, match="calls the tool price_of"):
        solver.function(run_id)
    bill, _ = solver.function(run_id, tools=[price_of, send]), sent.clear()
    assert (bill(item="pot"), sent) == (Decimal("120.3"), [120.3])
    bill.save("bill.toml")
    assert ([one.fault for one in solver.test_function("bill.toml")], sent) == ([None], [120.3])


@pytest.mark.own_sandbox
def test_a_model_builds_on_a_function_and_so_can_another_function(approved, solver):
    solver.function(approved()).save("quote.toml")
    program = "boxes = 2\nresult = quote(quantity=boxes * 6)['gross']"
    model = ScriptedModel.writing(program)
    # More programs wait for the function than the sandbox runs at once.
    tools, many = list(solver.functions(".").values()), {"samples": 20, "early_stop": False}
    run = solver.ask("2 boxes of six?", model=model, tools=tools, **many)
    assert (run.answer.text, run.functions) == ("285.46", ("quote",))
    assert "def quote(*, quantity: Decimal = 12" in model.requests[0].messages[-1].content
    solver.function(run.id, tools=tools).save("boxed.toml")
    with Solver() as other:
        assert other.functions(".")["boxed"](boxes=1) == Decimal("142.73")


STASHES = {
    "on a module": "import math\nseen = vars(math).setdefault('seen', [])\nseen.append(n)",
    "on a class": "from fractions import Fraction as F\nseen = [getattr(F, 'day', n)]\nF.day = n",
    "in a default": "def note(x, kept=[]):\n    kept.append(x)\n    return kept\nseen = note(n)",
    "in a parameter": "given = [0]\nseen = given\nseen += [n]\nseen = seen[1:]",
}


@pytest.mark.parametrize("stash", STASHES.values(), ids=STASHES)
def test_no_call_sees_what_another_left(solver, stash):
    asked = {"question": "Note {n}.", "program": f"n = 1\n{stash}\nresult = seen"}
    note = solver.function(Recipe(version=2, parameters={"n": 1}, questions=[asked]))
    assert [note(n=2), *note.map([{"n": 3}, {"n": 4}])] == [[2], [3], [4]]


@pytest.mark.parametrize(
    "line",
    [
        "import sys",
        "import decimal; decimal.DefaultContext",
        "from decimal import *",
        "import math; math.pi = 3",
        "'{0.__globals__}'.format(round)",
        "round.__globals__",
        "__builtins__",
        "(x for x in ()).gi_frame",
        "class A: pass",
        "def f():\n    try: yield\n    finally: pass",
    ],
)
def test_a_program_that_could_reach_further_shares_no_process(line):
    assert is_stateless(BASKET) and not is_stateless(f"{BASKET}\n{line}")


def test_the_warm_process_gives_what_the_recipe_does(solver, approved, monkeypatch):
    program = """\
import math
a, b = 1.005, 3
result = [round(a * b, 2), round(a / 7, b), round(a * 50, -1), a / b, a % 0.1, a // 0.1,
          math.floor(a * 100), math.sqrt(abs(a)), f"{a:.2f}", "%.1f" % a, a + 0.2 == 0.3]"""
    function, draw = solver.function(approved(program, "Some sums?")), random.Random(1)
    values = [0.1, 0.125, -2.675, 0.5, 0, *(draw.randrange(-9999, 9999) / 1000 for _ in range(10))]
    rows = [{"a": a, "b": draw.randrange(1, 4)} for a in values]
    thorough = [function.run(**row).runs[0].answer.value for row in rows]
    monkeypatch.delattr("workings.solver.functions.run_recipe")
    assert function.map(rows) == thorough


def test_a_call_that_never_ends_spoils_no_later_one(solver, approved):
    program = "n = 3\nwhile n < 0: pass\nresult = n * 2"
    double = solver.function(approved(program, "Double 3?"), timeout=0.2)
    first, stuck, last = double.map([{"n": 1}, {"n": -1}, {"n": 2}], keep_errors=True)
    assert (first, "time limit" in str(stuck), last, double(n=5)) == (2, True, 4, 10)


def test_the_commands_save_a_function_and_test_it(workings, approved):
    Path("functions").mkdir()
    rules = "--require", "quantity > 0", "--example", '{"quantity": 100}'
    saved = workings("function", "save", "functions/quote.toml", approved(returns=Quote), *rules)
    assert "quote(quantity, unit_price, tax_rate), with 2 examples" in saved.err
    assert workings("function", "test", "functions").out == "2 passed, 0 failed.\n"

    reply = "```python\nresult = quote(quantity=100)['net']\n```"
    asked = workings.asking("ask", "Quote 100.", "--functions", "functions", replies=[reply])
    assert "1999" in asked.out and "It calls approved functions: quote." in asked.err

    path = Path("functions/quote.toml")
    path.write_text(path.read_text("utf-8").replace('"2378.81"', "2378.80"), "utf-8")
    failed = workings("function", "test", str(path))
    assert failed.code == 1 and 'example 2: It gave {"net": "1999"' in failed.out
    workings("recipe", "save", "functions/bare.toml", approved())
    assert (
        "no examples"
        in workings("function", "test", "functions", "--json").json["examples"][0]["fault"]
    )


def test_two_files_of_one_name_are_each_a_default(solver, tmp_path):
    files = [tmp_path / year / "sales.csv" for year in ("2024", "2025")]
    for file, amount in zip(files, (100, 130), strict=True):
        file.parent.mkdir()
        file.write_text(f"amount\n{amount}\n")
    program = "before, now = tables.values()\nresult = int(now.amount.sum() - before.amount.sum())"
    assert solver.function(solver.execute(program, data=files).id)() == 30
