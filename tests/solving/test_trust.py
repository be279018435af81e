"""Repair on findings, panels, overlapping requests, and holding large answers."""

import asyncio

import pytest

import workings
from workings.review import CHECKS, Calibration, save_calibration
from workings.testing import ScriptedModel

QUESTION = "A van takes 18 crates of 12 bottles. 7 bottles break. How many bottles arrive?"
FORGETFUL, RIGHT = "result = 18 * 12", "result = 18 * 12 - 7"
DOWN = workings.ModelError("It is down.")


@pytest.fixture
def solver():
    with workings.Solver() as solver:
        yield solver


def writing(*programs, name="scripted", delay=0):
    lines = (one if isinstance(one, Exception) else f"```python\n{one}\n```" for one in programs)
    return ScriptedModel(*lines, name=name, delay=delay)


BACKWARDS = "result = 7 - 18 * 12"


def test_a_finding_starts_a_repair_that_says_what_was_seen(solver):
    model = writing(BACKWARDS, RIGHT)
    run = solver.ask(QUESTION, model=model, samples=1)
    assert (run.answer.value, run.findings, run.candidates[0].repairs) == (209, (), 1)
    seen = "The answer is -209, but the count that was asked for cannot be negative."
    assert seen in model.requests[1].messages[-1].content
    assert run.notes == (f"A program gave -209, and then 209 once the model was told: {seen}",)


def test_the_embedded_model_is_not_told_of_a_finding(solver):
    model = writing(BACKWARDS, RIGHT)
    model.name = "local:tiny"
    run = solver.ask(QUESTION, model=model, samples=1)
    assert (run.usage.calls, [one.code for one in run.findings]) == (1, ["implausible"])


@pytest.mark.parametrize("second", ["result = 7 - 12 * 18", "result = 1 / 0", "result = 209", DOWN])
def test_the_first_program_stands_unless_the_next_computes_and_is_clear(solver, second):
    run = solver.ask(QUESTION, model=writing(BACKWARDS, second), samples=1)
    assert (run.program, [one.code for one in run.findings]) == (BACKWARDS, ["implausible"])


def test_no_repair_is_made_beyond_the_limit(solver):
    run = solver.ask(QUESTION, model=writing(BACKWARDS, RIGHT), samples=1, repairs=0)
    assert (run.answer.value, run.usage.calls) == (-209, 1)


def test_a_panel_takes_turns_and_outvotes_the_main_model(solver):
    panel = [writing(RIGHT, name="b"), writing(RIGHT, name="c")]
    run = solver.ask(
        QUESTION, model=writing("result = 18 * 12 + 7", name="a"), panel=panel, samples=3
    )
    assert [(one.model, one.vote) for one in run.candidates] == [
        ("a", "against"),
        ("b", "for"),
        ("c", "for"),
    ]
    assert (run.answer.value, run.model, run.usage.calls) == (209, "b", 3)


def test_a_budget_covers_the_whole_panel(solver):
    panel = [writing(RIGHT, name="b", delay=0.01)]
    run = solver.ask(QUESTION, model=writing(RIGHT, delay=0.01), panel=panel, max_calls=1)
    assert (run.answer.value, run.usage.calls) == (209, 1)


@pytest.mark.parametrize("down", [0, 1])
def test_a_model_that_is_down_is_a_note(solver, down):
    models = [writing(RIGHT), writing(RIGHT)]
    models[down] = writing(DOWN, name="gone")
    run = solver.ask(QUESTION, model=models[0], panel=models[1:])
    assert (run.answer.value, len(run.candidates)) == (209, 2)
    assert run.notes == ("gone left the panel. It is down.",)


def test_a_panel_that_is_all_down_is_an_error(solver):
    with pytest.raises(workings.ModelError):
        solver.ask(QUESTION, model=writing(DOWN), panel=[writing(DOWN)])


def test_a_panellist_of_another_provider_does_not_get_the_main_models_address():
    settings = workings.Solver("openai-compatible:a", base_url="http://127.0.0.1:1/v1").settings
    assert settings.address_for("openai-compatible:b") == settings.base_url
    assert settings.address_for("anthropic:c") is None


class Rendezvous(ScriptedModel):
    """Answers only once two requests are waiting, and the later one first."""

    def __init__(self):
        super().__init__(f"```python\n{RIGHT}\n```", delay=0.001)
        self.arrived, self.later_done = 0, asyncio.Event()

    async def complete(self, request, emit):
        self.arrived += 1
        if self.arrived == 1:
            await self.later_done.wait()
        reply = await super().complete(request, emit)
        self.later_done.set()
        return reply


def test_candidates_that_are_sure_to_be_needed_are_requested_at_once(solver):
    events = []
    run = solver.ask(QUESTION, model=Rendezvous(), on_event=events.append, max_seconds=30)
    assert [one.strategy for one in run.candidates] == ["program", "lifted"]
    kinds = [event.type for event in events if event.type in ("prompted", "replied", "proposed")]
    assert kinds == ["prompted", "replied", "proposed"] * 2


def test_a_script_is_played_in_order_with_its_repairs(solver):
    run = solver.ask(QUESTION, model=writing("1 / 0", RIGHT, "result = 12 * 18 - 7"))
    assert [(one.program, one.repairs) for one in run.candidates] == [
        (RIGHT, 1),
        ("result = 12 * 18 - 7", 0),
    ]


def test_a_pack_of_ones_own_changes_no_strategy(solver, tmp_path):
    (pack := tmp_path / "own.toml").write_text('instructions = "Write Python."')
    run = solver.ask(QUESTION, model=writing(RIGHT), pack=str(pack))
    assert [one.strategy for one in run.candidates] == ["program", "lifted"]


@pytest.mark.parametrize(
    ("value", "held"),
    [
        ("5000 * 2", True),
        ("-5000 * 3", True),
        ("{'net': 5000 * 1, 'gross': 5000 * 2}", True),
        ("f'${5000 * 2:,}'", True),
        ("5000 * 2 - 0.01", False),
    ],
)
def test_a_large_answer_waits_for_review_however_sure(solver, value, held):
    run = solver.ask("What is due?", model=writing(f"result = {value}"), review_above=10_000)
    queue = [one.id for one in solver.store.summaries(queued=True)]
    assert (run.status == "abstained", run.id in queue) == (held, held)
    assert ("--review-above" in (run.reason or ""), bool(run.leading_answer)) == (held, True)


def test_a_calibration_holds_only_for_its_kinds_of_question(solver):
    save_calibration("scripted", Calibration(weights={"base": -3}, examples=60))
    same = solver.ask(QUESTION, model=writing(RIGHT))
    other = solver.ask("What is the yield of a bond at 96 that pays 5?", model=writing("5 / 96"))
    assert (same.calibrated, other.calibrated) == (True, False)
    assert same.confidence < 0.5 < other.confidence


def test_a_replay_is_reviewed(solver):
    run = solver.ask(QUESTION, model=writing(RIGHT))
    edited = solver.replay(run.id, program=FORGETFUL)
    assert [one.code for one in edited.findings] == ["unused-number"]
    assert edited.confidence < solver.replay(run.id).confidence


def test_a_program_is_reviewed_once(solver, monkeypatch):
    seen = []
    monkeypatch.setattr(CHECKS["assumed-value"], "find", lambda work: seen.append(work) or ())
    run = solver.ask(QUESTION, model=writing(RIGHT, "result = 12 * 18 - 7"))
    assert [work.program for work in seen] == [one.program for one in run.candidates]


def test_an_answer_in_millions_is_held_by_its_size(solver):
    context, model = (
        "Dues were £48 million, and fares £25 million.",
        ScriptedModel.writing("48 + 25"),
    )
    run = solver.ask("What do they come to?", context=context, model=model, review_above=10_000)
    assert (run.status, "73,000,000" in run.reason) == ("abstained", True)
