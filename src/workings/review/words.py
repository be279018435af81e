"""The words of a phrase or a variable's name, cut down so that their forms meet."""

import re

_FILLER = re.compile(
    "an|the|of|in|on|at|to|for|from|by|with|and|or|but|if|as|so|not|out|up|into|about|than|then"
    "|is|are|was|were|be|been|being|has|have|had|having|do|does|did|will|would|can|could|should"
    "|it|its|he|she|they|them|his|her|him|their|we|you|your|my|our|us|this|that|these|those|there"
    "|how|many|much|what|which|who|more|each|every|some|all|also|num|number|total|amount"
)
_IRREGULAR = dict(
    re.findall(
        r"(\w+):(\w+)",
        "ate:eat eaten:eat bought:buy sold:sell made:make gave:give given:give found:find got:get "
        "spent:spend paid:pay lost:lose won:win took:take threw:throw ran:run grew:grow left:leave "
        "drove:drive wrote:write children:child people:person men:man women:woman",
    )
)
_ENDING = re.compile(r"(?<=...)(?:ing|ie[sd]?|e[sd]?|(?<!s)s|y)$")


def stems(text: str) -> frozenset[str]:
    words = (
        word for word in re.findall(r"[^\W\d_]{2,}", text.lower()) if not _FILLER.fullmatch(word)
    )
    return frozenset(_ENDING.sub("", _IRREGULAR.get(word, word)) for word in words)
