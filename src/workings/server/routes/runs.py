"""Stored runs: their trails and files, replay and review."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from workings.core.errors import InputError
from workings.core.events import Emit, Event
from workings.core.metadata import as_mapping
from workings.core.record import Record
from workings.core.run import Run
from workings.core.values import Table
from workings.server.bodies import ReplayBody, ReviewBody
from workings.server.delivery import Delivery
from workings.server.public import PublicResponse
from workings.server.service import Served, Service
from workings.solver import Replay
from workings.solver.replay import Recording
from workings.spreadsheets import csv_file
from workings.store import Review, RunSummary

router = APIRouter(tags=["runs"])

# Any other type could hold a script, so no browser is told what it is.
_INERT_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_BYTES = "application/octet-stream"


class RunQuery(BaseModel, extra="forbid"):
    limit: int = Field(20, ge=1, le=200)
    offset: int = Field(0, ge=0, le=10**9)
    queued: bool = Field(False, description="Only abstentions that await review.")
    metadata: list[str] = Field([], description="Only runs with each of these, as NAME=VALUE.")


class RunList(Record):
    runs: tuple[RunSummary, ...]


class StoredRun(Run):
    review: Review | None = None


class Events(Record):
    events: tuple[Event, ...]


def known_id(run_id: str, service: Served) -> str:
    # The whole id, since the start of one that is unique today could delete another run tomorrow.
    try:
        if service.solver.settings.store and service.solver.store.resolve(run_id) == run_id:
            return run_id
    except InputError:
        pass
    raise HTTPException(404, "There is no run with that id. GET /v1/runs lists them.")


RunId = Annotated[str, Depends(known_id)]


def _finished_run(run_id: RunId, service: Served) -> Run:
    try:
        return service.solver.store.get(run_id)
    except InputError:
        raise HTTPException(409, "That run was stopped, or is still going.") from None


FinishedRun = Annotated[Run, Depends(_finished_run)]


@router.get("/v1/runs")
def list_runs(query: Annotated[RunQuery, Query()], service: Served) -> RunList:
    """List runs, newest first."""
    if not service.solver.settings.store:
        return RunList(runs=())
    wanted = query.model_dump() | {"metadata": as_mapping(query.metadata)}
    return RunList(runs=tuple(service.solver.store.summaries(**wanted)))


@router.get("/v1/runs/{run_id}", response_model=StoredRun)
def get_run(run: FinishedRun, service: Served) -> Response:
    """Show a run, with a person's decision on it if there is one."""
    return PublicResponse(StoredRun(**dict(run), review=service.solver.store.review(run.id)))


@router.delete("/v1/runs/{run_id}", status_code=204)
def delete_run(run_id: RunId, service: Served) -> None:
    """Remove a run, with its trail and its files."""
    service.solver.store.delete(run_id)


@router.get("/v1/runs/{run_id}/events", response_model=Events)
def get_events(run_id: RunId, service: Served) -> Response:
    """Show a run's trail: prompts as sent, replies, programs and their outcomes."""
    return PublicResponse(Events(events=tuple(service.solver.store.events(run_id))))


@router.get(
    "/v1/runs/{run_id}/artifacts/{name}",
    response_class=Response,
    responses={200: {"content": {kind: {} for kind in (*_INERT_TYPES, _BYTES)}}},
)
def get_artifact(name: str, run: FinishedRun, service: Served) -> Response:
    """Download a chart or another file that the run's program made."""
    artifact = next((artifact for artifact in run.artifacts if artifact.name == name), None)
    path = artifact and service.solver.store.artifact_path(run.id, name)
    if not (artifact and path and path.is_file()):
        raise HTTPException(404, "The run has no file of that name. See its `artifacts`.")
    return FileResponse(
        path,
        filename=name,
        media_type=artifact.media_type if artifact.media_type in _INERT_TYPES else _BYTES,
        headers={"Content-Security-Policy": "sandbox; default-src 'none'"},
    )


@router.get(
    "/v1/runs/{run_id}/answer.csv",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
)
def get_table(run: FinishedRun) -> Response:
    """Download an answer that is a table. Text that a spreadsheet would run is escaped."""
    if not (run.answer and isinstance(run.answer.value, Table)):
        raise HTTPException(404, "That run's answer is not a table.")
    return Response(
        csv_file(run.answer.value),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{run.id}.csv"'},
    )


@router.post("/v1/runs/{run_id}/replay", response_model=Replay)
async def replay_run(run: FinishedRun, service: Served, body: ReplayBody | None = None) -> Response:
    """Run the program again, or an edited one, on the same uploads or on others."""
    solver, chosen = service.solver, body or ReplayBody()
    recording = await run_in_threadpool(Recording.read, solver.store, run.id)
    if chosen.data and len(chosen.data) != len(recording.sources):
        raise InputError(f"The run read {len(recording.sources)} files. Name as many, in order.")
    upload_ids = chosen.data or _same_uploads(recording, service)
    # The run may have come from a terminal, with higher limits than this server's.
    limits = {
        name: min(recording.settings[name], getattr(solver.settings, name))
        for name in ("timeout", "memory")
    }

    async def work(emit: Emit) -> Replay:
        async with service.borrow_uploads(upload_ids) as uploads:
            files = [upload.file if chosen.data else upload.path for upload in uploads]
            return await solver.replay_async(run.id, program=chosen.program, data=files, **limits)

    return Delivery(service, work)


@router.post("/v1/runs/{run_id}/review")
def review_run(body: ReviewBody, run: FinishedRun, service: Served) -> Review:
    """Approve, correct or reject a run, which takes it off the review queue."""
    return service.solver.store.add_review(run.id, Review(**body.model_dump()))


def _same_uploads(recording: Recording, service: Service) -> list[str]:
    """Found by content. The paths in a trail are never opened for a client."""
    ids = {upload.source.sha256: key for key, upload in service.uploads.items().items()}
    for source in recording.sources:
        if source.sha256 not in ids:
            raise HTTPException(409, f"The run read {source.name}. Upload it again first.")
    return [ids[source.sha256] for source in recording.sources]
