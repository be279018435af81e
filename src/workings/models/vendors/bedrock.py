"""Amazon Bedrock's Converse API and its batch jobs, through boto3 from async code."""

import asyncio
import json
import os
import threading
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing, suppress
from itertools import takewhile
from typing import Any, ClassVar

import boto3
import urllib3
from botocore import UNSIGNED, exceptions
from botocore.config import Config
from botocore.eventstream import ParserError
from botocore.parsers import ResponseParserError

from workings.core.errors import ModelError
from workings.core.model import Finish, Request
from workings.core.setting_groups import Effort
from workings.models.endpoint import Endpoint
from workings.models.faults import CONNECT_SECONDS, ApiFault
from workings.models.parameters import Json, Parameters
from workings.models.partial_reply import PartialReply, TokenCounts
from workings.models.vendors.base import JobStatus, Outcomes, Vendor, at_least_low, system_and_turns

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

_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "content_filtered": "filtered",
    "guardrail_intervened": "filtered",
}
_FINISHED_JOBS = ("Completed", "PartiallyCompleted", "Stopped", "Expired")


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
                raise ApiFault("it has no region; set AWS_REGION")
            # With a token, looking further could mean a wait for an instance role.
            credentials = None if token else self._session.get_credentials()
            endpoint.secrets.add(*(credentials.get_frozen_credentials()[:3] if credentials else ()))
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            raise ApiFault(str(error)) from None
        if not (token or credentials):
            raise ApiFault(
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


async def _in_thread(items: Generator[Any, None, None]) -> AsyncGenerator[Any, None]:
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


class Bedrock(Vendor):
    wire_names: ClassVar = {
        "max_tokens": "maxTokens",
        "temperature": "temperature",
        "stop": "stopSequences",
    }

    def __init__(self, model: str, endpoint: Endpoint) -> None:
        super().__init__(model, endpoint)
        self.account = Account(endpoint)
        self._client = self.account.client("bedrock-runtime")

    def effort(self, level: Effort) -> Parameters:
        return {"outputConfig": {"effort": at_least_low(level)}}

    def options(self, request: Request) -> Parameters:
        return {"cachePoint": {"type": "default"}} if request.prefix else {}

    def body(self, request: Request, parameters: Parameters) -> Json:
        config = dict(parameters)
        mark = [{"cachePoint": config.pop("cachePoint")}] if "cachePoint" in config else []
        system, turns = system_and_turns(
            request, lambda text, ends: [{"text": text}, *(mark if ends else [])]
        )
        messages = [{"role": role, "content": content} for role, content in turns]
        body: Json = {"messages": messages, "inferenceConfig": config}
        if "outputConfig" in config:
            body["outputConfig"] = config.pop("outputConfig")
        if system:
            body["system"] = system
        return body

    async def stream(self, body: Json, partial: PartialReply) -> None:
        async with aclosing(_in_thread(self._events(body))) as events:
            async for event in events:
                match event:
                    case {"contentBlockDelta": {"delta": {"text": text}}}:
                        partial.write(text)
                    case {"contentBlockDelta": {"delta": {"reasoningContent": {"text": thought}}}}:
                        partial.think(thought)
                    case {"messageStop": ending} | {"metadata": ending}:
                        _read_ending(ending, partial)
                    case _:
                        partial.use_tool(event)

    def _events(self, body: Json) -> Generator[Json, None, None]:
        with closing(self._client.converse_stream(modelId=self.model, **body)["stream"]) as events:
            yield from events

    def read(self, response: Json, partial: PartialReply) -> None:
        for block in response["output"]["message"]["content"]:
            partial.write(block.get("text"))
        _read_ending(response, partial)

    def fault(self, error: Exception) -> ApiFault | None:
        if isinstance(error, exceptions.ClientError):
            details = error.response.get("Error", {})
            metadata = error.response.get("ResponseMetadata", {})
            status = metadata.get("HTTPStatusCode") or _STATUS_OF_STREAM_ERROR.get(
                details.get("Code")
            )
            body = {"message": details.get("Message"), "code": details.get("Code")}
            return ApiFault.from_response(status, body, metadata.get("HTTPHeaders"))
        if isinstance(error, _BROKEN):
            return ApiFault.from_connection(error)
        if isinstance(error, exceptions.ParamValidationError):
            return ApiFault(str(error), status=400)
        if isinstance(error, exceptions.BotoCoreError):  # Mostly credentials that cannot be used.
            return ApiFault(str(error), status=401)
        return None

    async def aclose(self) -> None:
        self.account.close()


def _read_ending(ending: Json, partial: PartialReply) -> None:
    if usage := ending.get("usage"):
        read, written = usage.get("cacheReadInputTokens", 0), usage.get("cacheWriteInputTokens", 0)
        partial.tokens = TokenCounts(
            usage["inputTokens"] + read + written, usage["outputTokens"], read, written
        )
    if reason := ending.get("stopReason"):
        if reason.startswith("malformed"):
            raise ApiFault(f"the reply broke off ({reason})")
        partial.finish = _FINISHES.get(reason, "stop")


class BedrockJobs:
    """Batch inference reads its requests from S3, and writes its responses there."""

    most_requests = 50_000
    most_bytes = 950 * 10**6
    submits_once = True

    def __init__(self, vendor: Bedrock) -> None:
        self._account, self._model = vendor.account, vendor.model

    async def submit(self, bodies: dict[str, Json], label: str) -> str:
        root, role = os.getenv("BEDROCK_BATCH_S3_URI", ""), os.getenv("BEDROCK_BATCH_ROLE_ARN")
        if not (root.startswith("s3://") and role):
            raise ModelError(
                "Bedrock's batch jobs need a bucket and a role that may use it: "
                "set BEDROCK_BATCH_S3_URI (s3://BUCKET/FOLDER) and BEDROCK_BATCH_ROLE_ARN"
            )
        folder = f"{root.rstrip('/')}/{label}/"
        source = folder + "requests.jsonl"
        lines = "".join(
            json.dumps({"recordId": record, "modelInput": body}) + "\n"
            for record, body in bodies.items()
        )
        await self._call("s3", "put_object", Body=lines.encode(), **_place(source))
        created = await self._call(
            "bedrock",
            "create_model_invocation_job",
            jobName=label,
            clientRequestToken=label,
            roleArn=role,
            modelId=self._model,
            modelInvocationType="Converse",
            inputDataConfig={"s3InputDataConfig": {"s3Uri": source}},
            outputDataConfig={"s3OutputDataConfig": {"s3Uri": folder}},
        )
        return str(created["jobArn"])

    async def status(self, job: str) -> JobStatus:
        found = await self._call("bedrock", "get_model_invocation_job", jobIdentifier=job)
        detail = ": ".join(filter(None, (found["status"], found.get("message"))))
        if found["status"] == "Failed":
            return JobStatus(state="failed", detail=detail)
        return JobStatus(
            state="finished" if found["status"] in _FINISHED_JOBS else "running",
            detail=detail,
            done=found.get("processedRecordCount"),
        )

    async def outcomes(self, job: str) -> Outcomes:
        found = await self._call("bedrock", "get_model_invocation_job", jobIdentifier=job)
        folder = found["outputDataConfig"]["s3OutputDataConfig"]["s3Uri"].rstrip("/")
        output = f"{folder}/{job.rpartition('/')[2]}/requests.jsonl.out"
        try:
            stored = await self._call("s3", "get_object", **_place(output))
        except self._account.client("s3").exceptions.NoSuchKey:
            return {}  # It was stopped, or it expired, before it began.
        content = await asyncio.to_thread(stored["Body"].read)
        return {line["recordId"]: _outcome(line) for line in map(json.loads, content.splitlines())}

    async def _call(self, service: str, operation: str, **arguments: Any) -> Any:
        return await asyncio.to_thread(
            lambda: getattr(self._account.client(service), operation)(**arguments)
        )


def _place(uri: str) -> dict[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


def _outcome(line: Json) -> Json | ApiFault:
    if error := line.get("error"):
        return ApiFault.from_response(int(error["errorCode"]), error.get("errorMessage"))
    return dict(line["modelOutput"])
