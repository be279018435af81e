import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from types import SimpleNamespace

import pytest

import workings
from workings import InputError
from workings.evaluation import evaluate, grade_recorded, load_recorded, load_task
from workings.evaluation.readers import TaskFiles
from workings.evaluation.tasks import PUBLIC_TASKS
from workings.prompts.pack import load_pack
from workings.review.asked import split_options
from workings.testing import ScriptedModel


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def mirror(tmp_path):
    """Gives its address, and the folder where the table questions belong."""
    upstream = PUBLIC_TASKS["wikitablequestions"].upstream
    folder = tmp_path / "mirror" / upstream.repository / upstream.commit
    (folder / "data").mkdir(parents=True)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", folder
        server.shutdown()


def perfect_answer(name, target):
    if name == "tatqa":
        spans = target["answer"] if isinstance(target["answer"], list) else [target["answer"]]
        return [one if "%" in str(one) else f"{one} {target['scale']}" for one in spans]
    return target[0] if name in ("colored-objects", "penguins", "dates", "tabmwp") else target


@pytest.mark.parametrize("name", PUBLIC_TASKS)
def test_each_public_task_accepts_its_own_labels_and_not_nonsense(public_data, name):
    task = load_task(name, data_dir=public_data)
    assert len({problem.id for problem in task.problems}) == len(task.problems) >= 10
    assert load_pack(task.pack).form == "program"
    for problem in task.problems:
        assert task.rule(perfect_answer(name, problem.target), problem.target), problem.id
        assert not task.rule("nonsense", problem.target)
        assert all(file.is_file() for file in problem.data)


def test_the_options_of_aqua_are_ones_that_the_solver_can_read(public_data):
    problems = load_task("aqua", data_dir=public_data).problems
    readable = [one for one in problems if list(split_options(one.question)[1]) == list("ABCDE")]
    assert len(readable) == len(problems)


def test_a_task_gets_its_own_pack_and_its_context(public_data):
    model = ScriptedModel.writing("result = 1")
    for name in ("penguins", "tatqa"):
        task = load_task(name, data_dir=public_data, limit=1)
        evaluate(task, model=model, samples=1)
    assert model.requests[0].messages[:-1] == tuple(load_pack("objects").prefix)
    assert task.problems[0].context[0] in model.sent


def test_each_target_of_the_starter_task_follows_from_its_working():
    rows = files("workings.evaluation").joinpath("starter.jsonl").read_text().splitlines()
    task = load_task("starter")
    for problem, row in zip(task.problems, map(json.loads, rows), strict=True):
        assert task.rule(workings.calc(row["working"], store=False).answer.value, problem.target)


def test_a_half_comes_first_then_the_offset_then_the_limit():
    def ids(**selection):
        return [int(problem.id) for problem in load_task("starter", **selection).problems]

    assert ids(half="first") + ids(half="second") == ids() == list(range(1, 21))
    assert ids(half="second", offset=3, limit=2) == [14, 15]
    assert ids(half="first", offset=9, limit=5) == [10]


def test_only_the_files_that_are_needed_are_downloaded_and_only_once(mirror):
    address, folder = mirror
    questions = folder / "data" / "pristine-unseen-tables.tsv"
    questions.write_text("heading\na\tWho?\tt.csv\tA\\pB|C\nb\tWhy?\tmissing.csv\tD\n")
    (folder / "t.csv").write_text('"Song"\n"\\"Rain\\", live"\n')
    load_task("wikitablequestions", mirror=address, limit=1)
    questions.unlink()
    [problem] = load_task("wikitablequestions", mirror=address, limit=1).problems
    assert problem.target == ["A|B", "C"]
    assert problem.data[0].read_text() == 'Song\n"""Rain"", live"\n'
    with pytest.raises(workings.InputError, match=r"missing\.csv: HTTP 404.*--data-dir"):
        load_task("wikitablequestions", mirror=address)


def test_a_damaged_public_file_is_named(tmp_path):
    (tmp_path / "date_understanding.json").write_text("{}")
    with pytest.raises(workings.InputError, match="not the published file"):
        load_task("dates", data_dir=tmp_path)


@pytest.mark.parametrize("name", ["gsm8k", "svamp", "tabmwp"])
def test_recorded_programs_give_the_values_that_their_authors_got(public_data, name):
    file = public_data / "pot" / "recorded" / f"{name}_few_shot.jsonl"
    recorded = load_recorded(file, name, limit=40)
    theirs = [json.loads(line)["executed"] for line in file.read_text().splitlines()[:40]]
    for result, value in zip(grade_recorded(recorded).results[0], theirs, strict=True):
        ours = result.run.answer and result.run.answer.value
        # The SVAMP file holds each value without its sign.
        assert (abs(ours) if name == "svamp" else ours) == pytest.approx(value)


def test_a_task_names_no_file_outside_its_folder(tmp_path):
    (private := tmp_path / "payroll.csv").write_text("pay\n1\n")
    files = TaskFiles(SimpleNamespace(folder="task"), data_dir=tmp_path / "data")
    for name in (str(private), "../payroll.csv"):
        with pytest.raises(InputError, match="outside"):
            files.file(name)
