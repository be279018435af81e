"""How much of a score is chance."""

import math
from statistics import NormalDist

Z = NormalDist().inv_cdf(0.975)


def wilson_interval(right: int, n: int) -> tuple[float, float]:
    """A 95% interval for a proportion, which holds for small n and near 0 or 1."""
    centre = (right + Z**2 / 2) / (n + Z**2)
    margin = Z * math.sqrt(right * (n - right) / n + Z**2 / 4) / (n + Z**2)
    return max(centre - margin, 0), min(centre + margin, 1)


def mcnemar_p(wins: int, losses: int) -> float:
    """The exact two-sided test, on the questions that only one of two setups got right."""
    differing = wins + losses
    tail = sum(math.comb(differing, k) for k in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << differing))


def paired_interval(wins: int, losses: int, n: int) -> tuple[float, float]:
    """A 95% interval for a difference of accuracy on the same questions (Bonett and Price)."""
    up, down = (wins + 1) / (n + 2), (losses + 1) / (n + 2)
    margin = Z * math.sqrt((up + down - (up - down) ** 2) / (n + 2))
    return max(up - down - margin, -1), min(up - down + margin, 1)
