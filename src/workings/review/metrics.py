"""How well confidences tell right answers from wrong ones."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from workings.core.record import Record

BINS = 10


class CoveragePoint(Record):
    """What `--min-confidence` at one threshold would give."""

    threshold: float
    coverage: float
    """The share of questions answered."""
    accuracy: float
    """The share of those answers that are right."""


def auroc(confidences: Sequence[float], right: Sequence[bool]) -> float | None:
    """The chance that a right answer outranks a wrong one, or None without both kinds."""
    graded = list(zip(confidences, right, strict=True))
    good = [confidence for confidence, is_right in graded if is_right]
    bad = sorted(confidence for confidence, is_right in graded if not is_right)
    if not good or not bad:
        return None
    wins = sum(bisect_left(bad, one) + bisect_right(bad, one) for one in good) / 2
    return wins / (len(good) * len(bad))


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float | None:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    gaps: dict[int, float] = defaultdict(float)
    for confidence, is_right in zip(confidences, right, strict=True):
        gaps[min(int(confidence * BINS), BINS - 1)] += confidence - is_right
    return sum(map(abs, gaps.values())) / len(right) if right else None


def coverage_curve(
    confidences: Sequence[float], right: Sequence[bool]
) -> tuple[CoveragePoint, ...]:
    """A point for each distinct confidence, from the highest down."""
    points = []
    answered = correct = 0
    graded = sorted(zip(confidences, right, strict=True), reverse=True)
    for threshold, level in groupby(graded, key=lambda pair: pair[0]):
        grades = [is_right for _, is_right in level]
        answered, correct = answered + len(grades), correct + sum(grades)
        coverage, accuracy = answered / len(graded), correct / answered
        points.append(CoveragePoint(threshold=threshold, coverage=coverage, accuracy=accuracy))
    return tuple(points)
