"""An exported script or notebook prints the run's answer."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from workings.solver.export import export_runs
from workings.testing import ScriptedModel

SALES = "item,net,tax,gross\nx,0.10,0.20,0.30\ny,1.10,2.20,3.30\nz,2.5,0,2.5\n"


@pytest.fixture
def sales(tmp_path):
    (path := tmp_path / "sales.csv").write_text(SALES)
    return path


def printed(solver, run, form="script"):
    code = export_runs(solver.store, [run.id], form, None)
    if form == "notebook":
        cells = json.loads(code)["cells"]
        code = "\n".join(cell["source"] for cell in cells if cell["cell_type"] == "code")
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("program", "text"),
    [
        ("result = int(0.29 * 100), round(2.5), 10**20 / 4 + 1", "[29, 3, 25000000000000000001]"),
        ('"""Quoted."""\nprint("Total:", len("\\n\\\\") + round(0.5))', "Total: 3"),
        ("def solution():\n    return 0.1 + 0.2 == 0.3", "True"),
        ("from numpy.random import default_rng\nresult = int(default_rng().integers(10**9))", None),
        ("from random import randrange\nresult = randrange(10**9)", None),
    ],
)
def test_a_program(solver, program, text):
    run = solver.ask("Compute it.", model=ScriptedModel.writing(program))
    assert printed(solver, run) == (text or run.leading_answer.text) == run.leading_answer.text


@pytest.mark.parametrize(
    ("strategy", "reply", "form"),
    [
        ("program", "python\n(df.net + df.tax != df.gross).sum() + df.net.round()[2]", "notebook"),
        ("sql", "sql\nSELECT count(*) FROM sales WHERE net + tax = gross", "script"),
    ],
)
def test_tables(solver, sales, strategy, reply, form):
    model = ScriptedModel(f"```{reply}\n```")
    run = solver.ask("Compute it.", model=model, data=sales, strategy=strategy)
    assert printed(solver, run, form) == run.leading_answer.text == "3"


def test_a_session_keeps_its_fractions(solver):
    with solver.session() as session:
        session.ask("Share?", model=ScriptedModel.writing("share = 1 / 49\nresult = share"))
        run = session.ask("All?", model=ScriptedModel.writing("result = int(share * 49)"))
    assert printed(solver, run) == run.leading_answer.text == "1"


def test_the_users_own_program_keeps_pythons_rules(solver):
    assert printed(solver, solver.execute("result = round(2.5)")) == "2"


def test_an_expression(solver):
    assert printed(solver, solver.execute("round(1.005, 2)", language="expression")) == "1.01"


CLOCKS = """\
import datetime as dt, time
import numpy as np, pandas as pd
from datetime import datetime as moment
é = [dt.date.today(), moment.now(), moment.today(), dt.datetime.now(
    dt.timezone.utc), moment.utcnow(), pd.Timestamp.now(tz="Asia/Tokyo"), pd.Timestamp("today"),
    pd.to_datetime("now", utc=True), np.datetime64("today"), pd.Period.now("M"),
    moment.fromtimestamp(time.time()), time.strftime("%Y-%m"), f"{moment.now():%Y-%m}"]
result = " ".join({str(one)[:7] for one in é})"""
ALIASED_CLOCKS = """\
import datetime, pandas
from dataclasses import dataclass, field
from time import strftime, time as seconds
read = datetime.datetime.now
Date = datetime.date
Stamp = pandas.Timestamp
@dataclass
class Bill:
    day: Date = field(default_factory=Date.today)
    clock = datetime.datetime.now
from datetime import datetime as dt
same = lambda dt: dt
time = pandas.DataFrame({"time": ["2019-05"]})
seen = [read(), read(tz=datetime.UTC), Date.today(), Stamp("now"), Bill().day, strftime("%F"),
    Date.fromtimestamp(seconds()), Bill().clock(), same(dt.now())]
result = " ".join({str(one)[:7] for one in seen}) * len(time.time)"""
SQL_CLOCKS = """\
SELECT string_agg(DISTINCT strftime(t, '%Y-%m')) FROM (SELECT unnest([current_date, today(), now(),
    current_timestamp, localtimestamp, DATE '2000-01-01' + age(DATE '2000-01-01')]) AS t)"""


@pytest.mark.parametrize(
    ("program", "language"), [(CLOCKS, "python"), (ALIASED_CLOCKS, "python"), (SQL_CLOCKS, "sql")]
)
def test_the_clock_shows_the_run_s_day_in_a_replay_and_a_script(solver, sales, program, language):
    run = solver.execute(program, language=language, data=sales, today="2019-05-17")
    assert run.answer.text == solver.replay(run.id).answer.text == printed(solver, run) == "2019-05"
    assert solver.replay(run.id, today="2011-03-15").answer.text == "2011-03"


def test_a_replay_of_a_replay_reads_the_first_run_s_time_of_day(solver):
    program = "from datetime import datetime\nresult = f'{datetime.now():%H:%M:%S.%f}'"
    run = solver.ask("What time is it?", model=ScriptedModel.writing(program))
    again = solver.replay(solver.replay(run.id).id)
    assert run.answer.text == again.answer.text == printed(solver, again)


def test_a_session_of_an_earlier_release_keeps_its_changed_cells(solver, sales):
    total = ScriptedModel.writing("result = df['gross'].sum()")
    with solver.session(sales) as session:
        for program in ("df['gross'] = df['gross'] * 10", "df = df.head(1)"):
            session.ask("What if?", model=ScriptedModel.writing(f"{program}\nresult = len(df)"))
        run = session.ask("What is the gross?", model=total)

    def answers():
        again = solver.replay(run.id)
        (saved,) = solver.run_recipe(solver.save_recipe(None, [run.id]), data=sales).runs
        return {again.answer.text, printed(solver, again), printed(solver, run), saved.answer.text}

    assert answers() == {"6.1"}
    with closing(sqlite3.connect(solver.store.folder / "runs.db")) as database, database:
        database.execute("UPDATE events SET event = json_remove(event, '$.fresh_tables')")
    assert answers() == {"61"}
    with solver.session() as session:
        session.resume(run.id)
        assert session.ask("And now?", model=total).answer.text == "6.1"


def test_a_released_script_keeps_a_turn_s_changed_cells(sales):
    script = f"""\
from workings.guest.tables.access import load_frames
from workings.guest.tables.standalone import read_files
from workings.guest.tables.turns import keep_tables_whole
tables = load_frames(read_files([("sales.csv", {str(sales)!r})]))
df = tables["sales"]
keep_tables_whole(globals())
df["gross"] = 2
keep_tables_whole(globals())
total = df["gross"].sum()"""
    exec(script, names := {})
    assert names["total"] == 6
