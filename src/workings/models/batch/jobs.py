"""The base class of vendors' batch APIs."""

from typing import Literal, Protocol, TypeAlias

from workings.core.record import Record
from workings.models.faults import Fault
from workings.models.vendors.base import Json

Outcomes: TypeAlias = dict[str, Json | Fault]
"""Each record's response or failure, by its id."""

RECENT_JOBS = 100
"""How far back a label is looked for."""


class JobStatus(Record):
    state: Literal["running", "finished", "failed"]
    """A job that expired or was cancelled is finished, and may have only some of its replies."""
    detail: str
    """The vendor's own word for the state, and its reason for a failure."""
    done: int | None = None
    """How many requests have ended, where the vendor says."""
    too_large: bool = False
    """Whether it failed because the account's queue has no room for so many tokens."""


class Jobs(Protocol):
    most_requests: int
    most_bytes: int
    submits_once: bool
    """Whether a second submission under one label finds the first job."""

    async def submit(self, bodies: dict[str, Json], label: str) -> str: ...

    async def status(self, job: str) -> JobStatus: ...

    async def outcomes(self, job: str) -> Outcomes: ...
