"""Turns messages into tokens, such that only the chat template can open or close a turn."""

import re
import secrets
from collections.abc import Sequence

from workings.core.model import Message, Request
from workings.models.local.engine import Engine

# Some templates open with the clock's date, which would contradict a question's own, change the
# replies from day to day, and outdate every saved prefix at midnight.
_TEMPLATE_DATE = re.compile(r"^Today(?:'s)? Date: .*\n", re.MULTILINE)


async def prompt_tokens(engine: Engine, messages: Sequence[Message]) -> list[int]:
    return await _tokens(engine, messages, until=None)


async def prefix_tokens(engine: Engine, request: Request) -> list[int]:
    """The start that every question shares. It is made without seeing this question's text."""
    count = min(request.prefix, len(request.messages) - 1)
    if count <= 0:
        return []
    stand_in = request.messages[count].but(content=_marker())
    tokens = await _tokens(engine, [*request.messages[:count], stand_in], until=stand_in.content)
    # The last token may merge with a question's first characters.
    return tokens[:-1]


async def _tokens(engine: Engine, messages: Sequence[Message], until: str | None) -> list[int]:
    hidden: dict[str, str] = {}
    shown = list(messages)
    if await _names_special_token(engine, "\n".join(message.content for message in messages)):
        for index, message in enumerate(messages):
            if await _names_special_token(engine, message.content):
                hidden[marker := _marker()] = message.content
                shown[index] = message.but(content=marker)

    text = _undated(await engine.render(shown), shown)
    if until:
        text = text.partition(until)[0]
    pieces = re.split(f"({'|'.join(hidden)})", text) if hidden else [text]
    tokens: list[int] = []
    for index, piece in enumerate(pieces):
        tokens += await engine.tokenize(
            hidden.get(piece, piece), special=piece not in hidden, first=index == 0
        )
    return tokens


def _undated(text: str, messages: Sequence[Message]) -> str:
    """Without the template's line for today. The messages keep any that they have."""
    line = _TEMPLATE_DATE.search(text)
    if line is None or any(line[0].strip() in message.content for message in messages):
        return text
    return text[: line.start()] + text[line.end() :]


async def _names_special_token(engine: Engine, text: str) -> bool:
    return await engine.tokenize(text, special=True) != await engine.tokenize(text, special=False)


def _marker() -> str:
    return secrets.token_hex(16)
