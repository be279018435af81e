"""A candidate as it goes to the vote: reviewed, and in the form that the question asks for."""

from collections.abc import Iterator
from typing import TypeVar

from workings.core.bulk import aside
from workings.core.execution import Runner
from workings.core.values import is_number
from workings.core.working import Answer, Finding, Working
from workings.review.checks import CHECKS
from workings.review.choices import as_choice
from workings.review.presentation import answer_unit, rounded_as_asked
from workings.review.work import Subject, Work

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


async def appraise(runner: Runner, reviewer: Reviewer, working: Reviewed) -> Reviewed:
    """With its findings, and its answer in the form asked for: an option, a unit, a rounding."""
    if (answer := working.answer) is None:
        return working
    working = await aside(Reviewer.reviewed, reviewer, working)
    if (
        reviewer.options
        and (chosen := await as_choice(runner, answer, reviewer.text)).type == "choice"
    ):
        return working.but(answer=chosen)
    if reviewer.lists_every_answer:
        message = f"The answer is {answer.text[:_SHOWN_LENGTH]}, but that is none of the options."
        return working.but(
            findings=(*working.findings, Finding(code="implausible", message=message))
        )
    return working.but(answer=await aside(_as_asked, reviewer, working, answer))


def _as_asked(reviewer: Reviewer, working: Working, answer: Answer) -> Answer:
    question, asked = reviewer.stem, reviewer.asked
    if (value := rounded_as_asked(question, asked, working)) is not answer.value:
        answer = Answer.of(value)
    unit = answer_unit(question, asked, working) if is_number(value) else None
    return answer.but(unit=unit)
