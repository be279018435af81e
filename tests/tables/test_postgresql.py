"""Tables copied from a real PostgreSQL server, which `.ci/run` starts for these tests."""

import asyncio
import os
import secrets
from decimal import Decimal
from pathlib import Path

import pytest

from tests.cli.command import Command
from tests.server.serving import eventually, refusal, running
from workings import InputError, Progress
from workings.testing import ScriptedModel

PASSWORD = "correct-horse-9"
SCHEMA = """
CREATE TABLE orders (id int, region char(8), amount numeric(22, 2), paid bool, day date);
INSERT INTO orders VALUES
    (1, 'North', 12345678901234567890.10, true, '2025-06-13'), (2, NULL, 0.21, false, NULL);
CREATE VIEW paid AS SELECT * FROM orders WHERE paid;
CREATE TABLE nothing (amount numeric);
CREATE SCHEMA books;
CREATE TABLE books."Odd one" AS SELECT
    E'a,"b"\\n' AS "say ""x"" {0} %s", ''::text AS empty, 1.5::money AS fee, 'NaN'::numeric AS nan,
    'infinity'::date AS never, '2025-06-30 23:30Z'::timestamptz AS at, ARRAY[1.5] AS list,
    '90 min'::interval AS took, 0.1::float8 AS rate, 123456789012345678::numeric AS account;
CREATE TABLE books.shifts (began timestamptz, ended timestamptz, opens time, closes time);
INSERT INTO books.shifts VALUES
    ('2025-03-29 22:00', '2025-03-30 06:00', '16:00', '24:00'),
    ('2025-10-25 22:00', '2025-10-26 06:00', '09:00', '17:30');
CREATE TABLE books.leases (rent numeric, cap numeric, until date, ends timestamptz, term interval);
INSERT INTO books.leases VALUES
    (0.10, 5.5, '2020-01-31', '2020-01-31 00:30', '1 mon'),
    (0.20, 'Infinity', 'infinity', 'infinity', '3 years 2 days'),
    ('NaN', 'NaN', '-infinity', '-infinity', '-1 mon 03:00');
CREATE FUNCTION emptied() RETURNS int AS 'DELETE FROM orders; SELECT 1' LANGUAGE sql;
CREATE VIEW writing AS SELECT emptied();
CREATE VIEW slow AS SELECT 1 AS n FROM pg_sleep(60);
CREATE VIEW many AS SELECT nullif(n % 7, 0) AS n FROM generate_series(1, 7000) n;
"""


@pytest.fixture(scope="module")
def server():
    """The address of a new database, whose owner may write to it, and a connection to it."""
    if not os.environ.get("TEST_POSTGRESQL"):
        pytest.skip("needs a server: pg_virtualenv -t env TEST_POSTGRESQL=1 scripts/test")
    import psycopg

    name = f"workings_{secrets.token_hex(4)}"
    with psycopg.connect(autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'")
        admin.execute(f"CREATE DATABASE {name} OWNER {name}")
        admin.execute(f"ALTER ROLE {name} SET timezone = 'Europe/Berlin'")
        admin.execute(f"ALTER ROLE {name} SET datestyle = 'German'")
        address = f"postgresql://{name}:{PASSWORD}@127.0.0.1:{admin.info.port}/{name}"
        with psycopg.connect(address, autocommit=True) as connection:
            connection.execute(SCHEMA)
            yield address, connection
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
        admin.execute(f"DROP ROLE {name}")


@pytest.fixture
def address(server, monkeypatch):
    monkeypatch.delenv("PGPASSWORD", raising=False)
    return server[0]


def test_tables_and_views_are_copied_with_every_digit(address, tmp_path, monkeypatch, capsys):
    workings = Command(tmp_path, monkeypatch, capsys)
    query = "SELECT sum(amount), min(region), (SELECT count(*) FROM paid) FROM orders"
    Path("q.sql").write_text(query)
    tables = "--table", "ORDERS", "--table", "public.paid", "--table", "nothing"
    ended = workings("exec", "q.sql", "--data", address, *tables, "--json")
    assert ended.json["answer"]["value"]["rows"] == [["12345678901234567890.31", "North", 1]]


def test_each_type_keeps_its_value(solver, address):
    program = "result = [str(cell) for cell in df.iloc[0]], list(df)[0]"
    run = solver.execute(program, data=address, table="books.Odd one")
    cells, name = run.answer.value
    assert name == 'say "x" {0} %s'
    assert cells == [
        *('a,"b"\n', "", "1.5", "nan", "9999-12-31 00:00:00"),
        *("2025-07-01 01:30:00+02:00", "{1.5}"),
        *("0 days 01:30:00", "0.1", "123456789012345678"),
    ]
    assert any("Europe/Berlin" in note for note in run.notes)


@pytest.mark.parametrize("times", [None, "utc"])
def test_a_shift_across_a_clock_change_keeps_its_length(solver, address, times):
    options = {"data": address, "table": "books.shifts", "times": times}
    program = "list((df.ended - df.began).dt.total_seconds() / 3600), list(df.began.dt.hour)"
    hours = [21, 20] if times else [22, 22]
    assert solver.execute(program, **options).answer.value == ([7, 9], hours)
    query = "SELECT list(epoch(ended - began) / 3600 ORDER BY began) FROM df"
    assert solver.execute(query, language="sql", **options).answer.value == [7, 9]


def test_a_zone_with_no_usual_name_keeps_its_offset(solver, address):
    address += "?options=-c%20timezone%3DUTC%2B3"
    run = solver.execute("str(df.began[0])", data=address, table="books.shifts")
    assert run.answer.value == "2025-03-29 18:00:00-03:00"


def test_a_day_may_end_at_24(solver, address):
    program = "list((df.closes - df.opens).dt.total_seconds() / 3600)"
    assert solver.execute(program, data=address, table="books.shifts").answer.value == [8, 8.5]


def test_infinity_and_nan_leave_a_column_its_type(solver, address):
    options = {"data": address, "table": "books.leases"}
    program = (
        "[(df.until > '2026-01-01').sum(), (df.ends < '2026-01-01').sum(), (df.cap > 9).sum(), "
        "df.cap.min(), df.rent.count(), df.ends[0].day]"
    )
    run = solver.execute(program, **options)
    assert run.answer.value == [1, 2, 1, 5.5, 2, 31]
    assert any('NaN in "rent" as missing, in 1 row' in note for note in run.notes)
    run = solver.execute("SELECT sum(rent) FROM df", language="sql", **options)
    assert run.answer.value == Decimal("0.3")


def test_a_month_is_not_30_days(solver, address):
    query = "SELECT list((timestamp '2023-03-01' + term::interval)::text) FROM df"
    run = solver.execute(query, language="sql", data=address, table="books.leases")
    assert run.answer.value == ["2023-04-01 00:00:00", "2026-03-03 00:00:00", "2023-02-01 03:00:00"]


def test_the_password_is_in_no_trail_prompt_or_recipe(solver, address, home, tmp_path):
    model = ScriptedModel.writing("result = df['amount'].sum()")
    run = solver.ask("What is the total amount?", data=address, table="orders", model=model)
    assert run.answer.value == Decimal("12345678901234567890.31")
    recipe = solver.save_recipe(None, [run.id])
    result = solver.run_recipe(recipe, data=address, output=(page := tmp_path / "record.html"))
    assert (result.runs[0].answer, result.drift) == (run.answer, ())
    with pytest.raises(InputError, match="set PGPASSWORD"):
        solver.replay(run.id)
    assert solver.replay(run.id, data=address).matches

    assert "127.0.0.1" not in recipe.to_toml() + model.sent
    assert PASSWORD not in recipe.to_toml() + model.sent + result.model_dump_json()
    stored = [path for path in (page, *home.rglob("*")) if path.is_file()]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in stored)


@pytest.mark.parametrize(
    ("password", "table", "cause"),
    [
        ("wrong-horse", "orders", "password authentication failed"),
        ("wrong@horse", "orders", "write @ as %40"),
        ("wrong/horse", "orders", "/ as %2F"),
        ("wrong%horse", "orders", "with % as %25"),
        (PASSWORD, None, 'with --table. It has: "books.Odd one", .*"many"'),
        (PASSWORD, "orders; DROP TABLE orders", 'no table or view .* nearest are "orders"'),
        (PASSWORD, "writing", "read-only transaction"),
    ],
)
def test_a_refusal_names_its_cause_and_not_the_password(solver, address, password, table, cause):
    with pytest.raises(InputError, match=cause) as refused:
        solver.load(address.replace(PASSWORD, password), table=table)
    assert "horse" not in str(refused.value)


def test_a_copy_shows_progress_and_has_a_files_limit(solver, address, monkeypatch):
    monkeypatch.setattr("workings.tables.postgres.BATCH_BYTES", 4000)
    events = []
    options = {"data": address, "table": "many", "on_event": events.append}
    assert solver.execute("len(df), df.n.count()", **options).answer.value == (7000, 6000)
    progress = [(one.done, one.total) for one in events if isinstance(one, Progress)]
    assert len(progress) > 3 and progress[-1] == (7000, 7000)
    monkeypatch.setattr("workings.tables.postgres.MAX_MB", 0.01)
    with pytest.raises(InputError, match="many is over the limit"):
        solver.execute("len(df)", **options)


async def test_cancelling_a_copy_ends_its_query(solver, address, server):
    def queries():
        busy = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND usename = user"
        return server[1].execute(busy).fetchall()

    loading = asyncio.ensure_future(solver.load_async(address, table="slow"))
    await asyncio.to_thread(eventually, queries)
    loading.cancel()
    await asyncio.to_thread(eventually, lambda: not queries())


def test_the_api_takes_no_address(address):
    recipe = "version = 1\n[[questions]]\nprogram = 'len(df)'\n[[inputs]]\nname = 'orders'"
    with running() as client:
        for route, body in {"exec": {"program": "df"}, "recipes/run": {"recipe": recipe}}.items():
            reply = client.post(f"/v1/{route}", json=body | {"data": [f"{address}?table=orders"]})
            assert "no upload" in refusal(reply, 404)
            assert PASSWORD not in reply.text


@pytest.mark.parametrize(
    "given",
    [
        "mysql://jo:horse@127.0.0.1/a",
        Path("postgresql://jo:horse@h/a"),
        "mysql://jo:horse@127.0.0.1/a?ssl=true",
    ],
)
def test_an_address_that_is_taken_for_a_path_is_not_repeated(solver, given):
    with pytest.raises(InputError, match="postgresql://") as refused:
        solver.load(given)
    assert "horse" not in str(refused.value)
