"""Scores each line of a finished program, and doubts those that score low."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from workings.core.model import Message, Reply, TokenChoice
from workings.core.protocols import Judge
from workings.core.run import Candidate
from workings.core.working import Finding, LineScore
from workings.prompts.pack import Pack, load_pack
from workings.prompts.replies import visible_text
from workings.strategies.metered_model import MeteredModel

DOUBTED_BELOW = 0.5

_WORTH = {"ok": 1.0, "correct": 1.0, "unsure": 0.5, "wrong": 0.0}
# "2 ok" and "2 wrong: why", or "Line 2: why" from a pack that asks only for the wrong lines.
_VERDICT = re.compile(
    rf"^[ \t*-]*(?P<named>line )?(?P<line>\d{{1,5}})[* \t]*(?P<colon>:[*\s]*)?"
    rf"(?:(?P<word>{'|'.join(_WORTH)})\b(?![ \t]*=))?(?P<why>.*)$",
    re.IGNORECASE | re.MULTILINE,
)
_ALL_WELL = re.compile(r"\W*ok\W*", re.IGNORECASE)


async def judged(candidate: Candidate, judge: Judge, question: str) -> Candidate:
    """The candidate with the judge's scores, and a finding for each line that scores low."""
    said = list(await judge.judge(question, candidate))
    scores = sorted((one for one in said if isinstance(one, LineScore)), key=lambda one: one.line)
    findings = [one for one in said if not isinstance(one, LineScore)]
    explained = {finding.line for finding in findings}
    findings += [
        _doubt(one.line)
        for one in scores
        if one.score < DOUBTED_BELOW and one.line not in explained
    ]
    return candidate.but(scores=tuple(scores), findings=(*candidate.findings, *findings))


@dataclass(frozen=True)
class ModelJudge:
    """The judge behind `--judge`. It sees the program's text and none of its values."""

    model: MeteredModel

    async def judge(self, question: str, candidate: Candidate) -> Sequence[Finding | LineScore]:
        numbered = enumerate((candidate.program or "").split("\n"), 1)
        lines = {number: line for number, line in numbered if line.strip()}
        listing = "\n".join(f"{number}: {line}" for number, line in lines.items())
        turn = Message(role="user", content=f"{question}\n\n{listing}")
        return list(_read(await self.model.reply(_pack_for(lines), [turn]), lines))


def _pack_for(lines: Collection[int]) -> Pack:
    """Held to one verdict on each line, a small model can neither skip a line nor loop."""
    pack = load_pack("judge")
    if not pack.grammar or "root ::= each-line\n" not in pack.grammar:
        return pack
    each_line = ' "\\n" '.join(f'"{number}" verdict' for number in lines)
    return pack.but(grammar=f"{pack.grammar}each-line ::= {each_line}\n")


def _read(reply: Reply, lines: Collection[int]) -> Iterator[Finding | LineScore]:
    text = visible_text(reply)
    verdicts, weighed = _verdicts(text), _weighed(reply.tokens)
    for number, verdict in verdicts.items():
        if number in lines:
            score = weighed.get(number, _worth(verdict))
            yield LineScore(
                line=number, score=round(score, 4), from_probabilities=number in weighed
            )
            if score < DOUBTED_BELOW:
                yield _doubt(number, _reason(verdict))
    names_only_faults = bool(verdicts) and not any(map(_worth, verdicts.values()))
    if reply.finish == "stop" and (names_only_faults or _ALL_WELL.fullmatch(text)):
        yield from (LineScore(line=number, score=1) for number in lines if number not in verdicts)


def _verdicts(text: str) -> dict[int, re.Match[str]]:
    """The last word on each line. A line that merely repeats the listing is none."""
    return {
        int(found["line"]): found
        for found in _VERDICT.finditer(text)
        if found["word"] or (found["named"] and found["colon"] and found["why"].strip())
    }


def _worth(verdict: re.Match[str]) -> float:
    return _WORTH[(verdict["word"] or "wrong").lower()]


def _reason(verdict: re.Match[str]) -> str:
    """Empty where the model wrote "ok", though it thought the other words likelier together."""
    if _worth(verdict) == 1:
        return ""
    if verdict["word"] and re.match(r"\s+\w", verdict["why"]):  # As in "Line 2: wrong rate".
        return f"{verdict['word']}{verdict['why']}".strip()
    return verdict["why"].lstrip("*:,.-–— \t").strip()


def _weighed(tokens: Sequence[TokenChoice]) -> dict[int, float]:
    """Each line's mean worth over the words that the model might have written for it."""
    token_at = [token for token in tokens for _ in token.text]
    scores = {}
    for number, verdict in _verdicts("".join(token.text for token in tokens)).items():
        if verdict["word"] and (chances := _chances(token_at[verdict.start("word")])):
            scores[number] = sum(w * p for w, p in chances) / sum(p for _, p in chances)
    return scores


def _chances(token: TokenChoice) -> list[tuple[float, float]]:
    """The worth and the probability of each verdict that could begin at this token."""
    if len(token.probabilities) < 2:  # With no alternative to weigh, it would seem a certainty.
        return []
    return [
        (worth, probability)
        for text, probability in token.probabilities.items()
        for word, worth in _WORTH.items()
        if probability and (start := text.strip(" *:").lower()) and word.startswith(start)
    ]


def _doubt(line: int, why: str = "") -> Finding:
    message = f"The judge doubts this: {why}" if why else "The judge doubts this."
    return Finding(code="doubted-step", message=message, line=line)
