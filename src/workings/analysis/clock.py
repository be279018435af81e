"""Where a program reads the real date."""

import ast
import re

from workings.analysis.syntax import parse

_SQL_COMMENT = re.compile(r"--.*")
_SQL_CLOCK = re.compile(r"(?i)(?<!as )\bcurrent_(date|timestamp)\b|\b(today|now)\(")


def clock_line(program: str, *, sql: bool) -> int | None:
    if sql:
        lines = enumerate(_SQL_COMMENT.sub("", program).split("\n"), 1)
        return next((number for number, line in lines if _SQL_CLOCK.search(line)), None)
    calls = (node for node in ast.walk(parse(program)) if isinstance(node, ast.Call))
    return min((call.lineno for call in calls if _reads_clock(call)), default=None)


def _reads_clock(call: ast.Call) -> bool:
    match call:
        case ast.Call(ast.Attribute(attr="today" | "now" | "utcnow")):
            return True
        case ast.Call(ast.Attribute(attr=name), [ast.Constant("today" | "now"), *_]):
            return name in ("Timestamp", "to_datetime", "datetime64")
    return False
