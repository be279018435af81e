"""Gathers candidates until they settle a question, and decides what to say."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from workings.core.execution import ErrorKind, Runner
from workings.core.run import Candidate, Status, Vote, counted
from workings.core.values import Symbolic, Table, Value
from workings.review import DEFAULT_CALIBRATION, Calibration, same_answer_in
from workings.review.evidence import kind_evidence

DECISIVE_LEAD = 2
# A search this long finds few plausible answers, so from here a lead of one settles it.
LONG_SEARCH = 6
# Samples of one strategy tend to share their mistakes, so each after the first counts for less.
REPEAT_VOTE = 0.8
# A request for a fact loses to a clean answer, and beats a guess that the review doubts.
REQUEST_VOTE = 0.9
SHOWN_ANSWERS = 5
SHOWN_LENGTH = 60
_ASKS_WHICH = re.compile(r"(?i)\b(which|who)\b")
# From the failure that says most about what went wrong to the one that says least.
_TELLING: tuple[ErrorKind, ...] = (
    *("sandbox", "input", "model", "timeout", "memory", "output-limit", "rejected", "runtime"),
    *("no-result", "syntax", "truncated", "empty-reply", "budget"),
)


@dataclass(frozen=True)
class Policy:
    samples: int = 5
    """The most candidates to gather."""
    early_stop: bool = True
    patience: int | None = None
    """After this many candidates any answer will do."""
    min_confidence: float = 0
    calibration: Calibration | None = None
    """None for a model that has no fit."""


@dataclass(frozen=True)
class Verdict:
    status: Status
    winner: Candidate
    """The candidate to show. On abstaining it is the best guess, or the one that needs a fact."""
    confidence: float | None = None
    calibrated: bool = False
    reason: str | None = None
    notes: tuple[str, ...] = ()
    votes: Mapping[int, Vote | None] = field(default_factory=dict)
    """By each candidate's `id`."""

    def counted(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return [one.but(vote=self.votes.get(id(one))) for one in candidates]


@dataclass
class _Side:
    """The candidates that give one answer, or all those that ask for a missing fact."""

    backers: list[Candidate] = field(default_factory=list)

    @property
    def label(self) -> str:
        answer = self.backers[0].answer
        text = " ".join(answer.text.split()) if answer else "a fact is missing"
        shown = text if len(text) <= SHOWN_LENGTH else f"{text[:SHOWN_LENGTH]}…"
        return f"{shown} ({len(self.backers)} vote{'s' * (len(self.backers) > 1)})"


class Ballot:
    def __init__(self, question: str, policy: Policy, runner: Runner) -> None:
        self.candidates: list[Candidate] = []
        self._question = question
        self._policy = policy
        self._runner = runner
        self._calibration = policy.calibration or DEFAULT_CALIBRATION
        self._sides: list[_Side] = []

    def wants_more(self) -> bool:
        policy, made = self._policy, len(self.candidates)
        if made >= policy.samples or not policy.early_stop or not self._sides:
            return made < policy.samples
        if policy.patience and made >= policy.patience:
            return False
        # Agreement on a value that cannot be the answer settles nothing.
        leader, *rivals = (
            sum(not _has(one, "implausible") for one in side.backers) for side in self._ranked()
        )
        return leader - max(rivals, default=0) < (DECISIVE_LEAD if made < LONG_SEARCH else 1)

    async def add(self, candidate: Candidate) -> None:
        """Count a candidate, with its findings attached. One that failed only uses up a sample."""
        self.candidates.append(candidate)
        if candidate.answer is None and candidate.needs is None:
            return
        for side in self._sides:
            if await self._agree(side.backers[0], candidate):
                side.backers.append(candidate)
                return
        self._sides.append(_Side([candidate]))

    def verdict(self) -> Verdict:
        calibrated = self._calibration.fitted
        if not self._sides:
            return Verdict("failed", min(self.candidates, key=_vagueness))
        ranked = self._ranked()
        leader = ranked[0]
        winner = max(leader.backers, key=self._merit)
        voters = counted(self.candidates, leader.backers)
        votes = {id(one): voter.vote for one, voter in zip(self.candidates, voters, strict=True)}
        if winner.answer is None:
            reason = f"The question lacks a fact that is needed: {winner.needs}"
            return Verdict("abstained", winner, 0.0, calibrated, reason, votes=votes)

        tied = [side for side in ranked if math.isclose(self._votes(side), self._votes(leader))]
        confidence = self._calibration.confidence(self._question, voters)
        confidence = min(max(round(min(confidence, 1 / len(tied)), 3), 0.01), 0.99)
        notes = (f"The vote was a tie between {_listed(tied)}.",) if tied[1:] else ()
        if confidence >= (threshold := self._policy.min_confidence):
            return Verdict("answered", winner, confidence, calibrated, notes=notes, votes=votes)
        cause = "The vote was a tie, and confidence" if notes else "Confidence"
        answers = "The competing answers were" if ranked[1:] else "The only answer was"
        reason = f"{cause} {confidence:g} is below {threshold:g}. {answers} {_listed(ranked)}."
        return Verdict("abstained", winner, confidence, calibrated, reason, notes, votes)

    async def _agree(self, a: Candidate, b: Candidate) -> bool:
        if a.answer is None or b.answer is None:
            return a.answer is b.answer
        values = a.answer.value, b.answer.value
        if _ASKS_WHICH.search(self._question) and any(isinstance(one, str) for one in values):
            values = _label_of(values[0]), _label_of(values[1])
        return await same_answer_in(self._runner, *values)

    def _ranked(self) -> list[_Side]:
        """The most votes first. Between equals, the likelier kind, and then the earlier."""
        return sorted(
            self._sides, key=lambda side: (-round(self._votes(side), 9), -self._kind(side))
        )

    def _kind(self, side: _Side) -> float:
        return max(self._calibration.probability(kind_evidence(one)) for one in side.backers)

    def _votes(self, side: _Side) -> float:
        seen: Counter[str] = Counter()
        votes = 0.0
        for backer in sorted(side.backers, key=self._weight, reverse=True):
            # Giving an impossible answer again does not make it possible.
            repeat = 0 if _has(backer, "implausible") else REPEAT_VOTE
            votes += self._weight(backer) * (repeat if seen[backer.strategy] else 1)
            seen[backer.strategy] += 1
        return votes

    def _weight(self, candidate: Candidate) -> float:
        """1 for an answer with no findings, and less by as much as they lower its chances."""
        if candidate.answer is None:
            return REQUEST_VOTE
        findings = {finding.code: 1.0 for finding in candidate.findings}
        chance = self._calibration.probability
        return chance({"base": 1, **findings}) / max(chance({"base": 1}), 1e-9)

    def _merit(self, candidate: Candidate) -> tuple[bool, bool, bool, float]:
        """Which of several agreeing candidates to show."""
        is_computed = not _has(candidate, "not-computed")
        value = candidate.answer and candidate.answer.value
        is_exact = isinstance(value, int | Fraction | Decimal | Symbolic)
        return candidate.computed, is_computed, is_exact, self._weight(candidate)


def _has(candidate: Candidate, code: str) -> bool:
    return any(finding.code == code for finding in candidate.findings)


def _vagueness(candidate: Candidate) -> int:
    return _TELLING.index(candidate.error.kind) if candidate.error else len(_TELLING)


def _listed(sides: list[_Side]) -> str:
    labels = [side.label for side in sides[:SHOWN_ANSWERS]]
    if more := len(sides) - len(labels):
        labels.append(f"{more} more")
    return " and ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))


def _label_of(value: Value) -> Value:
    """The name in a lone row such as (North, 86618.9), which is how a query says which."""
    if not isinstance(value, Table) or len(value.rows) != 1:
        return value
    labels = [cell for cell in value.rows[0] if isinstance(cell, str)]
    return labels[0] if len(labels) == 1 else value
