"""Each vendor's batch API on loopback.

    with batch_server("openai", ["first reply", Fails(500)]) as server: ...

A job's records take the scripted turns in order, and come back in reverse. A turn of `None` gets
no result. Jobs are `finished` as soon as they are made, unless `server.state` says otherwise.
"""

import json
import re
from dataclasses import dataclass
from email import message_from_bytes
from urllib.parse import unquote

from tests.models.servers import VendorServer
from tests.models.turns import Fails, Received, Sends

ARN = "arn:aws:bedrock:us-east-1:123456789012:model-invocation-job/"


@dataclass
class Job:
    id: str
    label: str | None
    turns: dict
    folder: str = ""
    too_large: bool = False


def _json(value):
    return Sends(json.dumps(value))


def _lines(values):
    return Sends("".join(json.dumps(value) + "\n" for value in values), "application/binary")


class BatchServer(VendorServer):
    routes = ()

    def __init__(self, provider, turns, refuse=()):
        super().__init__(provider, turns, refuse)
        self.jobs, self.files = {}, {}
        self.state = "finished"
        self.failures = []
        """Responses for the next calls, before they take effect."""
        self.lost_replies = 0
        """How many jobs are made and then answered with a 500."""

    def answer(self, request):
        if self.failures:
            return self.failures.pop(0)
        line = f"{request.method} {unquote(request.path.partition('?')[0])}"
        for route, handler in self.routes:
            if found := re.fullmatch(route, line):
                before = len(self.jobs)
                response = getattr(self, handler)(request, *found.groups())
                if len(self.jobs) > before and self.lost_replies:
                    self.lost_replies -= 1
                    return Fails(500)
                return response
        return super().answer(request)

    def start(self, label, bodies):
        turns = {
            record: self.next_turn(Received("POST", "", {}, b"", body)) for record, body in bodies
        }
        ended = {record: turn for record, turn in reversed(turns.items()) if turn is not None}
        job = Job(f"job{len(self.jobs):09}", label, ended)
        self.jobs[job.id] = job
        return job

    def retrieve(self, request, job):
        return _json(self.describe(self.jobs[job])) if job in self.jobs else Fails(404, "no job")


class OpenAIBatches(BatchServer):
    routes = (
        ("POST /v1/files", "upload"),
        ("POST /v1/batches", "create"),
        ("GET /v1/batches", "recent"),
        (r"GET /v1/batches/(\w+)", "retrieve"),
        (r"GET /v1/files/(output|error)-(\w+)/content", "download"),
    )
    queue_limit = None
    """The most requests that a job may hold. A larger one is taken, and then fails."""

    def upload(self, request):
        head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
        [part] = [
            each for each in message_from_bytes(head + request.data).walk() if each.get_filename()
        ]
        name = f"file-{len(self.files)}"
        self.files[name] = [json.loads(line) for line in part.get_payload().splitlines()]
        return _json({"id": name, "object": "file"})

    def create(self, request):
        lines = self.files[request.json["input_file_id"]]
        if {request.json["endpoint"], *(line["url"] for line in lines)} != {self.wire.route}:
            return Fails(400, "mismatched endpoint")
        bodies = [(line["custom_id"], line["body"]) for line in lines]
        job = self.start(request.json["metadata"]["label"], bodies)
        job.too_large = self.queue_limit is not None and len(bodies) > self.queue_limit
        return _json(self.describe(job))

    def recent(self, request):
        return _json(
            {"data": [self.describe(job) for job in self.jobs.values()], "has_more": False}
        )

    def describe(self, job):
        full = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}
        failure = {"status": "failed", "errors": {"data": [full]}} if job.too_large else {}
        return {
            "id": job.id,
            "object": "batch",
            "created_at": 1,
            "completion_window": "24h",
            "endpoint": self.wire.route,
            "input_file_id": "file-0",
            "status": {"running": "in_progress", "finished": "completed"}.get(self.state, "failed"),
            "errors": {"data": [{"message": "bad file"}]} if self.state == "failed" else None,
            "metadata": {"label": job.label},
            "output_file_id": f"output-{job.id}",
            "error_file_id": f"error-{job.id}",
            "request_counts": {"total": len(job.turns), "completed": len(job.turns), "failed": 0},
        } | failure

    def download(self, request, kind, job):
        return _lines(
            {"custom_id": record, "response": self._response(turn), "error": None}
            for record, turn in self.jobs[job].turns.items()
            if isinstance(turn, Fails) == (kind == "error")
        )

    def _response(self, turn):
        if isinstance(turn, Fails):
            return {"status_code": turn.status, "body": self.wire.error_body(turn)}
        return {"status_code": 200, "body": self.wire.whole(turn, self.model)}


class AnthropicBatches(BatchServer):
    routes = (
        ("POST /v1/messages/batches", "create"),
        (r"GET /v1/messages/batches/(\w+)", "retrieve"),
        (r"GET /v1/messages/batches/(\w+)/results", "download"),
    )

    def create(self, request):
        bodies = [(each["custom_id"], each["params"]) for each in request.json["requests"]]
        if not all(re.fullmatch("[a-zA-Z0-9_-]{1,64}", record) for record, _ in bodies):
            return Fails(400, "bad custom_id")
        return _json(self.describe(self.start(None, bodies)))

    def describe(self, job):
        counts = dict.fromkeys(("processing", "errored", "canceled", "expired"), 0)
        return {
            "id": job.id,
            "type": "message_batch",
            "created_at": "2026-01-01T00:00:00Z",
            "expires_at": "2026-01-02T00:00:00Z",
            "processing_status": "in_progress" if self.state == "running" else "ended",
            "request_counts": counts | {"succeeded": len(job.turns)},
            "results_url": "https://elsewhere.invalid/results",
        }

    def download(self, request, job):
        turns = self.jobs[job].turns.items()
        return _lines({"custom_id": record, "result": self._result(turn)} for record, turn in turns)

    def _result(self, turn):
        if not isinstance(turn, Fails):
            return {"type": "succeeded", "message": self.wire.whole(turn, self.model)}
        kind = "invalid_request_error" if turn.status == 400 else "api_error"
        error = {"type": "error", "error": {"type": kind, "message": turn.message}}
        return {"type": "errored", "error": error}


class GeminiBatches(BatchServer):
    routes = (
        (r"POST /v1\w*/models/[^/]+:batchGenerateContent", "create"),
        (r"GET /v1\w*/batches", "recent"),
        (r"GET /v1\w*/batches/(\w+)", "retrieve"),
    )

    def create(self, request):
        batch = request.json["batch"]
        requests = batch["inputConfig"]["requests"]["requests"]
        bodies = [(each["metadata"]["key"], each["request"]) for each in requests]
        return _json(self.describe(self.start(batch["displayName"], bodies)))

    def recent(self, request):
        return _json({"operations": [self.describe(job) for job in self.jobs.values()]})

    def describe(self, job):
        state = self.state.replace("finished", "succeeded").upper()
        responses = [{"metadata": {"key": key}} | self._result(t) for key, t in job.turns.items()]
        output = {"inlinedResponses": {"inlinedResponses": responses}}
        metadata = {"displayName": job.label, "state": f"BATCH_STATE_{state}", "output": output}
        return {"name": f"batches/{job.id}", "metadata": metadata}

    def _result(self, turn):
        if isinstance(turn, Fails):
            return {"error": {"code": 3 if turn.status == 400 else 13, "message": turn.message}}
        return {"response": self.wire.whole(turn, self.model)}


class BedrockBatches(BatchServer):
    """It is the S3 endpoint too."""

    routes = (
        ("PUT /(bucket/.+)", "upload"),
        ("POST /model-invocation-job", "create"),
        (rf"GET /model-invocation-job/{ARN}(\w+)", "retrieve"),
        (r"GET /(bucket/.+/)(\w+)/requests\.jsonl\.out", "download"),
    )

    @property
    def environment(self):
        return super().environment | {
            "BEDROCK_BATCH_S3_URI": "s3://bucket/jobs/",
            "BEDROCK_BATCH_ROLE_ARN": "arn:aws:iam::123456789012:role/batch",
        }

    def upload(self, request, place):
        self.files[f"s3://{place}"] = [json.loads(line) for line in request.data.splitlines()]
        return Sends("")

    def create(self, request):
        label = request.json["clientRequestToken"]
        job = next((job for job in self.jobs.values() if job.label == label), None)
        if job is None:
            lines = self.files[request.json["inputDataConfig"]["s3InputDataConfig"]["s3Uri"]]
            job = self.start(label, [(line["recordId"], line["modelInput"]) for line in lines])
            job.folder = request.json["outputDataConfig"]["s3OutputDataConfig"]["s3Uri"]
        return _json({"jobArn": ARN + job.id})

    def describe(self, job):
        states = {"running": "InProgress", "finished": "PartiallyCompleted", "failed": "Failed"}
        return {
            "jobArn": ARN + job.id,
            "status": states[self.state],
            "processedRecordCount": len(job.turns),
            "outputDataConfig": {"s3OutputDataConfig": {"s3Uri": job.folder}},
        }

    def download(self, request, folder, job):
        turns = self.jobs[job].turns.items()
        if not turns or self.jobs[job].folder != f"s3://{folder}":
            return Sends("<Error><Code>NoSuchKey</Code></Error>", "application/xml", 404)
        return _lines({"recordId": record} | self._result(turn) for record, turn in turns)

    def _result(self, turn):
        if isinstance(turn, Fails):
            return {"error": {"errorCode": turn.status, "errorMessage": turn.message}}
        return {"modelOutput": self.wire.whole(turn, self.model)}


BATCH_SERVERS = {
    "openai": OpenAIBatches,
    "openai-chat": OpenAIBatches,
    "anthropic": AnthropicBatches,
    "google": GeminiBatches,
    "bedrock": BedrockBatches,
}


def batch_server(provider, turns, refuse=()):
    return BATCH_SERVERS[provider](provider, turns, refuse)
