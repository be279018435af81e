"""The vendor runs the code, and we run it again to see whether it gives the same."""

from workings.core.events import Executed, Notice
from workings.core.execution import Failure, Outcome
from workings.core.model import Reply
from workings.core.run import Candidate
from workings.core.working import Finding, Working
from workings.review import same_answer
from workings.strategies.context import StrategyContext
from workings.strategies.lifting import stated_answer
from workings.strategies.programs import stated
from workings.strategies.question import Question
from workings.strategies.strategy import Traits


class Hosted:
    name = "hosted"
    # Vendors charge by the container.
    traits = Traits(
        refuses=("tables", "tools", "earlier turns", "--confirm"), samples=1, sandboxed=False
    )

    async def attempt(self, question: Question, context: StrategyContext) -> Candidate:
        pack = context.pack("hosted")

        async def rerun(reply: Reply) -> Working:
            return await context.checked(
                await _rerun(reply, stated(self.name, reply, pack), context)
            )

        return await context.converse(self.name, pack, rerun)


async def _rerun(reply: Reply, said: Candidate, context: StrategyContext) -> Candidate:
    for run in reply.hosted_runs:
        error = None if run.ok else Failure(kind="runtime", message="It failed at the vendor.")
        outcome = Outcome(stdout=run.output, error=error)
        context.executor.emit(Executed(program=run.program, outcome=outcome, hosted=True))
    worked = [run for run in reply.hosted_runs if run.ok]
    if not worked:
        return said
    program, output = "\n".join(run.program for run in worked), worked[-1].output
    ours = await context.executor.run(program, is_step=True)
    if ours.answer is None:
        cause = ours.error.message if ours.error else ""
        context.executor.emit(
            Notice(message=f"The vendor's program could not be rerun here. {cause}")
        )
        return said.but(program=program, output=output, computed=True)
    last_line = output.strip().rpartition("\n")[2]
    theirs = stated_answer(f"The answer is {last_line}") if last_line else None
    agrees = last_line == ours.output.strip().rpartition("\n")[2] and bool(last_line)
    if theirs is None and said.answer:
        theirs, last_line = said.answer.value, said.answer.text
    made = said.but(**dict(ours), computed=True)
    if agrees or theirs is None or same_answer(theirs, ours.answer.value):
        return made
    message = f"The vendor's run gave {last_line[:80]}, but ours gave {ours.answer.text[:80]}."
    return made.but(findings=(*made.findings, Finding(code="hosted-mismatch", message=message)))
