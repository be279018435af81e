"""The parts that other packages can supply: models and judges.

Sandboxes are in `execution`, and strategies in `workings.strategies`.
"""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from workings.core.events import Emit
from workings.core.model import Reply, Request
from workings.core.run import Candidate
from workings.core.working import Finding, LineScore


@runtime_checkable
class Model(Protocol):
    """One question's requests may overlap, unless it has an attribute `in_order` that is true."""

    @property
    def name(self) -> str:
        """In the form that `--model` takes."""

    async def complete(self, request: Request, emit: Emit) -> Reply:
        """Emits `Token` events as text arrives. Raises `ModelError` once retries are spent."""

    async def aclose(self) -> None: ...


@runtime_checkable
class Judge(Protocol):
    """Weighs a candidate's steps. A language model or a process reward model can fill it."""

    async def judge(self, question: str, candidate: Candidate) -> Sequence[Finding | LineScore]:
        """A score for each line, a `doubted-step` finding for each that it doubts, or both."""
