"""Strategies in which the model writes the code itself, in one piece."""

import re
from dataclasses import dataclass
from functools import partial

from workings.core.execution import Failure
from workings.core.model import Reply
from workings.core.run import Candidate
from workings.core.working import Working
from workings.prompts.fences import find_blocks
from workings.prompts.pack import load_pack
from workings.prompts.replies import holds_program, read_code, read_prose
from workings.prompts.routing import pick_pack
from workings.strategies.context import StrategyContext
from workings.strategies.question import Question
from workings.strategies.strategy import Traits

_LABEL = re.compile(r"(?i)\A[a-z_][a-z_ ]*[:=] *")


@dataclass(frozen=True)
class Program:
    """Program-aided reasoning: one Python program."""

    name: str = "program"
    pack: str | None = None
    """The pack to use. By default, the question's words pick one."""

    async def attempt(self, question: Question, context: StrategyContext) -> Candidate:
        if self.pack:
            pack = context.pack("program", load_pack(self.pack))
        else:
            pack = context.pack("program", pick_pack(question.text, has_tables=bool(question.data)))
        return await context.converse(self.name, pack, partial(context.run_reply, pack=pack))


class Planned:
    """Reasoning in words, and then a program."""

    name = "planned"

    async def attempt(self, question: Question, context: StrategyContext) -> Candidate:
        # Not `--pack`, which would get the same reply as `program` did and count it twice.
        pack = load_pack("planned")
        return await context.converse(self.name, pack, partial(context.run_reply, pack=pack))


class Expression:
    """One arithmetic expression, computed over fractions; a program where that cannot do."""

    name = "expression"

    async def attempt(self, question: Question, context: StrategyContext) -> Candidate:
        pack = context.pack("expression")
        needs_program = Working()

        async def evaluate(reply: Reply) -> Working:
            if holds_program(reply) and "\n" in str(read_code(reply)):
                return await context.run_reply(reply, pack)
            if isinstance(text := read_prose(reply), Failure):
                return Working(error=text, language="expression")
            if text.strip("\"'.*` ").upper() == "PROGRAM":
                return needs_program
            working = await context.executor.run(_expression_in(text), "expression")
            if working.error and working.error.kind in ("rejected", "syntax"):
                return needs_program
            return await context.checked(working)

        if not question.has_inputs:
            candidate = await context.converse(self.name, pack, evaluate)
            if candidate.answer or candidate.error or candidate.needs:
                return candidate
        return await Program().attempt(question, context)


class Sql:
    """One read-only DuckDB query, which also serves tables too large for memory."""

    name = "sql"
    traits = Traits(needs=("tables",), refuses=("a session",))

    async def attempt(self, question: Question, context: StrategyContext) -> Candidate:
        pack = context.pack("sql")
        return await context.converse(
            self.name, pack, partial(context.run_reply, pack=pack, language="sql")
        )


def _expression_in(text: str) -> str:
    """The expression alone, without a label before it or the model's own result after it."""
    blocks = find_blocks(text)
    line = blocks[-1].text if blocks else text.strip().split("\n")[-1]
    return _LABEL.sub("", line.strip("`$ ")).partition("=")[0].replace("$", "").strip()
