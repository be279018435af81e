"""Health, metrics, and what this server offers."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from workings.core.record import Record
from workings.server.bodies import ceilings, strategies
from workings.server.public import PublicResponse
from workings.server.service import Served

router = APIRouter(tags=["status"])


class Health(Record):
    status: Literal["ok"] = "ok"


class Info(Record):
    version: str
    model: str
    strategies: tuple[str, ...]
    limits: dict[str, float]
    """The most that a request may ask for."""
    min_confidence: float
    max_upload_mb: int
    store: bool
    """Whether runs are kept."""


@router.get("/healthz", openapi_extra={"security": []})
async def health() -> Health:
    """Say that the server is up. It needs no token, and never waits in the queue."""
    return Health()


@router.get("/v1/info", response_model=Info)
async def info(request: Request, service: Served) -> Response:
    """Show the server's model and limits."""
    settings = service.solver.settings
    return PublicResponse(
        Info(
            version=request.app.version,
            model=settings.model,
            strategies=strategies(),
            limits=ceilings(settings),
            min_confidence=settings.min_confidence,
            max_upload_mb=service.options.max_upload_mb,
            store=settings.store,
        )
    )


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(service: Served) -> Response:
    """Give Prometheus its figures."""
    if service.solver.store.owner is not None:
        raise HTTPException(403, "The metrics count everyone's work. Send WORKINGS_API_KEY.")
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
