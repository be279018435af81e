import re

import pytest

import workings
from workings.core.files import config_folder
from workings.prompts.pack import built_in_packs, load_pack
from workings.testing import ScriptedModel

STRATEGIES = {
    "program": "program",
    "expression": "expression",
    "prose": "lifted",
    "direct": "direct",
}
EXAMPLES = [
    pytest.param(pack, index, id=f"{pack.name}-{index}")
    for pack in map(load_pack, built_in_packs())
    for index, example in enumerate(pack.examples)
    if example.answer is not None
]


@pytest.fixture(scope="module")
def solver():
    with workings.Solver(samples=1, repairs=0, store=False) as solver:
        yield solver


@pytest.mark.parametrize(("pack", "index"), EXAMPLES)
def test_each_example_gives_its_answer(solver, pack, index, tmp_path):
    example, reply = pack.examples[index], pack.prefix[2 + 2 * index].content
    data = None
    if example.table:
        data = tmp_path / "loans.csv"
        data.write_text(example.table.lstrip())
    if pack.form in ("agent", "sub-question"):
        code = reply.split("```python")[1].split("```")[0]
        # A sub-question's answer is the variable that it assigns.
        assigned = code.split()[0] if pack.form == "sub-question" else ""
        run = solver.execute(f"{example.setup}\n{code}\n{assigned}")
    else:
        strategy = STRATEGIES.get(example.form or pack.form, example.form or pack.form)
        question = example.question.rpartition("Question: ")[2]
        today = re.match(r"Today's date is ([\d-]+)", example.question)
        options = {"strategy": strategy, "pack": pack.name, "today": today and today[1]}
        run = solver.ask(question, model=ScriptedModel(reply), data=data, **options)
        assert run.candidates[0].computed == (pack.form != "direct")
    assert run.answer and run.answer.text == example.answer.strip(), run.error


@pytest.mark.parametrize(
    ("question", "pack"),
    [
        ("A desk costs $120, less 15%. What is the price?", "arithmetic"),
        (
            "Yesterday Ana had 4 figs, 3 plums and 2 limes. She ate 1. How many are left?",
            "arithmetic",
        ),
        ("In May 2020 a shop sold 40 hats. It sold 5 more in June. How many in all?", "arithmetic"),
        ("What date is 90 days after March 3, 2027?", "dates"),
        ("How many days are there between 2027-01-09 and 2027-06-01?", "dates"),
        (
            "I have a drum, two flutes, a sofa, and a harp. How many instruments do I have?",
            "objects",
        ),
        ("On the desk are a red pen and a blue cup. What color is the cup?", "objects"),
        ("How many days are there from 14 March 2025 to 2 November 2025?", "dates"),
        ("How many days from March 14, 2025 to November 2, 2025?", "dates"),
        ("What is the 30th prime number?", "algorithms"),
        ("Reverse the word 'stream'.", "algorithms"),
        ("Solve 3x + 4 = 19.", "symbolic"),
    ],
)
def test_a_pack_is_picked_with_no_model_call(solver, question, pack):
    events = []
    solver.ask(
        question, model=ScriptedModel.writing("1 + 1"), strategy="program", on_event=events.append
    )
    assert [event.pack for event in events if event.type == "prompted"] == [pack]


OWN_PACK = """
instructions = "Define total()."
answer_from = "total()"
[[examples]]
question = "One and one?"
reply = "def total(): return 1 + 1"
"""


def test_a_users_pack_gives_the_prompt_and_how_the_answer_is_read(solver, tmp_path):
    (tmp_path / "own.toml").write_text(OWN_PACK)
    model = ScriptedModel.writing("def total(): return 2 + 3")
    run = solver.ask("Two and three?", model=model, pack=str(tmp_path / "own.toml"))
    assert run.answer.value == 5
    assert model.sent.startswith("Define total().\nOne and one?")


def test_a_pack_in_the_settings_folder_replaces_the_built_in_one(solver):
    (config_folder() / "packs").mkdir(parents=True)
    (config_folder() / "packs" / "arithmetic.toml").write_text(OWN_PACK)
    model = ScriptedModel.writing("def total(): return 2 + 3")
    assert solver.ask("Two and three?", model=model, strategy="program").answer.value == 5


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("instructions = ", "not valid TOML"),
        ("form = 'program'", "instructions"),
        (OWN_PACK + "rply = 1", "rply"),
    ],
)
def test_a_broken_pack_is_named(solver, tmp_path, text, said):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(workings.InputError, match=said):
        solver.ask("1 + 1?", model=ScriptedModel("2"), pack=str(tmp_path / "own.toml"))
