"""The vote: which candidates agree, whether more are needed, and what to say."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from workings.core.bulk import in_thread, is_bulky
from workings.core.execution import ErrorKind
from workings.core.notes import Term, advice, sentences
from workings.core.numerals import SCALES
from workings.core.quoting import in_a_row
from workings.core.run import Candidate, Status, Vote, independent
from workings.core.values import Table, Value
from workings.core.working import Answer
from workings.review import DEFAULT_CALIBRATION, Agreement, Calibration, check_for
from workings.review.agreement import are_in_one_scale, is_rounded
from workings.review.confidence import gather_evidence
from workings.review.solution import ParsedQuestion, Solution

T = TypeVar("T")

DECISIVE_LEAD = 2
# A search this long finds few plausible answers, so from here a lead of one settles it.
LONG_SEARCH = 6
# One model's samples of one strategy share their mistakes, so each after the first counts for less.
REPEAT_VOTE = 0.8
# However short and easy it looks, a lone program with a finding this heavy is wrong about as
# often as it is right.
SERIOUS, DOUBTED = -1.5, 0.6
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
class Side:
    """The candidates that give one answer. Those that ask for a missing fact are a side too."""

    backers: list[Candidate]
    agreement: Agreement

    @property
    def value(self) -> Value:
        """The fullest form of it. 8,122.6 and 8,123.4 each agree with 8,123, but not together."""
        answers = (one.answer for one in self.backers if one.answer)
        fullest = max(answers, key=lambda answer: len(answer.text), default=None)
        return fullest and fullest.value

    @property
    def is_request(self) -> bool:
        return self.backers[0].answer is None

    @property
    def is_option(self) -> bool:
        return any(one.answer and one.answer.type == "choice" for one in self.backers)

    @property
    def is_computed(self) -> bool:
        return any(one.computed for one in self.backers)

    @property
    def program(self) -> Candidate | None:
        """The first that the model wrote as a program, and not as prose."""
        return next(filter(_is_program, self.backers), None)

    @property
    def independent(self) -> list[Candidate]:
        return independent(self.backers)

    @property
    def votes(self) -> float:
        seen, votes = Counter[tuple[str, str]](), 0.0
        for one in sorted(self.independent, key=_weight, reverse=True):
            votes += _weight(one) * (REPEAT_VOTE if seen[one.model, one.strategy] else 1)
            seen[one.model, one.strategy] += 1
        return round(votes, 9)

    @property
    def best(self) -> Candidate:
        """The one to show. Between equals, the earlier."""
        computed = list(filter(_is_computed, self.backers)) or self.backers
        figures: dict[str, list[Candidate]] = {}
        for one in computed:
            figures.setdefault(one.answer.text if one.answer else "", []).append(one)
        if len(figures) > 1:
            computed = max(figures.values(), key=lambda givers: self._merit(givers, computed))
        return max(computed, key=lambda one: (_is_program(one), _weight(one), -len(one.findings)))

    def in_another_scale(self, shown: Candidate) -> Candidate | None:
        others = (
            one
            for one in self.backers
            if not are_in_one_scale(_value(one), _value(shown))
            and not are_in_one_scale(in_units(one.answer), in_units(shown.answer))
        )
        return next(others, None)

    def _merit(self, givers: list[Candidate], among: list[Candidate]) -> tuple[float, ...]:
        """Of one form of the figure: 0.15 or 15, and 1,234.56 or 1,235."""
        question, first = self.agreement.question, givers[0]
        in_its_scale = sum(are_in_one_scale(_value(one), _value(first)) for one in among)
        rival = self.in_another_scale(first)
        is_well_scaled = not rival or self.agreement.scales.prefers(_value(first), _value(rival))
        digits = len(first.answer.text) if first.answer else 0
        if question.speaks_of_rounding:
            is_whole, precision = False, -digits
        else:
            is_whole = not all(is_rounded(Solution(question, one)) for one in givers)
            precision = 0 if is_whole else digits
        by_programs = len(givers), any(map(_is_program, givers))
        return in_its_scale, is_well_scaled, is_whole, *by_programs, precision


class Ballot:
    def __init__(self, agreement: Agreement, policy: Policy) -> None:
        self.candidates: list[Candidate] = []
        self._agreement = agreement
        self._policy = policy
        self._sides: list[Side] = []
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
            len(side.independent) for side in ranked if side.is_option or not has_options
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
                self._sides.append(Side([candidate], self._agreement))
        self.candidates.append(candidate)
        self._is_bulky = self._is_bulky or is_bulky((candidate.answer, candidate.program))

    async def think(self, about: Callable[[], T]) -> T:
        """Call `needed` or `verdict`, in a thread if the question or any answer is large."""
        return await in_thread(about) if self._is_bulky else about()

    async def _side_of(self, answer: Answer | None) -> Side | None:
        for side in self._sides:
            if side.is_request == (answer is None) and (
                answer == side.backers[0].answer
                or await self._agreement.holds(side.value, answer and answer.value)
                or await self._agree_at_scale(side.backers[0].answer, answer)
            ):
                return side
        return None

    async def _agree_at_scale(self, a: Answer | None, b: Answer | None) -> bool:
        """73, from a table in thousands, is the 73 thousand that prose states."""
        if not (a and b and a.scale != b.scale):
            return False
        return await self._agreement.holds(in_units(a), in_units(b))

    def verdict(self, calibration: Calibration = DEFAULT_CALIBRATION) -> Verdict:
        if not (ranked := self._ranked()):
            return Verdict("failed", min(self.candidates, key=_vagueness))
        leader, calibrated = ranked[0], calibration.fitted
        winner, votes = leader.best, self._votes(ranked)
        if winner.answer is None:
            reason = f"The question lacks a fact that is needed: {winner.needs}"
            return Verdict("abstained", winner, 0.0, calibrated, reason, votes=votes)

        voters = [one.but(vote=votes[id(one)]) for one in self.candidates]
        tied = [side for side in ranked if _rank(side) == _rank(leader)]
        confidence, evidence = confidence_in(
            self._agreement.question, voters, calibration, len(tied)
        )
        notes = tuple(self._notes(winner, leader, tied))
        if confidence >= (threshold := self._policy.min_confidence):
            return Verdict("answered", winner, confidence, calibrated, None, notes, votes, evidence)
        answers = "The competing answers were" if ranked[1:] else "The only answer was"
        cause = too_unsure(confidence, threshold, is_tie=len(tied) > 1)
        reason = sentences(cause, f"{answers} {_listed(ranked)}.")
        return Verdict("abstained", winner, confidence, calibrated, reason, notes, votes, evidence)

    def _notes(self, winner: Candidate, leader: Side, tied: list[Side]) -> Iterator[str]:
        if tied[1:]:
            yield f"The vote was a tie between {_listed(tied)}."
        if rival := leader.in_another_scale(winner):
            yield f"The attempts agree but for their scale: {_text(winner)} and {_text(rival)}."
        for side in self._sides:
            if side.is_request:
                yield f"An attempt found that the question lacks a fact: {side.best.needs}"

    def _ranked(self) -> list[Side]:
        """The sides that have a say, with the most votes first."""
        sides = sorted(self._sides, key=self._precedence, reverse=True)
        answers = [side for side in sides if not side.is_request]
        programs = [side for side in answers if side.program]
        computed = [side for side in answers if side.is_computed]

        def has_a_say(side: Side) -> bool:
            if side.is_request or side in programs or not computed:
                return True
            if side not in computed or not programs:
                return side in computed
            can_compare = self._agreement.can_compare(programs[0].value, side.value)
            return can_compare and not self._is_near(side, programs[0])

        return list(filter(has_a_say, sides))

    def _precedence(self, side: Side) -> tuple[float, ...]:
        """A request for a fact wins a tie, since an answer may have made that fact up."""
        breaks_ties = any(one.strategy == self._policy.tie_breaker for one in side.backers)
        return *_rank(side), side.is_request, breaks_ties

    def _is_near(self, prose: Side, other: Side) -> bool:
        return self._agreement.is_near(prose.best, other.program or other.best)

    def _votes(self, ranked: list[Side]) -> dict[int, Vote]:
        votes: dict[int, Vote] = dict.fromkeys(map(id, self.candidates), "none")
        for side in self._sides:
            vote: Vote = "for" if side is ranked[0] else "against"
            if side not in ranked:
                vote = "near" if self._is_near(side, ranked[0]) else "none"
            votes |= dict.fromkeys(map(id, side.backers), vote)
        return votes


def confidence_in(
    question: ParsedQuestion, voters: Sequence[Candidate], calibration: Calibration, tied: int = 1
) -> tuple[float, dict[str, float]]:
    """That in the answer which the voters are for, and the evidence that it rests on."""
    evidence = gather_evidence(question, voters)
    # However easy the question looks, dissent shows that the model can get it wrong.
    backing = len(independent([one for one in voters if one.vote == "for"]))
    share = (backing + 1) / (backing + sum(one.vote == "against" for one in voters) + 1)
    findings = (finding for one in voters if one.vote == "for" for finding in one.findings)
    is_doubted = backing == 1 and any(check_for(one.code).weight <= SERIOUS for one in findings)
    confidence = min(
        calibration.probability(evidence), share, 1 / tied, DOUBTED if is_doubted else 1
    )
    return min(max(round(confidence, 3), 0.01), 0.99), evidence


def too_unsure(confidence: float, threshold: float, *, is_tie: bool = False) -> str:
    cause = "The vote was a tie, and confidence" if is_tie else "Confidence"
    shares = (Term("share", f"{share:g}") for share in (confidence, threshold))
    return advice("{} {} is below {}.", cause, *shares)


def _rank(side: Side) -> tuple[bool, float]:
    return side.is_option, side.votes


def _vagueness(candidate: Candidate) -> int:
    return _TELLING.index(candidate.error.kind) if candidate.error else len(_TELLING)


def _short(text: str) -> str:
    text = " ".join(text.split(maxsplit=SHOWN_LENGTH))
    return text if len(text) <= SHOWN_LENGTH else f"{text[:SHOWN_LENGTH]}…"


def _text(candidate: Candidate) -> str:
    if (answer := candidate.answer) is None:
        return "a fact is missing"
    if isinstance(answer.value, Table) and len(answer.value.rows) > 1:
        return f"a table of {len(answer.value.rows):,} rows"
    return _short(answer.text)


def _label(side: Side) -> str:
    votes = len(side.independent)
    return f"{_text(side.best)} ({votes} vote{'s' * (votes > 1)})"


def _listed(sides: list[Side]) -> str:
    labels = list(map(_label, sides[:SHOWN_ANSWERS]))
    if more := len(sides) - len(labels):
        labels.append(f"{more} more")
    return in_a_row(labels)


def _is_computed(candidate: Candidate) -> bool:
    return candidate.computed and all(one.code != "not-computed" for one in candidate.findings)


def _value(candidate: Candidate) -> Value:
    return candidate.answer and candidate.answer.value


def in_units(answer: Answer | None) -> Value:
    return answer and (answer.value * SCALES[answer.scale] if answer.scale else answer.value)


def _is_program(candidate: Candidate) -> bool:
    return candidate.computed and not candidate.in_words


def _weight(candidate: Candidate) -> float:
    """1, or less for what it was seen to do wrong. A guess from the wording takes no vote away."""
    checks = map(check_for, {finding.code for finding in candidate.findings})
    return math.exp(sum(check.weight for check in checks if check.observed) / 2)
