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

    def wait(self, fault: Fault, waits: list[float]) -> float | None:
        """Seconds before the next attempt, given the waits so far. None if it is not worth one."""
        patience = {Cause.OUTAGE: self.outage, Cause.THROTTLED: self.throttled}.get(fault.cause)
        if patience is None or len(waits) >= patience.retries:
            return None
        ceiling = min(self.first_wait * 2 ** len(waits), self.longest_wait)
        # Jitter goes on top of Retry-After too, or every waiting call would return at once.
        jitter = random.uniform(0, ceiling / 2)
        wait = max(ceiling / 2, fault.retry_after or 0) + jitter
        return wait if sum(waits) + wait <= patience.seconds else None
