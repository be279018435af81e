import io
import json
import subprocess
import sys
from pathlib import Path

import nbformat
import openpyxl
import psutil
import pytest

from tests.cli.command import EXECUTABLE
from tests.models.turns import Fails
from workings import Solver

QUESTION = "A hat costs $40, less 15%. What is the price?"
PROGRAM = "```python\nprice = 40\nresult = price * (1 - 0.15)\n```"
SHAPE = {"id", "status", "answer", "confidence", "calibrated", "program", "findings", "candidates"}
SHAPE |= {"notes", "artifacts", "usage", "reason", "error"}


@pytest.fixture
def stored(workings):
    return workings.asking("ask", QUESTION, "--json", replies=[PROGRAM]).json


def test_a_pipe_gets_the_answer_and_nothing_else(workings):
    ended = workings.asking("ask", QUESTION, replies=[PROGRAM])
    assert (ended.code, ended.out, ended.err) == (0, "34\n", "")


def test_a_sandbox_that_was_launched_early_and_never_used_ends_with_the_command(workings):
    before = set(psutil.Process().children())
    assert workings("exec", "absent.py", "--data=absent.csv").code == 2
    assert set(psutil.Process().children()) <= before


def test_a_sandbox_that_was_launched_early_confines_its_program(tmp_path):
    (table := tmp_path / "n.csv").write_text("n\n1\n2\n")
    program = f"import os\nresult = [df.n.sum(), os.access({str(table)!r}, os.R_OK)]"
    command = [EXECUTABLE, "exec", "-", "--data", table, "--json"]
    ended = subprocess.run(command, input=program, capture_output=True, text=True, check=True)
    assert json.loads(ended.stdout)["answer"]["value"] == [3, False]


def test_json_has_the_fixed_shape(stored):
    assert stored.keys() >= SHAPE
    assert stored["answer"].keys() == {
        "type",
        "text",
        "value",
        "exact",
        "unit",
        "rounded_from",
        "display",
        "in_full",
        "scale",
    }
    assert stored["usage"] == {"calls": 1, "input_tokens": 1000, "output_tokens": 100, "cost": None}


@pytest.mark.parametrize(
    ("arguments", "replies", "code", "status", "kind"),
    [
        ([QUESTION], ["1 / 0"], 1, "failed", "runtime"),
        ([QUESTION], [Fails(401)], 1, "failed", "model"),
        ([QUESTION, "--min-confidence", "1"], [PROGRAM], 3, "abstained", None),
        ([""], [], 2, "failed", "input"),
        ([], [], 2, "failed", "input"),
        ([QUESTION, "--samples", "many"], [], 2, "failed", "input"),
        ([QUESTION, "--frobnicate"], [], 2, "failed", "input"),
        ([QUESTION, "--today", "soon"], [], 2, "failed", "input"),
        ([QUESTION, "--model", "nonesuch"], [], 2, "failed", "input"),
        ([QUESTION, "--context", "missing.txt"], [], 2, "failed", "input"),
        ([QUESTION, "--returns", "missing.json"], [], 2, "failed", "input"),
    ],
)
def test_each_ending_has_its_exit_code_its_json_and_one_line(
    workings, arguments, replies, code, status, kind
):
    ended = workings.asking("ask", "--json", *arguments, replies=replies)
    assert (ended.code, ended.json["status"], (ended.json["error"] or {}).get("kind")) == (
        code,
        status,
        kind,
    )
    assert ended.json.keys() >= SHAPE

    ended = workings.asking("ask", *arguments, replies=replies)
    assert (ended.code, ended.out, ended.err.count("\n")) == (code, "", 1)


def test_an_answer_cannot_drive_the_terminal(workings):
    ended = workings("exec", "-", stdin=r"result = '\x1b]0;title\x07\u202eok'")
    assert ended.out == r"\x1b]0;title\x07\u202eok" + "\n"


@pytest.mark.parametrize(("typed", "out"), [("y\n", "34\n"), ("n\n", ""), ("", "")])
def test_confirm_shows_the_program_and_runs_it_only_on_yes(workings, typed, out):
    ended = workings.asking("ask", QUESTION, "--confirm", replies=[PROGRAM], stdin=typed)
    assert "price * (1 - 0.15)" in ended.err
    assert ended.out == out


def test_a_first_try_at_the_command_is_helped(workings):
    bare = workings()
    assert bare.code == 0 and bare.out.startswith("Usage:")
    assert "single quotes" in workings("ask", "what", "is", "it").err


def test_calc_takes_a_leading_minus(workings):
    assert workings("calc", "-2 ** 2 + 0.5").out == "-3.5\n"


def test_exec_reads_a_file_as_windows_saves_it_with_no_static_checks(workings):
    Path("sum.py").write_bytes(b"\xef\xbb\xbfimport os\r\nresult = len(os.sep) + 1\r\n")
    assert workings("exec", "sum.py").out == "2\n"


def test_returns_takes_a_schema_file(workings):
    Path("schema.json").write_text('{"type": "object", "required": ["price"]}')
    replies = [PROGRAM, "result = {'price': 40 * 0.86}"]
    ended = workings.asking("ask", QUESTION, "--returns", "schema.json", "--json", replies=replies)
    assert ended.json["answer"]["value"] == {"price": 34.4}


def test_chat_carries_variables_from_line_to_line(workings):
    replies = [PROGRAM, "result = price * 3"]
    ended = workings.asking("chat", replies=replies, stdin=f"{QUESTION}\n\nAnd 3 at full price?\n")
    assert (ended.code, ended.out) == (0, "34\n120\n")


def test_a_chat_in_json_has_an_object_for_a_question_that_met_an_outage(workings):
    replies = [Fails(401), PROGRAM]
    ended = workings.asking("chat", "--json", replies=replies, stdin=f"{QUESTION}\n" * 2)
    assert [json.loads(line)["status"] for line in ended.out.splitlines()] == ["failed", "answered"]


def test_runs_are_listed_shown_and_deleted(workings, stored):
    assert QUESTION in workings("runs", "list").out
    assert "price = 40" in workings("runs", "show", stored["id"][:5]).out
    assert "Solve the problem" in workings("runs", "show", stored["id"], "--trail").out
    assert workings("runs", "show", stored["id"], "--json").json.items() >= stored.items()
    assert workings("runs", "delete", stored["id"]).code == 0
    assert workings("runs", "list", "--json").json == {"runs": []}
    assert workings("runs", "show", stored["id"]).code == 2


def test_replay_says_whether_the_answer_matches(workings, stored):
    assert "This matches" in workings("runs", "replay", stored["id"]).err
    Path("edited.py").write_text("result = 40 * (1 - 0.25)")
    replayed = workings("runs", "replay", stored["id"], "--program", "edited.py", "--json").json
    assert (replayed["matches"], replayed["answer"]["text"]) == (False, "30")


def test_a_person_clears_the_review_queue(workings):
    run = workings.asking(
        "ask", QUESTION, "--min-confidence", "1", "--json", replies=[PROGRAM]
    ).json
    assert run["id"] in workings("runs", "review").out
    assert workings("runs", "review", run["id"], "--approve", "--reject").code == 2
    assert workings("runs", "review", run["id"], "--approve", "--json").json["answer"] == "34"
    assert workings("runs", "review", "--json").json == {"runs": []}


@pytest.mark.parametrize(
    "program",
    [
        "result = today.year",
        "def solution():\n    return today.year",
        "year = today.year\nyear",
        "print(today.year)",
    ],
)
def test_an_exported_script_runs_by_itself(workings, program):
    run = workings("exec", "-", "--today", "2041-03-04", "--json", stdin=program).json
    workings("runs", "export", run["id"], "--output", "year.py")
    assert subprocess.check_output([sys.executable, "-I", "year.py"], text=True) == "2041\n"
    assert workings("runs", "export", run["id"], "--output", "year.py").code == 2


def test_a_question_stays_a_comment_in_an_exported_script(workings):
    run = workings.asking(
        "ask", "1 + 1?\rraise SystemExit\nraise SystemExit", "--json", replies=["1 + 1"]
    ).json
    script = workings("runs", "export", run["id"]).out
    assert all(line.startswith("#") for line in script.splitlines() if "SystemExit" in line)
    assert subprocess.check_output([sys.executable, "-I", "-c", script], text=True) == "2\n"


def test_an_exported_notebook_is_valid(workings, stored):
    notebook = json.loads(workings("runs", "export", stored["id"], "--format", "notebook").out)
    nbformat.validate(notebook)
    assert stored["program"] in notebook["cells"][-1]["source"]


def test_doctor_reports_the_sandbox_from_probes(workings):
    report = workings("doctor", "--json").json
    assert report["sandbox"]["guarantees"] and report["extras"]["server"]
    assert f"Sandbox: {report['sandbox']['name']}" in workings("doctor").out


def test_doctor_names_a_hook_that_pandas_has_lost(workings, monkeypatch):
    monkeypatch.delattr("pandas.DataFrame._set_item")
    found = workings("doctor", "--json")
    assert (found.code, found.json["pandas"]) == (
        1,
        {"missing_hooks": ["pandas.DataFrame._set_item"]},
    )


def test_doctor_says_what_monty_guarantees_for_tables(workings):
    report = workings("doctor", "--sandbox", "monty", "--json").json["sandbox"]
    holds = {guarantee["name"]: guarantee["holds"] for guarantee in report["guarantees"]}
    assert [name for name in holds if not holds[name]] == ["libraries", "frames", "kernel"]
    assert holds["sql-files"] and holds["sql-memory"]


def test_a_pipe_gets_utf_8_whatever_the_code_page(workings, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(piped := io.BytesIO(), "cp1252"))
    assert workings("exec", "-", stdin="result = 'Łódź'").code == 0
    sys.stdout.flush()
    assert "Łódź" in piped.getvalue().decode()


def test_trusted_runs_become_training_data_and_a_pack(workings, stored):
    assert workings("runs", "export", "--format", "sft").code == 2
    workings("runs", "review", stored["id"], "--approve")
    # Both strategies ask at once, so one reply must suit either.
    agreeing = ["3 * 5 = 15\n```python\nresult = 5 * 3\n```\nThe answer is 15."]
    auto = ["--strategy", "auto", "--samples", "2", "--json"]
    workings.asking("ask", "What is 3 times 5?", *auto, replies=agreeing)
    rejected = workings.asking("ask", "What is 3 by 5?", *auto, replies=agreeing).json
    workings("runs", "review", rejected["id"], "--reject")

    verified, approved = map(
        json.loads, workings("runs", "export", "--format", "sft").out.splitlines()
    )
    assert (verified["labels"], verified["answer"]) == ("model-labelled", "15")
    assert approved["labels"] == "person-approved"
    assert [turn["content"] for turn in approved["messages"][1:]] == [QUESTION, PROGRAM]
    assert approved["steps"][0] == {
        "line": 1,
        "code": "price = 40",
        "value": "40",
        "label": "correct",
    }

    workings("runs", "export", "--output", "mine.toml")
    workings.asking("ask", "And 2 hats?", "--pack", "mine.toml", replies=[PROGRAM])
    sent = [turn["content"] for turn in workings.server.requests[0].json["messages"]]
    assert sent[1:] == [QUESTION, PROGRAM, "And 2 hats?"]


def test_the_rows_behind_an_answer(workings, tmp_path):
    path, saved = tmp_path / "costs.csv", tmp_path / "rows.csv"
    path.write_text("item,cost\nink,5\n=1+1,7\nglue,9\n")
    reply = "```python\nresult = df[df.cost > 5].cost.sum()\n```"
    run = workings.asking("ask", "Costs over 5?", "--data", str(path), "--json", replies=[reply])
    rows = ("runs", "rows", run.json["id"])
    first, _ = workings(*rows, "--json").json["rows"]
    assert (first["file"], first["table"], first["row"]) == ("costs.csv", "costs", 3)
    assert first["values"] == {"item": "=1+1", "cost": 7}
    assert "Left out by the filter on line 1." in workings(*rows, "--left-out").out
    workings(*rows, "--output", str(saved))
    assert saved.read_text("utf-8-sig").splitlines()[1] == "costs.csv,costs,3,'=1+1,7"


def test_a_verdict_stands_beside_the_answer_in_a_list_and_a_workbook(workings, stored):
    workings("runs", "review", stored["id"], "--correct", "99")
    assert workings("runs", "list").out.split("\t")[2] == "99"
    workings("runs", "export", stored["id"], "--output", "a.xlsx")
    cells = [
        cell for sheet in openpyxl.load_workbook("a.xlsx") for row in sheet.values for cell in row
    ]
    assert any("The right answer is 99." in str(cell) for cell in cells)


def test_an_approved_run_with_no_prompt_is_left_out_of_training_data(workings, stored):
    replayed = workings("runs", "replay", stored["id"], "--json").json
    with Solver() as solver:
        held = solver.replay(replayed["id"], min_confidence=1)
    for run_id in (stored["id"], held.id):
        workings("runs", "review", run_id, "--approve")
    assert len(workings("runs", "export", "--format", "sft").out.splitlines()) == 1
