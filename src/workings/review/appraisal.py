"""A candidate as it goes to the vote: reviewed, and matched to the question's options."""

import re
from collections.abc import Collection, Iterator
from typing import TypeVar

from workings.core.execution import Runner
from workings.core.run import Candidate
from workings.core.working import Finding, Working
from workings.review.checks import CHECKS
from workings.review.choices import as_choice
from workings.review.options import split_options
from workings.review.work import Subject, Work

_NONE_OF_THESE = re.compile(r"(?i)\b(?:none|cannot|can['’]t|in(?:adequate|sufficient))\b")
_SHOWN_LENGTH = 40
Reviewed = TypeVar("Reviewed", bound=Working)


class Reviewer(Subject):
    """Runs every check on each program for one question."""

    def findings(self, working: Working) -> Iterator[Finding]:
        work = Work(self, working)
        for code, check in CHECKS.items():
            for message, line in check.find(work) if check.find else ():
                yield Finding(code=code, message=message, line=line)

    def reviewed(self, working: Reviewed) -> Reviewed:
        """With its findings. Reviewing it again adds none."""
        if working.answer is None:
            return working
        return working.but(
            findings=tuple(dict.fromkeys((*working.findings, *self.findings(working))))
        )


async def appraise(runner: Runner, reviewer: Reviewer, candidate: Candidate) -> Candidate:
    """With its findings, and with its value turned into the option that it matches, if any."""
    if (answer := candidate.answer) is None:
        return candidate
    question, found = reviewer.text, reviewer.reviewed(candidate).findings
    # Where there are options, they alone say which values can be the answer.
    others = tuple(finding for finding in found if finding.code != "implausible")
    answer = await as_choice(runner, answer, question)
    if answer.type == "choice":
        found = others
    elif _are_the_only_answers(split_options(question)[1].values()):
        message = f"The answer is {answer.text[:_SHOWN_LENGTH]}, but that is none of the options."
        found = (*others, Finding(code="implausible", message=message))
    return candidate.but(answer=answer, findings=found)


def _are_the_only_answers(options: Collection[str]) -> bool:
    """Lettered phrases without figures may be the parts of a question, and not its answers."""
    with_figures = sum(bool(re.search(r"\d", option)) for option in options)
    return with_figures > len(options) / 2 and not any(map(_NONE_OF_THESE.search, options))
