"""The unit that an answer takes from its question or its columns. In doubt there is none."""

import re

from workings.core.numerals import CURRENCY_SIGNS, SCALES, SIGNS_BY_CODE
from workings.core.working import Working
from workings.languages.python.syntax import free_names
from workings.languages.totals import python_totals, sql_totals
from workings.review.asked import AskedFor
from workings.review.equality import as_float
from workings.review.solution import Solution
from workings.review.units import CURRENCY_WORDS, UNITS

_UNIT = r"((?:square |cubic )?([a-z]+)(?:(?: per |/)[a-z]+)?)"
_UNIT_REQUESTS = (
    re.compile(rf"\b(?:answer|result)\b[a-z ]{{0,12}} in {_UNIT}(?= ?[,.?)]| to\b|$)"),
    re.compile(rf"^how many (?:more |fewer |total )?{_UNIT}\b(?!-| (?:an?|each|every)\b)"),
    re.compile(rf"^(?!how many)[^?.]*[,( ]in {_UNIT}(?= ?[,.?)]|$)"),
)
_SUMS = r"cost|price|profit|revenue|bill|salary|total|tax|vat|tip|fee|balance|interest|payment|pay"
_MONEY = re.compile(
    r"how much (?:more |less )?(?:money|change|tax|vat|interest|profit)\b"
    r"|(?:how much(?: more| less)?|what) (?:d\w+|will|would|is|was|must|should) [^,?]{0,60}"
    r"\b(?:cost|pay|paid|earn|owe|charge|worth)(?: ?[,?.]| (?:after|in total|altogether|for)\b)"
    rf"|(?:what \w+|find|calculate) (?:the|his|her|their|its|my) (?:\w+ ){{0,2}}(?:{_SUMS})"
    r"(?: ?[,?.]|$| (?:of|for|on|after|before|with|including|if|due|in total)\b)"
    rf"|what is (?:(?:an? |the )?[\d.]+% (?:\w+ )?(?:of|on) )?"
    rf"[{CURRENCY_SIGNS}][\d,.]+(?:[,?]| (?:plus|less) )"
)
# With any of these the answer may be in another currency, or in thousands or cents of this one.
_OTHER_MONEY = re.compile(
    rf"(?i:\b(?:exchange|convert\w*|in (?:cents|pence|points|\W?000)|(?:{'|'.join(SCALES)})s?)\b)"
    rf"|[A-Z][{CURRENCY_SIGNS}]|\d(?:k|K|m|M|bn|p| cents?| pence|¢)(?!\w)"
    rf"|\b(?!VAT|GST|{'|'.join(SIGNS_BY_CODE)})[A-Z]{{3}} ?\d|\bin [A-Z]{{3}}\b"
)
_WHAT_IF = re.compile(
    r"(?i)(?:(?:and|but|now|so),? )?(?:what if|(?:what about |how about )?"
    r"(?:if|with|without|for|at)|add|plus|less)\b(?!.*\b(?:what|which|who|when|how)\b).*\d.*"
)
_TO_THE_CENT = re.compile(r"(?i)\bto the (?:nearest )?(?:cent|penny)\W*$")
_DIVIDES = re.compile(r"/|\b(?:true)?div(?:ide)?\(|pct_change")
_A_PERCENTAGE = re.compile(r"(?i)\d ?(?:%|per ?cent)")
_A_HUNDRED = re.compile(r"(?<![\d.,])100(?![\d%]|[.,]\d)")
_TIMES_100 = re.compile(r"\* ?100(?:\.0*)?(?![\w.])|(?<![\w.])100(?:\.0*)? ?\*")
_IN_CENTS = re.compile(r"(?i)(?<![a-z])(?:cents|pence|pennies)")

# A heading such as "$000" or "in millions" is part of the unit.
_SCALED = re.compile(rf"(?i){'|'.join(SCALES)}|(?<![\d,.])000|(?<![a-z])(?:k|m[mn]?|bn)\b")


def answer_unit(question: str, asked: AskedFor, working: Working) -> str | None:
    """The unit of a numeric answer, as the question spells it."""
    if asked.quantity == "percentage":
        return "%" if _is_in_per_cent(question, working) else None
    if unit := _unit_asked_for(question, asked):
        return unit
    signs = set(CURRENCY_SIGNS).intersection(question)
    named = {CURRENCY_WORDS.get(word) for word in re.findall("[a-z]+", question.lower())} - {None}
    is_money = asks_for_money(asked) or (bool(_TO_THE_CENT.search(question)) and not asked.is_rate)
    is_money = is_money and asked.quantity != "count" and not _OTHER_MONEY.search(question)
    is_money = is_money and not _IN_CENTS.search(working.program or "")
    return signs.pop() if is_money and len(signs) == 1 and named <= signs else None


def follow_up_unit(solution: Solution) -> str | None:
    """A what-if asks for the earlier amount again, with one of its figures changed."""
    question, unit = solution.question, solution.question.earlier_unit
    if unit not in tuple(CURRENCY_SIGNS) or not (
        solution.flow and solution.flow.is_plain_arithmetic
    ):
        return None
    asked, text = question.asked, question.stem
    asks_again = asked.quantity == "unknown" and _WHAT_IF.fullmatch(text.strip())
    is_same = set(CURRENCY_SIGNS) & set(text) <= {unit} and not _OTHER_MONEY.search(text)
    return unit if (asks_again or asks_for_money(asked)) and is_same else None


def column_unit(solution: Solution) -> str | None:
    """The unit of the columns that the answer is a total of, if they share one."""
    use, units = solution.table_use, set[str | None]()
    for name in _totalled(solution) if use.tables else ():
        columns = [one for one in use.columns() if one.name.casefold() == name.casefold()]
        titles = (one.text for table in use.tables_used for one in table.captions)
        if not columns or any(map(_SCALED.search, (name, *titles))):
            return None
        units |= {column.unit for column in columns}
    # A column in per cent holds fractions.
    return units.pop() if len(units) == 1 and "%" not in units else None


def asks_for_money(asked: AskedFor) -> bool:
    return bool(_MONEY.match(asked.text)) and not asked.is_rate


def _unit_asked_for(question: str, asked: AskedFor) -> str | None:
    """As in "how many litres" and "give the answer in cents"."""
    for pattern in _UNIT_REQUESTS:
        found = pattern.search(question[asked.start :].lower())
        # The singular describes something else, as in "second graders".
        if found and found[2] in UNITS and re.fullmatch(r".*s|feet|\w\w?", found[2]):
            return found[1]
    return None


def may_be_fraction(working: Working) -> bool:
    """Whether 0.25 may stand for 25%, since nothing has multiplied it by 100."""
    return 0 < _unscaled_size(working) <= 1


def may_be_ratio(working: Working) -> bool:
    """`may_be_fraction`, or a quotient such as 24 that may stand for 2,400%."""
    is_quotient = _DIVIDES.search(working.program or "") and _unscaled_size(working)
    return bool(is_quotient) or may_be_fraction(working)


def _is_in_per_cent(question: str, working: Working) -> bool:
    """It was multiplied by 100, or only added up from figures that are in per cent."""
    if not _unscaled_size(working):
        # The 100 may be a figure of the question's, and the answer still a fraction.
        size = abs(as_float(working.answer.value) or 0) if working.answer else 0
        return not (0 < size <= 1 and _A_HUNDRED.search(question))
    return bool(_A_PERCENTAGE.search(question)) and not may_be_ratio(working)


def _unscaled_size(working: Working) -> float:
    """0 unless the answer is a number that its program did not multiply by 100."""
    number = as_float(working.answer.value) if working.answer else None
    is_scaled = _TIMES_100.search(re.sub(r"(?:#|-- ).*", "", working.program or ""))
    return 0 if is_scaled else abs(number or 0)


def _totalled(solution: Solution) -> set[str]:
    if query := solution.query:
        return sql_totals(query)
    # An earlier turn's variable may hold anything under a column's name.
    if solution.flow and free_names(solution.program.lstrip(" ")) <= {"df", "tables", "today"}:
        return python_totals(solution.flow)
    return set()
