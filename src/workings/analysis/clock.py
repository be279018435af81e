"""Where a program reads the real date."""

import ast

from workings.analysis.queries import Query
from workings.analysis.syntax import parse


def clock_line(program: str, *, sql: bool) -> int | None:
    if sql:
        return Query(program).clock_line
    calls = (node for node in ast.walk(parse(program)) if isinstance(node, ast.Call))
    return min((call.lineno for call in calls if _reads_clock(call)), default=None)


def _reads_clock(call: ast.Call) -> bool:
    match call:
        case ast.Call(ast.Attribute(attr="today" | "now" | "utcnow")):
            return True
        case ast.Call(ast.Attribute(attr=name), [ast.Constant("today" | "now"), *_]):
            return name in ("Timestamp", "to_datetime", "datetime64")
    return False
