"""Counts a SELECT's aggregates, with what is known of the rows that went into them."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from .. import texts
from ..access import identifier
from ..ledger import MAX_ITEMS, Ledger, Steps
from .sources import Rows
from .syntax import line_of

SAMPLED_ROWS = 2_000
_NAMES = {"avg": "mean", "countif": "count", "argmax": "idxmax", "argmin": "idxmin"}


def group_keys(select: exp.Select) -> list[exp.Expr]:
    if not (group := select.args.get("group")):
        return []
    shown = [one.unalias() for one in select.expressions]
    if group.args.get("all"):
        return [one for one in shown if not one.find(exp.AggFunc)]
    return [shown[key.to_py() - 1] if key.is_int else key for key in group.expressions]


def count_aggregate(
    rows: Rows, ledger: Ledger, node: exp.Expr, groups: int, unit_columns: Sequence[str]
) -> Steps:
    function, value = _NAMES.get(node.key, node.key), node.this
    if isinstance(value, exp.Distinct):
        function, value = (
            "nunique" if function == "count" else f"{function} distinct",
            value.expressions[0],
        )
    if isinstance(node, exp.ArgMax | exp.ArgMin):
        value = node.expression
    value = exp.Literal.number(1) if value is None or value.is_star else value
    tests = [
        f"({rows.sql(value)})" if node.key == "countif" else f"({rows.sql(value)}) IS NOT NULL"
    ]
    if isinstance(node.parent, exp.Filter):
        tests.append(f"({rows.sql(node.parent.expression.this)})")
    taken, keys = " AND ".join(tests), group_keys(rows.select)
    columns, steps = rows.origin(_results(value))
    total, count = rows.ask("count(*)", f"count(*) FILTER ({taken})")
    facts: dict[str, Any] = {
        "columns": columns,
        "function": function,
        "by": rows.origin(keys).columns,
    }
    by = f"GROUP BY {', '.join(map(rows.sql, keys))}" if keys else ""
    if function in ("sum", "mean"):
        facts["units"] = _units(rows, unit_columns, f"{taken} AND ({rows.sql(value)}) <> 0", by)
        is_plain = len(tests) == 1 and not value.find(exp.Case, exp.If)
        facts["blanks"] = total - count if len(columns) > 1 and is_plain else 0
    if function in ("sum", "mean", "count"):
        facts["joined"] = [
            table.facts(columns, table.repeated and _repeats(rows, table.row_numbers, taken))
            for table in rows.joined
        ]
    if function == "mean" and keys:
        sizes = f"SELECT count(*) AS size {rows.clauses} {by}"
        [(facts["uneven"],)] = rows.fetch(f"SELECT count(DISTINCT size) > 1 FROM ({sizes})")
    if function == "count" and not keys:
        facts["repeating"] = _repeating(rows, taken)
    if function in ("min", "max", "idxmin", "idxmax"):
        facts["wrong_type"] = sorts_as_text(rows, value)
    return ledger.add(line_of(node), "aggregate", count, groups, steps, **facts)


def sorts_as_text(rows: Rows, node: exp.Expr) -> bool:
    return rows.type_of(node) == "VARCHAR" and texts.sorts_wrongly(
        rows.distinct(node, texts.SAMPLE)
    )


def _results(value: exp.Expr) -> list[exp.Expr]:
    """What an expression can give, without the tests that choose between its cases."""
    if isinstance(value, exp.Case):
        branches = [*(case.args["true"] for case in value.args["ifs"]), value.args.get("default")]
        return [branch for branch in branches if branch]
    return [value]


def _repeats(rows: Rows, number: str, taken: str) -> int:
    return int(
        rows.ask(f"count({number}) FILTER ({taken}) - count(DISTINCT {number}) FILTER ({taken})")[0]
    )


def _units(rows: Rows, unit_columns: Sequence[str], taken: str, by: str) -> list[object]:
    """A column of units, and its values, where rows with different ones were taken together."""
    for name in unit_columns:
        for alias, source in rows.sources.items():
            if name.lower() in source.origins:
                found = f"list(DISTINCT {identifier(alias)}.{identifier(name)}) FILTER ({taken})"
                lists = f"SELECT list_sort(list_distinct({found})) AS units {rows.clauses} {by}"
                if mixed := rows.fetch(f"SELECT units FROM ({lists}) WHERE len(units) > 1 LIMIT 1"):
                    return [name, *mixed[0][0]]
    return []


def _repeating(rows: Rows, taken: str) -> frozenset[str]:
    columns = [
        (f"{identifier(alias)}.{identifier(name)}", origin.columns)
        for alias, source in rows.sources.items()
        for name, origin in source.origins.items()
    ][:MAX_ITEMS]
    cells = ", ".join(f"{sql} AS c{at}" for at, (sql, _) in enumerate(columns))
    tests = ", ".join(f"count(c{at}) > count(DISTINCT c{at})" for at in range(len(columns)))
    every = f"SELECT {cells}, {taken} AS taken {rows.clauses}"
    sample = f"SELECT * FROM ({every}) WHERE taken LIMIT {SAMPLED_ROWS}"
    [found] = rows.fetch(f"SELECT {tests} FROM ({sample})")
    return frozenset().union(
        *(names for (_, names), repeats in zip(columns, found, strict=True) if repeats)
    )
