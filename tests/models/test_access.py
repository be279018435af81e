"""A model can be given its key, headers and timeout in code."""

import asyncio

import pytest

from tests.models.calls import CONVERSATION, every_provider
from tests.models.servers import KEY, KEY_VARIABLES, VendorServer
from tests.models.turns import Fails, Says
from workings import InputError, ModelError, Request, Solver, open_model
from workings.core.events import ignore

OWN_KEY = "tenant-key-9876543210"


async def call(server, **options):
    model = open_model(server.spec, base_url=server.base_url, **options)
    try:
        return await model.complete(Request(messages=CONVERSATION), ignore)
    finally:
        await model.aclose()


@every_provider
@pytest.mark.parametrize("in_environment", [True, False])
async def test_its_own_key_and_headers_are_sent(provider, in_environment, monkeypatch):
    with VendorServer(provider, ["42"]) as server:
        server.set_environment(monkeypatch)
        if not in_environment:
            monkeypatch.delenv(KEY_VARIABLES[provider])
            monkeypatch.delenv("AWS_ACCESS_KEY_ID", raising=False)
        await call(server, api_key=f"{OWN_KEY}\n", headers={"X-Team": "quotes"})
    [headers] = [each.headers for each in server.requests]
    assert headers["x-team"] == "quotes"
    assert {OWN_KEY, f"Bearer {OWN_KEY}"} & {*headers.values()} and KEY not in str(headers)


@every_provider
async def test_a_key_or_secret_header_that_is_echoed_is_hidden(provider, monkeypatch):
    echo = Fails(401, f"No {OWN_KEY}, and no gateway-secret-1234, for quotes")
    headers = {"Helicone-Auth": "Bearer gateway-secret-1234", "X-Team": "quotes"}
    with VendorServer(provider, [echo]) as server, pytest.raises(ModelError) as raised:
        server.set_environment(monkeypatch)
        await call(server, api_key=OWN_KEY, headers=headers)
    assert "No [hidden], and no [hidden], for quotes; check the api_key" in str(raised.value)


@every_provider
async def test_its_own_timeout_ends_a_slow_call(provider, monkeypatch):
    with VendorServer(provider, [Says("42", delay=60)]) as server:
        server.set_environment(monkeypatch)
        with pytest.raises(ModelError, match=r"no whole reply in 0\.2 s"):
            await asyncio.wait_for(call(server, timeout=0.2), 50)


def test_one_solver_serves_callers_with_keys_of_their_own():
    with VendorServer("openai-compatible", ["result = 6 * 7"]) as server, Solver() as solver:
        for key in ("first-key", "second-key"):
            model = open_model(server.spec, base_url=server.base_url, api_key=key)
            assert solver.ask("6 times 7?", model=model, samples=1).answer.value == 42
    sent = [each.headers["authorization"] for each in server.requests]
    assert sent == ["Bearer first-key", "Bearer second-key"]


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("openai:m", {"api_key": " "}),
        ("openai:m", {"api_key": "secret\nkey"}),
        ("openai:m", {"api_key": "k", "headers": {"X-Key": "secret\r\nHost: elsewhere"}}),
        ("openai:m", {"api_key": "k", "headers": {"X Key": "secret"}}),
        ("openai:m", {"api_key": "k", "headers": {"X-Count": 3}}),
        ("openai:m", {"api_key": "k", "timeout": 0}),
        ("openai:m", {"api_key": "k", "timeout": float("nan")}),
        ("local", {"api_key": "secret"}),
    ],
)
def test_what_cannot_be_used_is_refused_without_being_repeated(spec, options):
    with pytest.raises(InputError, match=list(options)[-1]) as raised:
        open_model(spec, **options)
    assert "secret" not in str(raised.value)
