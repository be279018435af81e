"""Brings LaTeX, Markdown and spelled-out operators to one plain notation."""

import re

from workings.core.numerals import CURRENCY_SIGNS

NUMERAL = (
    r"(?:\d{1,3}(?:,\d{2,3}){0,20},\d{3}(?!\d)|\d{1,300})(?:\.\d{1,300})?|(?<![\w.])\.\d{1,300}"
)

_GROUP = r"\s*\{([^{}]*)\}"
# Each takes away the innermost braces, so they are applied until none is left.
_BRACES = (
    (r"\\[dt]?frac\s*\{(\d+)\}\s*\{(\d+)\}", r"\1/\2"),
    (rf"\\[dt]?frac{_GROUP}{_GROUP}", r"((\1)/(\2))"),
    (rf"\\sqrt{_GROUP}", r"√(\1)"),
    (rf"\\(?:text\w*|math\w+|mbox){_GROUP}", r" \1"),
    (rf"\\boxed{_GROUP}", r"\1"),
    (rf"\^{_GROUP}", r"^(\1)"),
)
_MARKUP = (
    (r"\\(?:begin|end)\{[a-z*]+\}|\\left|\\right|\\[()\[\]!]|[&`]", ""),
    (r"\\(?:times|cdot)|[×·∗⋅]", "*"),
    (r"\\div|÷", " / "),
    (r"\\approx|≈|=>|⇒", "="),
    (r"\\\\", "; "),
    (r"\\q?quad|\\[,;: ]", " "),
    (rf"(?<=[{CURRENCY_SIGNS}])(\d{{1,9}}(?:\.\d{{1,9}})?)k\b", r"\1 thousand"),
    (rf"\\?[{CURRENCY_SIGNS}]|\\(?=%)|\bRs\.? ?(?=\d)", ""),
    (r"[−–]", "-"),
    (r"(?<=[\d)])\*\*(?=[\d(])|(?<=[\d)] )\*\*(?= [\d(])", "^"),
    (r"\*\*|__", ""),
)
_NEXT_OPERAND = r"(?= *[(√]* *-?\.?\d)"
_WORDING = (
    (r"(?m)^[ \t]*(?:(?:[-*•]|\d\d?[.)]|step \d+[:.]?) +)+", ""),
    (r"<<([^<>]*)>>", r"; \1 ; "),
    (r"\b\d\d?:\d\d\b|\b\d{4}-\d\d-\d\d\b|\b\d\d?/\d\d?/\d{4}\b(?! *=)", " ; "),
    (r"\((?=[a-z]{2}|a [a-z])[a-z'’/ ]+\)|\((?:for|from|the) [^()=]*\)", " "),
    (r"(?<=[a-z]) ?/ ?(?=[a-z])", " per "),
    (r"(?<=\d) ?/ ?(?=[a-z]{2})", " per "),
    (r"(?<=[a-z\d])-(?=[a-z]{2})", " "),
    (r"(?<=[a-z]{2})(?:\^\(?[23]\)?|[²³])", ""),
    (r"²", "^2"),
    (r"³", "^3"),
    (r"\bsqrt(?=\()", "√"),
    (r" ?per ?cent\b", "%"),
    (r"\b(?:one |a )?half of\b|½", "1/2 of"),
    (rf"\btwice{_NEXT_OPERAND}", "2 *"),
    (rf"(?:\b(?:times|multiplied by)|(?<=[\d)% ])x){_NEXT_OPERAND}", " * "),
    (rf"\bdivided by{_NEXT_OPERAND}", " / "),
    (rf"(?<!, )\bplus{_NEXT_OPERAND}", "+"),
    (rf"(?<!, )\bminus{_NEXT_OPERAND}", "-"),
    (r"(?<![\d.,/])(\d+) (\d\d?/\d\d?)\b", r"(\1 + \2)"),
    (r"(%|\d/\d+\)?) of(?: (?:the|his|her|their|those|these)(?: [a-z]+)?)? (?=[(\d])", r"\1 * "),
    (r"( / +|\^)(\d+/\d+)", r"\1(\2)"),
    (r"(?<=[\d)])(?=\()|(?<=\)) ?(?=\()|(?<=\d)(?=√)", " * "),
    (r"\n{1,2}[ \t]*(?==)", " "),
    (r"\[", "("),
    (r"\]", ")"),
)
MAX_NESTING = 10


def without_markup(text: str) -> str:
    text = re.sub(r"\{,\}|(?<=\d),\\!", ",", text)
    text = re.sub(r"(?<=\d)(?=\\[dt]?frac)", " ", text)
    for _ in range(MAX_NESTING):
        text = _rewritten(text, _BRACES) if "{" in text else text
    return _rewritten(text, _MARKUP)


def plain_arithmetic(text: str) -> str:
    """The text with only `+ - * / ^ √` for operators, and none of them inside words or units."""
    return _rewritten(without_markup(text), _WORDING)


def _rewritten(text: str, rules: tuple[tuple[str, str], ...]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text
