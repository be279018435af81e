"""boto3 from async code: clients that never retry, threads that never delay an exit, faults."""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Generator
from contextlib import closing, suppress
from itertools import takewhile
from typing import Any

import boto3
import urllib3
from botocore import UNSIGNED, exceptions
from botocore.config import Config
from botocore.eventstream import ParserError
from botocore.parsers import ResponseParserError

from workings.models.endpoint import Endpoint
from workings.models.faults import Fault
from workings.models.retry import CONNECT_SECONDS

_CONFIG = Config(
    retries={"total_max_attempts": 1},
    connect_timeout=CONNECT_SECONDS,
    max_pool_connections=256,
)
_BROKEN = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    urllib3.exceptions.HTTPError,
    ParserError,
    ResponseParserError,
)
_STATUS_OF_STREAM_ERROR = {"validationException": 400, "throttlingException": 429}
_END = object()


class Account:
    """The user's AWS credentials and region, found in the usual places."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()
        token = endpoint.key if endpoint.key_was_given else os.getenv("AWS_BEARER_TOKEN_BEDROCK")
        endpoint.secrets.add(token)
        try:
            self._session = boto3.Session(region_name=os.getenv("AWS_REGION"))
            if not self._session.region_name:
                raise Fault("it has no region; set AWS_REGION")
            # With a token, looking further could mean a wait for an instance role.
            credentials = None if token else self._session.get_credentials()
            endpoint.secrets.add(*(credentials.get_frozen_credentials()[:3] if credentials else ()))
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            raise Fault(str(error)) from None
        if not (token or credentials):
            raise Fault(
                "it has no credentials; set AWS_BEARER_TOKEN_BEDROCK, AWS_PROFILE, "
                "or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )

    def client(self, service: str) -> Any:
        with self._lock:  # A session is not safe to share among threads, though its clients are.
            if service not in self._clients:
                self._clients[service] = self._open(service)
            return self._clients[service]

    def _open(self, service: str) -> Any:
        """The endpoint's address, key and headers are for Bedrock, and not for S3."""
        endpoint = self._endpoint
        config = _CONFIG.merge(Config(read_timeout=endpoint.silence))
        if not service.startswith("bedrock"):
            return self._session.client(service, config=config)
        headers = endpoint.headers
        if endpoint.key_was_given:  # boto3 takes a Bedrock key only from the environment.
            config = config.merge(Config(signature_version=UNSIGNED))
            headers = {"Authorization": f"Bearer {endpoint.key}", **headers}
        client = self._session.client(service, endpoint_url=endpoint.url, config=config)

        def add_headers(params: dict[str, Any], **_: object) -> None:
            params["headers"].update(headers)

        client.meta.events.register("before-call", add_headers)
        return client

    def close(self) -> None:
        for client in self._clients.values():
            client.close()


def aws_fault(error: Exception) -> Fault | None:
    if isinstance(error, exceptions.ClientError):
        details = error.response.get("Error", {})
        metadata = error.response.get("ResponseMetadata", {})
        status = metadata.get("HTTPStatusCode") or _STATUS_OF_STREAM_ERROR.get(details.get("Code"))
        body = {"message": details.get("Message"), "code": details.get("Code")}
        return Fault.from_response(status, body, metadata.get("HTTPHeaders"))
    if isinstance(error, _BROKEN):
        return Fault.from_connection(error)
    if isinstance(error, exceptions.ParamValidationError):
        return Fault(str(error), status=400)
    if isinstance(error, exceptions.BotoCoreError):  # Mostly credentials that cannot be used.
        return Fault(str(error), status=401)
    return None


async def in_thread(items: Generator[Any, None, None]) -> AsyncGenerator[Any, None]:
    """Iterate off the loop. A pool's thread would hold up an exit until the server spoke again."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[Any] = asyncio.Queue()
    abandoned = threading.Event()

    def put(item: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(queue.put_nowait, item)

    def pump() -> None:
        try:
            with closing(items):
                for item in takewhile(lambda _: not abandoned.is_set(), items):
                    put(item)
        except Exception as error:
            put(error)
        put(_END)

    threading.Thread(target=pump, name="workings-bedrock", daemon=True).start()
    try:
        while (item := await queue.get()) is not _END:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        abandoned.set()
