import pytest

from workings.core.model import Reply, Usage
from workings.prompts.replies import read_code
from workings.testing import ScriptedModel

GOOD = "```python\nresult = 6 * 7\n```"


def reply(text, finish):
    return Reply(text=text, finish=finish, model="scripted", usage=Usage(calls=1))


FORMS = {
    "think block": f"<think>\n```python\nresult = 6 * 6\n```\nNo.</think>\n{GOOD}",
    "think block with no opening tag": f"Try\n```python\nresult = 1\n```\n</think>\n{GOOD}",
    "two think blocks": f"<thinking>a</thinking>{GOOD}<think>```python\nresult = 0\n```</think>",
    "a tag inside a string": "```python\ntag = '<think>'\nresult = len(tag) * 6\n```",
    "prose around": f"Sure! Here it is:\n\n{GOOD}\n\nThis multiplies the sides.",
    "fence after prose on its line": "Here: ```python\nresult = 6 * 7\n``` and that is all.",
    "fence on one line": "```python result = 6 * 7```",
    "closing fence on the code's line": "```python\nresult = 6 * 7```",
    "formula before": f"```\narea = width x height\n```\n{GOOD}",
    "formula before, both untagged": "```\narea = w x h\n```\n```\nresult = 6 * 7\n```",
    "expected output after": f"{GOOD}\nOutput:\n```\n41\n```",
    "expected output tagged as Python": f"{GOOD}\nOutput:\n```python\n41\n```",
    "transcript after": f"{GOOD}\n```python\n>>> result\n41\n```",
    "shell block first": f"```bash\npip install sympy\n```\n{GOOD}",
    "a correction": f"```python\nresult = 6 + 7\n```\nI mean:\n{GOOD}",
    "pieces": "```python\nw = 6\n```\nthen\n```python\nh = 7\n```\n```python\nresult = w * h\n```",
    "pieces that update": "```python\nresult = 6\n```\nthen\n```python\nresult = result * 7\n```",
    "defined, then used": "```python\ndef f():\n    return 6 * 7\n```\n```python\nprint(f())\n```",
    "unclosed fence": "```python\nresult = 6 * 7",
    "half a closing fence": "```python\nresult = 6 * 7\n``",
    "closing fence only": "result = 6 * 7\n```",
    "tildes": "~~~py\nresult = 6 * 7\n~~~",
    "capital tag and a title": '```Python title="area.py"\nresult = 6 * 7\n```',
    "indented in a list": "1. Multiply:\n   ```python\n   w = 6\n   result = w * 7\n   ```",
    "Windows line ends": "```python\r\nw = 6\r\nresult = w * 7\r\n```\r\n",
    "a fence inside a string": '```python\nmark = "```"\nresult = len(mark) * 14\n```',
    "code element": "<code>\nresult = 6 * 7\n</code>",
    "half a closing tag": "<code>result = 6 * 7\n</cod",
    "bare": "result = 50\n\n\n# --- less ---\nresult = result - 8",
    "bare with prose": "Here is the program:\nw = 6\nresult = w * 7\nThe area is then 42 m².",
    "bare and indented": "    w = 6\n    result = w * 7",
    "a what-if after": f"{GOOD}\nIf instead there were 8:\n```python\nresult = 8 * 7\n```",
    "labelled output after": "```\nprint(6 * 7)\n```\nOutput:\n```\nresult = 41\n```",
    "bracketed thinking": f"[THINK]{GOOD}[/THINK]```python\nresult = 7 * 6\n```".replace(
        "6 * 7", "1"
    ),
    "a tag in a comment": "```python\nresult = 6  # <think>\nresult *= 7\n```",
    "a tool call": '{"code": "result = 6 * 7"}',
    "a need in a comment": "# Need: the area\nresult = 6 * 7",
    "a tag in braces": "```{python}\nresult = 6 * 7\n```",
    "a tag with a file": "```python:main.py\nresult = 6 * 7\n```",
    "a doubled fence": "```python\n```python\nresult = 6 * 7\n```",
    "a fence inside an element": f"<code>\n{GOOD}\n</code>",
    "unclosed, then prose": "```python\nresult = 6 * 7\n\nThis gives the area.",
    "stray fence, then prose": "result = 6 * 7\n```\nThis gives the area.",
    "hard spaces": "\ufeffif True:\n\xa0\xa0result =\xa06 * 7",
    "many blank lines": GOOD + "\n" * 90_000 + "Done.",
    "solution()": "def solution():\n    return 6 * 7",
}


DRAFT = "Perhaps, if it's so:\n```python\nresult = 6 * 6\n```\nNo."
THOUGHTS = [
    *(f"<{name}>{DRAFT}</{name}>" for name in ("scratchpad", "analysis", "seed:think", "Thoughts")),
    f'<reasoning effort="high">{DRAFT}</reasoning>',
    f"◁think▷{DRAFT}◁/think▷",
    f"{DRAFT}</mm:think>",
    f"<thinking><reflection>a</reflection>{DRAFT}</thinking>",
    f"<think>I end with `</think>` later.\n{DRAFT}</think>",
    f"<think>a<think>b</think>{DRAFT}</think>",
    f"<think>a</think>{DRAFT}</think>",
    f"<|begin_of_thought|>{DRAFT}<|end_of_thought|><|begin_of_solution|>",
    f"<|START_THINKING|>{DRAFT}<|END_THINKING|><|START_RESPONSE|>",
    f"<|channel|>analysis<|message|>{DRAFT}<|end|><|start|>assistant<|channel|>final<|message|>",
    f"{DRAFT}<|end|><|start|>assistant<|channel|>final<|message|>",
    f"analysis{DRAFT}assistantfinal",
    f"<|channel>thought\n{DRAFT}<channel|>",
    f"Here is my thought process:\n{DRAFT}\nHere is my response:\n",
]


@pytest.mark.parametrize("thought", THOUGHTS)
def test_a_draft_in_any_kind_of_thinking_is_dropped(thought):
    assert read_code(reply(f"{thought}result = 6 * 7", "stop")) == "result = 6 * 7"


@pytest.mark.parametrize("opening", ["<analysis>", "◁think▷", "<|channel|>analysis<|message|>"])
def test_a_thought_that_never_ends_holds_no_program(opening):
    assert read_code(reply(opening + DRAFT, "stop")).kind == "empty-reply"


@pytest.mark.parametrize(
    "line",
    [
        "row[reason] = table[analysis]",
        "tags = '<think>', '</think>'",
        "text = 'so <analysis>a</analysis> then'",
        "is_between = low<reason>high",
    ],
)
def test_a_program_may_use_the_same_words(line):
    assert read_code(reply(f"```python\n{line}\nresult = 1\n```", "stop")) == f"{line}\nresult = 1"


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_the_program_is_found(solver, text):
    run = solver.ask("What is 6 times 7?", model=ScriptedModel(text), repairs=0)
    assert run.answer and run.answer.text == "42", (run.program, run.error)


@pytest.mark.parametrize(
    ("first", "kind"),
    [
        (reply("```python\nresult = 6", "length"), "truncated"),
        (reply("result = 6", "length"), "truncated"),
        (
            reply("```python\nresult = 6\n```\nWait:\n```python\nresult = 6 *", "length"),
            "truncated",
        ),
        (reply("```python\nresult = 6\n```\nWait:\n```", "length"), "truncated"),
        (reply("<think>```python\nresult = 6\n```", "length"), "truncated"),
        ("<think>```python\nresult = 6\n```", "empty-reply"),
        (reply("```python\nresult = 6\n```\nWait, that is wrong. It", "length"), "truncated"),
        ("<code>" * 2000, "no-result"),
        ("", "empty-reply"),
        (" \n\t", "empty-reply"),
        ("I am not sure what you mean.", "no-result"),
        ("```python\nresult = 6\x00\x1b[2J\n```", "syntax"),
        ("w = 6\nh = = 7\nresult = w", "syntax"),
    ],
)
def test_an_unusable_reply_never_runs_and_is_asked_for_again(solver, first, kind):
    ran = []
    run = solver.ask("6 times 7?", model=ScriptedModel(first), repairs=0, approve=ran.append)
    assert (run.error.kind, ran) == (kind, [])

    run = solver.ask("6 times 7?", model=ScriptedModel(first, GOOD))
    assert (run.answer.text, run.usage.calls) == ("42", 2)


def test_a_whole_program_runs_though_the_prose_after_it_is_cut_off(solver):
    model = ScriptedModel(reply(f"{GOOD}\nThis program works by", "length"))
    assert solver.ask("6 times 7?", model=model, repairs=0).answer.text == "42"


def test_a_filtered_reply_is_not_asked_for_again(solver):
    run = solver.ask("6 times 7?", model=ScriptedModel(reply("", "filtered")))
    assert (run.error.kind, run.usage.calls) == ("model", 1)


def test_half_a_surrogate_pair_is_harmless(solver):
    whole = Reply.model_construct(text=f"\ud83d\n{GOOD}", model="m", usage=Usage(calls=1))
    assert solver.ask("6 times 7?", model=ScriptedModel(whole)).answer.text == "42"


def test_assumptions_are_reported(solver):
    model = ScriptedModel.writing("# Assumption: a month has 30 days\nresult = 30 * 2")
    assert solver.ask("Days in 2 months?", model=model).assumptions == ("a month has 30 days",)


@pytest.mark.parametrize("form", ["NEEDS: {}", '```python\nresult = "NEEDS: {}"\n```'])
def test_a_missing_fact_is_asked_for(solver, form):
    model = ScriptedModel(form.format("the price of a pen"))
    run = solver.ask("What do 3 pens cost?", model=model)
    assert (run.status, run.answer, run.usage.calls) == ("abstained", None, 1)
    assert "the price of a pen" in run.reason


def test_a_need_that_is_only_a_default_is_no_request(solver):
    model = ScriptedModel.writing('result = "NEEDS: a price"\nif 6 > 0:\n    result = 6 * 7')
    assert solver.ask("6 times 7?", model=model).answer.text == "42"


def test_a_program_of_comments_alone_has_no_result(solver):
    assert solver.ask("6 times 7?", model=ScriptedModel.writing("# Hmm.")).error.kind == "no-result"


def test_a_need_that_the_model_goes_on_to_meet_is_no_request(solver):
    model = ScriptedModel("Need: the area.\n6 * 7 = 42.\nThe answer is 42.")
    assert solver.ask("6 times 7?", model=model, strategy="lifted").answer.value == 42
