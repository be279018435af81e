"""A tool with effects runs once for each call that most programs of an answered run made."""

import pytest

import workings
from workings.evaluation import Problem, Task, evaluate
from workings.testing import ScriptedModel

QUESTION = "What is 6 times 7? Email me the answer."
SEVERAL = {"samples": 3, "early_stop": False}


class Mailer:
    def __init__(self):
        self.sent = []

    async def send(self, text: str, amount: int = 0) -> str:
        """Send an email."""
        if text == "bounce":
            raise ConnectionError("no such mailbox")
        self.sent.append(text)
        return f"id-{len(self.sent)}"


@pytest.fixture
def mailer():
    return Mailer()


@pytest.fixture
def ask(solver, mailer):
    def ask(*programs, asker=solver, delay=0, **options):
        model = ScriptedModel(*(f"```python\n{one}\n```" for one in programs), delay=delay)
        return asker.ask(
            QUESTION, model=model, tools=[workings.has_effects(mailer.send)], **options
        )

    return ask


def sending(text, result="6 * 7", amount=0):
    return f"send({text!r}, {amount})\nresult = {result}"


@pytest.mark.parametrize("delay", [0, 0.01], ids=["in turn", "overlapping"])
def test_only_the_winners_call_is_made(ask, mailer, solver, delay):
    programs = sending("It is 13", "6 + 7"), sending("It is 42"), sending("42, I make it", "7 * 6")
    run = ask(*programs, delay=delay, **SEVERAL)
    (text,) = mailer.sent
    assert run.answer.value == 42 and text in run.program
    assert [(call.name, call.result) for call in run.effects] == [("send", "id-1")]
    assert solver.store.get(run.id).effects == run.effects

    again = solver.replay(run.id, tools=[workings.has_effects(mailer.send)])
    assert again.matches and not again.effects and len(mailer.sent) == 1


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"min_confidence": 1}, "abstained"),
        ({"review_above": 40}, "abstained"),
        ({"approve": lambda program: False}, "failed"),
        ({"check": lambda value: value < 0}, "failed"),
        ({"effects": False}, "answered"),
    ],
)
def test_nothing_is_done_without_an_accepted_answer(ask, mailer, options, status):
    run = ask(sending("It is 42"), **options)
    assert (run.status, run.effects, mailer.sent) == (status, (), [])


def test_an_attempt_that_was_repaired_leaves_nothing(ask, mailer):
    counting_on_it = "sent = [send('Too soon')]\nresult = 42 if sent[0] == 'id-1' else 0"
    run = ask(sending("Oops", "6 / 0"), counting_on_it, "result = 6 * 7\nunused = send('42')")
    assert (run.answer.value, mailer.sent) == (42, ["42"])


def test_a_result_is_passed_on_to_a_later_call_and_to_the_answer(ask, mailer, solver):
    chain = "first = send({!r}, 42)\nresult = {{'n': 6 * 7, 'id': send(f'See {{first}}')}}".format
    assert ask("result = send('Pay', 6 * 7)", review_above=40).status == "abstained"
    with solver.session() as session:
        returns = dict[str, int | str]
        run = ask(chain("Hi"), chain("Hello"), asker=session, returns=returns, **SEVERAL)
        assert run.answer.value == {"n": 42, "id": "id-2"}
        assert ask("result = first", asker=session).answer.value == "id-1"
    assert solver.replay(run.id).matches
    assert mailer.sent[1:] == ["See id-1"]


def test_programs_that_disagree_on_an_amount_do_nothing(ask, mailer):
    run = ask(sending("Pay", amount=42), sending("Pay", amount=420), samples=2, early_stop=False)
    assert (run.status, mailer.sent) == ("abstained", [])
    assert "amount=42)" in run.reason and "amount=420)" in run.reason


def test_a_call_that_fails_stops_the_rest_and_fails_the_run(ask, mailer):
    run = ask("for text in ('first', 'bounce', 'third'):\n    send(text)\nresult = 6 * 7")
    assert (run.status, run.answer, mailer.sent) == ("failed", None, ["first"])
    assert "no such mailbox" in run.error.message and len(run.effects) == 2


def test_a_session_does_not_repeat_a_call_when_it_is_rebuilt(ask, mailer, solver):
    with solver.session() as session:
        ask("total = 6 * 7\n" + sending("Once", "total"), asker=session)
        session.close()  # Ends its process, so the next turn runs the first program again.
        assert ask("result = total", asker=session).answer.value == 42
    assert mailer.sent == ["Once"]


def test_ones_own_program_calls_at_once_and_an_evaluation_never(mailer, solver):
    tools = [workings.has_effects(mailer.send)]
    assert solver.execute("send('Mine')", tools=tools).answer.value == "id-1"
    task, model = Task("one", [Problem("1", QUESTION, 42)]), ScriptedModel.writing(sending("Test"))
    report = evaluate(task, model=model, tools=tools, strategy="program", samples=1)
    assert (report.summaries[0].correct, mailer.sent) == (1, ["Mine"])


def test_a_program_of_ones_own_has_no_effects_when_they_are_off(solver):
    paid = []

    @workings.has_effects
    def pay_out(amount: int) -> None:
        paid.append(amount)

    run = solver.execute("pay_out(5)\nresult = 1", tools=[pay_out], effects=False)
    assert (paid, "turned off" in run.error.message) == ([], True)
