"""The headers of a formula's result, and which columns are dates: the engine gives only numbers."""

from collections.abc import Mapping
from datetime import date

from .sheets import Sheet
from .syntax import COMPARISONS, Call, Expression, Range, Token, split

_GIVE_DATES = frozenset({"DATE", "DATEVALUE", "EDATE", "EOMONTH", "TODAY", "WORKDAY"})
# The argument whose values a function chooses among.
_CHOOSE_FROM = {
    **dict.fromkeys(("", "AVERAGE", "FILTER", "IFERROR", "IFNA", "INDEX", "INT", "LARGE"), 0),
    **dict.fromkeys(("MAX", "MAXIFS", "MEDIAN", "MIN", "MINIFS", "SMALL", "SORT", "SORTBY"), 0),
    **dict.fromkeys(("TAKE", "UNIQUE"), 0),
    **dict.fromkeys(("CHOOSE", "IF"), 1),
    "XLOOKUP": 2,
}

Column = tuple[str, bool]
"""A column of a result: its header, if it is one of a table's, and whether it holds dates."""


def columns_of(expression: Expression, sheets: Mapping[str, Sheet]) -> list[Column]:
    """As far as the formula's text shows. Empty where it does not."""
    terms, signs = split(expression, ("+", "-"))
    if signs and not split(expression, COMPARISONS)[1]:
        # A date plus days is a date, and one date less another is not.
        weights = [1, *(1 if sign.text == "+" else -1 for sign in signs)]
        dated = [any(is_date for _, is_date in columns_of(term, sheets)) for term in terms]
        return [("", sum(w for w, is_date in zip(weights, dated, strict=True) if is_date) == 1)]
    match expression:
        case (Range(sheet, _, left, _, right),):
            return [_column(sheets[sheet], number) for number in range(left, right + 1)]
        case (Call(name),) if name in _GIVE_DATES:
            return [("", True)]
        case (Call("INDEX" | "VLOOKUP" as name, (first, second, (Token("number", at),), *_)),):
            table = columns_of(first if name == "INDEX" else second, sheets)
            return table[int(float(at)) - 1 : int(float(at))] if float(at) else table
        case (Call("HSTACK", arguments),):
            return [one for part in arguments for one in columns_of(part, sheets) or [("", False)]]
        case (Call(name, arguments),) if len(arguments) > _CHOOSE_FROM.get(name, len(arguments)):
            return columns_of(arguments[_CHOOSE_FROM[name]], sheets)
    return []


def _column(sheet: Sheet, number: int) -> Column:
    first = next((cell for cell in sheet.column(number) if cell is not None), None)
    return sheet.name(number), isinstance(first, date)
