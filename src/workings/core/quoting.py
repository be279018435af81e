"""Names and values from users' tables, quoted in a prompt or a message."""

import json
import re
from collections.abc import Iterable
from difflib import SequenceMatcher

MAX_NAME = 300


def literal(text: str, limit: int = MAX_NAME) -> str:
    """Text as a string on one line, which cannot close the fence around it."""
    text = text if len(text) <= limit else f"{text[:limit]}…"
    escaped = json.dumps(text, ensure_ascii=False).replace("`", "\\u0060")
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in escaped)


def listed(names: Iterable[str], budget: int) -> str:
    """As many of the names as fit, and a count of the rest."""
    literals = list(map(literal, names))
    kept = fitting(literals, budget) or literals[:1]
    more = len(literals) - len(kept)
    return ", ".join(kept) + (f" and {more} more" if more else "")


def fitting(lines: list[str], budget: int) -> list[str]:
    for count, line in enumerate(lines):
        if (budget := budget - size(line) - 2) < 0:
            return lines[:count]
    return lines


def size(text: str) -> int:
    return len(text.encode())


def nearest(wanted: str, names: Iterable[str], count: int = 3) -> list[str]:
    """The names most like the wanted one, best first."""
    matcher = SequenceMatcher(b=name_key(wanted), autojunk=False)

    def likeness(name: str) -> float:
        matcher.set_seq1(key := name_key(name))
        return matcher.ratio() + 0.3 * bool(
            key and (key in name_key(wanted) or name_key(wanted) in key)
        )

    return sorted(names, key=likeness, reverse=True)[:count]


def name_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:100].casefold())
