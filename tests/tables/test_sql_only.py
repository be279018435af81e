"""Tables under `--sandbox monty`, as on a Windows or a Mac with no container."""

import runpy
import select
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import duckdb
import psutil
import pytest

import workings
from workings.core.execution import Job, Limits, Outcome
from workings.core.loop import run_blocking
from workings.core.quoting import fenced
from workings.languages import language_of
from workings.sandbox.table_guarantees import probe_queries
from workings.solver.export import export_runs
from workings.testing import ScriptedModel

RENTS = """\
Rent roll,,
Town,Paid,Rent
Łódź,2025-01-03,0.10
Łódź,2025-02-03,0.20
Gdańsk,2025-02-04,1.005
Total,,1.305
"""
BY_TOWN = 'SELECT "Town", sum("Rent") AS "Rent" FROM df GROUP BY 1 ORDER BY 1'
FOR_EVER = "SELECT count(*) FROM range(100000000000) a(n) WHERE n % 7 = 3"


def querying(*queries):
    return ScriptedModel(*(fenced(query, "sql") for query in queries))


@pytest.fixture
def solver():
    with workings.Solver(sandbox="monty", samples=1) as solver:
        yield solver


@pytest.fixture
def rents(write):
    return write(RENTS, "rents.csv")


def table_processes(parent=None):
    return list(filter(is_at_work, psutil.Process(parent).children(recursive=True)))


def is_at_work(process):
    """It may end between any two looks at it."""
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE and "table_tasks" in process.cmdline()
    return False


def test_auto_asks_for_sql_and_gets_exact_cents_and_counted_rows(solver, rents):
    model = querying("""SELECT sum("Rent") FROM df WHERE "Town" = 'Łódź'""")
    run = solver.ask("What rent did Łódź pay?", data=rents, model=model, samples=3)
    assert {candidate.strategy for candidate in run.candidates} == {"sql"}
    assert run.answer.value == 0.3
    assert [(s.before, s.after) for s in run.row_steps if s.operation == "filter"] == [(3, 2)]
    assert any("--skip-rows" in note for note in run.notes)


def test_a_wrong_column_is_repaired(solver, rents):
    model = querying('SELECT max("Rents") FROM df', 'SELECT round(max("Rent"), 2) FROM df')
    assert solver.ask("What is the top rent?", data=rents, model=model).answer.value == 1.01
    assert 'Did you mean "Rent"?' in model.sent


def test_a_missing_group_is_not_repaired_with_an_arbitrary_row(solver, rents):
    model = querying('SELECT "Rent" FROM df ORDER BY count(*)', "SELECT 1")
    solver.ask("Which rent is the rarest?", data=rents, model=model)
    assert "GROUP BY" in model.sent
    assert "ANY_VALUE" not in model.sent


def test_the_probes_tell_when_queries_are_not_confined(warm_monty):
    class Unlocked:
        """Runs queries in a DuckDB with no lock and no limits."""

        async def run(self, job):
            if job.task.kind == "read":
                return await warm_monty.run(job)
            query, table = job.task.arguments["text"], job.files["table-0-0.parquet"]
            if "'allowed_paths'" in query:
                return Outcome(value=str(table))
            if "http:" in query or "range(" in query:
                return Outcome(value="not run")
            with duckdb.connect() as connection:
                connection.execute(f"CREATE VIEW df AS FROM '{table}'")
                return Outcome(value=connection.execute(query).fetchone()[0])

    assert [one.holds for one in run_blocking(probe_queries(Unlocked()))] == [False] * 5


def test_python_is_never_given_tables(solver, rents):
    model = ScriptedModel.writing("result = len(df)")
    with pytest.raises(workings.InputError, match="--strategy sql"):
        solver.ask("How many rows?", data=rents, model=model, strategy="program")
    assert not model.requests
    with pytest.raises(workings.SandboxError, match="SQL can query"):
        solver.execute("result = len(df)", data=rents)


def query_job(dataset, job):
    """The job that a sandbox is given for a query."""
    jobs = []

    class Noting:
        async def run(self, given):
            jobs.append(given)
            return Outcome()

    run_blocking(language_of("sql").run(job, Noting(), dataset))
    return jobs[0]


def test_the_code_of_a_table_job_does_not_run(solver, warm_monty, rents, tmp_path):
    dataset, mark = solver.load(rents), tmp_path / "mark"
    code = f"open({str(mark)!r}, 'w').close()"
    job = replace(query_job(dataset, Job("SELECT count(*) FROM df")), code=code, setup=code)
    assert run_blocking(warm_monty.run(job)).value == 3
    assert not mark.exists()
    dataset.close()


def test_a_query_changes_nothing_and_reaches_nothing(solver, warm_monty, rents, tmp_path):
    dataset = solver.load(rents)
    copy = query_job(dataset, Job("")).files["table-0-0.parquet"]
    before, made = copy.read_bytes(), tmp_path / "made.csv"
    overwrite = f"WITH c AS (COPY (SELECT 1 AS n) TO '{copy}' (USE_TMP_FILE false))"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        for query in [
            f"FROM '{rents}'",
            f"FROM read_text('{rents}')",
            f"FROM '{address}/rents.csv'",
            f"INSTALL spatial FROM '{address}'",
            f"COPY df TO '{made}'",
            f"ATTACH '{made}'",
            "SET enable_external_access = true",
            f"{overwrite} FROM c",
            f"FROM query($${overwrite} FROM c$$)",
            f'PIVOT ({overwrite} FROM c) ON "Count" USING count(*)',
            'FROM system.main."Enable_Logging" /* */ ()',
        ]:
            outcome = run_blocking(warm_monty.run(query_job(dataset, Job(query))))
            assert "Permission" in outcome.error.message, query
        assert not select.select([listener], [], [], 0)[0]
    assert copy.read_bytes() == before
    assert not made.exists()
    dataset.close()


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("SELECT count(*) FROM df, range(2), unnest([1, 2])", 12),
        ("SELECT count(*) AS copy FROM df WHERE \"Town\" <> '(COPY query('", 3),
        ("PIVOT (SELECT 'a' AS k, 2 AS v FROM df) ON k USING sum(v)", 6),
        ("WITH RECURSIVE t(n) AS (SELECT 1 UNION FROM t) SELECT count(*) FROM t", 1),
    ],
)
def test_ordinary_queries_are_not_refused(solver, rents, query, value):
    assert solver.execute(query, language="sql", data=rents).answer.value == value


def test_follow_ups_are_queries_that_replay_and_export(solver, rents, capsys, tmp_path):
    first = 'SELECT "Town" FROM df ORDER BY "Rent" DESC LIMIT 1'
    model = querying(first, f'SELECT count(*) FROM df WHERE "Town" = ({first})')
    with solver.session(rents, model=model) as session:
        top = session.ask("Which town paid the highest rent?")
        run = session.ask("How many payments did it make?")
    assert (run.answer.value, run.follows) == (1, top.id)
    prompt = model.requests[-1].messages[-1].content
    assert fenced(first, "sql") in prompt and "It gave:\n```\nGdańsk" in prompt
    assert solver.replay(run.id).matches
    export_runs(solver.store, [run.id], None, script := tmp_path / "run.py")
    runpy.run_path(str(script))
    assert capsys.readouterr().out == "1\n"


def test_an_exported_query_is_refused_as_the_run_was(solver, rents, tmp_path):
    query = f"WITH c AS (COPY (SELECT 1) TO '{tmp_path / 'made.csv'}') FROM c"
    run = solver.execute(query, language="sql", data=rents)
    export_runs(solver.store, [run.id], None, script := tmp_path / "run.py")
    with pytest.raises(PermissionError, match="without COPY") as refusal:
        runpy.run_path(str(script))
    assert str(refusal.value) in run.error.message


def test_a_follow_up_keeps_earlier_answers_from_the_model_if_asked(solver, rents):
    model = querying('SELECT min("Town") FROM df')
    with solver.session(rents, model=model, schema_only=True) as session:
        assert session.ask("Which town is first?").answer.value == "Gdańsk"
        session.ask("And now?")
    assert "Gdańsk" not in model.sent


def test_a_chart_is_drawn_from_the_result_and_again_in_a_replay(solver, rents):
    run = solver.ask("Draw a bar chart of rent by town.", data=rents, model=querying(BY_TOWN))
    assert run.program.endswith("-- chart: bar")
    assert run.answer.value.rows == (("Gdańsk", 1.005), ("Łódź", 0.3))
    for made in (run, solver.replay(run.id)):
        [chart] = made.artifacts
        assert (chart.content or chart.path.read_bytes()).startswith(b"\x89PNG")
    run = solver.ask("Which plot paid most?", data=rents, model=querying("SELECT 'Łódź' FROM df"))
    assert not run.artifacts and run.leading_answer and "No chart was drawn" in run.output


@pytest.mark.parametrize("name", ["sales.xlsx", "rents.sqlite", "rents.duckdb"])
def test_a_file_is_let_go_once_it_is_read(solver, name, tmp_path):
    path = Path(__file__).parents[2] / "examples" / name
    if not path.exists():
        engine = sqlite3 if name.endswith("sqlite") else duckdb
        connection = engine.connect(path := tmp_path / name)
        connection.execute("CREATE TABLE rents AS SELECT 'Łódź' AS town, 7 AS rent")
        connection.close()
    else:
        path = Path(shutil.copy(path, tmp_path))
    solver.load(path).close()
    if sys.platform == "linux":
        held = {Path(file.path).name for child in table_processes() for file in child.open_files()}
        assert ".log" in held and name not in held
    # Windows refuses this while the file is open.
    path.unlink()


@pytest.mark.parametrize(
    ("query", "limits", "kind"),
    [
        (FOR_EVER, {"timeout": 0.2}, "timeout"),
        ("SELECT list(n) FROM range(1000000000) a(n)", {"memory_mb": 64}, "memory"),
        # Python's own objects, which DuckDB's limit does not count.
        ("SELECT range(2000) FROM range(4000)", {"memory_mb": 200, "timeout": 60}, "memory"),
        ("SELECT repeat('x', 2000)", {"value_bytes": 1000}, "output-limit"),
    ],
)
def test_a_query_is_stopped_at_its_limit(solver, warm_monty, rents, query, limits, kind):
    dataset = solver.load(rents)
    job = query_job(dataset, Job(query, Limits(**limits)))
    assert run_blocking(warm_monty.run(job)).error.kind == kind
    dataset.close()


@pytest.mark.skipif(sys.platform != "linux", reason="it watches the process through /proc")
def test_a_query_does_not_outlive_its_host(rents, tmp_path):
    (query := tmp_path / "query.sql").write_text(FOR_EVER)
    options = ["--data", rents, "--sandbox", "monty", "--timeout", "60", "--no-store"]
    with subprocess.Popen([sys.executable, "-m", "workings", "exec", query, *options]) as host:
        while not (busy := [p for p in table_processes(host.pid) if "duckdb" in _loaded(p)]):
            assert host.poll() is None
            time.sleep(0.2)
        time.sleep(1)
        host.kill()
    for _ in range(300):
        if not is_at_work(busy[0]):
            return
        time.sleep(0.1)
    busy[0].kill()
    pytest.fail("the query ran on")


def _loaded(process):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{process.pid}/maps").read_text()
    return ""


@pytest.mark.own_sandbox
def test_without_its_binary_monty_says_so_and_tables_still_work(rents, monkeypatch, tmp_path):
    monkeypatch.setenv("MONTY_BIN", str(tmp_path / "no-monty"))
    with workings.Solver(sandbox="monty", store=False) as solver:
        with pytest.raises(workings.SandboxError, match=r"Monty could not start.*pip install"):
            solver.execute("1 + 1")
        assert (
            solver.execute("SELECT count(*) FROM df", language="sql", data=rents).answer.value == 3
        )
