"""The words for strategies, checks, votes and verdicts, and text that is safe and short to show."""

import re
from datetime import datetime

from workings.core.execution import Failure
from workings.core.model import Usage

STRATEGIES = {
    "auto": ("Several, cross-checked", ""),
    "program": ("Python program", "The model wrote a program, and the sandbox ran it."),
    "lifted": (
        "Words, then computed",
        "The model reasoned in words. Its arithmetic was lifted out of them and run as a program, "
        "so no sum is the model's own.",
    ),
    "planned": ("Plan, then program", "The model made a plan in words, and then wrote a program."),
    "sql": ("SQL query", "The model wrote a query, and the sandbox ran it on your tables."),
    "formula": ("Spreadsheet formula", "The model wrote a formula, and the sandbox calculated it."),
    "expression": (
        "One expression",
        "The model wrote one expression, which was calculated exactly.",
    ),
    "symbolic": ("Algebra", "The model stated equations, and a program solved them."),
    "least-to-most": (
        "Smaller questions",
        "The model split the question up, and wrote a program for each part.",
    ),
    "agent": ("Step by step", "The model ran one step at a time, and saw each result."),
    "cot": ("Words only", "The model reasoned in words. Nothing was computed."),
    "direct": ("Direct answer", "The model just answered. Nothing was computed."),
}
"""Each one's title, and what it did."""

CHECKS = {
    "parsed": "Parsed",
    "ran": "Ran",
    "models-question": "Fits the question",
    "grounded": "Grounded",
    "contained": "Contained",
}
CHECK_RESULTS = {True: "passed", False: "did not pass", None: "not checked"}
VOTES = {
    "for": "for",
    "near": "nearly the same",
    "against": "against",
    "none": "no answer",
    None: "not counted",
}
VERDICTS = {"approve": "Approved", "correct": "Corrected", "reject": "Rejected"}

_RAISED = re.compile(r"(?s)(?:\w+\.)*(\w*(?:Error|Exception)|DivisionByZero)(?:: (.*))?")
_FAILURES = {
    "KeyError": "The program looked for {}, which is not there.",
    "IndexError": "The program looked for a row or an item that is not there.",
    "ZeroDivisionError": "The program divided by zero.",
    "DivisionByZero": "The program divided by zero.",
    "NameError": "The program used a name that it had not set: {}.",
    "TypeError": "The program used a value of the wrong kind: {}.",
    "AssertionError": "A test in the program did not hold. {}",
}

# Control characters, and the marks that reorder text so that code reads other than it runs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text, with an escape in place of each character that a screen would obey."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def clipped(text: str, width: int) -> str:
    """The text on one line, of at most this many characters."""
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: width - 1]}…"


def failure(error: Failure) -> str:
    """In a sentence, where it is an exception. A model is shown the exception itself."""
    if not (raised := _RAISED.fullmatch(error.message)):
        return error.message
    sentence = _FAILURES.get(raised[1], "The program stopped: {}.")
    detail = re.sub(r"^\w[\w ]* Error: ", "", raised[2] or "").rstrip(".")
    return sentence.format(detail or raised[1] * (raised[1] != "AssertionError")).strip()


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M %Z}"


def on_line(line: int | None, text: str) -> str:
    return f"Line {line}: {text}" if line else text


def strategy_words(name: str) -> tuple[str, str]:
    """Another package's strategy goes by its name."""
    return STRATEGIES.get(name, (name, ""))


def cost_text(usage: Usage) -> str:
    return "cost unknown" if usage.cost is None else f"${usage.cost:,.4f}"
