"""The vote: which candidates agree, whether more are needed, and what to say."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from workings.core.bulk import in_thread, is_bulky
from workings.core.execution import ErrorKind
from workings.core.run import Candidate, Status, Vote
from workings.core.values import Value
from workings.core.working import Answer
from workings.review import DEFAULT_CALIBRATION, Agreement, Calibration, check_for
from workings.review.evidence import gather_evidence

T = TypeVar("T")

DECISIVE_LEAD = 2
# A search this long finds few plausible answers, so from here a lead of one settles it.
LONG_SEARCH = 6
# One model's samples of one strategy share their mistakes, so each after the first counts for less.
REPEAT_VOTE = 0.8
# A request for a fact loses to an answer, and beats one that made the fact up.
REQUEST_VOTE = 0.9
SHOWN_ANSWERS = 5
SHOWN_LENGTH = 60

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
    tie_breaker: str | None = None
    """The strategy whose answer wins a tie. Otherwise the earliest does."""


@dataclass(frozen=True)
class Verdict:
    status: Status
    winner: Candidate
    """The candidate to show. On abstaining it is the best guess, or the one that needs a fact."""
    confidence: float | None = None
    calibrated: bool = False
    reason: str | None = None
    notes: tuple[str, ...] = ()
    votes: Mapping[int, Vote] = field(default_factory=dict)
    """By each candidate's `id`."""
    evidence: Mapping[str, float] = field(default_factory=dict)

    def counted(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return [one.but(vote=self.votes.get(id(one))) for one in candidates]


@dataclass(eq=False)
class _Side:
    """The candidates that give one answer, or all those that ask for a missing fact."""

    backers: list[Candidate]

    @property
    def value(self) -> Value:
        return self.backers[0].answer and self.backers[0].answer.value

    @property
    def is_request(self) -> bool:
        return self.backers[0].answer is None

    @property
    def is_option(self) -> bool:
        return any(one.answer and one.answer.type == "choice" for one in self.backers)

    @property
    def votes(self) -> float:
        seen, votes = Counter[tuple[str, str]](), 0.0
        for one in sorted(self.backers, key=_weight, reverse=True):
            votes += _weight(one) * (REPEAT_VOTE if seen[one.model, one.strategy] else 1)
            seen[one.model, one.strategy] += 1
        return round(votes, 9)

    @property
    def label(self) -> str:
        answer = self.backers[0].answer
        shown = _short(answer.text) if answer else "a fact is missing"
        return f"{shown} ({len(self.backers)} vote{'s' * (len(self.backers) > 1)})"


class Ballot:
    def __init__(self, agreement: Agreement, policy: Policy) -> None:
        self.candidates: list[Candidate] = []
        self._agreement = agreement
        self._policy = policy
        self._sides: list[_Side] = []
        self._is_bulky = is_bulky(agreement.question.text)

    def needed(self) -> int:
        """How many more candidates it will certainly take to settle the question."""
        policy, made, ranked = self._policy, len(self.candidates), self._ranked()
        left = policy.samples - made
        if not policy.early_stop:
            return left
        if ranked and policy.patience and made >= policy.patience:
            return 0
        # Agreement on a value that is none of the options settles nothing.
        has_options = self._agreement.question.lists_every_answer
        leader, *rivals = [
            len(side.backers) for side in ranked if side.is_option or not has_options
        ] or [0]
        lead = leader - max(rivals, default=0)
        needed = min(DECISIVE_LEAD - lead, max(LONG_SEARCH - made, 1 - lead))
        return max(min(left, needed), 0)

    async def add(self, candidate: Candidate) -> None:
        """Count a candidate, with its findings attached. One that failed only uses up a sample."""
        if candidate.answer or candidate.needs is not None:
            if side := await self._side_of(candidate.answer):
                side.backers.append(candidate)
            else:
                self._sides.append(_Side([candidate]))
        self.candidates.append(candidate)
        self._is_bulky = self._is_bulky or is_bulky((candidate.answer, candidate.program))

    async def think(self, about: Callable[[], T]) -> T:
        """Call `needed` or `verdict`, in a thread if the question or any answer is large."""
        return await in_thread(about) if self._is_bulky else about()

    async def _side_of(self, answer: Answer | None) -> _Side | None:
        for side in self._sides:
            if side.is_request == (answer is None) and (
                answer == side.backers[0].answer
                or await self._agreement.holds(side.value, answer and answer.value)
            ):
                return side
        return None

    def verdict(self, calibration: Calibration = DEFAULT_CALIBRATION) -> Verdict:
        if not (ranked := self._ranked()):
            return Verdict("failed", min(self.candidates, key=_vagueness))
        leader, calibrated = ranked[0], calibration.fitted
        winner, votes = max(leader.backers, key=_merit), self._votes(ranked)
        if winner.answer is None:
            reason = f"The question lacks a fact that is needed: {winner.needs}"
            return Verdict("abstained", winner, 0.0, calibrated, reason, votes=votes)

        voters = [one.but(vote=votes[id(one)]) for one in self.candidates]
        tied = [side for side in ranked if self._rank(side) == self._rank(leader)]
        evidence = gather_evidence(self._agreement.question, voters)
        # However easy the question looks, dissent shows that the model can get it wrong.
        cast = Counter(votes.values())
        share = (cast["for"] + 1) / (cast["for"] + cast["against"] + 1)
        confidence = min(calibration.probability(evidence), share, 1 / len(tied))
        confidence = min(max(round(confidence, 3), 0.01), 0.99)
        notes = (f"The vote was a tie between {_listed(tied)}.",) if tied[1:] else ()
        if full := winner.answer.rounded_from:
            notes += (f"The program gave {_short(full)}, which was rounded as the question asks.",)
        if confidence >= (threshold := self._policy.min_confidence):
            return Verdict("answered", winner, confidence, calibrated, None, notes, votes, evidence)
        cause = "The vote was a tie, and confidence" if tied[1:] else "Confidence"
        answers = "The competing answers were" if ranked[1:] else "The only answer was"
        reason = f"{cause} {confidence:g} is below {threshold:g}. {answers} {_listed(ranked)}."
        return Verdict("abstained", winner, confidence, calibrated, reason, notes, votes, evidence)

    def _ranked(self) -> list[_Side]:
        """The sides that have a say, with the most votes first."""
        sides = sorted(self._sides, key=self._breaks_ties, reverse=True)
        sides.sort(key=self._rank, reverse=True)
        answers = [side for side in sides if not side.is_request]
        programs = [side for side in answers if any(map(_is_program, side.backers))]
        computed = [side for side in answers if any(one.computed for one in side.backers)]

        def has_a_say(side: _Side) -> bool:
            if side.is_request or side in programs or not computed:
                return True
            if side not in computed or not programs:
                return side in computed
            values = programs[0].value, side.value
            return self._agreement.can_compare(*values) and not self._agreement.is_near(*values)

        return list(filter(has_a_say, sides))

    def _breaks_ties(self, side: _Side) -> bool:
        return any(one.strategy == self._policy.tie_breaker for one in side.backers)

    def _rank(self, side: _Side) -> tuple[bool, float]:
        is_guess = all(_has(one, "ungrounded-number") for one in side.backers)
        is_asked_for = is_guess and any(other.is_request for other in self._sides)
        return side.is_option, side.votes * (REPEAT_VOTE if is_asked_for else 1)

    def _votes(self, ranked: list[_Side]) -> dict[int, Vote]:
        votes: dict[int, Vote] = dict.fromkeys(map(id, self.candidates), "none")
        for side in self._sides:
            vote: Vote = "for" if side is ranked[0] else "against"
            if side not in ranked:
                vote = "near" if self._agreement.is_near(ranked[0].value, side.value) else "none"
            votes |= dict.fromkeys(map(id, side.backers), vote)
        return votes


def _weight(candidate: Candidate) -> float:
    """1, or less for what it was seen to do wrong. A guess from the wording takes no vote away."""
    if candidate.answer is None:
        return REQUEST_VOTE
    checks = map(check_for, {finding.code for finding in candidate.findings})
    return math.exp(sum(check.weight for check in checks if check.observed) / 2)


def _merit(candidate: Candidate) -> tuple[float, ...]:
    """Which of several agreeing candidates to show. Between equals, the earlier."""
    is_computed = candidate.computed and not _has(candidate, "not-computed")
    return is_computed, _is_program(candidate), _weight(candidate), -len(candidate.findings)


def _is_program(candidate: Candidate) -> bool:
    return candidate.computed and not candidate.in_words


def _has(candidate: Candidate, code: str) -> bool:
    return any(finding.code == code for finding in candidate.findings)


def _vagueness(candidate: Candidate) -> int:
    return _TELLING.index(candidate.error.kind) if candidate.error else len(_TELLING)


def _short(text: str) -> str:
    text = " ".join(text.split(maxsplit=SHOWN_LENGTH))
    return text if len(text) <= SHOWN_LENGTH else f"{text[:SHOWN_LENGTH]}…"


def _listed(sides: list[_Side]) -> str:
    labels = [side.label for side in sides[:SHOWN_ANSWERS]]
    if more := len(sides) - len(labels):
        labels.append(f"{more} more")
    return " and ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))
