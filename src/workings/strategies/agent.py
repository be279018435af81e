"""Prose and code in turns, each step seeing the output of the last."""

from dataclasses import dataclass, field

from workings.core.bulk import off_loop
from workings.core.execution import Failure
from workings.core.model import Reply
from workings.core.notes import advice
from workings.core.quoting import fenced, find_blocks
from workings.core.run import Candidate
from workings.core.working import Working
from workings.prompts.replies import needed_fact, read_code, stated_assumptions, visible_text
from workings.review import checked_commentary
from workings.strategies.context import StrategyContext
from workings.strategies.question import Question
from workings.strategies.steps import OUTPUT, output_of
from workings.strategies.strategy import Traits

LAST_STEP = "\nThat was the last step. Write the report, with no code."


class Agent:
    """Its program is the steps that worked, joined, so a failed step leaves nothing behind.

    Each step runs after those steps again, with the same seed and with tool calls remembered.
    """

    name = "agent"
    # One candidate takes many calls.
    traits = Traits(samples=1, explains=True)

    async def attempt(self, question: Question, context: StrategyContext) -> Candidate:
        steps = _Steps(context, context.settings.max_steps)
        made = await context.converse(self.name, context.pack("agent"), steps.together, steps=steps)
        assumptions = tuple(dict.fromkeys((*steps.assumptions, *made.assumptions)))
        return made.but(repairs=steps.failed, assumptions=assumptions)


@dataclass
class _Steps:
    context: StrategyContext
    left: int
    worked: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    failed: int = 0
    _printed: str = ""
    _has_answered: bool = False

    async def take(self, reply: Reply) -> str | None:
        if self._is_report(reply) or not self.left or needed_fact(reply):
            return None
        if self._has_answered:
            # A finding asks for the whole program. The old steps would raise it again.
            self.worked, self._printed, self._has_answered = [], "", False
        self.left -= 1
        self.assumptions += stated_assumptions(reply)
        return await self._outcome(reply) + LAST_STEP * (not self.left)

    async def together(self, reply: Reply) -> Working:
        context = self.context
        if not self.worked:
            message = advice("No step worked within {--max-steps} {}.", context.settings.max_steps)
            return Working(error=Failure(kind="budget", message=message))
        whole = await context.executor.run("\n".join(self.worked))
        self._has_answered = bool(whole.answer)
        if not (self._is_report(reply) and whole.answer and reply.finish == "stop"):
            return whole
        said = await off_loop(checked_commentary, visible_text(reply), context.question.text, whole)
        if said.notice:
            context.note(said.notice)
        return Candidate(**dict(whole), strategy=Agent.name, reasoning=said.text)

    def _is_report(self, reply: Reply) -> bool:
        return bool(self.worked) and not find_blocks(visible_text(reply))

    async def _outcome(self, reply: Reply) -> str:
        """Run a reply's code after the steps so far."""
        if isinstance(code := read_code(reply), Failure):
            step = Working(error=code)
        else:
            step = await self.context.executor.run(code, after="\n".join(self.worked), is_step=True)
        # A step may only prepare the next.
        if step.program is None or (step.error and step.error.kind != "no-result"):
            self.failed += 1
            return self.context.advice(step) or "Try that step another way."
        self.worked.append(step.program)
        own_output, self._printed = step.output.removeprefix(self._printed), step.output
        if self.context.settings.schema_only:
            return "That ran. Its output is private, so go on without it."
        return f"{OUTPUT}\n{fenced(output_of(step.but(output=own_output)))}"
