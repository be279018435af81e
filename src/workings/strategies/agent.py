"""Prose and code in turns, each step seeing the output of the last."""

from workings.core.execution import Failure
from workings.core.model import Reply
from workings.core.run import Candidate, Working
from workings.core.values import text_form
from workings.prompts.advice import known_values
from workings.prompts.fences import fenced, find_blocks
from workings.prompts.replies import needed_fact, read_code, stated_assumptions, visible_text
from workings.review import supported_sentences
from workings.strategies.question import Question
from workings.strategies.workbench import Workbench, exchange

OUTPUT_SHOWN = 2_000


class Agent:
    """Its program is the steps that worked, joined, so a failed step leaves nothing behind.

    Each step runs after those steps again, with the same seed and with tool calls remembered.
    """

    name = "agent"

    async def attempt(self, question: Question, bench: Workbench) -> Candidate:
        pack = bench.pack("agent")
        turns, worked, printed = bench.opening(pack), list[str](), ""
        made = Candidate(strategy=self.name, error=_no_answer(bench.settings.max_steps))
        # One reply more than there are steps, for the report.
        for steps_left in reversed(range(bench.settings.max_steps + 1)):
            reply = await bench.caller.reply(pack, turns, sample=bench.sample)
            made = made.but(
                model=reply.model, assumptions=made.assumptions + stated_assumptions(reply)
            )
            if needs := needed_fact(reply):
                return Candidate(strategy=self.name, model=reply.model, needs=needs)
            if worked and not (steps_left and find_blocks(visible_text(reply))):
                whole = await bench.checked(await bench.executor.run("\n".join(worked)))
                made = made.but(**dict(whole) | {"assumptions": made.assumptions})
                if (response := bench.advice(whole)) is None or not steps_left:
                    return made.but(reasoning=_report(reply, question, made))
            elif steps_left:
                step = await _run_step(reply, "\n".join(worked), bench)
                if step.error:
                    made = made.but(
                        error=step.error, program=step.program, repairs=made.repairs + 1
                    )
                    response = bench.advice(step) or step.error.message
                else:
                    worked.append(step.program or "")
                    fresh, printed = step.but(output=step.output.removeprefix(printed)), step.output
                    response = _observation(fresh, hide_values=bench.settings.schema_only)
                if steps_left == 1:
                    response += "\nThat was the last step. Write the report, with no code."
            else:
                break
            turns += exchange(reply, response)
        return made


async def _run_step(reply: Reply, earlier: str, bench: Workbench) -> Working:
    if isinstance(code := read_code(reply), Failure):
        return Working(error=code)
    step = await bench.executor.run(code, after=earlier)
    # A step may only prepare the next.
    return step.but(error=None) if step.error and step.error.kind == "no-result" else step


def _observation(step: Working, *, hide_values: bool) -> str:
    if hide_values:
        return "That ran. Its output is private, so go on without it."
    shown = step.output.strip()
    if step.answer and step.answer.value is not None and not shown:
        sets_result = any(assigned.name == "result" for assigned in step.steps)
        shown = ("result = " if sets_result else "") + text_form(step.answer.value)
    shown = shown or known_values(step.steps) or "(none)"
    cut = "\n(cut short)" if len(shown) > OUTPUT_SHOWN else ""
    return f"Output:\n{fenced(shown[:OUTPUT_SHOWN] + cut)}"


def _report(reply: Reply, question: Question, made: Candidate) -> str | None:
    text = visible_text(reply)
    if find_blocks(text) or reply.finish != "stop":
        return None
    return supported_sentences(text, question.text, made) or None


def _no_answer(max_steps: int) -> Failure:
    return Failure(kind="budget", message=f"No step gave an answer within --max-steps {max_steps}.")
