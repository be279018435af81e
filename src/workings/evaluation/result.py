"""One question's run, graded."""

from collections.abc import Sequence
from typing import Literal, Self

from workings.batch.asking import is_untried
from workings.core.events import Event, Executed, Replied
from workings.core.execution import Failure
from workings.core.record import Record, TypedValue
from workings.core.run import Run
from workings.evaluation.problem import Problem, Rule

Grade = Literal["correct", "wrong", "abstained", "failed", "error"]
"""`failed` gave no answer. `error` never had a fair try, as when the model was down."""


class Result(Record):
    input_id: str
    setup: str
    """The settings that it was asked with, by their name in the report."""
    grade: Grade
    target: TypedValue
    leader_correct: bool | None
    """Whether the leading answer is right, even if the run abstained. None if there is none."""
    cached_calls: int
    truncations: int
    """Replies that were cut off at `--max-tokens`."""
    blocked: int
    """Programs that the static checks or the sandbox stopped."""
    run: Run
    tags: tuple[str, ...] = ()
    should_abstain: bool = False

    @classmethod
    def of(
        cls, problem: Problem, rule: Rule, setup: str, run: Run, events: Sequence[Event]
    ) -> Self:
        right = None
        if leader := run.leading_answer:
            is_unanswerable = problem.abstain and problem.target is None
            right = not is_unanswerable and (problem.tolerance or rule)(
                leader.value, problem.target
            )
        replies = [event.reply for event in events if isinstance(event, Replied)]
        failures = [event.outcome.error for event in events if isinstance(event, Executed)]
        return cls(
            input_id=problem.id,
            setup=setup,
            grade=_grade(run, right=bool(right), should_abstain=problem.abstain),
            target=problem.target,
            leader_correct=right,
            cached_calls=sum(reply.cached for reply in replies),
            truncations=sum(reply.finish == "length" for reply in replies),
            blocked=sum(_was_blocked(failure) for failure in failures if failure),
            run=run,
            tags=problem.tags,
            should_abstain=problem.abstain,
        )

    @property
    def executed(self) -> bool:
        """Whether a program ran to a value, right or wrong."""
        return any(one.program and one.computed and one.answer for one in self.run.candidates)


def _grade(run: Run, *, right: bool, should_abstain: bool) -> Grade:
    if run.status == "answered":
        return "correct" if right and not should_abstain else "wrong"
    if run.status == "abstained" and should_abstain:
        return "correct"
    return "error" if is_untried(run) else run.status


def _was_blocked(failure: Failure) -> bool:
    return failure.kind == "rejected" or failure.message.startswith("PermissionError")
