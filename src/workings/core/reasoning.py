"""Which models reason before they answer, and the room that they need for it."""

import re

from workings.core.errors import BudgetError, ModelError

# Reasoning counts toward a reply's limit. OpenAI advises the first; Gemini takes up to the second.
REASONING_LIMITS = (25_000, 64_000)

# Only a head start, for the first request: any other model is known by its first reply.
_FAMILIES = re.compile(
    r"(?:^|[:/.])(?:o\d|gpt-(?:[5-9]|oss)|gemini-(?:2\.5|[3-9]|[a-z-]+-latest)"
    r"|claude-[a-z]+-[5-9]|deepseek-(?:r1|reasoner))",
    re.IGNORECASE,
)


def is_known_to_reason(model_name: str) -> bool:
    return bool(_FAMILIES.search(model_name))


class TooManyTokensError(ModelError):
    """The vendor refused the request for its size, or for the size of reply that it allowed."""


class UnfinishedReasoningError(BudgetError, ModelError):
    """The model spent the whole of a reply on reasoning.

    As with a spent budget, the run fails and nothing is raised. As with any other fault of a
    model's, a fallback model or the rest of a panel carries on.
    """

    kind = "truncated"  # type: ignore[assignment]
