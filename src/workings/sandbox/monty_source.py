"""The source that Monty runs around a program, and the notes added to the program's own lines."""

import ast
import builtins
import copy
import inspect
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from workings.core import codec
from workings.core.execution import Job, Step
from workings.core.limits import MAX_STEP_ITEMS, MAX_STEP_TEXT, MAX_STEPS
from workings.languages.python.noise import scalars
from workings.languages.python.noise.rewriting import Noiseless, Rounding
from workings.languages.python.syntax import free_names, parse
from workings.languages.python.trees import ANSWER_NAMES, assigned_names
from workings.languages.python.values import TooLarge, typed

_LOOK_UPS = "".join(
    f"""
    try:
        found["{name}"] = {name}
    except NameError:
        pass"""
    for name in ANSWER_NAMES
)

PRELUDE = f"""
import random as __random__
__random__.seed(__seed__)
ToolError = RuntimeError

def __answers__():
    found = {{}}{_LOOK_UPS}
    return found

def __note__(line, name, value, top_level):
    if top_level:
        __earlier__.pop(name, None)
    if isinstance(value, (str, bytes, list, tuple, set, dict)):
        size = len(value)
        if size > ({MAX_STEP_TEXT} if isinstance(value, str) else {MAX_STEP_ITEMS}):
            value = type(value).__name__ + " of " + str(size) + " items"
        elif isinstance(value, (list, set, dict)):
            value = value.copy()
    __steps__[(line, name)] = value

def __named__():
    for name, value in __answers__().items():
        is_function = type(value) is type(__named__)
        if value is not None and value is not __earlier__.get(name) and not is_function:
            return value
"""
BEFORE_PROGRAM = "__steps__ = {}\n__earlier__ = __answers__()"

_MAX_STEP_PARTS = 500


_SIGNS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "pow": "**",
    "floordiv": "//",
    "mod": "%",
}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
# Monty's counterpart of `noise.operations`, which has only numbers and text to deal with.
# The builtins are taken before a session's first program can give their names to its variables.
_DECIMAL_PRELUDE = """
def __decimals__({builtins}):
{scalars}
    import decimal
    decimal.getcontext().rounding = ROUND_HALF_UP

    def on_meant(function):
        return lambda *args, **options: function(*meant(args), **options)

    def total(terms, start=0):
        terms = list(terms)
        return noted(sum(terms, start), terms, True)

    def divide(left, right):
        return divided(lambda a, b: a // b, left, right), divided(lambda a, b: a % b, left, right)

    pairs = [(round, half_away), (format, formatted), (sum, total), (divmod, divide)]
    pairs += [(set, lambda items=(): set(merged_keys(items)))]
    pairs += [(f, on_meant(f)) for f in (int, str, print, math.floor, math.ceil, math.trunc)]

    def fill(template, /, *args, **options):
        if isinstance(template, str):
            return filled(template, *args, **options)
        return template.format(*args, **options)

    def counterpart(function):
        for usual, ours in pairs:
            if function is usual:
                return ours
        return function

    truth = lambda x: meant(x) if isinstance(x, float) else x
    keyed = as_key, count
    return counterpart, formatted, fill, meant, among, compared, divided, noted, truth, *keyed

try:
    __meant__
except NameError:
    (__counterpart__, __formatted__, __filled__, __meant__, __decimal_among__, __compared__,
        __divided__, __noted__, __truth__, __as_key__, __count__) = __decimals__({builtins})
"""
_BUILTINS = (
    "abs, any, dict, divmod, enumerate, float, format, int, len, list, max, min, print, range, "
    "round, set, str, sum, tuple, type, zip"
)
_OPERATOR = """
def __decimal_{name}__(left, right):
    return {result}

def __decimal_i{name}__(left, right):
    if isinstance(left, list):
        left {sign}= right
        return left
    return {result}
"""


@cache
def decimal_prelude() -> str:
    """What a program calls once it is rewritten for decimal arithmetic."""
    source = textwrap.indent(inspect.getsource(scalars), "    ")
    parts = [_DECIMAL_PRELUDE.format(scalars=source, builtins=_BUILTINS)]
    for name, sign in _SIGNS.items():
        result = f"__noted__(left {sign} right, (left, right), {sign in '+-'})"
        if sign in ("//", "%"):
            result = f"__divided__(lambda a, b: a {sign} b, left, right)"
            result = f"__noted__({result}, (left,), True)"
        parts.append(_OPERATOR.format(name=name, sign=sign, result=result))
    for name, sign in _RELATIONS.items():
        parts.append(
            f"__decimal_{name}__ = lambda l, r: __compared__(lambda a, b: a {sign} b, l, r)"
        )
    return "\n".join(parts)


def program(job: Job, tree: ast.Module) -> str:
    """The job's code as Monty is to run it, with each line where it was."""
    code = job.code
    if job.decimal:
        # A call for each operator would slow a long search over integers, and mend nothing.
        is_plain = _only_counts(tree) and not (job.tools or free_names(code) - set(dir(builtins)))
        rewriter = Rounding(tree) if is_plain else _ForMonty(tree, job)
        # An expression too deep to write back runs as it is.
        with suppress(RecursionError, SyntaxError):
            rewritten = _rewritten(code, tree, rewriter)
            code, tree = rewritten, parse(rewritten)
    return _noted(code, tree, trace=job.trace)


class _ForMonty(Noiseless):
    """Monty cannot hold a method as a value, and its tools are called from outside it."""

    def __init__(self, tree: ast.Module, job: Job) -> None:
        super().__init__(tree)
        self._tools = job.tools.names if job.tools else ()

    def visit_Attribute(self, node: ast.Name | ast.Attribute) -> ast.expr:
        is_math = isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "math"
        return super().visit_Name(node) if is_math else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node.func:
            case ast.Attribute(value=template, attr="format"):
                node.func = ast.Name("__filled__", ast.Load())
                node.args.insert(0, template)
            case ast.Attribute(attr=name):
                return self.with_keys_watched(node, name)
            case ast.Name(id=name) if name in self._tools:
                given = self.call("__meant__", ast.Tuple(node.args, ast.Load()), at=node)
                node.args = [ast.Starred(given, ast.Load())]
                for keyword in node.keywords:
                    keyword.value = self.call("__meant__", keyword.value, at=node)
            case ast.Name():
                return super().visit_Call(node)
        return node


def _only_counts(tree: ast.Module) -> bool:
    nodes = list(ast.walk(tree))
    has_loop = any(isinstance(n, ast.While) or getattr(n, "id", "") == "range" for n in nodes)
    return has_loop and not any(
        isinstance(node, ast.Div)
        or isinstance(getattr(node, "value", 0), float)
        or getattr(node, "id", "") == "float"
        for node in nodes
    )


def _rewritten(code: str, tree: ast.Module, rewriter: Rounding) -> str:
    lines = code.encode(errors="replace").splitlines(keepends=True)
    pieces = sorted(_pieces(tree), key=lambda piece: (piece.lineno, piece.col_offset))
    for piece in reversed(pieces):
        text = ast.unparse(rewriter.rewrite(copy.deepcopy(piece)))
        if text == ast.unparse(piece):
            continue
        first, last = piece.lineno - 1, (piece.end_lineno or 1) - 1
        before, after = lines[first][: piece.col_offset], lines[last][piece.end_col_offset :]
        padding = " \\\n" * (last - first)
        lines[first : last + 1] = (before + (text + padding).encode() + after).splitlines(True)
    return b"".join(lines).decode()


def _pieces(node: ast.AST) -> Iterator[ast.expr | ast.AugAssign]:
    """The outermost parts that can be written back by themselves."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr | ast.AugAssign):
            yield child
        elif not isinstance(child, ast.pattern):
            yield from _pieces(child)


def _noted(code: str, tree: ast.Module, *, trace: bool) -> str:
    """The program with a note after each assignment, on the same line, so numbers stay true."""
    lines = code.encode(errors="replace").splitlines(keepends=True)
    notes = [
        (statement.end_lineno or 1, statement.end_col_offset or 0, name, top_level)
        for statement, top_level in _statements(tree)
        for name in assigned_names(statement)
        if trace or name.id in ANSWER_NAMES
    ]
    notes.sort(key=lambda note: note[:2])
    for line, column, name, top_level in reversed(notes):
        note = f"; __note__({name.lineno}, {name.id!r}, {name.id}, {top_level})".encode()
        lines[line - 1] = lines[line - 1][:column] + note + lines[line - 1][column:]
    return b"".join(lines).decode()


def read_steps(recorded: Any) -> tuple[Step, ...]:
    """The program can rebind the record, so whatever does not fit is left out."""
    steps = []
    for place, value in list(recorded.items())[:MAX_STEPS] if isinstance(recorded, dict) else ():
        with suppress(TooLarge, LookupError, TypeError, ValueError):
            small = codec.decode(codec.encode(typed(value, _MAX_STEP_PARTS)))
            steps.append(Step(line=place[0], name=place[1], value=small))
    return tuple(steps)


def _statements(node: ast.AST, top_level: bool = True) -> Iterator[tuple[ast.stmt, bool]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt) and not isinstance(node, ast.ClassDef):
            yield child, top_level
        if not isinstance(child, ast.expr):
            is_scope = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef)
            yield from _statements(child, top_level and not is_scope)
