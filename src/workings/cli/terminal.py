"""Writing to a terminal or a pipe, where text from users, files and models stays text."""

import json
import re
import sys
from typing import Any

from rich.console import Console
from rich.text import Text

from workings.core.errors import WorkingsError

# Control characters, and the marks that reorder text so that code reads other than it runs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def styled(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def one_line(text: str, width: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: width - 1]}…"


def say(text: str) -> None:
    """One plain line for the user, on standard error."""
    print(printable(text), file=sys.stderr)


def report(error: WorkingsError, *, as_json: bool) -> None:
    if as_json:
        from workings.core.run import Run

        print_json((error.run or Run.failed(error.kind, str(error))).to_json())
    say(f"workings: {error}")


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2 if out.is_terminal else None))
