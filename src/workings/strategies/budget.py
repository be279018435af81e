"""Enforces a question's limits on calls, tokens, time and cost."""

import time
from contextlib import AbstractContextManager

from workings.core import bulk
from workings.core.errors import BudgetError
from workings.core.model import Usage
from workings.core.settings import Settings


class Budget:
    def __init__(self, settings: Settings) -> None:
        self.usage = Usage()
        self._settings = settings
        self._begun = 0
        self._began = time.monotonic()

    @property
    def seconds_left(self) -> float | None:
        limit = self._settings.max_seconds
        return None if limit is None else limit - (time.monotonic() - self._began)

    def deadline(self) -> AbstractContextManager[None]:
        """Within this, work on large texts and values stops at `--max-seconds` too."""
        limit = self._settings.max_seconds or 0
        return bulk.deadline(self.seconds_left, str(spent_error("--max-seconds", limit)))

    def allows_at_once(self, candidates: int) -> bool:
        """Whether these can overlap without passing a limit that is checked call by call."""
        limits = self._settings
        calls = self.usage.calls + candidates * (1 + limits.repairs)
        has_calls = limits.max_calls is None or calls <= limits.max_calls
        return has_calls and limits.max_cost is None and limits.max_total_tokens is None

    def check(self) -> None:
        """Raises `BudgetError` unless there is room for another model call."""
        limits, usage = self._settings, self.usage
        if limits.max_cost is not None and usage.calls and usage.cost is None:
            raise BudgetError(
                "This model's price is unknown. Use --max-total-tokens, not --max-cost."
            )
        for flag, limit, spent in (
            ("--max-calls", limits.max_calls, max(usage.calls, self._begun)),
            (
                "--max-total-tokens",
                limits.max_total_tokens,
                usage.input_tokens + usage.output_tokens,
            ),
            ("--max-seconds", limits.max_seconds, time.monotonic() - self._began),
            ("--max-cost", limits.max_cost, usage.cost or 0),
        ):
            if limit is not None and spent >= limit:
                raise spent_error(flag, limit)
        self._begun += 1


def spent_error(flag: str, limit: float | None) -> BudgetError:
    return BudgetError(f"The question has spent its budget of {flag} {limit:g}. Raise it to go on.")
