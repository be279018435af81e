"""Google's Gemini API, and its batch jobs."""

from collections.abc import Iterator
from contextlib import aclosing
from itertools import chain, repeat
from typing import Any, ClassVar

from google import genai
from google.genai import errors, types

from workings.core.model import Finish, Request
from workings.core.setting_groups import Effort
from workings.models.endpoint import Endpoint
from workings.models.faults import ApiFault
from workings.models.parameters import Json, Parameters
from workings.models.partial_reply import (
    ALTERNATIVES,
    PartialReply,
    TokenCounts,
    token_choices,
)
from workings.models.vendors.base import RECENT_JOBS, JobStatus, Outcomes, Vendor, system_and_turns
from workings.models.vendors.http import http_client, http_fault

_FILTERS = ("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")
_FINISHES: dict[str, Finish] = {
    "STOP": "stop",
    "MAX_TOKENS": "length",
    "TOO_MANY_TOOL_CALLS": "length",
    "MODEL_ARMOR": "filtered",
    **dict.fromkeys(_FILTERS, "filtered"),
}
# Gemini 2.5 takes a budget in place of a level. Google's own mapping gives these.
_BUDGETS = {"none": 0, "minimal": 1024, "low": 1024, "medium": 8192}
_HIGH_BUDGET = 24_576
_FINISHED_JOBS = ("succeeded", "partially_succeeded", "cancelled", "expired")
_INVALID_ARGUMENT = 3


class Gemini(Vendor):
    """Gemini caches a repeated prefix unasked, so nothing marks it."""

    wire_names: ClassVar = {
        "max_tokens": "max_output_tokens",
        "temperature": "temperature",
        "seed": "seed",
        "stop": "stop_sequences",
    }
    asks_probabilities: ClassVar[Parameters] = {"response_logprobs": True, "logprobs": ALTERNATIVES}

    def __init__(self, model: str, endpoint: Endpoint) -> None:
        super().__init__(model, endpoint)
        self._http = http_client(endpoint)
        options = types.HttpOptions(base_url=endpoint.url, httpx_async_client=self._http)
        self.client = genai.Client(vertexai=False, api_key=endpoint.key, http_options=options).aio

    def effort(self, level: Effort) -> Parameters:
        budget: Parameters = {"thinking_budget": _BUDGETS.get(level, _HIGH_BUDGET)}
        if level == "none":
            return budget
        return {"thinking_level": "xhigh" if level == "max" else level, **budget}

    def body(self, request: Request, parameters: Parameters) -> Json:
        system, turns = system_and_turns(request, lambda text, _: [{"text": text}])
        config: Json = dict(parameters)
        if thinking := {name: config.pop(name) for name in parameters if "thinking_" in name}:
            config["thinking_config"] = thinking
        if system:
            config["system_instruction"] = {"parts": system}
        contents = [
            {"role": "model" if role == "assistant" else role, "parts": parts}
            for role, parts in turns
        ]
        return {"model": self.model, "contents": contents, "config": config}

    async def stream(self, body: Json, partial: PartialReply) -> None:
        body["config"]["automatic_function_calling"] = {"disable": True}
        chunks: Any = await self.client.models.generate_content_stream(**body)
        async with aclosing(chunks):
            async for chunk in chunks:
                _read_chunk(_as_json(chunk), partial)

    def read(self, response: Json, partial: PartialReply) -> None:
        _read_chunk(response, partial)

    def fault(self, error: Exception) -> ApiFault | None:
        if not isinstance(error, errors.APIError):
            return http_fault(error)
        headers = getattr(error.response, "headers", None)
        fault = ApiFault.from_response(error.code, error.details, headers)
        match error.details:
            case {"error": {"details": [*details]}}:
                for delay in filter(None, (detail.get("retryDelay") for detail in details)):
                    fault.retry_after = float(delay.removesuffix("s"))
        return fault

    async def aclose(self) -> None:
        await self.client.aclose()
        await self._http.aclose()


def _as_json(response: types.GenerateContentResponse) -> Json:
    return response.model_dump(mode="json", exclude_none=True, warnings=False)


def _read_chunk(chunk: Json, partial: PartialReply) -> None:
    partial.model = chunk.get("model_version") or partial.model
    if "prompt_token_count" in (usage := chunk.get("usage_metadata", {})):
        partial.tokens = TokenCounts(
            input=usage["prompt_token_count"] + usage.get("tool_use_prompt_token_count", 0),
            output=usage.get("candidates_token_count", 0) + usage.get("thoughts_token_count", 0),
            cache_read=usage.get("cached_content_token_count", 0),
            reasoning=usage.get("thoughts_token_count", 0),
        )
    if chunk.get("prompt_feedback", {}).get("block_reason"):
        partial.finish = "filtered"
    for candidate in chunk.get("candidates", [])[:1]:
        for part in candidate.get("content", {}).get("parts", ()):
            if not part.get("thought"):
                partial.use_tool(part)
                partial.write(part.get("text"))
        partial.choices += token_choices(_logprobs(candidate.get("logprobs_result", {})))
        if reason := candidate.get("finish_reason"):
            if reason not in _FINISHES:
                raise ApiFault(f"the reply broke off ({reason})")
            partial.finish = _FINISHES[reason]


def _logprobs(result: Json) -> Iterator[Json]:
    def entry(candidate: Json) -> Json:
        # Protocol buffers leave out a zero, which here is a certainty.
        return {"token": candidate.get("token"), "logprob": candidate.get("log_probability", 0)}

    tops: Iterator[Json] = chain(result.get("top_candidates", ()), repeat({}))
    for chosen, top in zip(result.get("chosen_candidates", ()), tops, strict=False):
        yield entry(chosen) | {"top_logprobs": [entry(each) for each in top.get("candidates", ())]}


class GeminiJobs:
    """The requests go inline, with no file."""

    most_requests = 50_000
    most_bytes = 18 * 10**6
    submits_once = True

    def __init__(self, vendor: Gemini) -> None:
        self._batches, self._model = vendor.client.batches, vendor.model

    async def submit(self, bodies: dict[str, Json], label: str) -> str:
        for earlier in (await self._batches.list(config={"page_size": RECENT_JOBS})).page:
            if earlier.display_name == label:
                return str(earlier.name)
        requests: Any = [body | {"metadata": {"key": record}} for record, body in bodies.items()]
        job = await self._batches.create(
            model=self._model, src=requests, config={"display_name": label}
        )
        return str(job.name)

    async def status(self, job: str) -> JobStatus:
        batch = await self._batches.get(name=job)
        state = (batch.state or "pending").removeprefix("JOB_STATE_").lower()
        if state == "failed":
            return JobStatus(state="failed", detail=state)
        return JobStatus(state="finished" if state in _FINISHED_JOBS else "running", detail=state)

    async def outcomes(self, job: str) -> Outcomes:
        output = (await self._batches.get(name=job)).dest
        responses = (output and output.inlined_responses) or ()
        return {each.metadata["key"]: _outcome(each) for each in responses if each.metadata}


def _outcome(inlined: types.InlinedResponse) -> Json | ApiFault:
    if inlined.response:
        return _as_json(inlined.response)
    error = inlined.error or types.JobError()
    return ApiFault.from_response(400 if error.code == _INVALID_ARGUMENT else None, error.message)
