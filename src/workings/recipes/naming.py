"""`recipe save --parameter`: makes a parameter of a value that the programs compare with."""

import ast
import calendar
import re
from collections.abc import Iterator, Sequence

from workings.analysis.names import bound_names
from workings.analysis.syntax import parse, parses
from workings.core.errors import InputError
from workings.core.working import Language
from workings.recipes.parameters import replaced
from workings.recipes.recipe import ParameterValue

_COMPARING = ("between", "eq", "ge", "gt", "isin", "le", "lt", "ne")


def with_name(
    programs: Sequence[tuple[str, Language]], name: str, value: ParameterValue
) -> list[str]:
    """A text is named wherever it stands. A number, only where something is compared with it.

    If some of those comparisons say the name, as `day.month == 6` does, only those are named.
    """
    strictly = [_named(*one, name, value, name.lower()) for one in programs]
    if strictly != [program for program, _ in programs]:
        return strictly
    return [_named(*one, name, value, "") for one in programs]


def _named(program: str, language: Language, name: str, value: ParameterValue, cue: str) -> str:
    if language == "sql":
        for start, end in sorted(_places_in_query(program, value, cue), reverse=True):
            program = f"{program[:start]}${name}{program[end:]}"
    elif language == "python" and parses(program):
        nodes = [node for node in _candidates(parse(program), cue) if _is(node, value)]
        if nodes and name in bound_names(program):
            raise InputError(f"A program has a variable called {name}. Choose another name.")
        program = replaced(program, ((node, name) for node in dict.fromkeys(nodes)))
    return program


def with_placeholder(question: str, name: str, value: ParameterValue) -> str:
    """The question with `{name}` for the value, if it says that just once."""
    spellings = {str(value): f"{{{name}}}"}
    if not isinstance(value, str):
        spellings.setdefault(f"{value:,}", f"{{{name}:,}}")
    if "month" in name.lower() and value in range(1, 13):
        spellings = {calendar.month_name[int(value)]: f"{{{name}:month}}"} | spellings
    for spelling, placeholder in spellings.items():
        pattern = rf"(?<![\w.,{{-]){re.escape(spelling)}(?![\w%]|[-.,/]\d)"
        worded, count = re.subn(pattern, placeholder, question)
        if count == 1:
            return worded
    return question


def _candidates(tree: ast.Module, cue: str) -> Iterator[ast.expr]:
    nodes = list(ast.walk(tree))
    in_formats = {part for n in nodes if isinstance(n, ast.JoinedStr) for part in ast.walk(n)}
    for node in nodes:
        match node:
            case _ if node in in_formats:
                continue
            case ast.Constant(str()):
                yield node
            case ast.Compare() | ast.Call() if cue not in ast.unparse(node).lower():
                continue
            case ast.Compare(left, _, others):
                yield from (item for operand in (left, *others) for item in _items(operand))
            case ast.Call(ast.Attribute(attr=method), arguments) if method in _COMPARING:
                yield from (item for operand in arguments for item in _items(operand))


def _items(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node]


def _is(node: ast.expr, value: ParameterValue) -> bool:
    match node:
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number == value
        case ast.Constant(written):
            return written == value and isinstance(written, bool) == isinstance(value, bool)
    return False


def _places_in_query(query: str, value: ParameterValue, cue: str) -> set[tuple[int, int]]:
    from sqlglot import exp

    from workings.guest.tables.queries.syntax import parse_query

    tree = parse_query(query)
    places = set()
    for node in tree.find_all(exp.Literal) if tree else ():
        test = node.parent if isinstance(node.parent, exp.Predicate) else None
        is_compared = node.is_string or (test is not None and cue in test.sql().lower())
        if is_compared and "start" in node.meta and _is_written(node.name, node.is_string, value):
            places.add((node.meta["start"], node.meta["end"] + 1))
    return places


def _is_written(text: str, is_string: bool, value: ParameterValue) -> bool:
    if is_string or isinstance(value, str):
        return is_string and text == value
    return bool(re.fullmatch(r"\d+\.?\d*", text)) and float(text) == value
