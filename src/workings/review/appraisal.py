"""A candidate as it goes to the vote: reviewed, and matched to the question's options."""

import re
from collections.abc import Collection

from workings.core.execution import Runner
from workings.core.run import Candidate, Finding
from workings.review.choices import as_choice
from workings.review.findings import review
from workings.review.options import split_options

_NONE_OF_THESE = re.compile(r"(?i)\b(?:none|cannot|can['’]t|in(?:adequate|sufficient))\b")
_SHOWN_LENGTH = 40


async def appraise(
    runner: Runner,
    question: str,
    candidate: Candidate,
    *,
    context: str = "",
    has_data: bool = False,
) -> Candidate:
    """With its findings, and with its value turned into the option that it matches, if any."""
    if (answer := candidate.answer) is None:
        return candidate
    found = review(question, candidate, context=context, has_data=has_data)
    # Where there are options, they alone say which values can be the answer.
    others = tuple(finding for finding in found if finding.code != "implausible")
    answer = await as_choice(runner, answer, question)
    if answer.type == "choice":
        found = others
    elif _are_the_only_answers(split_options(question)[1].values()):
        message = f"The answer is {answer.text[:_SHOWN_LENGTH]}, but that is none of the options."
        found = (*others, Finding(code="implausible", message=message))
    return candidate.but(answer=answer, findings=(*candidate.findings, *found))


def _are_the_only_answers(options: Collection[str]) -> bool:
    """Lettered phrases without figures may be the parts of a question, and not its answers."""
    with_figures = sum(bool(re.search(r"\d", option)) for option in options)
    return with_figures > len(options) / 2 and not any(map(_NONE_OF_THESE.search, options))
