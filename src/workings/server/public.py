"""What clients get back: records without the server's paths, and errors as failed runs."""

import json
import operator
import os
import re
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.routing import get_route_path  # type: ignore[attr-defined]
from starlette.types import Scope

from workings.core.bulk import json_text
from workings.core.errors import (
    FunctionError,
    InputError,
    ModelError,
    SandboxError,
    WorkingsError,
    fault_in_words,
)
from workings.core.events import Started
from workings.core.execution import Artifact
from workings.core.files import cache_folder, config_folder, home_folder
from workings.core.notes import Note, edited
from workings.core.record import Record
from workings.core.run import Run
from workings.core.sources import Source
from workings.server.bodies import AskOptions
from workings.server.wording import in_page_words, is_from_page

# Fields that Workings or Python worded. A question, a program and its values are left as they are.
_WORDED = {"cause", "detail", "message", "model", "notes", "stderr", "task", "traceback"}
_ADVISING = {"cause", "detail", "message", "reason"}

R = TypeVar("R", bound=Record)

EXPECTED = (WorkingsError, HTTPException, RequestValidationError)
RETRY_LATER = {"Retry-After": "2"}

_OPENAI_PATHS = ("/v1/chat/", "/v1/models", "/v1/responses")
_STATUSES = {InputError: 422, FunctionError: 422, ModelError: 502, SandboxError: 503}
_MEANINGS = {
    "4XX": "A wrong call, or with 429 no room for it. `error.message` says what to do.",
    "5XX": "The model, the sandbox or the store does not work, or with 503 the queue is full.",
}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"model": Run, "description": meaning} for status, meaning in _MEANINGS.items()
}


class PublicResponse(JSONResponse):
    def render(self, content: Record) -> bytes:
        return public_json(content).encode()


def public_json(record: Record) -> str:
    # Escaped to ASCII, because a program can return half a surrogate pair and UTF-8 cannot.
    return json_text(public(record).to_json())


def public(record: R, *, for_page: bool = False) -> R:
    """Without the server's paths and private settings, and in the page's words if asked."""
    shown: R = _public(record, "", for_page=for_page)
    return shown


def _public(item: Any, field: str, *, for_page: bool) -> Any:
    match item:
        case Artifact():
            return item.but(path=None)
        case Source():
            return item.but(path=None, members=())
        case Started(settings=settings):
            shown = settings.keys() & AskOptions.model_fields
            return item.but(settings={name: settings[name] for name in sorted(shown)})
        case Note():
            return replace(item, text=_without_folders(item.text))
        case Record():
            changes = {
                name: shown
                for name, part in vars(item).items()
                if (shown := _public(part, name, for_page=for_page)) is not part
            }
            return item.but(**changes) if changes else item
        case tuple() if item and (field in _WORDED or isinstance(item[0], Record | Note)):
            parts = tuple(_public(part, field, for_page=for_page) for part in item)
            return item if all(map(operator.is_, parts, item)) else parts
        case str():
            text = edited(item, _without_folders) if field in _WORDED else item
            return in_page_words(text) if for_page and field in _ADVISING else text
    return item


def _without_folders(text: str) -> str:
    return _folders().sub("", text)


@cache
def _folders() -> re.Pattern[str]:
    """Matches all but the last part of an absolute path on this machine."""
    # Our own folders come first, because only they can be told from prose if they hold a space.
    own = [home_folder(), cache_folder(), config_folder(), Path(tempfile.gettempdir()), Path.cwd()]
    parents = sorted({folder.absolute().parent for folder in own}, key=str, reverse=True)
    starts = [path for path in (*parents, *Path(os.sep).resolve().iterdir()) if path.name]
    known = "|".join(re.escape(str(path)) for path in starts)
    return re.compile(rf"(?<![\w./\\])(?:{known})[/\\](?:[^\s/\\'\"]+[/\\])*")


def failed_run(error: Exception) -> Run:
    match error:
        case WorkingsError():
            return error.run or Run.failed(error.kind, str(error))
        case HTTPException():
            return Run.failed("budget" if error.headers == RETRY_LATER else "input", error.detail)
        case RequestValidationError():
            return Run.failed("input", _first_fault(error))
    return Run.failed("runtime", "The server met a fault of its own. Its log has the details.")


def openai_error(error: Exception) -> dict[str, Any]:
    """The failed run, whose `error` also has the fields that OpenAI's clients read."""
    run: dict[str, Any] = public(failed_run(error)).to_json()
    kind = "invalid_request_error" if _status(error) < 500 else "server_error"
    code = "invalid_api_key" if _status(error) == 401 else run["error"]["kind"]
    return run | {"error": run["error"] | {"type": kind, "param": None, "code": code}}


def failure_response(error: Exception, scope: Scope) -> Response:
    status, headers = _status(error), error.headers if isinstance(error, HTTPException) else None
    if not get_route_path(scope).startswith(_OPENAI_PATHS):
        run = public(failed_run(error), for_page=is_from_page(scope))
        return PublicResponse(run, status, headers)
    # Its clients retry any 5xx, but a run that has begun has had its retries, and may have acted.
    headers = headers or {"X-Should-Retry": "false"}
    body = json.dumps(openai_error(error))
    return Response(body, 400 if status == 422 else status, headers, "application/json")


async def handle_failure(request: Request, error: Exception) -> Response:
    return failure_response(error, request.scope)


def _status(error: Exception) -> int:
    if isinstance(error, HTTPException):
        return error.status_code
    statuses = _STATUSES | {RequestValidationError: 422}
    return next((status for kind, status in statuses.items() if isinstance(error, kind)), 500)


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    place, *inner = fault["loc"]
    if fault["type"] == "json_invalid" or (place == "body" and not inner):
        return "Send a JSON object, with Content-Type: application/json."
    steps = inner[:2] if inner[:1] == ["workings"] else inner[:1]
    name = ".".join(map(str, steps or [place]))[:80]
    if fault["type"] == "extra_forbidden":
        return f"A request cannot set {name!r}. /openapi.json lists what it can."
    return f"Check {name}: {fault_in_words(fault)}."
