"""Asks the model to judge a finished program's lines, or to explain its answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from workings.core.model import Message
from workings.core.run import Candidate
from workings.core.working import Finding
from workings.prompts.advice import known_values
from workings.prompts.pack import load_pack
from workings.prompts.replies import read_prose, visible_text
from workings.review import supported_sentences
from workings.strategies import Question
from workings.strategies.metered_model import MeteredModel

ANSWER_SHOWN = 2_000

_DOUBT = re.compile(r"(?im)^[\s*-]*line (\d{1,5})[*\s]*:[*\s]*(?!ok\b|correct\b)(\S.*)$")


@dataclass(frozen=True)
class ModelJudge:
    """The judge behind `--judge`. It sees the program's text and none of its values."""

    model: MeteredModel

    async def judge(self, question: str, candidate: Candidate) -> Sequence[Finding]:
        lines = (candidate.program or "").split("\n")
        listing = "\n".join(f"{number}: {line}" for number, line in enumerate(lines, 1))
        turn = Message(role="user", content=f"{question}\n\n{listing}")
        reply = await self.model.reply(load_pack("judge"), [turn])
        doubts = {int(line): why for line, why in _DOUBT.findall(visible_text(reply))}
        return [
            Finding(code="doubted-step", message=f"The judge doubts this: {why}", line=line)
            for line, why in doubts.items()
            if 0 < line <= len(lines)
        ]


async def explain(question: Question, winner: Candidate, model: MeteredModel) -> str | None:
    """The answer in words, less any sentence with a number that the run did not produce."""
    if winner.answer is None:
        return None
    facts = f"Computed: {known_values(winner.steps)}\nAnswer: {winner.answer.text[:ANSWER_SHOWN]}"
    turn = Message(role="user", content=f"{question.text}\n\n{facts}")
    text = read_prose(await model.reply(load_pack("explanation"), [turn]))
    return (
        (supported_sentences(text, question.text, winner) or None)
        if isinstance(text, str)
        else None
    )
