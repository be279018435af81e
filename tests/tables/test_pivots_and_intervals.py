"""A PIVOT reads, however it ends, and a month is not 30 days."""

from datetime import timedelta

import duckdb
import pandas as pd
import pytest

from workings.testing import ScriptedModel

SALES = pd.DataFrame({"region": ["N", "S", "N"], "item": ["a", "a", "b"], "n": [1, 2, 3]})
PIVOT = "PIVOT df ON region USING sum(n)"


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        (f"{PIVOT} ORDER BY item DESC", (("b", 3, None), ("a", 1, 2))),
        (f"{PIVOT} GROUP BY item ORDER BY item LIMIT 1; -- déjà", (("a", 1, 2),)),
        (f"WITH p AS ({PIVOT} ORDER BY 1) FROM p WHERE item <> 'delete' AND S > 0", (("a", 1, 2),)),
        (f"UNPIVOT ({PIVOT} ORDER BY 1) ON N, S ORDER BY 3 DESC LIMIT 1", (("b", "N", 3),)),
    ],
)
def test_a_pivot_is_a_read(solver, query, rows):
    assert solver.execute(query, language="sql", data=SALES).answer.value.rows == rows


@pytest.mark.parametrize(
    "query",
    [
        f"CREATE TABLE made AS {PIVOT}",
        f"COPY ({PIVOT}) TO 'out.csv'",
        f"SET VARIABLE kept = ({PIVOT})",
        f"{PIVOT}; DROP VIEW df",
        f"WITH gone AS (DELETE FROM df RETURNING *) {PIVOT}",
    ],
)
def test_a_write_around_a_pivot_is_refused(solver, query):
    assert "read-only" in solver.execute(query, language="sql", data=SALES).error.message


def test_months_in_a_result(solver):
    query = """SELECT age(DATE '2023-01-15', DATE '2020-01-15'), [INTERVAL 14 MONTH],
        {'late': -INTERVAL '1 month 2 days'}, INTERVAL 36 HOUR"""
    assert solver.execute(query, language="sql", data=SALES).answer.value.rows == (
        ("3 years", ["1 year 2 months"], {"late": "-1 month -2 days"}, timedelta(hours=36)),
    )


def test_months_in_a_programs_answer(solver):
    program = """
import numpy as np, pandas
from dateutil.relativedelta import relativedelta
result = [relativedelta(years=3, days=1), 2 * pandas.DateOffset(months=7), np.timedelta64(1, "Y")]
"""
    assert solver.execute(program).answer.value == ["3 years 1 day", "1 year 2 months", "1 year"]


@pytest.mark.parametrize("name", ["leases.duckdb", "leases.parquet"])
def test_months_in_a_file(solver, tmp_path, name):
    with duckdb.connect(tmp_path / "leases.duckdb") as database:
        database.execute("CREATE TABLE t AS SELECT INTERVAL 3 YEAR term, INTERVAL 36 HOUR notice")
        database.table("t").to_parquet(str(tmp_path / "leases.parquet"))
    run = solver.execute("SELECT term, notice * 2 FROM df", language="sql", data=tmp_path / name)
    assert run.answer.value.rows == (("3 years", timedelta(days=3)),)


NOISY = pd.DataFrame({"k": ["a", "a", "b"], "g": "x", "v": [0.1, 0.2, 0.3]})
SUMS = "(SELECT k, g, sum(v) AS v FROM df GROUP BY ALL)"


@pytest.mark.parametrize(
    "program",
    [
        "SELECT count(*) FROM (PIVOT df ON g USING sum(v) GROUP BY k) WHERE x = 0.3",
        "WITH p AS (PIVOT df ON g USING sum(v)) SELECT count(*) FROM p WHERE x = 0.3; -- (both",
        f"PIVOT (SELECT g FROM {SUMS} WHERE v = 0.3) ON g USING count(*)",
        f"WITH s AS (SELECT g FROM {SUMS} WHERE v = 0.3) PIVOT s ON g USING count(*)",
        "SELECT count(*) FROM (PIVOT df ON g USING sum(v)) one "
        "JOIN (PIVOT df ON g USING max(v)) other ON one.x = other.x",
        "result = 2 * len({one for one in df.groupby('k').v.sum()})",
    ],
)
def test_noise_does_not_show_around_a_pivot_or_in_a_set(solver, program):
    language, strategy = ("python", "program") if "result" in program else ("sql", "sql")
    model = ScriptedModel(f"```{language}\n{program}\n```")
    run = solver.ask("How many?", data=NOISY, model=model, strategy=strategy, samples=1)
    assert run.answer.value == 2


PARTS = pd.DataFrame({"k": "a", "a": [0.1, 0.3, 0.5], "b": [0.2, 0, 0.5], "n": [1, 2, 4]})


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        ("ON a + b USING sum(n) GROUP BY k", {"0.3": 3, "1.0": 4}),
        ("ON a + b = 0.3 USING sum(n) GROUP BY k ORDER BY k", {"false": 4, "true": 3}),
        (
            "ON a + b USING count(DISTINCT n), max(n) AS m GROUP BY k",
            {"0.3_count(DISTINCT n)": 2, "0.3_m": 2, "1.0_count(DISTINCT n)": 1, "1.0_m": 4},
        ),
        ("ON (a + b) IN (0.3), n > 1 USING sum(n) GROUP BY k", {"0.3_false": 1, "0.3_true": 2}),
        ("ON a + b IN (0.3), n > 0 USING sum(n) GROUP BY k", {"false_true": 4, "true_true": 3}),
        ("ON (a + b) IN (0.3) USING sum(n) GROUP BY k", {"0.3": 3}),
        ("ON k IN ('a'), n > 1 USING sum(n) GROUP BY k", {"a_false": 1, "a_true": 6}),
        (
            "ON k USING count(*) FILTER (a + b = 0.3) AS x, sum([n, 0][1]) AS y GROUP BY k LIMIT 1",
            {"a_x": 2, "a_y": 7},
        ),
    ],
)
def test_noise_does_not_show_inside_a_pivot(solver, clauses, expected):
    model = ScriptedModel(f"```sql\nPIVOT df {clauses}\n```")
    table = solver.ask("Pivot it.", data=PARTS, model=model, strategy="sql", samples=1).answer.value
    assert dict(zip(table.columns, *table.rows, strict=True)) == {"k": "a"} | expected
