"""The judge scores each line, and a low score is a finding."""

import pytest
from rich.console import Console

import workings
from workings.cli.display import listing
from workings.core.model import Reply, TokenChoice, Usage
from workings.testing import ScriptedModel

PROGRAM = "```python\nboxes = 387\n\nbolts = 46\nresult = boxes * bolts\n```"


def judged(solver, verdict="OK", judge=True):
    model = ScriptedModel(PROGRAM, verdict)
    question = "How many bolts are in 387 boxes of 46?"
    return solver.ask(question, model=model, strategy="program", samples=1, repairs=0, judge=judge)


def scores(run):
    return {one.line: one.score for one in run.scores}


def doubts(run):
    prefix = "The judge doubts this"
    found = (one for one in run.findings if one.code == "doubted-step")
    return {one.line: one.message.removeprefix(prefix) for one in found}


def weighing(*tokens):
    """A reply of these tokens. One given as probabilities is the first of them."""
    odds = [token if isinstance(token, dict) else {token: 1} for token in tokens]
    choices = [TokenChoice(text=next(iter(each)), probabilities=each) for each in odds]
    text = "".join(choice.text for choice in choices)
    return Reply(text=text, model="scripted", usage=Usage(calls=1), tokens=choices)


@pytest.mark.parametrize(
    ("verdict", "scored", "doubted"),
    [
        ("1 ok\n3 unsure\n4 wrong: add them", {1: 1, 3: 0.5, 4: 0}, {4: ": add them"}),
        ("- **1**: OK\n- **4**: Wrong", {1: 1, 4: 0}, {4: "."}),
        ("<think>1 wrong</think>1 ok\n2 wrong\n9 wrong", {1: 1}, {}),
        ("OK", {1: 1, 3: 1, 4: 1}, {}),
        ("Line 3: there are 64.", {1: 1, 3: 0, 4: 1}, {3: ": there are 64."}),
        ("**Line 3:**\nwrong count", {1: 1, 3: 0, 4: 1}, {3: ": wrong count"}),
        ("1: boxes = 387\n3: correct = 46", {}, {}),
        ("I cannot tell.", {}, {}),
        (Reply(text="1 wrong: n", finish="length", model="m", usage=Usage()), {1: 0}, {1: ": n"}),
    ],
)
def test_a_verdict_in_words_scores_its_line(solver, verdict, scored, doubted):
    run = judged(solver, verdict)
    assert (scores(run), doubts(run)) == (scored, doubted)
    assert not any(one.from_probabilities for one in run.scores)


def test_token_probabilities_weigh_the_verdicts(solver):
    def verdict(request):
        assert request.probabilities
        return weighing(
            *("1", {" ok": 0.6, " OK": 0.1, " wrong": 0.1, " is": 0.2}, "\n"),
            *("3", {" ok": 0.4, " wr": 0.35, " Wrong": 0.15, " uns": 0.1}, "\n"),
            *("4", " ok"),
        )

    run = judged(solver, verdict)
    assert (scores(run), doubts(run)) == ({1: 0.875, 3: 0.45, 4: 1}, {3: "."})
    assert [one.from_probabilities for one in run.scores] == [True, True, False]


def test_the_grammar_allows_one_verdict_on_each_line_that_is_not_blank(solver):
    grammars = []
    judged(solver, lambda request: grammars.append(request.grammar) or "OK")
    assert r'each-line ::= "1" verdict "\n" "3" verdict "\n" "4" verdict' in grammars[0]


def test_scores_are_stored_and_shown_beside_their_lines(solver):
    run = solver.store.get(judged(solver, "1 ok\n3 unsure").id)
    assert run.to_json()["scores"][1] == {"line": 3, "score": 0.5, "from_probabilities": False}
    console = Console(width=80)
    with console.capture() as terminal:
        console.print(listing(run))
    for rows in (terminal.get().splitlines(), run._repr_html_().split("<tr>")):
        [row] = [row for row in rows if "judge 50%" in row]
        assert "bolts = 46" in row


def test_a_callers_own_judge_can_give_scores(solver):
    class RewardModel:
        async def judge(self, question, candidate):
            return [workings.LineScore(line=4, score=0.2), workings.LineScore(line=1, score=0.9)]

    run = judged(solver, judge=RewardModel())
    assert (scores(run), doubts(run)) == ({1: 0.9, 4: 0.2}, {4: "."})
