"""Quoting and fencing users' text for a prompt or a message, and finding a reply's fenced code."""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

MAX_NAME = 300

# A fence may open after prose on the same line, or hold its code on that line.
_OPENING = re.compile(
    r"(?P<fence>`{3,9}|~{3,9})[ \t]{0,9}"
    r"(?:\{?(?P<tag>[\w+-]*)(?::\S+| \w+=\S+|\})*[ \t]*\n|(?P<inline>(?i:python3?|py|sql)) |)"
    r"|<(?P<element>code|python|program)>"
)
_LANGUAGES = {
    **dict.fromkeys(("py", "python3", "ipython", "pycon", "tool_code"), "python"),
    **dict.fromkeys(("duckdb", "postgres", "postgresql", "sqlite", "mysql"), "sql"),
    **dict.fromkeys(("excel", "excel-formula", "spreadsheet", "sheets", "xlsx"), "formula"),
}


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
    """The first lines, as many as fit in `budget` bytes."""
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
    """A name without its case, spaces and punctuation, for comparing."""
    return re.sub(r"[\W_]", "", name[:100].casefold())


@dataclass(frozen=True)
class Block:
    """A fenced piece of a model's reply."""

    language: str
    text: str
    closed: bool
    introduction: str
    """The line of prose before it."""


def find_blocks(reply: str) -> list[Block]:
    reply = re.sub(r"<(code|python|program)>\s*(?=```)", "", reply)
    reply = re.sub(r"\A```\w*\n(?=```\w)|(?<=\n)```\w+\n(?=```\w)", "", reply)
    blocks, position = [], 0
    while opening := _OPENING.search(reply, position):
        introduction = reply[position : opening.start()].rstrip().rpartition("\n")[2]
        closing = _closing(opening).search(reply, opening.end())
        position = closing.end() if closing else len(reply)
        text = textwrap.dedent(reply[opening.end() : closing.start() if closing else None])
        tag = (opening["tag"] or opening["inline"] or "").lower()
        if text := text.strip("\n").rstrip():
            blocks.append(Block(_LANGUAGES.get(tag, tag), text, bool(closing), introduction))
    return blocks


def _closing(opening: re.Match[str]) -> re.Pattern[str]:
    if element := opening["element"]:
        return re.compile(rf"</{element}>|</[a-z]*\s*\Z")
    fence, mark = opening["fence"], opening["fence"][0]
    # A fence in the middle of a line is more likely inside one of the program's strings.
    return re.compile(rf"(?m)^[ \t]*{fence}+|{fence}+(?=[ \t]*$|[ .,][^\"'\n]*$)|^{mark}+\s*\Z")


def fenced(text: str, language: str = "") -> str:
    """The text in a fence that nothing inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def in_ranges(numbers: Iterable[int]) -> str:
    """Such as "1–3, 7", for numbers in order."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def storable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which no terminal or store can."""
    return text.encode(errors="replace").decode()


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_a_row(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
