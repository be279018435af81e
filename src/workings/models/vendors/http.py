"""The HTTP client that every vendor but Bedrock is given."""

import json
from typing import Any

import httpx2

from workings.models.endpoint import Endpoint
from workings.models.faults import Fault, OversizedReply
from workings.models.retry import CONNECT_SECONDS


def http_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    """It follows no redirect, so a key goes only to the host that the user named."""
    timeout = httpx2.Timeout(endpoint.silence, connect=CONNECT_SECONDS)

    async def prepare(request: httpx2.Request) -> None:
        # Set on the client, these would give way to an SDK's own.
        request.extensions["timeout"] = timeout.as_dict()
        request.headers.update(endpoint.headers)
        if endpoint.query:
            request.url = request.url.copy_merge_params(endpoint.query)

    return httpx2.AsyncClient(
        event_hooks={"request": [prepare]},
        # The model's own limit on calls in flight is the only one.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        # A proxy cannot reach this machine's loopback.
        mounts={endpoint.origin: None} if endpoint.origin and endpoint.is_loopback else None,
    )


def http_fault(error: BaseException | None) -> Fault | None:
    if isinstance(error, httpx2.SSEError) and "exceeded" in str(error):
        return OversizedReply()
    if isinstance(error, httpx2.RequestError):
        return Fault.from_connection(error)
    return None


def response_fault(response: httpx2.Response) -> Fault:
    body: Any
    try:
        body = json.loads(response.text)
    except ValueError:
        body = response.text
    return Fault.from_response(response.status_code, body, response.headers)
