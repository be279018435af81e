"""A resumed batch repeats no effect, and mixes no answers that rest on different things."""

import json
import os
import signal
import subprocess
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

import pytest

import workings
from tests.batch.jobs import (
    ONE_CALL,
    ONE_CALL_FLAGS,
    DoublingServer,
    number_in,
    results_in,
    wait_until,
    write_questions,
)
from tests.batch.ray_head import LOOPBACK, ray_head
from tests.cli.command import EXECUTABLE
from tests.models.turns import Says
from workings import DataFile, InputError, Store
from workings.batch import run_batch
from workings.testing import ScriptedModel

TOOLS = ["--tools", f"{Path(__file__).with_name('paying.py')}:pay"]


class PayingServer(DoublingServer):
    def next_turn(self, request):
        number = number_in(request.data.decode())
        return Says(f"```python\nresult = {number} * 2\npay(result)\n```")


@pytest.fixture
def payments(tmp_path, monkeypatch):
    (ledger := tmp_path / "ledger").touch()
    monkeypatch.setenv("LEDGER", str(ledger))
    return lambda: sorted(tuple(map(int, line.split())) for line in ledger.read_text().splitlines())


@pytest.mark.parametrize(
    ("stop", "flags"),
    [(signal.SIGINT, []), (signal.SIGKILL, ["--no-store"]), (signal.SIGKILL, ["--ray"])],
    ids=["Ctrl-C", "kill -9 with no store", "a worker's death"],
)
def test_a_row_whose_effect_may_have_happened_is_held(tmp_path, payments, home, stop, flags):
    if (on_ray := flags == ["--ray"]) and not find_spec("ray"):
        pytest.skip("the ray extra is not installed")
    file, output = write_questions(tmp_path / "q.jsonl", 6), tmp_path / "out.jsonl"
    (stuck := tmp_path / "stuck").touch()
    environment = os.environ | LOOPBACK | {"PYTHONPATH": str(Path(__file__).parent)}
    with pytest.MonkeyPatch.context() as patch, PayingServer() as server:
        patch.setenv("PYTHONPATH", environment["PYTHONPATH"])
        with ray_head() if on_ray else nullcontext((None, None)) as (_, address):
            command = [EXECUTABLE, "batch", file, "--output", output, *server.flags, *TOOLS]
            command += [*ONE_CALL_FLAGS, "--concurrency", "2", *flags, *[address] * on_ray]
            with subprocess.Popen(command, env=environment) as first:
                try:
                    wait_until(lambda: len(payments()) == 4)
                    os.kill(payments()[-1][1], stop)
                    if not on_ray:
                        wait_until(
                            lambda: first.poll() is not None or Store(home).summaries(queued=True)
                        )
                finally:
                    stuck.unlink()
            subprocess.run(command, env=environment, check=True)
    assert [amount for amount, _ in payments()] == [0, 2, 4, 6, 8, 10]
    results = sorted(results_in(output), key=lambda one: one["input_id"])
    held = [one for one in results if one["status"] == "abstained"]
    assert len(results) == 6 and [one["input_id"] for one in held] == ["q2", "q3"]
    assert all(one["effects"][0]["in_doubt"] for one in held)
    queue = {one.id for one in Store(home).summaries(queued=True)}
    assert queue == {one["id"] for one in held if "--no-store" not in flags}
    assert not list(tmp_path.glob(".out*held"))
    store = Store(home)
    assert not any(store.plan(store.get(run_id)).waiting for run_id in queue)


def test_the_command_shows_a_held_rows_calls_and_makes_them_once(workings, tmp_path, payments):
    Path("q.csv").write_text("question\nWhat is twice 21?\n")
    with PayingServer() as server:
        flags = [*server.flags, *ONE_CALL_FLAGS, *TOOLS, "--review-above", "40"]
        workings("batch", "q.csv", "--output", "out.jsonl", *flags)
    approving = "runs", "review", results_in(Path("out.jsonl"))[0]["id"], "--approve"
    assert "These calls were not made: pay(amount=42)" in workings(*approving).err
    assert not payments()
    assert "Calls to make:\npay(amount=42)\nRecorded" in workings(*approving, *TOOLS).err
    assert "Earlier, pay(amount=42) was made" in workings(*approving, *TOOLS).err
    assert "pay(amount=42) was made" in workings("runs", "show", approving[2]).out
    assert len(payments()) == 1


def rate() -> float:
    return 0.2


def other_rate():
    def rate() -> float:
        return 0.25

    return rate


@pytest.fixture
def resume(tmp_path, monkeypatch):
    """Asks one row of two, and gives a way to ask the other with some options changed."""
    monkeypatch.chdir(tmp_path)
    write_questions(Path("q.jsonl"), 2)
    for name in ("a.csv", "b.csv"):
        Path(name).write_text("n\n1\n")

    def resume(**changes):
        model = ScriptedModel.writing("result = df.n.sum()")
        options = {"model": model, "data": ["a.csv"], "tools": [rate]}
        return run_batch("q.jsonl", "out.jsonl", **ONE_CALL | options | changes)

    resume(limit=1)
    return resume


def test_each_change_to_what_answers_rest_on_is_named(resume):
    before = Path("out.jsonl").read_bytes()
    for change, named in [
        ({"data": ["b.csv"]}, "--data was a.csv and is b.csv"),
        ({"data": None}, "--data was a.csv and is not given"),
        ({"data": [DataFile("a.csv", date_order="dmy")]}, "own reading options"),
        ({"date_order": "dmy"}, "--date-order was not given and is dmy"),
        ({"context": "Staff get 10% off."}, "--context has been added"),
        ({"model": "openai:gpt-5.4"}, "--model was scripted and is openai:gpt-5.4"),
        ({"tools": [other_rate()]}, "--tools has changed"),
        ({"effects": False}, "--effects was True and is False"),
        ({"returns": int}, "returns has been added"),
    ]:
        with pytest.raises(InputError, match=named):
            resume(**change)
    Path("a.csv").write_text("n\n2\n")
    Path("definitions.txt").write_text("Our year starts in April.")
    with pytest.raises(InputError, match=r"content of a\.csv .*--definitions has been added"):
        resume()
    assert Path("out.jsonl").read_bytes() == before


def test_limits_and_places_may_change(resume):
    Path("moved").mkdir()
    data = [Path("a.csv").rename("moved/a.csv")]
    summary = resume(data=data, concurrency=1, timeout=30, max_calls=9, store=False, repairs=2)
    assert (summary.resumed, summary.answered) == (1, 2)


@pytest.mark.parametrize("is_stored", [True, False])
def test_an_earlier_releases_output_is_compared_as_far_as_it_can_be(resume, home, is_stored):
    (result,) = results_in(Path("out.jsonl"))
    del result["basis"]
    Path("out.jsonl").write_text(json.dumps(result) + "\n")
    if is_stored:
        with pytest.raises(InputError, match=r"--data was a\.csv"):
            resume(data=["b.csv"])
    else:
        Store(home).delete(result["id"])
    with pytest.raises(InputError, match="--model was scripted"):
        resume(model="openai:gpt-5.4")
    assert resume().answered == 2


def test_an_edited_function_changes_what_answers_rest_on(solver, tmp_path):
    solver.function(solver.execute("n = 2\nresult = n * 19").id).save(
        file := tmp_path / "quote.toml"
    )
    (questions := tmp_path / "questions.jsonl").write_text('{"question": "What do 3 cost?"}\n')

    def run():
        model, tools = ScriptedModel.writing("result = quote(3)"), [solver.function(file)]
        run_batch(questions, tmp_path / "answers.jsonl", model=model, tools=tools, samples=1)

    run()
    file.write_text(file.read_text().replace("* 19", "* 21"))
    with pytest.raises(workings.InputError, match="tools"):
        run()
