"""Restores a printed figure that was taken for working, where the question asks for it too."""

import re

from workings.core.execution import Outcome
from workings.core.numerals import number_text
from workings.strategies.execution import first_float_error

_ASKING = re.compile(r"(?i)(?:^|[.:,?]\s+|\n)((?:what|how|find|give|calculate|compute)\b[^.?]*)")
# What follows one of these is given, and not asked for.
_GIVEN = re.compile(
    r"(?i)\b(?:(?:if|given|after|with|including|between|when)\b.*?(?= and (?:what|how)\b|$)"
    r"|(?:sum|total|difference|ratio|product|average) of\b.*)"
)
_NOISY = re.compile(r"(?<!\d)\d+\.\d{12,}")


def with_each_figure_asked(outcome: Outcome, question: str) -> Outcome:
    """To "What are the net and the tax?", a printed net is an answer, though the tax came of it."""
    lines = outcome.stdout.strip().splitlines()
    if len(lines) < 2 or outcome.value != lines[-1].strip() or first_float_error(outcome):
        return outcome
    asked = _GIVEN.sub("", " and ".join(_ASKING.findall(question)))
    wanted = _words(asked) - _words(lines[-1]) if " and " in asked else set()
    if not any(_words(line) & wanted for line in lines[:-1]):
        return outcome
    text = _NOISY.sub(lambda number: number_text(float(number[0])), "\n".join(lines))
    return outcome.but(value=text, exact=outcome.exact and outcome.exact.but(value=text))


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z]{3,}", text.lower())) - {"the", "and", "are", "for", "what", "how"}
