"""What the model is told of all that the reader saw."""

import pytest

from workings import InputError
from workings.tables.description import Style
from workings.testing import ScriptedModel

ROWS = "".join(f"Depot {number},{number}\n" for number in range(1, 6))
REPORT = f"Stock at Quarrytown\n\nsite,value\n{ROWS}Total,16\n\nNote: values are in thousands\n"


def test_titles_footnotes_doubts_and_a_small_table_whole(load, write):
    dataset = load(write(REPORT))
    profile = dataset.describe("", Style())
    assert 'All rows:\n"Depot 1", 1\n' in profile
    assert '"Depot 5", 5\n' in profile
    assert 'Title: "Stock at Quarrytown"' in profile
    assert 'Footnote: "Note: values are in thousands"' in profile
    assert 'Unsure: Left out "Total, 16"' in profile
    assert "--" not in profile
    private = dataset.describe("", Style(schema_only=True))
    assert not any(cell in private for cell in ("Quarry", "Depot", "thousands", "16"))


@pytest.mark.parametrize(
    "text", ["Ann Lee,asthma\nBo Ray,gout\nCy Fox,flu\n", "Ann,flu,\nBo,gout,51\nCy,flu,38\n"]
)
def test_a_first_row_that_may_be_a_record_is_kept_from_the_model(solver, write, text):
    model = ScriptedModel.writing("result = len(df)")
    asked = {"model": model, "data": write(text), "schema_only": True}
    with pytest.raises(InputError, match="--header-rows 0"):
        solver.ask("How many patients are there?", **asked)
    assert solver.ask("How many patients are there?", **asked, header_rows=0).answer.value == 3
    assert "Ann" not in model.sent


@pytest.mark.parametrize("header", ["Name,Illness", "patient,illness"])
def test_a_plain_header_over_text_needs_no_flag(load, write, header):
    dataset = load(write(f"{header}\nBo Ray,gout\nCy Fox,flu\n"))
    assert "llness" in dataset.describe("", Style(schema_only=True))


def test_a_header_whose_cell_comes_again_is_doubted(read):
    assert read("Ann,York\nBo,Leeds\nCy,York\n").doubted == {"*"}


def test_a_scale_is_found_in_long_small_print(load, write):
    terms = "".join(
        f"Clause {n} binds whoever reads this report or passes it on.\n" for n in range(30)
    )
    rows = "".join(f"Depot {number},{number}\n" for number in range(130))
    path = write(
        f"site,value\n{rows}\n{terms}Nothing is promised. Values are in millions.\n{terms}"
    )
    profile = load(path).describe("", Style())
    assert "Values are in millions" in profile
    assert "First rows" in profile
    assert len(profile) < 1200
