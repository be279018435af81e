"""`Dataset.review`: what can be said of a program that has not run, and so has no row steps."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from workings.analysis.filters import Filter, python_filters, sql_filters
from workings.core.quoting import listed, literal, nearest
from workings.core.table_profile import ColumnProfile, TableProfile
from workings.core.working import Finding, Working
from workings.review.checks.tables import data_not_read
from workings.review.subject import Subject
from workings.review.work import Work

MAX_FINDINGS = 3

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def review_text(tables: Sequence[TableProfile], program: str, *, sql: bool) -> list[Finding]:
    working = Working(program=program, language="sql" if sql else "python")
    work = Work(Subject("", tables=tables, has_inputs=True), working)
    unread = [Finding(code="data-not-read", message=fault.message) for fault in data_not_read(work)]
    filters = python_filters(work.flow.tree) if work.flow else sql_filters(program)
    return unread + list(dict.fromkeys(_empty_filters(tables, filters, sql)))[:MAX_FINDINGS]


def _empty_filters(
    tables: Sequence[TableProfile], filters: Iterator[Filter], sql: bool
) -> Iterator[Finding]:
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
            message = f"No row has {part}{literal(column.name)} {test.relation} {wanted}. {real}"
            yield Finding(code="empty-filter", message=message, line=test.line)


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
