"""The page gets controls where other clients get flags."""

import ast
import pickle
import re
from pathlib import Path

import pytest

import workings
from workings.core.notes import IF_WRONG, Note, Term, advice, flag, sentences
from workings.core.setting_groups import GROUPS, declared
from workings.server.wording import in_page_words

PAGE = {"Workings-Wording": "page"}


@pytest.mark.parametrize(
    ("message", "for_command", "for_page"),
    [
        (
            advice("If so, {pass --date-order mdy}."),
            "If so, pass --date-order mdy.",
            "If so, set “Date order: Month first”.",
        ),
        (
            advice("If so, {}.", flag("decimal", ",", "pass")),
            'If so, pass --decimal ",".',
            "If so, set “Decimal mark: Comma: 1.234,5”.",
        ),
        (
            sentences("No pandas.", None, advice("{Use --strategy sql}, or wait.")),
            "No pandas. Use --strategy sql, or wait.",
            "No pandas. Set “Strategy: SQL query”, or wait.",
        ),
        (
            advice("Raise {--timeout}, or wait."),
            "Raise --timeout, or wait.",
            "Raise the server's “timeout” setting, or wait.",
        ),
        (
            advice("{} is below {}.", Term("share", "0.905"), Term("share", "1")),
            "0.905 is below 1.",
            "90.5% is below 100%.",
        ),
        (
            advice("{--sheet} is none of {}.", "use --sheet 2, {--data}, {}"),
            "--sheet is none of use --sheet 2, {--data}, {}.",
            "“Sheet” is none of use --sheet 2, {--data}, {}.",
        ),
        ("KeyError: pass --sheet", "KeyError: pass --sheet", "KeyError: pass --sheet"),
    ],
)
def test_a_message_keeps_its_terms_wherever_it_goes(message, for_command, for_page):
    error = pickle.loads(pickle.dumps(workings.InputError(message)))
    failed = workings.Run.failed(error.kind, str(error), reason=message, notes=[message])
    run = workings.Run.from_stored(failed.to_stored())
    for text in (run.error.message, run.reason, *run.notes):
        assert (text, in_page_words(text)) == (for_command, for_page)
    assert type(shown := run.to_json()["error"]["message"]) is str and shown == for_command


def test_a_notes_own_text_is_left_alone():
    note = Note("date-order", "a --sheet b: Read month first.", "date_order", "dmy", IF_WRONG)
    assert in_page_words(str(note)) == (
        "a --sheet b: Read month first; if that is wrong, set “Date order: Day first”."
    )


def test_a_stored_reason_is_worded_for_the_page(serve):
    client = serve(settings={"min_confidence": 1})
    run = client.post("/v1/ask", json={"question": "What is 6 times 7?", "samples": 1}).json()
    assert run["reason"].endswith("is below 1. The only answer was 42 (1 vote).")
    cause = client.get(f"/v1/runs/{run['id']}/sheet").json()["view"]["cause"]
    assert cause.endswith("% is below 100%. The only answer was 42 (1 vote).")


@pytest.mark.parametrize(
    "package", ["languages", "models", "prompts", "solver", "store", "strategies", "tables"]
)
def test_no_message_that_the_page_may_show_has_a_bare_flag(package):
    names = "|".join(one.name.replace("_", "-") for one in declared(*GROUPS))
    bare = re.compile(rf"--(no-)?({names}|context)(?![\w-])")
    for path in (Path(workings.__file__).parent / package).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in set(nodes) - docstrings:
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                unmarked = re.sub(r"\{.*?\}", "", node.value)
                assert not bare.search(unmarked), f"{path}:{node.lineno} needs `advice`"


def test_only_the_page_gets_its_words(serve):
    client = serve()
    files = {"file": ("days.csv", b"day,amount\n03/04/25,1\n05/06/25,2\n")}
    for headers, words in (({}, "--"), (PAGE, "“")):
        upload = client.post("/v1/files", files=files, headers=headers).json()
        refusal = client.post("/v1/files?skip_rows=9", files=files, headers=headers).json()
        assert words in upload["tables"][0]["notes"][0] and words in refusal["error"]["message"]
    body = {"program": "result = len(df)", "data": [upload["id"]]}
    run = client.post("/v1/exec", json=body).json()
    shown = client.get(f"/v1/runs/{run['id']}/sheet").json()["view"]["notes"][0]
    assert "pass --date-order" in run["notes"][0]
    assert "set “Date order: " in shown
