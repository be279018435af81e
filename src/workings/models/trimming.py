"""Notices a server that drops part of a long prompt without an error, as Ollama does."""

import re
from itertools import islice

from workings.core.model import Request

# Tokenisers cut text at least this finely before they look anything up.
_PIECE = re.compile(
    r"[\u3040-\u9fff]{1,3}|[^\n\w]?[A-Za-z_\x80-\u303f\ua000-\U0010ffff]+|[0-9]{1,3}|[^\s\w]+"
)
_MARGIN = 1.25
# No server's context is this small, so a lower count is a server's own way of counting.
_SHORTEST_TRIMMED = 1500


def was_trimmed(request: Request, tokens_read: int) -> bool:
    """Whether the prompt surely holds more tokens than the server says that it read."""
    pieces = (piece for each in request.messages for piece in _PIECE.finditer(each.content))
    enough = max(int(tokens_read * _MARGIN), _SHORTEST_TRIMMED)
    return tokens_read > 0 and any(islice(pieces, enough, None))
