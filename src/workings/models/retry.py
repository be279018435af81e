"""The one retry policy, which replaces each SDK's own."""

import random
from dataclasses import dataclass

from workings.models.faults import Cause, Fault

CONNECT_SECONDS = 5
SILENCE_SECONDS = 300
"""A reasoning model, or a long prompt on a CPU, can take minutes to start."""


@dataclass(frozen=True)
class Patience:
    retries: int
    seconds: float
    """The most time that one call may spend waiting between attempts."""


@dataclass(frozen=True)
class RetryPolicy:
    outage: Patience = Patience(retries=4, seconds=30)
    throttled: Patience = Patience(retries=7, seconds=90)
    first_wait: float = 0.5
    longest_wait: float = 10
    deadline: float = 600
    """The most time that one call may spend in its attempts."""


class Retries:
    """One call's retries. A long run of rate limits does not use up its patience for an outage."""

    def __init__(self, policy: RetryPolicy) -> None:
        self._policy = policy
        self._waits: dict[Cause, list[float]] = {Cause.OUTAGE: [], Cause.THROTTLED: []}

    @property
    def attempts(self) -> int:
        return 1 + sum(map(len, self._waits.values()))

    def next_wait(self, fault: Fault) -> float | None:
        """Seconds before the next attempt, or None if the fault is not worth one."""
        policy, waits = self._policy, self._waits.get(fault.cause)
        patience = policy.throttled if fault.cause is Cause.THROTTLED else policy.outage
        if waits is None or len(waits) >= patience.retries:
            return None
        half = min(policy.first_wait * 2 ** len(waits), policy.longest_wait) / 2
        # Jitter goes on top of Retry-After too, or every waiting call would return at once.
        wait = max(half, fault.retry_after or 0) + random.uniform(0, half)
        if sum(waits) + wait > patience.seconds:
            return None
        waits.append(wait)
        return wait
