import json
import re
from html.parser import HTMLParser

import pytest

from workings import InputError, ModelError, Solver
from workings.core.model import Reply, Usage
from workings.evaluation import Problem, Task, evaluate
from workings.evaluation.page import render_page
from workings.testing import ScriptedModel

ONE_CALL = {"strategy": "program", "samples": 1}


def program(code):
    return f"```python\n{code}\n```"


def by_case(replies, name="scripted"):
    """A model whose reply depends on the case that the question names."""

    def reply(request):
        asked = "".join(turn.content for turn in request.messages[request.prefix :])
        return replies[re.search(r"Case (\w+)", asked)[1]]

    return ScriptedModel(reply, name=name)


def task_of(cases):
    return Task("cases", [Problem(case, f"Case {case}: what is 6 times 7?", 42) for case in cases])


def write_lines(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


RIGHT, WRONG = program("result = 6 * 7"), program("result = 6 + 7")
CUT_OFF = Reply(text="```python\nresult = (", finish="length", model="x", usage=Usage(calls=1))
EVERY_END = {
    "right": RIGHT,
    "wrong": WRONG,
    "raises": program("result = 6 / (7 - 7)"),
    "blocked": program("import socket\nresult = 6 * 7"),
    "cut": CUT_OFF,
    "down": ModelError("The model is down."),
}


def test_each_way_to_miss_is_counted_apart():
    report = evaluate(task_of(EVERY_END), model=by_case(EVERY_END), repairs=0, **ONE_CALL)
    [summary] = report.summaries
    grades = [result.grade for result in report.results[0]]
    assert grades == ["correct", "wrong", "failed", "failed", "failed", "error"]
    assert (summary.n, summary.correct, summary.executed, summary.errors) == (6, 1, 2, 1)
    assert summary.accuracy == 1 / 5
    assert (summary.blocked, summary.truncations) == (1, 1)
    assert (summary.programs.written, summary.programs.ran) == (5, 2)


def test_a_repaired_program_counts_once():
    model = ScriptedModel(EVERY_END["raises"], RIGHT)
    [summary] = evaluate(task_of("a"), model=model, **ONE_CALL).summaries
    assert dict(summary.programs) == {"written": 1, "ran": 1, "repairs": 1}
    assert summary.mean_calls == 2


def test_setups_are_compared_on_the_questions_that_both_could_try():
    first = by_case({"a": RIGHT, "b": WRONG, "c": WRONG, "d": RIGHT, "e": WRONG}, "first")
    second = by_case(
        {"a": RIGHT, "b": RIGHT, "c": RIGHT, "d": WRONG, "e": EVERY_END["down"]}, "second"
    )
    report = evaluate(task_of("abcde"), model=first, compare=[{"model": second}], **ONE_CALL)
    assert [summary.setup for summary in report.summaries] == ["model=first", "model=second"]
    paired = report.summaries[1].against_first
    assert (paired.n, paired.wins, paired.losses, paired.difference) == (4, 2, 1, 0.25)


def test_a_wrong_comparison_is_refused_before_any_call():
    model = ScriptedModel(RIGHT)
    with pytest.raises(InputError, match="nonsense"):
        evaluate(task_of("a"), model=model, compare=[{"strategy": "nonsense"}])
    assert model.requests == []


def test_an_abstention_is_not_right_but_still_shapes_the_coverage_curve():
    model = by_case({"a": RIGHT, "b": program("result = 6 * 1234")})
    [summary] = evaluate(task_of("ab"), model=model, min_confidence=1, **ONE_CALL).summaries
    assert (summary.correct, summary.abstained) == (0, 2)
    assert [(one.coverage, one.accuracy) for one in summary.trust.coverage] == [(0.5, 1), (1, 0.5)]
    assert (summary.trust.upper_half, summary.trust.lower_half) == (1, 0)


def test_equal_confidences_separate_nothing_whatever_their_order():
    task = Task("same", [Problem(str(target), "What is 6 times 7?", target) for target in (42, 41)])
    trust = evaluate(task, model=ScriptedModel(RIGHT), **ONE_CALL).summaries[0].trust
    assert len(trust.coverage) == 1
    assert trust.upper_half == trust.lower_half == 0.5


def test_a_second_run_comes_from_the_cache_and_claims_no_latency():
    model = ScriptedModel(RIGHT)
    fresh, again = (evaluate(task_of("ab"), model=model, **ONE_CALL).summaries[0] for _ in "12")
    assert len(model.requests) == 2
    assert (fresh.cached_calls, fresh.latency.n) == (0, 2)
    assert (again.cached_calls, again.latency, again.correct) == (2, None, 2)


def test_calibrating_on_wrong_answers_lowers_later_confidence():
    model = ScriptedModel(WRONG)
    report = evaluate(task_of("abcdefgh"), model=model, **ONE_CALL)
    before = report.results[0][0].run
    assert list(report.calibrate()) == ["scripted"]
    with Solver(model, **ONE_CALL) as solver:
        after = solver.ask(before.question)
    assert after.calibrated and after.confidence < before.confidence / 2


def test_calibrating_counts_replies_from_a_dated_snapshot():
    def fit(replying_as):
        reply = Reply(text=WRONG, model=replying_as, usage=Usage(calls=1))
        report = evaluate(task_of("abcd"), model=ScriptedModel(reply), cache=False, **ONE_CALL)
        return report.calibrate()["scripted"].read_text()

    assert fit("scripted-2031-05-17") == fit("scripted")


def test_the_page_shows_failures_as_text_and_loads_nothing():
    markup = '<img src="x"></pre><script>alert(1)</script>'
    task = Task(markup, [Problem(markup, f"What is 6 times 7? {markup}", markup)])
    model = ScriptedModel(program(f"result = 6 + 7  # {markup}"), name=markup)
    page = render_page(evaluate(task, model=model, compare=[{"model": model}], **ONE_CALL))
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed(page)
    assert f"result = 6 + 7  # {markup}" in texts
    assert tags.count("svg") == 2
    assert not {"script", "img", "link", "src", "href"} & set(tags)


def test_the_command_grades_a_users_file_with_its_tables(workings, tmp_path):
    folder = tmp_path / "task"
    folder.mkdir()
    (folder / "sales.csv").write_text("amount\n1000\n250.5\n")
    (folder / "bad.xlsx").write_text("not a workbook")
    rows = [("1,250.50", "sales.csv"), (1250, "sales.csv"), (1, "bad.xlsx")]
    file = write_lines(
        folder / "own.jsonl", *({"input": "Total?", "target": t, "data": [d]} for t, d in rows)
    )
    saved = ["--output", "results.jsonl", "--html", "report.html", "--concurrency", "1"]
    for _ in range(2):
        replies = [program("result = float(df['amount'].sum())")]
        ended = workings.asking("eval", file, "--json", *saved, replies=replies)
        counts = [ended.json[key] for key in ("n", "correct", "executed", "abstained", "errors")]
        assert (ended.code, counts) == (0, [3, 1, 2, 0, 1])
        lines = (tmp_path / "results.jsonl").read_text().splitlines()
        assert [json.loads(line)["grade"] for line in lines] == ["correct", "wrong", "error"]
    assert "bad.xlsx" in ended.err and "bad.xlsx" in (tmp_path / "report.html").read_text()


def test_the_command_compares_strategies_with_no_download(workings):
    replies = [program("result = 48 * 7 * 5"), "The answer is 1600."]
    ended = workings.asking(
        "eval",
        "starter",
        "--limit",
        "1",
        "--compare",
        "strategy=cot,max-tokens=99",
        replies=replies,
    )
    assert "0 won, 1 lost" in ended.out and "strategy=cot" in ended.out


def test_recorded_programs_vote_and_run_confined(workings, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("42")
    algebra = "x = Symbol('x')\nans = solve_it(2 * x - 8, x)[x]"
    file = write_lines(
        tmp_path / "recorded.jsonl",
        {"generated": ["ans = 1", "result = 5\nans = 2", "ans = (", "ans = 4 / 2"], "answer": 2},
        {"generated": algebra, "options": ["A)3", "B)4"], "question": "x?", "answer": "B"},
        {"program": "print(6 * 7)", "target": 42},
        {"program": f"print(open({str(secret)!r}).read())", "target": 42},
    )
    figures = workings("eval", "--recorded", file, "--json").json
    assert (figures["correct"], figures["failed"], figures["usage"]["calls"]) == (3, 1, 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "starter, gsm8k"),
        (["gsm9k"], "no task or file named gsm9k"),
        (["own.jsonl"], 'Line 2 of own.jsonl needs a question in "input"'),
        (["gsm8k", "--data-dir", "."], "Check --data-dir"),
        (["starter", "--offset", "20"], "none is chosen"),
        (["starter", "--limit", "0"], "--limit 1 or more"),
        (["starter", "--half", "top"], "first or second"),
        (["starter", "--compare", "cot"], "such as strategy=cot"),
        (["starter", "--compare", "sample=1"], "Did you mean 'samples'"),
        (["starter", "--output", "own.jsonl"], "exists and is not from eval"),
        (["starter", "--html", "nowhere/page.html"], "folder that exists"),
        (["--recorded", "own.jsonl"], 'needs a "program"'),
        (["tatqa", "--recorded", "programs.jsonl"], "not those of tatqa"),
    ],
)
def test_a_wrong_call_gets_one_line(workings, tmp_path, arguments, cause):
    write_lines(tmp_path / "own.jsonl", {"input": "Why?", "target": 0}, {"input": "How?"})
    write_lines(tmp_path / "programs.jsonl", {"program": "1", "target": 1})
    ended = workings.asking("eval", *arguments, replies=[RIGHT])
    assert (ended.code, ended.err.count("\n"), workings.server.requests) == (2, 1, [])
    assert cause in ended.err
