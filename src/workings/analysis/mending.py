"""Slips with only one possible correction, mended without spending a model call."""

import ast
import re
from collections.abc import Set

from workings.analysis.names import bound_names, free_names
from workings.analysis.syntax import parse, parses
from workings.core.numerals import CURRENCY_SIGNS

USUAL_IMPORTS = {
    "math": "import math",
    "statistics": "import statistics",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "sp": "import sympy as sp",
    "Counter": "from collections import Counter",
    "Decimal": "from decimal import Decimal",
    "Fraction": "from fractions import Fraction",
    "date": "from datetime import date",
    "timedelta": "from datetime import timedelta",
    "relativedelta": "from dateutil.relativedelta import relativedelta",
}
# As in `area = 6 * 6 = 36 square metres`.
_WORKED_OUT = re.compile(
    r"(?P<step>\s*\w+ = [^=#'\"]*[-+*/][^=#'\"]*?)"
    rf" = [{CURRENCY_SIGNS}]?-?\d[\d,.]*%?(?: [a-z]+)* *(?P<comment>#.*)?"
)


def mend(program: str, *, defined: Set[str]) -> str:
    """The program without sums that the model worked out itself, and with forgotten imports."""
    if not parses(program):
        mended = "\n".join(map(_without_own_sum, program.split("\n")))
        if not parses(mended):
            return program
        program = mended
    # A star may supply any name, and nothing may come before an import from the future.
    if "*" in defined | bound_names(program) or "__future__" in program:
        return program
    missing = (free_names(program) - defined) & _used_as_library(parse(program))
    imports = [line for name, line in USUAL_IMPORTS.items() if name in missing]
    return "\n".join([*imports, program])


def _without_own_sum(line: str) -> str:
    match = _WORKED_OUT.fullmatch(line)
    return "  ".join(filter(None, match.group("step", "comment"))) if match else line


def _used_as_library(tree: ast.Module) -> set[str]:
    """`math.ceil(...)` wants an import, but `math + science` wants a variable."""
    used = (
        node.value if isinstance(node, ast.Attribute) else node.func
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute | ast.Call)
    )
    return {node.id for node in used if isinstance(node, ast.Name)}
