"""The record for an auditor: one page that loads nothing."""

import base64
import hashlib
import re
from pathlib import Path

from tests.recipes.conftest import JUNE
from workings import Review
from workings.testing import ScriptedModel

MARKUP = "<img src=x><script>document.title='ran'</script>"
PIXEL = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


def test_a_runs_page_shows_where_its_figure_came_from(workings, solver, write, tmp_path):
    june = write("june.csv", JUNE)
    program = (
        f"open('dot.gif', 'wb').write({base64.b64decode(PIXEL)!r})  # \u202e{MARKUP}\n"
        "north = df[df['Region'] == 'North']\ntotal = north['Amount'].sum()\nresult = total"
    )
    model = ScriptedModel.writing(program, program, "result = df[df.Region == 'Nort'].Amount.sum()")
    run = solver.ask(f"North? {MARKUP}", data=june, model=model, samples=3, early_stop=False)
    solver.store.add_review(run.id, Review(decision="approve", note=f"Tied out. {MARKUP}"))
    assert workings("runs", "export", run.id, "--output", "run.html").code == 0

    page = Path("run.html").read_text("utf-8")
    for shown in (
        "North? &lt;img",
        hashlib.sha256(june.read_bytes()).hexdigest(),
        "day first, as",
        "kept 2 of 4 rows",
        "total = 150.4",
        "<td>against</td>",
        "Approved, ",
        "Tied out. &lt;img",
    ):
        assert shown in page
    assert re.findall(r'(?:src|href)="([^"]*)"', page) == [f"data:image/gif;base64,{PIXEL}"]
    assert not any(text in page for text in ("<script", "\u202e", "url(", str(tmp_path)))


def test_an_unknown_ending_is_refused_unless_the_format_is_given(workings):
    run_id = workings("calc", "6 * 7", "--json").json["id"]
    ended = workings("runs", "export", run_id, "--output", "a.pdf")
    assert (ended.code, Path("a.pdf").exists()) == (2, False)
    assert ".html" in ended.err
    assert workings("runs", "export", run_id, "--output", "a.txt", "--format", "html").code == 0
    assert "Not reviewed." in Path("a.txt").read_text("utf-8")
