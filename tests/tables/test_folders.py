"""A folder, a pattern or a list is one table, and the ways in which its files differ are found."""

import subprocess
import sys

import pandas as pd
import pytest

import workings
from workings import InputError
from workings.core.quoting import fenced
from workings.solver.export import export_runs
from workings.testing import ScriptedModel

HEAD = "Ticket no,Day,Fare"
EVEN = {
    "1.csv": f"Ferry fares\n{HEAD}\n11,02/01/2031,£5\n12,03/01/2031,£7\nTotal,,£12\n",
    "2.csv": f"Ferry fares\n{HEAD}\n21,25/02/2031,£10.50\n22,26/02/2031,£20\nTotal,,£30.50\n",
    "10.csv": f"Ferry fares\n{HEAD.lower()}\n31,04/03/2031,£100\n32,05/03/2031,£1\nTotal,,£101\n",
}
ODD = {
    "renamed-column": "Ticket no,Day,Fare paid\n41,14/04/2031,£9\n",
    "missing-column": "Ticket no,Day\n41,14/04/2031\n",
    "changed-type": f"{HEAD}\n41,14/04/2031,€9\n",
    "missing-month": f"{HEAD}\n41,14/05/2031,£9\n",
    "shared-rows": f"{HEAD}\n32,05/03/2031,£1\n41,14/04/2031,£9\n",
}
TOTAL = "result = df.Fare.sum()"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "fares").mkdir()
    for name, text in (EVEN | {"~$1.xlsx": "", ".hidden.csv": "a\n1", "logo.png": ""}).items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def ask(solver, program, data, **options):
    language = "sql" if program.startswith("SELECT") else "python"
    model = ScriptedModel(fenced(program, language))
    strategy = "sql" if language == "sql" else "program"
    run = solver.ask("What was taken?", data=data, model=model, strategy=strategy, **options)
    return run, model.requests[0].messages[-1].content


@pytest.mark.parametrize(
    "given", [lambda f: f, lambda f: f"{f}/*.csv", lambda f: {"fares": [f / n for n in EVEN]}]
)
def test_files_are_stacked_in_order_and_run_again(solver, folder, given, tmp_path):
    program = "result = tables['fares'].groupby(['file', df.Day.dt.month], sort=False).Fare.sum()"
    run, _ = ask(solver, program, given(folder))
    assert run.answer.value.rows == (("1.csv", 1, 12), ("2.csv", 2, 30.5), ("10.csv", 3, 101))
    assert not run.findings and sum("total row" in note for note in run.notes) == 1
    assert solver.replay(run.id).matches
    (script := tmp_path / "again.py").write_text(
        export_runs(solver.store, [run.id], "py", None), encoding="utf-8"
    )
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == run.answer.text


@pytest.mark.parametrize("sandbox", ["native", "monty"])
def test_a_query_sees_one_table_with_its_unit_and_its_totals(solver, folder, sandbox):
    run, _ = ask(solver, "SELECT sum(Fare) FROM fares", folder, sandbox=sandbox)
    assert run.answer.display == "£143.50" and 'fares: Did not read "logo.png".' in run.notes


@pytest.mark.parametrize("code", ODD)
def test_a_difference_is_a_doubt_however_the_files_are_stacked(solver, folder, code):
    (folder / "10.csv").write_text(EVEN["10.csv"].replace(HEAD.lower(), HEAD), encoding="utf-8")
    (folder / "11.csv").write_text(ODD[code], encoding="utf-8")
    each = sorted(folder.glob("[0-9]*.csv"))
    for program, data in (
        (TOTAL, folder),
        ("result = pd.concat(tables.values()).Fare.sum()", each),
    ):
        run, prompt = ask(solver, program, data, date_order="dmy")
        (doubt,) = (one.message for one in run.findings if one.code == "uneven-files")
        assert run.confidence <= 0.6 and doubt in prompt
    assert code in [note.code for note in solver.load(folder).tables[0].note_details]


@pytest.mark.parametrize(
    ("code", "program"),
    [
        ("renamed-column", "result = len(df)"),
        ("renamed-column", "result = df.Fare.fillna(df['Fare paid']).sum()"),
        ("shared-rows", "result = df.drop_duplicates('Ticket no').Fare.sum()"),
        ("missing-month", "result = df[df.Day.dt.month == 2].Fare.sum()"),
    ],
)
def test_a_difference_that_does_not_bear_on_the_answer_is_no_doubt(solver, folder, code, program):
    (folder / "11.csv").write_text(ODD[code], encoding="utf-8")
    assert ask(solver, program, folder)[0].findings == ()


def test_sheets_are_stacked_and_a_table_of_another_shape_stays_apart(solver, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "year.xlsx") as writer:
        for month in ("Jan", "Feb", "Mar", "May"):
            pd.DataFrame({"item": ["Rent", month], "cost": [9, 1]}).to_excel(
                writer, sheet_name=month, index=False
            )
        pd.DataFrame({"code": ["a"], "rate": [2]}).to_excel(writer, sheet_name="Rates", index=False)
    costs, rates = solver.load({"costs": [book]}).tables
    assert (costs.name, costs.rows, rates.name, rates.rows) == ("costs", 8, "Rates", 1)
    assert [column.name for column in costs.columns] == ["item", "cost", "file", "sheet"]
    assert 'Nothing is there for "April".' in costs.notes


def test_a_recipe_takes_a_folder_that_has_grown(solver, folder, tmp_path):
    recipe = solver.save_recipe(tmp_path / "fares.toml", [ask(solver, TOTAL, folder)[0].id])
    (folder / "11.csv").write_text(f"{HEAD}\n41,14/04/2031,£9\n", encoding="utf-8")
    assert solver.run_recipe(recipe, data=folder).runs[0].answer.text == "152.5"


def test_a_source_row_names_its_own_file_and_its_row_there(solver, folder):
    run, _ = ask(solver, "result = df[df.Fare > 15].Fare.sum()", folder)
    rows, others = (solver.source_rows(run.id, left_out=out).rows for out in (False, True))
    assert [(one.file, one.row) for one in rows] == [("2.csv", 4), ("10.csv", 3)]
    assert ("2.csv", 5) in [(one.file, one.row) for one in others if "total" in one.reason]


def test_a_query_may_read_only_the_totals(solver, folder):
    run, _ = ask(solver, "SELECT sum(Fare) FROM fares_totals", folder)
    assert (run.answer.text, run.findings) == ("143.5", ())


def test_a_link_or_a_damaged_file_in_a_folder_is_named(solver, folder, tmp_path):
    (folder / "3.xlsx").write_bytes(b"PK\x03\x04\0")
    with pytest.raises(InputError, match=r"Cannot read 3\.xlsx"):
        solver.load(folder)
    (folder / "4.csv").symlink_to(folder / "1.csv")
    with pytest.raises(InputError, match=r"4\.csv is a link"):
        solver.load(folder)


def test_the_profile_has_every_table_and_every_label_of_a_short_one(solver):
    labels = [f"Account {chr(65 + n) * 3}" for n in range(24)]
    data = {"costs": pd.DataFrame({"account": labels, "cost": range(24)})}
    data |= {f"t{n}": pd.DataFrame({f"only in {n}": [1], f"x{n}": [2]}) for n in range(12)}
    _, prompt = ask(solver, "result = df.cost.sum()", data, context_window=100_000)
    assert all(text in prompt for text in (*labels, *(f'"only in {n}"' for n in range(12))))
    _, prompt = ask(solver, "result = df.cost.sum()", data)
    assert all(text in prompt for text in (*labels, *(f'"only in {n}"' for n in range(12))))


def test_a_folder_in_a_list_keeps_its_own_options(solver, tmp_path):
    (uk := tmp_path / "uk").mkdir()
    (uk / "a.csv").write_text("day,amount\n03/04/2025,1\n")
    (us := tmp_path / "us.csv").write_text("day,amount\n12/25/2025,2\n")
    data = {"sales": [workings.DataFile(uk, date_order="dmy"), us]}
    assert solver.execute("result = df.day.min().month", data=data).answer.value == 4
