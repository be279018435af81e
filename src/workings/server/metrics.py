"""The figures that Prometheus reads. No label holds anything that a client chose."""

import time
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from workings.core.run import Run

CLIENT_LEFT = 499
_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"workings_{name}", meaning, labels, registry=registry)

        self.requests = counter("requests", "HTTP requests.", "method", "route", "status")
        self.seconds = Histogram(
            "workings_request_seconds",
            "Time to a response's last byte.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.held = Gauge("workings_held", "What the server holds.", ["kind"], registry=registry)
        self.cancelled = counter("cancelled", "Requests whose client left before the end.")
        self._runs = counter("runs", "Finished runs.", "status")
        self._calls = counter("model_calls", "Model calls of finished runs.")
        self._tokens = counter("tokens", "Tokens of finished runs.", "direction")
        self._cost = counter("cost_dollars", "The cost of finished runs, where it is known.")

    def count(self, run: Run) -> None:
        self._runs.labels(run.status).inc()
        self._calls.inc(run.usage.calls)
        self._tokens.labels("input").inc(run.usage.input_tokens)
        self._tokens.labels("output").inc(run.usage.output_tokens)
        self._cost.inc(run.usage.cost or 0)


class Meter:
    """The middleware that counts and times requests."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.monotonic(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, send_and_note)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            self._metrics.requests.labels(method, route, int(status)).inc()
            self._metrics.seconds.labels(route).observe(time.monotonic() - began)
