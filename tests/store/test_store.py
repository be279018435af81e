import sqlite3
import stat
import sys
from contextlib import closing
from functools import partial

import pytest

import workings
from workings.testing import ScriptedModel

QUESTION = "What is 19 times 3, marmalade?"
CHART = "SELECT 'jars', sum(jars) * 3 AS tripled FROM df\n-- chart: bar"


def ask(solver, *programs, **options):
    return solver.ask(
        QUESTION, model=ScriptedModel.writing(*programs or ["result = 19 * 3"]), **options
    )


@pytest.fixture
def chart(solver, tmp_path):
    """Asks for a chart in SQL, which every back end draws."""
    (data := tmp_path / "pantry.csv").write_text("jars\n19\n")
    model = ScriptedModel(f"```sql\n{CHART}\n```")
    return partial(solver.ask, QUESTION, model=model, data=data, strategy="sql")


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_the_trail_holds_what_was_sent_and_what_came_of_it(solver):
    model = ScriptedModel.writing("print('trying')\n1 / 0", "result = 19 * 3")
    run = solver.ask(QUESTION, model=model, seed=7, today="2030-01-02")
    started, prompted, replied, failed, *later = solver.store.events(run.id)
    assert [started.settings[name] for name in ("model", "seed", "today")] == [
        "scripted",
        7,
        "2030-01-02",
    ]
    assert (prompted.request, prompted.pack, len(prompted.pack_hash)) == (
        model.requests[0],
        "arithmetic",
        16,
    )
    assert "1 / 0" in replied.reply.text
    assert (failed.outcome.stdout, failed.outcome.error.kind) == ("trying\n", "runtime")
    assert failed.outcome.resources.wall_seconds > 0
    assert [event.type for event in later] == ["prompted", "replied", "executed", "proposed"]
    assert solver.store.get(run.id[:6]) == run


def test_the_trail_is_written_as_things_happen(solver):
    def look(request):
        with closing(workings.Store()) as other:
            return f"result = {len(other.events(other.summaries()[0].id))}"

    assert solver.ask(QUESTION, model=ScriptedModel(look)).answer.value == 2


def test_replay_needs_no_model_and_repeats_the_date_and_the_random_numbers(solver):
    run = ask(solver, "import random\nresult = [random.random(), today]", today="2030-01-02")
    replay = solver.replay(run.id)
    assert (replay.matches, replay.answer, replay.usage.calls) == (True, run.answer, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Monty, the default there, has no exact run")
def test_replay_of_an_edited_program_says_that_the_answer_changed(solver):
    replay = solver.replay(ask(solver).id, program="result = 0.19 * 3")
    assert (replay.matches, replay.original_answer.text, replay.answer.exact) == (
        False,
        "57",
        "0.57",
    )


def test_no_store_keeps_nothing(chart, home):
    assert chart(store=False, cache=True).artifacts[0].content.startswith(b"\x89PNG")
    assert not home.exists()


def test_deleting_leaves_no_trace_and_spares_other_runs(solver, chart, home):
    other = solver.execute("1 + 1")
    run = chart(cache=True)
    assert b"marmalade" in everything_in(home)
    solver.store.delete(run.id)
    assert not any(mark in everything_in(home) for mark in (b"marmalade", b"tripled", b"PNG"))
    assert [summary.id for summary in solver.store.summaries()] == [other.id]


@pytest.mark.skipif(sys.platform == "win32", reason="there the profile's folder keeps them private")
def test_the_files_are_private(chart, home):
    chart()
    assert [
        path for path in (home, *home.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077
    ] == []


def test_an_artifact_never_replaces_the_users_file(chart, tmp_path):
    first, second = (chart(artifacts_dir=tmp_path / "out").artifacts[0] for _ in "12")
    assert first.path != second.path
    assert first.path.read_bytes() == first.content


def test_the_cache_is_keyed_by_model_request_and_sample(solver):
    def calls(name="scripted", question=QUESTION, **options):
        model = ScriptedModel("result = 19 * 3", name=name)
        solver.ask(question, model=model, early_stop=False, **{"cache": True} | options)
        return len(model.requests)

    assert [calls(), calls(), calls(cache=False)] == [1, 0, 1]
    assert [calls(samples=3), calls(samples=3)] == [2, 0]
    assert [
        calls(name="other"),
        calls(question="19*3?"),
        calls(base_url="http://127.0.0.1:9"),
    ] == [
        1,
        1,
        1,
    ]
    solver.store.delete(solver.store.summaries(100)[-1].id)
    assert calls() == 1


@pytest.mark.parametrize(
    ("given", "answer"),
    [
        ({"decision": "approve"}, "57"),
        ({"decision": "correct", "answer": "58"}, "58"),
        ({"decision": "reject"}, None),
    ],
)
def test_a_decision_takes_a_run_off_the_queue(solver, given, answer):
    run = ask(solver, min_confidence=1)
    solver.store.add_review(run.id, workings.Review(**given))
    assert solver.store.review(run.id).answer == answer
    assert solver.store.summaries(queued=True) == []


def test_a_damaged_store_is_named_and_left_alone(solver, home):
    home.mkdir()
    (home / "runs.db").write_bytes(b"not a database" * 100)
    with pytest.raises(workings.StoreError, match=r"runs\.db is damaged.*--no-store"):
        ask(solver)
    assert (home / "runs.db").read_bytes() == b"not a database" * 100
    assert ask(solver, store=False).answer.value == 57


def test_a_store_from_a_newer_release_is_refused(solver, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "runs.db")) as database:
        database.execute("PRAGMA user_version = 999")
    with pytest.raises(workings.StoreError, match="newer"):
        solver.store.summaries()


def test_a_disk_that_fills_during_a_run_costs_the_record_and_not_the_answer(solver):
    earlier = ask(solver)

    def fill_the_disk(request):
        solver.store.database.execute("PRAGMA max_page_count = 1")
        return "result = 19 * 3  # " + "padding " * 4000

    run = solver.ask(QUESTION, model=ScriptedModel(fill_the_disk))
    assert run.answer.value == 57
    assert "disk is full" in run.notes[0]
    assert solver.store.get(earlier.id) == earlier
