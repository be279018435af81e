"""What the one view of a run holds reaches every surface that draws it."""

from datetime import date
from decimal import Decimal
from fractions import Fraction
from html import unescape

import openpyxl
import pytest

import workings
from workings import Answer, Review, Run, Solver, Table
from workings.cli.display import show_in_full
from workings.cli.terminal import out
from workings.core.execution import Step
from workings.render.figures import Figures
from workings.render.html import runs_page
from workings.render.view import run_view, stored_view
from workings.testing import ScriptedModel

ONE = {"strategy": "program", "samples": 1}
DATES = "day,amount\n03/04/25,1\n05/06/25,2\n"
STOCK = Table(("item", "left"), (("nut", 3), ("bolt", None)))


def at_terminal(view):
    with out.capture() as captured:
        show_in_full(view)
    return " ".join(captured.get().split())


def test_every_surface_shows_the_earlier_values_that_a_run_used(tmp_path):
    model = ScriptedModel.writing("rate = 0.25\nresult = 80 * rate", "result = 40 * rate")
    with Solver(model, **ONE) as solver, solver.session() as session:
        session.ask("What is the tax on 80, at 0.25?")
        run = session.ask("And on 40?")
        solver.save(run, tmp_path / "a.xlsx")
        record = runs_page(solver.store, [run.id])
    workbook = str(list(openpyxl.load_workbook(tmp_path / "a.xlsx")["Workings"].values))
    for drawn in (at_terminal(run_view(run)), run._repr_html_(), record, workbook):
        assert "Earlier values" in drawn and "rate = 0.25" in drawn


def test_the_record_shows_the_calls_that_an_approval_made():
    @workings.has_effects
    def pay(amount: int) -> str:
        """Pay, and give the receipt."""
        return "receipt-7"

    model = ScriptedModel.writing("result = pay(40)")
    with Solver(model, tools=[pay], min_confidence=1, **ONE) as solver:
        run = solver.ask("Pay 40.")
        assert "pay(amount=40) has not been made" in runs_page(solver.store, [run.id])
        solver.review(run.id, Review(decision="approve"))
        approved = runs_page(solver.store, [run.id])
        solver.review(run.id, Review(decision="reject"))
        rejected = runs_page(solver.store, [run.id])
    assert "receipt-7" in approved.partition("The answer after review:")[2].partition("<dl>")[0]
    for record in (approved, rejected):
        assert "pay(amount=40) was made: receipt-7" in record and "Abstained." in record


def test_notes_are_stored_as_data_beside_their_text(tmp_path):
    (path := tmp_path / "days.csv").write_text(DATES)
    with Solver() as solver:
        run = solver.store.get(solver.execute("result = len(df)", data=path).id)
        view = stored_view(solver.store, run, run)
    [note] = [note for note in run.note_details if note.setting == "date_order"]
    assert str(note) in run.notes and "--" not in note.text
    assert str(note) in view.notes
    assert run_view(run.but(note_details=())).notes == run.notes


def test_a_notebook_shows_markup_and_reordering_marks_as_text():
    text = "<b>\u202e\x1b"
    run = Run(
        status="answered",
        answer=Answer.of({text: Table((text,), ((text,),))}),
        program=f"x = 1  # {text}",
        steps=(Step(line=1, name="x", value=text),),
        notes=(text,),
    )
    html = run._repr_html_()
    assert not any(mark in html for mark in ("<b>\\", "\u202e", "\x1b"))
    assert unescape(html).count(r"<b>\u202e\x1b") == 6


@pytest.mark.parametrize(
    "value",
    [
        {},
        {"a": {}, "b": []},
        {(1, 2): {3}, None: [[1], 2]},
        {"stock": STOCK, "more": {"again": STOCK, "on": date(2031, 1, 2)}},
        {"a": float("nan"), "b": float("inf"), "c": Decimal("NaN"), "d": 10**400},
        {"third": Fraction(1, 3), "tiny": 1e-300},
        Table((), ()),
        Table(("a", "a"), ()),
        [STOCK],
    ],
    ids=lambda value: type(value).__name__,
)
def test_no_part_of_an_odd_answer_is_lost(value):
    run = Run(status="answered", answer=Answer.of(value))
    for drawn in (at_terminal(run_view(run)), unescape(run._repr_html_())):
        names = [key for key in value if isinstance(key, str)] if isinstance(value, dict) else []
        assert drawn and all(name in drawn for name in names)
        assert ("bolt" in drawn) == ("bolt" in run.answer.text)


def test_a_figure_of_many_digits_is_shown_in_any_locale(monkeypatch):
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    with Solver() as solver:
        view = run_view(
            solver.execute("2**100", language="expression"), figures=Figures.of_this_user()
        )
    assert view.answer.display.replace(".", "") == str(2**100)
