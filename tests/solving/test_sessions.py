import pytest

import workings
from workings.testing import ScriptedModel


@pytest.fixture
def session(solver):
    with solver.session() as session:
        say(session, "stock = [10]\nresult = sum(stock)")
        yield session


def say(session, *programs, **options):
    return session.ask("And now?", model=ScriptedModel.writing(*programs), **options)


def test_a_follow_up_sees_earlier_variables_and_questions(session):
    model = ScriptedModel.writing("result = stock[0] * 2")
    assert session.ask("Double it.", model=model).answer.value == 20
    assert "stock = [10]" in model.sent


def test_extra_samples_change_the_variables_once(session):
    programs = [f"stock.append(5)\nresult = sum(stock)  # {n}" for n in range(3)]
    run = say(session, *programs, samples=3, early_stop=False)
    assert [candidate.answer.value for candidate in run.candidates] == [15, 15, 15]
    assert say(session, "result = stock").answer.value == [10, 5]


def test_a_failed_attempt_or_an_abstention_leaves_nothing_behind(session):
    assert say(session, "stock.clear()\n1 / 0").status == "failed"
    assert say(session, "stock.clear()\nresult = 1", min_confidence=1).status == "abstained"
    assert say(session, "result = stock").answer.value == [10]


def test_the_variables_come_back_after_a_kill(session):
    run = say(session, "import os\nos._exit(1)", "result = stock[0] + 1", allow_import=["os"])
    assert run.answer.value == 11
    assert any("ended the session's process" in note for note in run.notes)


def test_a_turn_replays_after_the_turns_before_it(solver, session):
    say(session, "stock.append(5)\nresult = len(stock)")
    replay = solver.replay(say(session, "result = sum(stock)").id)
    assert (replay.matches, replay.answer.value) == (True, 15)


def test_sessions_share_nothing(solver, session):
    with solver.session() as other:
        assert say(other, "result = stock").error.kind == "rejected"


def test_data_belongs_to_the_session_not_to_a_turn(session):
    with pytest.raises(workings.InputError, match="given once"):
        say(session, "1", data="sales.csv")


def test_a_follow_up_builds_on_the_exact_value_that_was_shown(session):
    assert say(session, "seats = int(0.29 * 100)\nresult = seats").answer.value == 29
    assert say(session, "result = seats + 1").answer.value == 30


@pytest.fixture
def prices(tmp_path):
    (path := tmp_path / "prices.csv").write_text("item,price\npen,30\ncap,10\nmug,20\n")
    return path


@pytest.mark.parametrize(
    "what_if",
    [
        "df['price'] = df['price'] * 2",
        "df.loc[df.item == 'pen', 'price'] += 60",
        "tables['prices']['price'] *= 2",
        "df = df.assign(price=40)",
        "df.sort_values('price', inplace=True, ignore_index=True)",
        "df.set_index('item', inplace=True)",
    ],
)
def test_a_what_if_leaves_the_table_as_it_was_read(solver, prices, what_if):
    with solver.session(prices) as session:
        assert "changed a table" in say(session, f"{what_if}\nresult = df.price.sum()").notes[-1]
        run = say(session, "result = [list(df.price), tables['prices'].price.sum(), df.item[0]]")
    assert run.answer.value == [[30, 10, 20], 60, "pen"]
    assert solver.replay(run.id).matches


def test_an_added_column_stays_beside_its_own_rows(solver, prices):
    with solver.session(prices) as session:
        say(session, "df['gross'] = df.price * 2\ndf = df.sort_values('price')\nresult = len(df)")
        assert say(session, "result = list(df.gross)").answer.value == [60, 20, 40]


@pytest.mark.parametrize(
    ("program", "used"),
    [
        ("result = 4 * 30 * (1 - discount)", {"discount": "0.15"}),
        ("price = price + 5\nresult = price", {"price": "80"}),
        ("result = 4 * 30 * (1 - 0.15)", {"discount": "0.15"}),
        ("price = 30\nresult = 4 * price", {}),
    ],
)
def test_a_follow_up_shows_the_earlier_values_that_it_used(solver, program, used):
    with solver.session() as session:
        say(session, "price = 80\ndiscount = 0.15\nresult = price * (1 - discount)")
        run = session.ask("And 4 at 30?", model=ScriptedModel.writing(program))
    assert {step.name: str(step.value) for step in run.earlier_values} == used


def test_a_follow_up_is_cross_checked_like_any_question(prices):
    replies = "```python\nresult = df.price.max()\n```", "```sql\nSELECT max(price) FROM df\n```"
    with workings.Solver() as solver, solver.session(prices) as session:
        say(session, "result = df.price.sum()", samples=1)
        run = session.ask("And the highest?", model=ScriptedModel(*replies))
    assert [(one.strategy, one.vote) for one in run.candidates] == [
        ("program", "for"),
        ("sql", "for"),
    ]


def test_a_private_follow_up_does_not_show_what_a_formula_gave(solver, tmp_path):
    (pay := tmp_path / "pay.csv").write_text("name,pay\nAlice,9\nBob,4\n")
    options = {"data": pay, "schema_only": True}
    formula = ScriptedModel("```excel\n=INDEX(pay!A2:A3,1)\n```")
    first = solver.ask("Who earns most?", strategy="formula", model=formula, **options)
    with solver.session(
        model=(model := ScriptedModel.writing("result = len(df)")), **options
    ) as session:
        session.resume(first.id)
        assert (first.answer.value, session.ask("How many are there?").answer.value) == ("Alice", 2)
    assert "INDEX" in model.sent and "Alice" not in model.sent


def test_a_program_of_ones_own_rounds_alike_when_it_is_resumed(solver):
    first = solver.execute("x = round(2.5)\nresult = x")
    with solver.session(model=ScriptedModel.writing("result = x + 40")) as session:
        session.resume(first.id)
        assert session.ask("And 40 more?").answer.value == first.answer.value + 40


def test_monty_removes_the_noise_of_an_earlier_turns_float(solver):
    loop = "t = n = 0\nwhile t < 1:\n    t += step\n    n += 1\nresult = n"
    model = ScriptedModel.writing("step = 0.1\nresult = step", loop)
    with solver.session(model=model, sandbox="monty") as session:
        session.ask("What is a step of 0.1?")
        assert session.ask("How many steps make 1?").answer.value == 10
