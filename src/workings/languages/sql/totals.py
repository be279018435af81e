"""Counts what a SELECT does with its cells: its matches, casts, arithmetic and aggregates."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from workings.core.limits import MAX_ITEMS
from workings.languages import accounting
from workings.languages.accounting import SAMPLED_ROWS, Ledger, Steps
from workings.languages.sql.quoting import identifier
from workings.languages.sql.sources import Rows
from workings.languages.sql.syntax import Comparison, line_of

_NAMES = {"avg": "mean", "countif": "count", "argmax": "idxmax", "argmin": "idxmin"}
_NAMES |= {"anyvalue": "any_value"}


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
    function, value = _what_is_taken(node)
    tests = [
        f"({rows.sql(value)})" if node.key == "countif" else f"({rows.sql(value)}) IS NOT NULL"
    ]
    call = node.parent if isinstance(node.parent, exp.IgnoreNulls) else node
    if isinstance(call.parent, exp.Filter):
        tests.append(f"({rows.sql(call.parent.expression.this)})")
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
    if function == "any_value" and not node.find(exp.Order):
        facts["missed"] = _passed_over(rows, value, taken, by)
    return ledger.add(line_of(node), "aggregate", count, groups, steps, **facts)


def _what_is_taken(node: exp.Expr) -> tuple[str, exp.Expr]:
    """An aggregate's name as pandas has it, and what it takes from each row."""
    function = _NAMES.get(node.key, node.key)
    value = node.this.this if isinstance(node.this, exp.Order) else node.this
    if isinstance(value, exp.Distinct):
        return "nunique" if function == "count" else f"{function} distinct", value.expressions[0]
    if isinstance(node, exp.ArgMax | exp.ArgMin):
        return function, node.expression
    return function, exp.Literal.number(1) if value is None or value.is_star else value


def sorts_as_text(rows: Rows, node: exp.Expr) -> bool:
    return rows.type_of(node) == "VARCHAR" and accounting.sorts_wrongly(
        rows.distinct(node, accounting.SAMPLE)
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


def _passed_over(rows: Rows, value: exp.Expr, taken: str, by: str) -> list[object]:
    """Two values that differ, in a group from which any one was taken."""
    ends = [f"{end}({rows.sql(value)}) FILTER ({taken})" for end in ("min", "max")]
    having = rows.sql(rows.select.args["having"]) if rows.select.args.get("having") else ""
    # HAVING may use the names of what the query shows.
    shown = ", ".join([*ends, *map(rows.sql, rows.select.expressions)])
    groups = f"SELECT {shown} {rows.clauses} {by} {having}"
    found = rows.fetch(f"SELECT #1, #2 FROM ({groups}) WHERE #1 <> #2 LIMIT 1")
    return list(found[0]) if found else []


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


def count_partners(rows: Rows, ledger: Ledger, node: exp.In) -> None:
    """`x IN (SELECT ...)`, where one of the subquery's rows may answer for several."""
    ours = f"SELECT {rows.sql(node.this)} AS v, count(*) AS n {rows.clauses} GROUP BY 1"
    theirs = f"SELECT v, count(*) AS m FROM {rows.sql(node.args['query'])} AS t(v) GROUP BY 1"
    sums = "coalesce(sum(n), 0), coalesce(sum(greatest(n - m, 0)), 0)"
    [(matched, shared)] = rows.fetch(f"SELECT {sums} FROM ({ours}) JOIN ({theirs}) USING (v)")
    columns, steps = rows.origin([node.this])
    facts = {"columns": columns, "function": "in", "shared": shared}
    ledger.add(line_of(node), "match", rows.count, matched, steps, **facts)


def count_match(rows: Rows, ledger: Ledger, test: Comparison) -> None:
    node, subject, relation, constants = test
    condition, kind = f"({rows.sql(node)})", rows.type_of(subject)
    cells = [f"CAST({rows.sql(constant)} AS VARCHAR)" for constant in constants]
    total, matched, *wanted = rows.ask("count(*)", f"count(*) FILTER ({condition})", *cells)
    wanted = [value for value in wanted if value is not None]
    if relation == "contains":
        wanted = [word for pattern in wanted for word in accounting.search_words(pattern)]
    facts: dict[str, Any] = {"function": relation, "wanted": wanted}
    if kind.startswith("TIMESTAMP"):
        facts["same_day"] = _on_the_day(rows, test)
    elif kind == "VARCHAR" and relation in ("==", "!=", "contains"):
        is_negated = relation == "!=" or bool(node.args.get("negate"))
        passed_over = condition if is_negated else f"NOT {condition}"
        unmatched = rows.distinct(subject, accounting.MAX_SEARCHED, passed_over)
        facts["missed"] = accounting.other_spellings(unmatched, wanted, relation)
    elif kind == "VARCHAR" and accounting.holds_figures(wanted):
        facts["wrong_type"] = accounting.sorts_wrongly(
            [*rows.distinct(subject, accounting.SAMPLE), *wanted]
        )
    columns, steps = rows.origin([subject])
    rows.steps |= ledger.add(
        line_of(node), "match", total, matched, steps, columns=columns, **facts
    )


def count_cast(rows: Rows, ledger: Ledger, cast: exp.Expr) -> None:
    """`TRY_CAST`, which leaves a blank where it fails."""
    given, converted = rows.sql(cast.this), rows.sql(cast)
    filled, kept = rows.ask(f"count({given})", f"count({converted})")
    lost = rows.distinct(cast.this, accounting.MAX_SEARCHED, f"({converted} IS NULL)")
    columns, steps = rows.origin([cast.this])
    facts = {"columns": columns, "function": "try_cast", "missed": accounting.with_digits(lost)}
    rows.steps |= ledger.add(line_of(cast), "coerce", filled, kept, steps, **facts)


def count_sum_of_columns(rows: Rows, ledger: Ledger, node: exp.Expr) -> Steps:
    """`a + b` or `a - b`, which is blank where either is."""
    left, right = node.this, node.expression
    if not (left.find(exp.Column) and right.find(exp.Column)) or node.find(exp.AggFunc, exp.Window):
        return frozenset()
    one_blank = f"(({rows.sql(left)}) IS NULL) <> (({rows.sql(right)}) IS NULL)"
    total, blanks = rows.ask("count(*)", f"count(*) FILTER ({one_blank})")
    columns, steps = rows.origin([node])
    facts = {"columns": columns, "function": node.key, "blanks": blanks}
    return ledger.add(line_of(node), "calculate", total, total - blanks, steps, **facts)


def _on_the_day(rows: Rows, test: Comparison) -> int:
    """How many rows fall on a bound's day, and on the other side of it from the day's start."""
    if test.relation in (">=", "!="):
        return 0
    moment, bound = rows.sql(test.subject), f"CAST({rows.sql(test.constants[-1])} AS TIMESTAMP)"
    side = f"{bound} = last_day({bound})" if test.relation == "<" else f"({moment}) > {bound}"
    return int(rows.ask(f"count(*) FILTER (date_trunc('day', {moment}) = {bound} AND {side})")[0])
