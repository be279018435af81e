"""Records the last value that each line gave to each name, by adding statements to the program."""

import ast
import builtins
import itertools
from collections.abc import Callable, Collection, Hashable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from .. import wire
from ..answers import assigned_names
from ..codec import encode
from ..convert import typed
from ..limits import MAX_STEPS
from ..values import Opaque

MAX_ITEMS = 30
MAX_TEXT = 200
MAX_STEP_BYTES = 2000

_NUMBERS = frozenset({int, float, bool, type(None)})
_CONTAINERS = (list, tuple, set, frozenset, dict)
_UNCHANGING = (int, float, complex, Decimal, Fraction, date, time, timedelta)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

# Functions from a session's earlier runs still record, under their own run's number.
_records: dict[str, Any] = {}
_runs = itertools.count()


class Tracer:
    def __init__(self, *, enabled: bool) -> None:
        self._enabled = enabled
        self._run = next(_runs)
        self._places: dict[str, tuple[int, str]] = {}
        self._top_level: set[str] = set()
        self._watched: Collection[str] = ()
        _records.clear()

    def instrument(self, tree: ast.Module, watched: Collection[str]) -> None:
        """`watched` names are recorded even when tracing is off."""
        self._watched = watched
        if self._enabled or watched:
            self._visit(tree, top_level=True)
            ast.fix_missing_locations(tree)

    def assigned(self, name: str) -> bool:
        """Whether the program's top level assigned a watched name."""
        return any(key in _records and self._places[key][1] == name for key in self._top_level)

    def steps(self) -> list[Any]:
        if not self._enabled:
            return []
        ours = [(key, value) for key, value in list(_records.items()) if key in self._places]
        return [[*self._places[key], _encode_small(value)] for key, value in ours[:MAX_STEPS]]

    def _visit(self, node: ast.AST, *, top_level: bool) -> None:
        inside = top_level and not isinstance(node, _SCOPES)
        for child in ast.iter_child_nodes(node):
            self._visit(child, top_level=inside)
        if isinstance(node, ast.NamedExpr):
            if key := self._key(node.target, top_level):
                arguments = [ast.Constant(key), node.value]
                node.value = ast.Call(_load("__record__"), arguments, [])
            return
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            # A class body's names may be an enum's members, which change when read.
            if isinstance(block, list) and not isinstance(node, ast.ClassDef):
                block[:] = [
                    part
                    for statement in block
                    for part in (statement, *self._recorders(statement, inside))
                ]
        if isinstance(node, ast.For):
            node.body[:0] = self._recorders(node.target, top_level)

    def _recorders(self, node: ast.AST, top_level: bool) -> Iterator[ast.stmt]:
        for name in assigned_names(node):
            if key := self._key(name, top_level):
                yield ast.copy_location(_recorder(key, name.id), name)

    def _key(self, name: ast.Name, top_level: bool) -> str | None:
        if name.id == "_" or not (self._enabled or name.id in self._watched):
            return None
        key = f"{self._run}:{name.lineno}:{name.id}"
        self._places[key] = name.lineno, name.id
        if top_level:
            self._top_level.add(key)
        return key


def _load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _recorder(key: str, name: str) -> ast.stmt:
    """`__records__[key] = name if __type__(name) in __numbers__ else __snapshot__(name)`.

    Numbers are stored with no call of a Python function, which keeps hot loops quick.
    """
    kind = ast.Call(_load("__type__"), [_load(name)], [])
    is_number = ast.Compare(kind, [ast.In()], [_load("__numbers__")])
    value = ast.IfExp(is_number, _load(name), ast.Call(_load("__snapshot__"), [_load(name)], []))
    return ast.Assign([ast.Subscript(_load("__records__"), ast.Constant(key), ast.Store())], value)


class _Summary:
    """Stands for a large value. It is worded only if it turns out to be the last."""

    __slots__ = ("kind", "size")

    def __init__(self, kind: type, size: tuple[int, ...] = ()) -> None:
        self.kind, self.size = kind, size

    def __repr__(self) -> str:
        name = self.kind.__name__
        if not self.size:
            return name
        unit = "characters" if self.kind is str else "items" if len(self.size) == 1 else "cells"
        return f"{name} of {' × '.join(f'{length:,}' for length in self.size)} {unit}"


def _snapshot(value: Any, depth: int = 0) -> Any:
    """A value as it is now. It never keeps a large object alive, or calls a program's own code."""
    kind = type(value)
    if kind is str or kind is bytes:
        return value if len(value) <= MAX_TEXT else _Summary(kind, (len(value),))
    if kind in _NUMBERS or issubclass(kind, _UNCHANGING):
        return value
    library = kind.__module__.partition(".")[0]
    if kind in _CONTAINERS or (library == "collections" and issubclass(kind, dict)):
        return _snapshot_container(value, depth)
    if library == "sympy" or (library == "numpy" and isinstance(value, Hashable)):
        return value
    if library in ("numpy", "pandas") and hasattr(kind, "shape"):
        return value.copy() if value.size <= MAX_ITEMS else _Summary(kind, value.shape)
    return _Summary(kind)


def _snapshot_container(value: Any, depth: int) -> Any:
    if len(value) > MAX_ITEMS >> depth or depth > 2:
        return _Summary(type(value), (len(value),))
    if isinstance(value, dict):
        return {key: _snapshot(item, depth + 1) for key, item in value.items()}
    if _NUMBERS.issuperset(map(type, value)) or isinstance(value, set | frozenset):
        return type(value)(value)
    return type(value)([_snapshot(item, depth + 1) for item in value])


def _record(key: str, value: Any) -> Any:
    _records[key] = _snapshot(value)
    return value


def _encode_small(value: Any) -> Any:
    if isinstance(value, _Summary):
        return encode(Opaque(value.kind.__name__, repr(value)))
    forms: list[Callable[[Any], Any]] = [lambda whole: typed(whole, MAX_STEP_BYTES)]
    if isinstance(value, Fraction):
        forms.append(float)
    for form in forms:
        try:
            encoded = encode(form(value))
        except Exception:
            continue
        if len(wire.dump(encoded)) <= MAX_STEP_BYTES:
            return encoded
    return encode(Opaque(type(value).__name__, f"a large {type(value).__name__}"))


# Among the builtins, these stay out of the program's globals() and dir().
HELPERS = {
    "__records__": _records,
    "__record__": _record,
    "__type__": type,
    "__numbers__": _NUMBERS,
    "__snapshot__": _snapshot,
}
vars(builtins).update(HELPERS)
