"""Fenced blocks: finding them in a reply, and putting users' text inside one."""

import re
import textwrap
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Block:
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
