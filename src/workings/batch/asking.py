"""Asks one of a batch's questions, and turns its errors into a failed run."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeAlias

from workings.core.errors import InputError, ModelError, SandboxError, StoreError, WorkingsError
from workings.core.execution import ErrorKind
from workings.core.quoting import storable
from workings.core.run import Run
from workings.core.settings import Settings
from workings.solver import Solver
from workings.solver.call import is_empty, is_loaded
from workings.strategies import Question

Hold: TypeAlias = Callable[[Run], Awaitable[None]]
"""Puts on the disk what a row's result is to be, should its run never finish."""
Ask: TypeAlias = Callable[[str, Hold], Awaitable[Run]]

OUTAGES: tuple[ErrorKind, ...] = ("model", "sandbox")
UNTRIED: tuple[ErrorKind, ...] = (*OUTAGES, "input")
"""Failures that say nothing of how well the model answers."""
MAX_OUTAGES_IN_A_ROW = 25


def with_cache(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with the reply cache on unless the user turned it off."""
    settings = Settings.load(cache=options.get("cache"))
    return {**options, "cache": settings.cache or "cache" not in settings.model_fields_set}


@asynccontextmanager
async def asking_here(options: Mapping[str, Any]) -> AsyncIterator[Ask]:
    """One solver in this process, with the shared data read once."""
    async with Solver(**options) as solver:
        data = options.get("data")
        dataset = None if is_empty(data) or is_loaded(data) else await solver.load_async(data)
        try:
            yield lambda question, hold: ask_alone(
                solver, question, data=dataset, before_effect=hold
            )
        finally:
            if dataset:
                dataset.close()


async def ask_alone(solver: Solver, question: str, **options: Any) -> Run:
    """Raises only for what every question would meet: a wrong call, or a broken store."""
    try:
        Question(question)
    except InputError as error:
        return failed_run(question, error)
    try:
        return await solver.ask_async(question, **options)
    except WorkingsError as error:
        if error.run is None or isinstance(error, StoreError):
            raise
        return error.run
    except (ArithmeticError, LookupError, RecursionError, ValueError) as error:
        # Raised, a fault that one question brings out would stop every resumption at that row.
        return failed_run(question, InputError(f"This question met an unexpected {error!r:.200}."))


def failed_run(question: str | None, error: WorkingsError) -> Run:
    # JSON can carry half a surrogate pair, which a record cannot.
    question = question and storable(question)
    return Run.failed(error.kind, str(error), question=question)


def is_untried(run: Run) -> bool:
    return run.error is not None and run.error.kind in UNTRIED


class OutageWatch:
    """Ends a job whose model or sandbox is down, before it fails every question that is left."""

    def __init__(self, expected: int = 0) -> None:
        """`expected` is how many failures are allowed on top of the usual number."""
        self._allowed = MAX_OUTAGES_IN_A_ROW + expected
        self._in_a_row = 0

    def see(self, run: Run) -> None:
        if run.error is None or run.error.kind not in OUTAGES:
            self._in_a_row = self._in_a_row if is_untried(run) else 0
            return
        self._in_a_row += 1
        if self._in_a_row >= self._allowed:
            raise (ModelError if run.error.kind == "model" else SandboxError)(
                f"Stopped after {self._in_a_row} failures in a row: "
                f"{run.error.message.removesuffix('.')}. The same command resumes."
            )
