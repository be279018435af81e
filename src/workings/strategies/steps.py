"""Code whose output a model sees before it answers: a look, or an agent's step."""

import re
from dataclasses import dataclass, field
from typing import Protocol

from workings.core.execution import Failure
from workings.core.model import Reply
from workings.core.quoting import fenced, find_blocks
from workings.core.run import Look
from workings.core.working import LanguageName, Working
from workings.prompts.advice import known_values
from workings.prompts.replies import visible_text
from workings.strategies.executor import Executor

OUTPUT_SHOWN = 2_000

_LOOK = re.compile(r"(?i)\s*(#|--) *look[ .:]*\n")
_OFFER = (
    "If the profile leaves something open, such as a column's values, whether a join repeats rows "
    "or how a sheet is laid out, you may look first. Reply with only a code block whose first line "
    "is `{mark} look`, and you will see its output. A look keeps no variables. {left}. "
    "If you need none, answer at once."
)
OUTPUT = "Output:"
NO_MORE_LOOKS = Failure(kind="no-result", message="No look is left, so answer the question.")


class Steps(Protocol):
    async def take(self, reply: Reply) -> str | None:
        """What the model sees of its step. None where the reply is no step, or none is left."""


def look_in(reply: Reply) -> tuple[str, LanguageName] | None:
    """A reply that goes on to answer has not waited for its look, which is then passed over."""
    blocks = find_blocks(visible_text(reply))
    if not (blocks and (mark := _LOOK.match(blocks[-1].text))):
        return None
    return blocks[-1].text, "sql" if mark[1] == "--" else "python"


def output_of(step: Working) -> str:
    shown = step.output.strip()
    if step.answer and step.answer.value is not None and not shown:
        sets_result = any(assigned.name == "result" for assigned in step.steps)
        shown = ("result = " if sets_result else "") + step.answer.text
    shown = shown or known_values(step.steps) or "(none)"
    return shown[:OUTPUT_SHOWN] + "\n(cut short)" * (len(shown) > OUTPUT_SHOWN)


@dataclass
class Looks:
    """One attempt's share in the looks at a question's tables, which all attempts see."""

    executor: Executor
    language: LanguageName
    limit: int
    _seen: set[str] = field(default_factory=set)

    def opening(self) -> str:
        mark = "--" if self.language == "sql" else "#"
        offer = _OFFER.format(mark=mark, left=self._left) * (len(self.executor.looks) < self.limit)
        return "\n\n".join(filter(None, [self._unseen(), offer])) if self.limit else ""

    async def take(self, reply: Reply) -> str | None:
        looks = self.executor.looks
        if not (self.limit and (found := look_in(reply))):
            return None
        code, language = found
        if code in self._seen or (code not in looks and len(looks) >= self.limit):
            return None
        # Its place is held, since another attempt may look meanwhile.
        looks.setdefault(code, None)
        self._seen.add(code)
        looks[code] = look = await self._run(code, language)
        parts = f"{OUTPUT}\n{fenced(look.output)}", self._unseen(), f"{self._left}."
        return "\n\n".join(filter(None, parts))

    async def _run(self, code: str, language: LanguageName) -> Look:
        step, data = await self.executor.run(code, language, is_step=True), self.executor.place.data
        if step.error and step.error.kind != "no-result" and data:
            output = f"That failed. {data.advise(code, step.error, schema_only=False)}"
        else:
            output = output_of(step)
        return Look(program=code, language=language, output=output)

    @property
    def _left(self) -> str:
        return f"Looks left: {max(self.limit - len(self.executor.looks), 0)}"

    def _unseen(self) -> str:
        new = [one for code, one in self.executor.looks.items() if one and code not in self._seen]
        self._seen.update(one.program for one in new)
        return "\n\n".join(
            f"This look has been taken:\n{fenced(one.program, one.language)}\n"
            f"{OUTPUT}\n{fenced(one.output)}"
            for one in new
        )
