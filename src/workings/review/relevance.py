"""Whether a number in a question bears on what was asked."""

import re
from collections.abc import Sequence

from workings.review.mentions import Mention


def bears_on_answer(mention: Mention, used: Sequence[Mention], question: str) -> bool:
    is_year = re.fullmatch(r"(?:19|20)\d\d", mention.text)
    return mention.kind != "label" and mention.value > 1 and not is_year or mention.kind == "share"
