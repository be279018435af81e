"""OpenTelemetry spans, by the GenAI conventions. Without an SDK, nothing is imported or built."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from workings.core.execution import Outcome, ToolCall
from workings.core.model import Reply, Request, Usage
from workings.core.run import Run
from workings.core.settings import Settings
from workings.core.values import json_form, text_form

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

T = TypeVar("T")
Attributes: TypeAlias = dict[str, Any]
"""A value that is a function gives users' content, and is called only if that was asked for."""
Traced: TypeAlias = AbstractContextManager[Callable[[T], None]]
"""A span around some work. It gives a function that takes the work's result."""

_PROVIDERS = {"bedrock": "aws.bedrock", "google": "gcp.gen_ai", "openai-chat": "openai"}
_FINISH_REASONS = {"filtered": "content_filter"}
_UNTRACED = nullcontext(lambda result: None)


def run_span(run_id: str, asked: str, settings: Settings) -> Traced[Run]:
    if not (tracer := _tracer()):
        return _UNTRACED
    opening = {
        **_model(settings.model),
        "gen_ai.agent.name": "workings",
        "gen_ai.input.messages": lambda: [_message("user", asked)],
        "workings.run.id": run_id,
        "workings.run.metadata": lambda: settings.metadata,
    }
    return _span(tracer, "invoke_agent", "workings", opening, _run_ending)


def model_span(model: str, request: Request) -> Traced[Reply]:
    if not (tracer := _tracer()):
        return _UNTRACED
    opening = {
        **_model(model),
        "gen_ai.request.max_tokens": request.max_tokens,
        "gen_ai.request.temperature": request.temperature,
        "gen_ai.request.seed": request.seed,
        "gen_ai.input.messages": lambda: [_message(m.role, m.content) for m in request.messages],
    }
    return _span(tracer, "chat", opening["gen_ai.request.model"], opening, _reply_ending)


def program_span(program: str, language: str) -> Traced[Outcome]:
    if not (tracer := _tracer()):
        return _UNTRACED
    opening = _tool(language, "extension", {"program": program})
    return _span(tracer, "execute_tool", language, opening, _outcome_ending)


def tool_span(name: str, arguments: Mapping[str, Any]) -> Traced[ToolCall]:
    if not (tracer := _tracer()):
        return _UNTRACED
    return _span(tracer, "execute_tool", name, _tool(name, "function", arguments), _call_ending)


def _tracer() -> "Tracer | None":
    # Whoever sets up an SDK has imported this.
    if (trace := sys.modules.get("opentelemetry.trace")) is None:
        return None
    provider = trace.get_tracer_provider()
    is_idle = isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider)
    return None if is_idle else provider.get_tracer("workings")


@contextmanager
def _span(
    tracer: "Tracer",
    operation: str,
    subject: str,
    opening: Attributes,
    ending: Callable[[T], Attributes],
) -> Iterator[Callable[[T], None]]:
    from opentelemetry.trace import SpanKind

    # An exception's message may quote the data, so only its type is kept.
    with tracer.start_as_current_span(
        f"{operation} {subject}",
        kind=SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
        attributes=_sendable({"gen_ai.operation.name": operation, **opening}),
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            yield lambda result: _describe(span, ending(result))
        except BaseException as error:
            _describe(span, {"error.type": type(error).__name__})
            raise


def _describe(span: "Span", attributes: Attributes) -> None:
    from opentelemetry.trace import StatusCode

    span.set_attributes(_sendable(attributes))
    if attributes.get("error.type"):
        span.set_status(StatusCode.ERROR)


def _sendable(attributes: Attributes) -> Attributes:
    choice = os.environ.get(CONTENT_VARIABLE, "").lower()
    with_content = choice in ("true", "span_only", "span_and_event")
    return {
        name: json.dumps(value()) if callable(value) else value
        for name, value in attributes.items()
        if value is not None and (with_content or not callable(value))
    }


def _run_ending(run: Run) -> Attributes:
    said = run.answer.display if run.answer else run.error.message if run.error else run.reason
    finish = "error" if run.error else "stop"
    return {
        **_usage(run.usage),
        "gen_ai.output.messages": lambda: [_message("assistant", said, finish_reason=finish)],
        "workings.run.status": run.status,
        "workings.run.confidence": run.confidence,
        "error.type": run.error and run.error.kind,
    }


def _reply_ending(reply: Reply) -> Attributes:
    finish = _FINISH_REASONS.get(reply.finish, reply.finish)
    return {
        **_usage(reply.usage),
        "gen_ai.usage.reasoning.output_tokens": reply.reasoning_tokens or None,
        "gen_ai.response.model": _model(reply.model)["gen_ai.request.model"],
        "gen_ai.response.finish_reasons": [finish],
        "gen_ai.output.messages": lambda: [_message("assistant", reply.text, finish_reason=finish)],
    }


def _outcome_ending(outcome: Outcome) -> Attributes:
    if outcome.error:
        return {"error.type": outcome.error.kind}
    return {"gen_ai.tool.call.result": lambda: text_form((outcome.exact or outcome).value)}


def _call_ending(call: ToolCall) -> Attributes:
    if call.error:
        return {"error.type": "ToolError"}
    return {"gen_ai.tool.call.result": lambda: json_form(call.result)}


def _model(name: str) -> Attributes:
    provider, _, model = name.partition(":")
    return {
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
        "gen_ai.request.model": model or name,
    }


def _tool(name: str, kind: str, arguments: Mapping[str, Any]) -> Attributes:
    return {
        "gen_ai.tool.name": name,
        "gen_ai.tool.type": kind,
        "gen_ai.tool.call.arguments": lambda: json_form(dict(arguments)),
    }


def _usage(usage: Usage) -> Attributes:
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
    }


def _message(role: str, text: str | None, **more: str) -> dict[str, Any]:
    return {"role": role, "parts": [{"type": "text", "content": text or ""}], **more}
