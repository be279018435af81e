"""Slips with only one possible correction, mended without spending a model call."""

import ast
import re
import tokenize
from collections.abc import Set
from io import StringIO

from workings.analysis.names import bound_names, free_names
from workings.analysis.syntax import parses, shared_tree
from workings.core.numerals import CURRENCY_SIGNS
from workings.guest.trees import walk

USUAL_IMPORTS = {
    "math": "import math",
    "statistics": "import statistics",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "sp": "import sympy as sp",
    "pyxirr": "import pyxirr",
    **{name: f"from pyxirr import {name}" for name in ("pmt", "npv", "irr", "xirr", "xnpv")},
    "Counter": "from collections import Counter",
    "Decimal": "from decimal import Decimal",
    "Fraction": "from fractions import Fraction",
    "date": "from datetime import date",
    "timedelta": "from datetime import timedelta",
    "relativedelta": "from dateutil.relativedelta import relativedelta",
}
_IN_STUBS = ("Any", "Literal", "NotRequired", "TypedDict")
# As in `area = 6 * 6 = 36 square metres`.
_WORKED_OUT = re.compile(
    r"(?P<step>\s*\w+ = [^=#'\"]*[-+*/][^=#'\"]*?)"
    rf" = [{CURRENCY_SIGNS}]?-?\d[\d,.]*%?(?: [a-z]+)* *(?P<comment>#.*)?"
)
# Python's own words that are also everyday nouns, as in `break = 45` and `yield = 0.04`.
_RESERVED_NAME = re.compile(r"(?m)^ *(break|class|import|lambda|pass|raise|return|yield) *=(?!=)")


def mend(program: str, *, defined: Set[str], shapes: Set[str] = frozenset()) -> str:
    """The program without reserved names or the model's own sums, and with forgotten imports.

    `shapes` are types that the model was shown as typed dicts, and so may use.
    """
    if not parses(program):
        mended = _without_reserved_names("\n".join(map(_without_own_sum, program.split("\n"))))
        if not parses(mended):
            return program
        program = mended
    # A star may supply any name, and nothing may come before an import from the future.
    if "*" in defined | bound_names(program) or "__future__" in program:
        return program
    free = free_names(program) - defined
    missing = free & _used_as_library(shared_tree(program))
    imports = [line for name, line in USUAL_IMPORTS.items() if name in missing]
    imports += (f"from typing import {name}" for name in _IN_STUBS if shapes and name in free)
    return "\n".join([*imports, *(f"{name} = dict" for name in sorted(free & shapes)), program])


def _without_own_sum(line: str) -> str:
    match = _WORKED_OUT.fullmatch(line)
    return "  ".join(filter(None, match.group("step", "comment"))) if match else line


def _without_reserved_names(program: str) -> str:
    """With `break_` for `break`, unless the program also uses that word as Python does."""
    words, lines = set(_RESERVED_NAME.findall(program)), program.split("\n")
    if not words or any(re.search(rf"\b{word}_\b", program) for word in words):
        return program
    try:
        tokens = list(tokenize.generate_tokens(StringIO(program).readline))
    except (tokenize.TokenError, SyntaxError):
        return program
    for token in reversed(tokens):
        if token.type == tokenize.NAME and token.string in words:
            row, column = token.end
            lines[row - 1] = f"{lines[row - 1][:column]}_{lines[row - 1][column:]}"
    renamed = "\n".join(lines)
    if not parses(renamed):
        return program
    statements = (
        ast.unparse(node) for node in walk(shared_tree(renamed)) if type(node) is ast.Expr
    )
    lost_one = any(text.startswith(f"{word}_") for text in statements for word in words)
    return program if lost_one else renamed


def _used_as_library(tree: ast.Module) -> set[str]:
    """`math.ceil(...)` wants an import, but `math + science` wants a variable."""
    used = (
        node.value if isinstance(node, ast.Attribute) else node.func
        for node in walk(tree)
        if isinstance(node, ast.Attribute | ast.Call)
    )
    return {node.id for node in used if isinstance(node, ast.Name)}
