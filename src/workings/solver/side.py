"""The candidates that give one answer: how many votes they have, and which of them to show."""

import math
from collections import Counter
from dataclasses import dataclass

from workings.core.run import Candidate
from workings.core.values import Value
from workings.review import check_for
from workings.review.scales import Scales, are_in_one_scale

# One model's samples of one strategy share their mistakes, so each after the first counts for less.
REPEAT_VOTE = 0.8


@dataclass(eq=False)
class Side:
    """Those that ask for a missing fact are one side too."""

    backers: list[Candidate]
    scales: Scales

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
    def votes(self) -> float:
        seen, votes = Counter[tuple[str, str]](), 0.0
        for one in sorted(self.backers, key=_weight, reverse=True):
            votes += _weight(one) * (REPEAT_VOTE if seen[one.model, one.strategy] else 1)
            seen[one.model, one.strategy] += 1
        return round(votes, 9)

    @property
    def best(self) -> Candidate:
        """The one to show. Between equals, the earlier."""
        return max(self.backers, key=self._merit)

    def in_another_scale(self, shown: Candidate) -> Candidate | None:
        others = (one for one in self.backers if not are_in_one_scale(_value(one), _value(shown)))
        return next(others, None)

    def _merit(self, one: Candidate) -> tuple[float, ...]:
        is_computed = one.computed and all(found.code != "not-computed" for found in one.findings)
        rival = self.in_another_scale(one)
        is_well_scaled = rival is None or self.scales.prefers(_value(one), _value(rival))
        return is_computed, is_well_scaled, _is_program(one), _weight(one), -len(one.findings)


def _value(candidate: Candidate) -> Value:
    return candidate.answer and candidate.answer.value


def _is_program(candidate: Candidate) -> bool:
    return candidate.computed and not candidate.in_words


def _weight(candidate: Candidate) -> float:
    """1, or less for what it was seen to do wrong. A guess from the wording takes no vote away."""
    checks = map(check_for, {finding.code for finding in candidate.findings})
    return math.exp(sum(check.weight for check in checks if check.observed) / 2)
