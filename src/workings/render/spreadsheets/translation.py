"""Python's arithmetic as a spreadsheet formula. It reads the tree, and runs nothing."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

Cells: TypeAlias = "str | list[Cells] | dict[object, Cells]"
"""Where a variable is: one cell's address, or those of its items."""

# How tightly each part of a formula binds.
_COMPARISON, _SUM, _PRODUCT, _POWER, _ATOM = range(5)
_INFIX: dict[type[ast.AST], tuple[str, int]] = {
    ast.Add: ("+", _SUM),
    ast.Sub: ("-", _SUM),
    ast.Mult: ("*", _PRODUCT),
    ast.Div: ("/", _PRODUCT),
    ast.Pow: ("^", _POWER),
    ast.Eq: ("=", _COMPARISON),
    ast.NotEq: ("<>", _COMPARISON),
    ast.Lt: ("<", _COMPARISON),
    ast.LtE: ("<=", _COMPARISON),
    ast.Gt: (">", _COMPARISON),
    ast.GtE: (">=", _COMPARISON),
}
_SAME_NAME = "abs sqrt exp ln log10 sin cos tan asin acos atan degrees radians trunc"
# By a function's name and its number of arguments.
_TEMPLATES = {
    **{(name, 1): f"{name.upper()}({{}})" for name in _SAME_NAME.split()},
    **{
        (name, count): f"{name.upper()}({', '.join(['{}'] * count)})"
        for name in ("pmt", "pv", "fv", "nper", "rate")
        for count in (3, 4, 5)
    },
    ("date", 3): "DATE({}, {}, {})",
    ("round", 1): "ROUND({}, 0)",
    ("round", 2): "ROUND({}, {})",
    ("int", 1): "TRUNC({})",
    ("floor", 1): "INT({})",
    ("ceil", 1): "(-INT(-({})))",
    ("log", 1): "LN({})",
    ("log", 2): "LOG({}, {})",
    ("log2", 1): "LOG({}, 2)",
    ("pow", 2): "POWER({}, {})",
    ("factorial", 1): "FACT({})",
    ("comb", 2): "COMBIN({}, {})",
    ("perm", 2): "PERMUT({}, {})",
}
_OF_MANY = {name: name.upper() for name in ("sum", "min", "max", "median", "gcd", "lcm")} | {
    "fsum": "SUM",
    "len": "COUNTA",
    "mean": "AVERAGE",
    "prod": "PRODUCT",
    "pstdev": "STDEVP",
    "stdev": "STDEV",
}
_CONSTANTS = {"pi": "PI()", "e": "EXP(1)"}
_NUMBER_TYPES = ("float", "Decimal", "Fraction", "str")


class NoFormulaError(Exception):
    """A spreadsheet has nothing that means the same."""


@dataclass(frozen=True)
class Translator:
    variables: dict[str, Cells]
    number: Callable[[float], str] = lambda value: repr(value).upper()
    """Gives a number that the program writes down: as it is, or as a cell."""

    def formula(self, node: ast.expr) -> str:
        return self._text(node)[0]

    def cells(self, node: ast.expr) -> "Cells | None":
        """Those of a variable, or of one of its items."""
        match node:
            case ast.Name(name):
                return self.variables.get(name)
            case ast.Subscript(whole, key) if isinstance(items := self.cells(whole), list | dict):
                try:
                    return items[ast.literal_eval(key)]
                except (ValueError, TypeError, LookupError):
                    return None
            case ast.Call(ast.Attribute(whole, "values"), []):
                items = self.cells(whole)
                return list(items.values()) if isinstance(items, dict) else None
        return None

    def _text(self, node: ast.expr) -> tuple[str, int]:
        if isinstance(cell := self.cells(node), str):
            return cell, _ATOM
        if (value := written_number(node)) is not None:
            text = self.number(value)
            return text, _SUM if text.startswith("-") else _ATOM
        match node:
            case ast.Constant(bool(truth)):
                return str(truth).upper(), _ATOM
            case ast.Constant(str(text)):
                return '"' + text.replace('"', '""') + '"', _ATOM
            case ast.BinOp(left, ast.FloorDiv(), right):
                return f"INT({self.formula(ast.BinOp(left, ast.Div(), right))})", _ATOM
            case ast.BinOp(left, ast.Mod(), right):
                return self._call("MOD", left, right), _ATOM
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in _INFIX
            ):
                sign, binding = _INFIX[type(op)]
                # A spreadsheet works from the left, even through powers.
                return f"{self._part(left, binding)}{sign}{self._part(right, binding + 1)}", binding
            case ast.UnaryOp(ast.USub(), operand):
                # There, -2^2 is 4.
                return f"-{self._part(operand, _ATOM)}", _SUM
        return self._logic_or_call(node), _ATOM

    def _logic_or_call(self, node: ast.expr) -> str:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return self._call("NOT", operand)
            case ast.BoolOp(op, values) if all(isinstance(v, ast.Compare) for v in values):
                return self._call(type(op).__name__.upper(), *values)
            case ast.Compare(left, ops, rights) if len(ops) > 1:
                pairs = zip([left, *rights], ops, rights, strict=False)
                return self._call("AND", *(ast.Compare(a, [op], [b]) for a, op, b in pairs))
            case ast.IfExp(test, body, orelse):
                return self._call("IF", test, body, orelse)
            case ast.Attribute(span, "days"):
                return f"({self.formula(span)})"
            case ast.Attribute(ast.Name("math"), name) | ast.Name(name) if name in _CONSTANTS:
                return _CONSTANTS[name]
            case ast.Call(_, [], [ast.keyword("days", days)]) if self._name(node) == "timedelta":
                return self._part(days, _ATOM)
            case ast.Call(_, arguments, []):
                return self._function(self._name(node), arguments)
        raise NoFormulaError

    def _function(self, name: str, arguments: list[ast.expr]) -> str:
        match name, arguments:
            case _, [only] if name in _NUMBER_TYPES:
                return self._part(only, _ATOM)
            case "Fraction", [over, under]:
                return self._part(ast.BinOp(over, ast.Div(), under), _ATOM)
            case "npv", [rate, flows]:
                # NPV discounts the first flow too, which the library's does not.
                first, *rest = self._items(flows)
                return f"({first}+NPV({self.formula(rate)}, {_joined(rest)}))"
            case "irr", [flows] if "," not in (cells := _joined(self._items(flows))):
                return f"IRR({cells})"
            case _, [items] if name in _OF_MANY:
                return f"{_OF_MANY[name]}({_joined(self._items(items))})"
            case _ if name in _OF_MANY:
                return self._call(_OF_MANY[name], *arguments)
            case _ if template := _TEMPLATES.get((name, len(arguments))):
                return template.format(*map(self.formula, arguments))
        raise NoFormulaError

    def _name(self, call: ast.Call) -> str:
        """A library's function. The program's own may mean anything."""
        match call.func:
            case ast.Name(name) if name not in self.variables:
                return name
            case ast.Attribute(ast.Name(module), name) if module not in self.variables:
                return name
        return ""

    def _items(self, node: ast.expr) -> list[str]:
        items = self.cells(node)
        if isinstance(node, ast.List | ast.Tuple):
            items = list(map(self.formula, node.elts))
        if not (isinstance(items, list) and items and all(isinstance(one, str) for one in items)):
            raise NoFormulaError
        return list(map(str, items))

    def _call(self, function: str, *arguments: ast.expr) -> str:
        return f"{function}({', '.join(map(self.formula, arguments))})"

    def _part(self, node: ast.expr, binding: int) -> str:
        text, own = self._text(node)
        return text if own >= binding else f"({text})"


def written_number(node: ast.expr) -> float | None:
    """The number that the node is, such as `-5`, `15 / 100` or `Decimal("1.50")`."""
    match node:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            return value if abs(value) < 1e300 else None
        case ast.UnaryOp(ast.USub(), operand):
            number = written_number(operand)
            return None if number is None else -number
        case ast.BinOp(ast.Constant() as points, ast.Div(), ast.Constant(100)):
            number = written_number(points)
            return None if number is None else float(f"{number / 100:.15g}")
        case ast.Call(ast.Name("Decimal" | "Fraction"), [ast.Constant(str(digits))]):
            try:
                return float(digits) if math.isfinite(float(digits)) else None
            except ValueError:
                return None
    return None


def _joined(items: list[str]) -> str:
    """Cells that lie one under another become a range."""
    first = items[0].removeprefix("B") if items else ""
    if (
        len(items) > 1
        and first.isdigit()
        and items == [f"B{int(first) + n}" for n in range(len(items))]
    ):
        return f"{items[0]}:{items[-1]}"
    return ", ".join(items)
