"""Binary noise, which a spreadsheet hides and the engine does not, as in 0.1 + 0.2 = 0.3."""

import math
from typing import Any

from .serials import DIGITS
from .syntax import Call, Expression, Token

_TO_A_MULTIPLE = frozenset({"CEILING", "CEILING.MATH", "FLOOR", "FLOOR.MATH", "MROUND"})
_ONE = (Token("number", "1"),)


def rounded(cell: Any, *terms: Any) -> Any:
    """A number to 15 digits. A sum has only the places that the largest of its terms has."""
    if not isinstance(cell, float) or not cell or not math.isfinite(cell):
        return cell
    scale = max(abs(term) for term in (cell, *terms) if isinstance(term, float))
    return round(cell, DIGITS - 1 - math.floor(math.log10(scale)))


def in_whole_steps(call: Call) -> Expression | None:
    """FLOOR(x, 0.1) as FLOOR(x / 0.1, 1) * 0.1, so that the quotient can lose its noise first."""
    match call:
        case Call(name, (number, step, *rest)) if name in _TO_A_MULTIPLE and step != _ONE:
            size = Call("ABS" if name.endswith(".MATH") else "", (step,))
            steps = Call("", (number,)), Token("infix", "/"), size
            return Call(name, (steps, _ONE, *rest)), Token("infix", "*"), size
    return None
