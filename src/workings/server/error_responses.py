"""Turns every error into a failed run, as `--json` would print it."""

from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from workings.core.errors import (
    InputError,
    ModelError,
    SandboxError,
    WorkingsError,
)
from workings.core.run import Run
from workings.server.public import PublicResponse

EXPECTED = (WorkingsError, HTTPException, RequestValidationError)
RETRY_LATER = {"Retry-After": "2"}

_STATUSES = {InputError: 422, ModelError: 502, SandboxError: 503}
_MEANINGS = {
    "4XX": "A wrong call, or with 429 no room for it. `error.message` says what to do.",
    "5XX": "The model, the sandbox or the store does not work, or with 503 the queue is full.",
}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"model": Run, "description": meaning} for status, meaning in _MEANINGS.items()
}


def failed_run(error: Exception) -> Run:
    match error:
        case WorkingsError():
            return error.run or Run.failed(error.kind, str(error))
        case HTTPException():
            return Run.failed("budget" if error.headers == RETRY_LATER else "input", error.detail)
        case RequestValidationError():
            return Run.failed("input", _first_fault(error))
    return Run.failed("runtime", "The server met a fault of its own. Its log has the details.")


def failure_response(error: Exception) -> PublicResponse:
    if isinstance(error, HTTPException):
        return PublicResponse(failed_run(error), error.status_code, error.headers)
    statuses = _STATUSES | {RequestValidationError: 422}
    status = next((status for kind, status in statuses.items() if isinstance(error, kind)), 500)
    return PublicResponse(failed_run(error), status)


async def handle_failure(request: Request, error: Exception) -> PublicResponse:
    return failure_response(error)


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    place, *inner = fault["loc"]
    if fault["type"] == "json_invalid" or (place == "body" and not inner):
        return "Send a JSON object, with Content-Type: application/json."
    name = str(inner[0] if inner else place)[:80]
    if fault["type"] == "extra_forbidden":
        return f"A request cannot set {name!r}. /openapi.json lists what it can."
    return f"Check {name}: {fault['msg'].removeprefix('Value error, ')}."
