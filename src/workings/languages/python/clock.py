"""Where a program reads the clock, and the same program with the run's own moment written in.

The text is changed, and not the libraries, so that it holds in every sandbox and in a script.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from workings.languages.python.syntax import parse, parses

_MAY_READ = re.compile(r"now|today|time")
_CLASSES = ("date", "datetime", "Timestamp", "Period")
_MOMENTS = ("now", "today", "utcnow")
_PARSERS = {"Timestamp", "to_datetime", "datetime64", "Period", "date_range", "bdate_range"}
_TAKE_A_TIME = {("localtime", 0), ("gmtime", 0), ("ctime", 0), ("strftime", 1)}

Reading = tuple[ast.expr, str]
"""What reads the clock, and the text to stand in its place."""


def clock_line(program: str) -> int | None:
    return min((node.lineno for node, _ in _readings(program, datetime.now())), default=None)


def with_clock_at(program: str, now: datetime | None) -> str:
    """Each line keeps its number."""
    if not (now and _MAY_READ.search(program) and parses(program)):
        return program
    text, starts, last = program.encode(), [0], len(program.encode())
    for line in text.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    edits = [
        (starts[n.lineno - 1] + n.col_offset, starts[n.end_lineno - 1] + n.end_col_offset, new)
        for n, new in _readings(program, now)
        if n.end_lineno and n.end_col_offset
    ]
    for start, end, new in sorted(edits, reverse=True):
        if end <= last:
            breaks = b"\n" * text.count(b"\n", start, end)
            text, last = b"%s(%s%s)%s" % (text[:start], new.encode(), breaks, text[end:]), start
    # Python 3.11 can misplace what is inside an f-string.
    return changed if parses(changed := text.decode(errors="replace")) else program


def _readings(program: str, now: datetime) -> Iterator[Reading]:
    nodes = list(ast.walk(parse(program)))
    names = _Names(nodes)
    calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    moments = (n for n in nodes if isinstance(n, ast.Attribute) and n.attr in _MOMENTS)
    used = (*calls, *filter(names.is_imported, moments))
    named = {node: ("", *names.path_of(node))[-2:] for node in used}
    # Two readings of `time.time` measure how long something takes.
    is_timing = sum(named[called] == ("time", "time") for called in calls) > 1
    for node, (owner, name) in named.items():
        is_moment = isinstance(node, ast.Attribute) and owner in _CLASSES and name in _MOMENTS
        if not (call := calls.get(node)):
            if is_moment:
                # It is passed on, as in `default_factory=date.today`, or is given to a class.
                call = ast.Call(node, [ast.Name("*args"), ast.Name("**named")], [])
                function = f"lambda *args, **named: {_moment(call, owner, name, now)}"
                yield node, f"staticmethod({function})" if "class " in program else function
        elif name in _PARSERS:
            yield from _words_for_now(program, call, name, now)
        elif is_moment:
            yield call, _moment(call, owner, name, now)
        elif (owner, name, is_timing) == ("time", "time", False):
            yield call, str(now.timestamp())
        elif owner == "time" and (name, len(call.args)) in _TAKE_A_TIME:
            given = now.timetuple()[:] if call.args else now.timestamp()
            yield call, f"{ast.unparse(call)[:-1]}{', ' * len(call.args)}{given})"


class _Names:
    """What a program's names stand for, through its imports and plain assignments."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        stored = (n for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store))
        self._bound = Counter(getattr(node, "id", "") for node in stored)
        self._bound.update(node.arg for node in nodes if isinstance(node, ast.arg))
        self._paths: dict[str, list[str]] = {}
        for node in nodes:
            match node:
                case ast.Import() | ast.ImportFrom():
                    home = [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
                    self._paths |= {n.asname or n.name: [*home, n.name] for n in node.names}
                case ast.Assign(targets=[ast.Name(id=name)]) if self._bound[name] == 1:
                    if self.is_imported(node.value):
                        self._paths[name], self._bound[name] = self.path_of(node.value), 0

    def path_of(self, node: ast.AST) -> list[str]:
        """Its last names, as in `["date", "today"]`."""
        if isinstance(node, ast.Attribute):
            owner = node.value
            earlier = [owner.attr] if isinstance(owner, ast.Attribute) else self.path_of(owner)
            return [*earlier[-1:], node.attr]
        return self._paths.get(name := getattr(node, "id", ""), [name])

    def is_imported(self, node: ast.AST) -> bool:
        """Whether it reads an import, by a name that the program gives to nothing else."""
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        while isinstance(node, ast.Attribute):
            node = node.value
        name = getattr(node, "id", "")
        return is_read and name in self._paths and not self._bound[name]


def _moment(call: ast.Call, owner: str, name: str, now: datetime) -> str:
    kind = ast.unparse(call.func).rpartition(".")[0]
    given = ", ".join(map(ast.unparse, (*call.args, *call.keywords)))
    if owner == "Period":
        return f"{kind}('{now.replace(tzinfo=None)}', {given})"
    if name == "utcnow":
        return f"{kind}.utcfromtimestamp({now.timestamp()})"
    if given:
        return f"{kind}.fromtimestamp({now.timestamp()}, {given})"
    return f"{kind}{now.timetuple()[: 3 if owner == 'date' else 6]}"


def _words_for_now(program: str, call: ast.Call, name: str, now: datetime) -> Iterator[Reading]:
    is_zoned = any(keyword.arg in ("tz", "utc") for keyword in call.keywords)
    for given in (*call.args, *(keyword.value for keyword in call.keywords)):
        if isinstance(given, ast.Constant) and given.value in ("now", "today"):
            is_day = (name, given.value) == ("datetime64", "today")
            moment = now.date() if is_day else now if is_zoned else now.replace(tzinfo=None)
            # In its own quotes, since it may stand in an f-string.
            quote = (ast.get_source_segment(program, given) or "'")[-1]
            yield given, f"{quote}{moment}{quote}"
