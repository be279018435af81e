"""Spans, through the real SDK."""

import json

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import workings
from tests.server.serving import QUESTION, running
from workings.testing import ScriptedModel

PRIVATE = "Zanzibar"
ASKED = f"What is 6 times the rate in {PRIVATE}?"


@pytest.fixture
def spans(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    # A process can set its provider only once, and other tests must go without.
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    return exporter.get_finished_spans


def rate(place: str) -> int:
    return 7


@pytest.fixture
def ask(solver):
    programs = f"result = {{}}[{PRIVATE!r}]", f"result = 6 * rate({PRIVATE!r})"
    model = ScriptedModel(*programs, name="bedrock:large")
    return lambda: solver.ask(ASKED, model=model, tools=[rate], metadata={"place": PRIVATE})


def test_spans_join_the_callers_trace_and_hold_no_content(spans, ask):
    with trace.get_tracer("app").start_as_current_span("checkout"):
        run = ask()
    names = {span.context.span_id: span.name for span in spans()}
    assert [(span.name, names[span.parent.span_id]) for span in spans() if span.parent] == [
        ("chat large", "invoke_agent workings"),
        ("execute_tool python", "invoke_agent workings"),
        ("chat large", "invoke_agent workings"),
        ("execute_tool rate", "execute_tool python"),
        ("execute_tool python", "invoke_agent workings"),
        ("invoke_agent workings", "checkout"),
    ]
    chat, failed, *_, whole, _ = spans()
    assert chat.kind == trace.SpanKind.CLIENT
    assert chat.attributes["gen_ai.provider.name"] == "aws.bedrock"
    assert chat.attributes["gen_ai.response.finish_reasons"] == ("stop",)
    assert (failed.status.is_ok, failed.attributes["error.type"]) == (False, "runtime")
    assert whole.attributes["workings.run.id"] == run.id
    assert whole.attributes["gen_ai.usage.input_tokens"] == run.usage.input_tokens > 0
    assert not any(PRIVATE in span.to_json() for span in spans())


def test_content_is_there_on_request(spans, ask, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY")
    ask()
    assert all(PRIVATE in span.to_json() for span in spans())
    (said,) = json.loads(spans()[-1].attributes["gen_ai.output.messages"])
    assert said["parts"] == [{"type": "text", "content": "42"}]


def test_an_error_gives_its_type_and_not_its_words(spans, solver):
    with pytest.raises(workings.ModelError):
        solver.ask(ASKED, model=ScriptedModel(workings.ModelError(PRIVATE)))
    assert [span.attributes["error.type"] for span in spans()] == ["ModelError"] * 2
    assert not any(PRIVATE in span.to_json() for span in spans())


def test_a_request_joins_the_trace_in_its_header(spans):
    trace_id = "ab" * 16
    with running() as client:
        headers = {"traceparent": f"00-{trace_id}-{'cd' * 8}-01"}
        client.post("/v1/ask", json=QUESTION, headers=headers)
    ours = [span for span in spans() if span.instrumentation_scope.name == "workings"]
    assert [f"{span.context.trace_id:032x}" for span in ours] == [trace_id] * 3
