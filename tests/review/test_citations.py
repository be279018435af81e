"""The source of each figure that a program copied, the slips that this shows, and its scale."""

import pytest

from workings.testing import ScriptedModel

ROWS = [
    ["", "2031", "2030"],
    ["Ferry fares", "48,317", "44,902"],
    ["Cargo", "7,650", "8,125"],
    ["Margin", "12.5%", "11.0%"],
    ["Earnings per share", "1.42", "1.37"],
]
LAYOUTS = {
    "bars": "\n".join(" | ".join(row) for row in ROWS),
    "tabs": "\n".join("\t".join(row) for row in ROWS),
    "spaces": "\n".join(f"{label:<22}{now:>8}{before:>10}" for label, now, before in ROWS),
    "markdown": "\n".join(f"| {' | '.join(row)} |" for row in [ROWS[0], ["---"] * 3, *ROWS[1:]]),
}
OPENING = "Harbour dues rose to £2.6 million. Members get 15% off.\f"
REPORT = f"{OPENING}Income (£'000)\n{LAYOUTS['bars']}\f"
CHANGE = "What was the change in ferry fares?"


@pytest.fixture
def ask(solver):
    def ask(program, context=REPORT, question=CHANGE, **options):
        model = options.pop("model", None) or ScriptedModel.writing(program)
        return solver.ask(question, context=context, model=model, repairs=0, **options)

    return ask


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cell_is_cited_with_its_page_and_labels(ask, solver, layout):
    text = f"{OPENING}Income (£'000)\n{LAYOUTS[layout]}\f"
    run = ask("now = 48317\nbefore = 44_902\nresult = (now - before) / 2", text)
    found = [(c.line, c.page, c.figure, c.row, c.column) for c in run.citations]
    assert found == [
        (1, 2, "48,317", "Ferry fares", "2031"),
        (2, 2, "44,902", "Ferry fares", "2030"),
    ]
    assert all(text.startswith(c.figure, c.start) and c.figure in c.quote for c in run.citations)
    assert solver.store.get(run.id).citations == solver.replay(run.id).citations == run.citations


def test_a_sentence_is_quoted_and_a_text_without_pages_gives_none(ask):
    run = ask("result = 2_600_000 * 0.85", OPENING.rstrip("\f"), "What do members pay in dues?")
    assert [(one["page"], one["quote"]) for one in run.to_json()["citations"]] == [
        (None, "Harbour dues rose to £2.6 million"),
        (None, "Members get 15% off."),
    ]


@pytest.mark.parametrize("slip", ["48137", "48377", "4831", "483177", "4831.7"])
def test_a_miscopied_figure_is_a_strong_finding(ask, slip):
    run = ask(f"now = {slip}\nresult = now - 44902")
    finding = next(one for one in run.findings if one.code == "miscopied-figure")
    assert (finding.line, "48,317" in finding.message) == (1, True)
    assert run.confidence <= 0.5


@pytest.mark.parametrize(
    ("program", "codes"),
    [
        ("f_2030 = 44902\nf_2031 = 48317\nresult = f_2031 - f_2030", []),
        ("f_2030 = 48317\nf_2031 = 44902\nresult = f_2031 - f_2030", ["wrong-year"] * 2),
        ("f = {'2030': 48317, '2031': 48317}\nresult = f['2031'] - f['2030']", ["wrong-year"]),
        ("result = 44902 - 48317", ["reversed-change"]),
        ("result = abs(44902 - 48317)", []),
    ],
)
def test_years_are_held_against_the_columns(ask, program, codes):
    assert [one.code for one in ask(program).findings] == codes


@pytest.mark.parametrize(
    ("program", "display"),
    [
        ("result = 48317 - 44902", "3,415 thousand"),
        ("cargo = [7650, 8125]\nresult = sum(cargo) / len(cargo)", "7,887.5 thousand"),
        ("result = 2.6 * 0.85", "2.21 million"),
        ("result = 2_600_000 * 0.85", "2,210,000"),
        ("result = (48317 - 44902) * 1000", "3,415,000"),
        ("result = round(7650 / 8125, 2)", "0.94"),
        ("result = 1.42 - 1.37", "0.05"),
        ("result = 48317 + 2.6", "48,319.6"),
    ],
)
def test_the_scale_of_the_sources_is_shown_only_where_the_answer_has_it(ask, program, display):
    assert ask(program, question="Work it out.").answer.display == display


def test_a_figure_in_thousands_agrees_with_prose_that_says_thousand(ask):
    model = ScriptedModel("```python\nresult = 48317 - 44902\n```", "The answer is 3,415 thousand.")
    run = ask("", model=model, strategy="auto", samples=2, concurrency=1)
    assert (run.answer.text, run.standing.kind, run.notes) == ("3415", "agreed", ())


@pytest.mark.parametrize(
    ("context", "program", "display"),
    [
        ("One fence is 120 m long. The other is 85 m long.", "result = 120 + 85", "205"),
        ("We bought 14 at $2m each and 25 at $3m each.", "result = 14 + 25", "39"),
        ("Dues were £120m, and fares £85m.", "result = 120 + 85", "205 million"),
        (REPORT, "result = round(48317 - 44902, 1)", "3,415 thousand"),
    ],
)
def test_an_answer_takes_only_the_scale_of_its_own_figures(ask, context, program, display):
    assert ask(program, context, "What do they come to?").answer.display == display
