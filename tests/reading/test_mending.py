import pytest

import workings
from workings.testing import ScriptedModel


def ask(program):
    model = ScriptedModel(f"```python\n{program}\n```")
    return workings.ask("How much?", model=model, strategy="program", samples=1, repairs=0)


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        ("break = 45\nresult = 510 - break", 465),
        ("yield = 4\nclass = 30 * 2 = 61\nresult = (yield + class) * yield", 256),
        ("return = 2  # the return\nresult = 'return' * return", "returnreturn"),
    ],
)
def test_a_reserved_word_can_name_a_quantity(program, answer):
    assert ask(program).answer.value == answer


@pytest.mark.parametrize(
    "program",
    [
        "break = 3\nfor result in range(9):\n    if result == break: break",
        "return = 3\ndef f():\n    return (4)\nresult = f()",
        "break_ = 1\nbreak = 2\nresult = break_",
    ],
)
def test_it_is_left_for_the_model_where_renaming_would_change_the_program(program):
    assert ask(program).error.kind == "syntax"
