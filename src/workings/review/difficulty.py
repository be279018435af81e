"""Wording that makes a question easy to misread, whatever program answers it."""

import math
import re

from workings.review.asked import read_asked

_COMPARISON = re.compile(r"\bthan\b|\btwice\b|\btimes as\b|\bas (?:\w+ ){1,5}as\b")
_EARLIER_STATE = re.compile(r"\b(?:before|initial\w*|original\w*|at first|start\w*|beg[ia]n\w*)\b")
_ANOTHER_TIME = re.compile(r"\bago\b|\bfrom now\b|\byears (?:later|time)\b|\bin \w+ years\b")
_IMPLIED_NUMBER = re.compile(
    r"\b(pair|couple|dozen|round trip|and back|both|again|week|weekday|weekend|month|year|quarterly"
    r"|(?:him|her|my|them)sel(?:f|ves))s?\b"
)
# Past this many of a kind, a text is long and not the harder for it.
MAX_COUNTED = 4


def difficulty(question: str) -> dict[str, float]:
    """Each kind of difficulty with its amount, in which a repeat counts for less."""
    text = question.lower()
    counts = {
        "comparisons": len(_COMPARISON.findall(text)),
        "works-backwards": bool(_EARLIER_STATE.search(read_asked(question).text)),
        "shifts-in-time": bool(_ANOTHER_TIME.search(text)),
        "implied-numbers": len(set(_IMPLIED_NUMBER.findall(text))),
    }
    return {name: math.sqrt(min(count, MAX_COUNTED)) for name, count in counts.items()}
