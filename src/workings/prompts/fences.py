"""Fenced blocks: finding them in a reply, and putting users' text inside one."""

import re
import textwrap
from dataclasses import dataclass

_LANGUAGE = r"(?i:python3?|py|sql|duckdb)"
# A fence may open after prose on the same line, or hold its code on that line.
_OPENING = re.compile(
    rf"(?P<fence>`{{3,}}|~{{3,}})[ \t]*(?:(?P<tag>[\w+-]*)[ \t]*\n|(?P<inline>{_LANGUAGE})\b.*?"
    r"(?:(?<=[\"'}])[ \t]*\n|[ \t]+(?!\w+=[\"']))|)|<(?P<element>code|python|program)>"
)
_ALIASES = {"py": "python", "python3": "python", "tool_code": "python", "duckdb": "sql"}


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    closed: bool


def find_blocks(reply: str) -> list[Block]:
    blocks, position = [], 0
    while opening := _OPENING.search(reply, position):
        closing = _closing(opening).search(reply, opening.end())
        position = closing.end() if closing else len(reply)
        text = reply[opening.end() : closing.start() if closing else None]
        tag = (opening["tag"] or opening["inline"] or "").lower()
        if opening["element"] and (inner := find_blocks(text)):
            blocks += inner
        elif text.strip():
            text = textwrap.dedent(text).strip("\n").rstrip()
            blocks.append(Block(_ALIASES.get(tag, tag), text, closed=closing is not None))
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
