"""Counts what a SELECT does with each cell: its matches, its casts and its arithmetic."""

from typing import Any

from sqlglot import exp

from .. import texts
from ..ledger import Ledger, Steps
from .sources import Rows
from .syntax import Comparison, line_of


def count_match(rows: Rows, ledger: Ledger, test: Comparison) -> None:
    node, subject, relation, constants = test
    condition, kind = f"({rows.sql(node)})", rows.type_of(subject)
    cells = [f"CAST({rows.sql(constant)} AS VARCHAR)" for constant in constants]
    total, matched, *wanted = rows.ask("count(*)", f"count(*) FILTER ({condition})", *cells)
    wanted = [value for value in wanted if value is not None]
    if relation == "contains":
        wanted = [word for pattern in wanted for word in texts.search_words(pattern)]
    facts: dict[str, Any] = {"function": relation, "wanted": wanted}
    if kind.startswith("TIMESTAMP"):
        facts["same_day"] = _on_the_day(rows, test)
    elif kind == "VARCHAR" and relation in ("==", "!=", "contains"):
        is_negated = relation == "!=" or bool(node.args.get("negate"))
        passed_over = condition if is_negated else f"NOT {condition}"
        unmatched = rows.distinct(subject, texts.MAX_SEARCHED, passed_over)
        facts["missed"] = texts.other_spellings(unmatched, wanted, relation)
    elif kind == "VARCHAR" and texts.holds_figures(wanted):
        facts["wrong_type"] = texts.sorts_wrongly([*rows.distinct(subject, texts.SAMPLE), *wanted])
    columns, steps = rows.origin([subject])
    rows.steps |= ledger.add(
        line_of(node), "match", total, matched, steps, columns=columns, **facts
    )


def count_cast(rows: Rows, ledger: Ledger, cast: exp.Expr) -> None:
    """`TRY_CAST`, which leaves a blank where it fails."""
    given, converted = rows.sql(cast.this), rows.sql(cast)
    filled, kept = rows.ask(f"count({given})", f"count({converted})")
    lost = rows.distinct(cast.this, texts.MAX_SEARCHED, f"({converted} IS NULL)")
    columns, steps = rows.origin([cast.this])
    facts = {"columns": columns, "function": "try_cast", "missed": texts.with_digits(lost)}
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
