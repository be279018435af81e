"""What routes about one run depend on: that the caller has such a run, and that it finished."""

from contextlib import suppress
from typing import Annotated

from fastapi import Depends
from starlette.exceptions import HTTPException

from workings.core.errors import InputError
from workings.core.run import Run
from workings.server.service import Served


def known_id(run_id: str, service: Served) -> str:
    # The whole id, since the start of one that is unique today could delete another run tomorrow.
    with suppress(InputError):
        if service.solver.settings.store and service.solver.store.resolve(run_id) == run_id:
            return run_id
    raise HTTPException(404, "There is no run with that id. It may have been deleted.")


def _held_id(run_id: str, service: Served) -> str:
    is_only_held = not service.solver.settings.store and service.jobs.get(run_id)
    return run_id if is_only_held else known_id(run_id, service)


RunId = Annotated[str, Depends(known_id)]
HeldRunId = Annotated[str, Depends(_held_id)]
"""With no store, a run that went on in the background is still held for a while."""


def _finished_run(run_id: RunId, service: Served) -> Run:
    try:
        return service.solver.store.get(run_id)
    except InputError:
        raise HTTPException(409, "That run was stopped, or is still going.") from None


FinishedRun = Annotated[Run, Depends(_finished_run)]
