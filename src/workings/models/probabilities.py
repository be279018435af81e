"""Reads token probabilities in the form that OpenAI began and llama.cpp follows."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from workings.core.model import TokenChoice

ALTERNATIVES = 5
"""How many of the likeliest tokens are asked for at each place. Azure allows no more."""


def token_choices(entries: Iterable[Mapping[str, Any]] | None) -> list[TokenChoice]:
    """Each entry has a `token`, its `logprob`, and perhaps `top_logprobs` with more of both."""
    return [
        TokenChoice(
            text=_text(entry),
            probabilities={
                _text(each): math.exp(min(each["logprob"], 0))
                for each in (*(entry.get("top_logprobs") or ()), entry)
                if each.get("logprob") is not None
            },
        )
        for entry in entries or ()
    ]


def _text(entry: Mapping[str, Any]) -> str:
    # A token can be part of a character, which JSON carries and no store can.
    return str(entry.get("token") or "").encode(errors="replace").decode()
