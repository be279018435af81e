"""Faults that only the data can show: a program that ignores it, and a filter that finds none."""

import ast
import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from workings.analysis.filters import Filter, python_filters, sql_filters, sql_text
from workings.core.quoting import listed, literal, nearest
from workings.core.table_profile import ColumnProfile, TableProfile
from workings.review.checks.table import Fault, check
from workings.review.work import Work

MAX_FINDINGS = 3

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# Ways to reach the tables other than by a variable's name, as `duckdb.sql("FROM df")` does.
_INDIRECT = re.compile(r"(?i:\b(from|join)\s+\"?df\b)|^(df|tables)$|^inputs/")


@check(
    "data-not-read",
    meaning="The program never reads the tables.",
    weight=-3.0,
    repair=True,
    observed=True,
    fails="grounded",
)
def data_not_read(work: Work) -> Iterator[Fault]:
    tables = work.question.tables
    # A follow-up may rightly use only what an earlier turn read.
    if not tables or work.question.is_follow_up or not (work.is_sql or work.flow):
        return
    if not (
        _reads(work.flow.tree.body, {"df", "tables"})
        if work.flow
        else _query_reads(tables, work.program)
    ):
        yield Fault(
            f"The program never reads the data: `df` holds all {tables[0].rows} rows, "
            "and the profile shows only a few."
        )


@check("empty-filter", meaning="No row has the value that a filter looks for.", weight=-2.0)
def empty_filter(work: Work) -> Iterator[Fault]:
    if tables := work.question.tables:
        filters = python_filters(work.flow.tree) if work.flow else sql_filters(work.program)
        yield from list(dict.fromkeys(_empty_filters(tables, filters, work.is_sql)))[:MAX_FINDINGS]


def _query_reads(tables: Sequence[TableProfile], query: str) -> bool:
    names = "|".join(re.escape(name) for name in ("df", *(table.name for table in tables)))
    start = r"\b(from|join|pivot|unpivot|summarize|describe|table)\b"
    return bool(re.search(rf"{start}.*(?<!\w)({names})(?!\w)", sql_text(query), re.I | re.S))


def _reads(statements: list[ast.stmt], given: set[str]) -> bool:
    """Whether `df` or `tables` is used before the program replaces it with something of its own."""
    for statement in statements:
        if isinstance(statement, ast.FunctionDef) and _reads(statement.body, set(given)):
            return True
        for node in ast.walk(
            statement.args if isinstance(statement, ast.FunctionDef) else statement
        ):
            match node:
                case ast.Name(id=name, ctx=ast.Load()) if name in given:
                    return True
                case ast.AugAssign(target=ast.Name(id=name)) if name in given:
                    return True
                case ast.Constant(value=str(text)) if given and _INDIRECT.search(text):
                    return True
        if isinstance(statement, ast.Assign):
            given -= {target.id for target in statement.targets if isinstance(target, ast.Name)}
    return False


def _empty_filters(
    tables: Sequence[TableProfile], filters: Iterator[Filter], sql: bool
) -> Iterator[Fault]:
    def key(name: str) -> str:
        return name.casefold() if sql else name

    for test in filters:
        columns = [c for table in tables for c in table.columns if key(c.name) == key(test.column)]
        if columns and all(_matches_nothing(test, column) for column in columns):
            column = columns[0]
            if column.values:
                near = nearest(str(test.value), column.values)
                real = f"The nearest values are {listed(near, 300)}."
            else:
                real = f"It runs from {' to '.join(column.extremes)}."
            wanted = literal(test.value) if isinstance(test.value, str) else test.value
            part = f"the {test.part} of " if test.part == "year" else ""
            yield Fault(
                f"No row has {part}{literal(column.name)} {test.relation} {wanted}. {real}",
                test.line,
            )


def _matches_nothing(test: Filter, column: ColumnProfile) -> bool:
    if column.values:
        values = map(getattr(str, test.part), column.values) if test.is_cased else column.values
        if test.relation == "containing":
            return not any(str(test.value) in value for value in values)
        return test.relation == "==" and test.part != "year" and _is_absent(test, set(values))
    with suppress(ValueError, TypeError, IndexError):
        wanted, least, greatest = _on_one_scale(test, column)
        if test.relation == "==":
            return not least <= wanted <= greatest
        compare = _COMPARISONS.get(test.relation)
        return bool(compare and not (compare(least, wanted) or compare(greatest, wanted)))
    return False


def _is_absent(test: Filter, values: set[str]) -> bool:
    # SQL compares a number with text by converting the text.
    return test.value not in values and (isinstance(test.value, str) or not test.converts)


def _on_one_scale(test: Filter, column: ColumnProfile) -> list[float]:
    ends = column.extremes[0], column.extremes[-1]
    if column.type in ("integer", "number") and not test.part:
        return [float(test.value), *map(float, ends)]
    if test.part == "year":
        return [float(test.value), *(datetime.fromisoformat(end).year for end in ends)]
    moments = (datetime.fromisoformat(str(text)) for text in (test.value, *ends))
    return [(moment.replace(tzinfo=None) - datetime.min).total_seconds() for moment in moments]
