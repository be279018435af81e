"""One read-only DuckDB query, over a view of each table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from workings.core.execution import Failure, Job, Outcome, Runner, TableTask
from workings.core.quoting import Block
from workings.core.working import Answer
from workings.languages.accounting import WATCHER
from workings.languages.base import (
    WARNING,
    Language,
    ParameterValue,
    Profiles,
    Tables,
    as_literal,
    by_name,
)
from workings.languages.sql.outline import Query, chart_in, query_in
from workings.languages.sql.quoting import identifier

# The sandbox sees what is imported here, and loads it ahead of the job.
_SET_UP = f"""\
import duckdb
from workings.languages.sql.query import Query as _Query
_query = _Query(**_arguments)
{WATCHER} = _query.counted
"""
_SCRIPT = """\
import workings
from workings.script import answer_to, connect, refuse_side_effects, save_chart

query = {query}
connection = connect(files, query, now={now!r})
refuse_side_effects(connection, query)
result = answer_to(connection, query, decimal={decimal})
print(workings.Answer.of(result).text)"""
_CELL = """\
{warning}
import workings.script

_query = {query}
_connection = workings.script.connect(workings.script.read_frames({frames}), _query, now={now!r})
workings.script.refuse_side_effects(_connection, _query)
workings.script.shown(workings.script.answer_to(_connection, _query, decimal={decimal}))"""
_NULL = Failure(
    kind="no-result",
    message="The query gave NULL. No row met its conditions, or a blank made each value blank.",
)


class Sql(Language):
    name = "sql"
    needs_tables = follows_rows = True
    quote, parameter_sign = "'", "$"
    parameter = re.compile(r"""'[^']*'|"[^"]*"|--.*|/\*(?s:.*?)(?:\*/|\Z)|\$(?P<name>\w+)""")

    def found_in(self, text: str, blocks: Sequence[Block]) -> str:
        return blocks[-1].text if blocks else query_in(text)

    def clock_line(self, program: str, tables: Profiles) -> int | None:
        return Query(program).clock_line

    async def run(self, job: Job, runner: Runner, tables: Tables | None) -> Outcome:
        outcome = await self.source_rows(job, runner, tables, {})
        is_null = outcome.error and outcome.error.kind == "no-result"
        return outcome.but(error=_NULL) if is_null else outcome

    async def source_rows(
        self, job: Job, runner: Runner, tables: Tables | None, wanted: Mapping[str, Any]
    ) -> Outcome:
        assert tables
        arguments = {
            "wanted": dict(wanted),
            "text": job.code,
            "files": dict(tables.paths),
            "limits": dict(job.limits),
            "unit_columns": list(tables.unit_columns),
            "decimal": job.decimal,
            "now": job.now and str(job.now),
        }
        running = replace(
            job,
            code="result = _query.run()",
            setup=_SET_UP + "import matplotlib\n" * bool(chart_in(job.code)),
            variables={**job.variables, "_arguments": arguments},
            trace=False,
            decimal=False,
            task=TableTask("query", arguments),
        )
        return await runner.run(tables.with_files(running))

    def outline(self, program: str, tables: Profiles) -> Query:
        return Query(program)

    def left_behind(self, program: str, answer: Answer) -> None:
        return None

    def with_parameter(
        self, program: str, name: str, value: ParameterValue, cue: str | None
    ) -> str:
        for start, end in sorted(_places_in_query(program, value, cue), reverse=True):
            program = f"{program[:start]}${name}{program[end:]}"
        return program

    def look_up(self, table: str, column: str, label_column: str, label: str) -> str:
        table, column, key = map(identifier, (table, column, label_column))
        cell = f"(SELECT {column} FROM {table} WHERE {key} = {self._literal(label)})"
        return f"coalesce({cell}, error({self._literal(f'There is no {label}')}))"

    def counts_columns(self, program: str) -> bool:
        return bool(re.search(r"#\d", program))

    def rows_taken(self, program: str) -> set[int]:
        """A limit with no order takes the file's first rows."""
        found = re.search(r"(?i)\blimit\s+(\d{1,9})(?:\s+offset\s+(\d{1,9}))?", program)
        if not found or re.search(r"(?i)\b(where|order\s+by|group\s+by)\b", program):
            return set()
        return {(first := int(found[2] or 0)), first + int(found[1]) - 1}

    def takes_every_column(self, program: str) -> bool:
        return Query(program).takes_every_column

    def script(self, job: Job, *, prints: bool = True) -> str:
        chart = f"\nsave_chart(result, {kind!r})" if (kind := chart_in(job.code)) else ""
        return _SCRIPT.format(**_fields(job)) + chart

    def cell(self, job: Job, frames: Sequence[str]) -> str:
        return _CELL.format(warning=WARNING, frames=by_name(frames), **_fields(job))


def _fields(job: Job) -> dict[str, Any]:
    return {"query": as_literal(job.code), "decimal": job.decimal, "now": job.now and str(job.now)}


def _places_in_query(query: str, value: ParameterValue, cue: str | None) -> set[tuple[int, int]]:
    from sqlglot import exp

    from workings.languages.sql.syntax import parse_query

    tree = parse_query(query)
    places = set()
    for node in tree.find_all(exp.Literal) if tree else ():
        test = node.parent if isinstance(node.parent, exp.Predicate) else None
        is_compared = node.is_string or cue is None or (test and cue in test.sql().lower())
        if is_compared and "start" in node.meta and _is_written(node.name, node.is_string, value):
            places.add((node.meta["start"], node.meta["end"] + 1))
    return places


def _is_written(text: str, is_string: bool, value: ParameterValue) -> bool:
    if is_string or isinstance(value, str):
        return is_string and text == value
    return bool(re.fullmatch(r"\d+\.?\d*", text)) and float(text) == value


LANGUAGE = Sql()
