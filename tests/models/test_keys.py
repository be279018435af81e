"""A key goes to its own server, and nowhere else."""

import logging
import traceback
from base64 import b64encode
from urllib.parse import quote

import pytest

from tests.models.calls import every_provider
from tests.models.servers import KEY
from tests.models.turns import Fails, Says
from workings.core.errors import ModelError
from workings.core.model import HostedRun

# What is left of the key in each of its encodings.
CORE = "0123456789"


def everything_about(error):
    """With the exceptions that a traceback would leave out."""
    chain = [error]
    while earlier := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(earlier)
    return "".join(line for each in chain for line in traceback.format_exception(each, limit=0))


@every_provider
async def test_an_echoed_key_reaches_no_error_event_or_log(vendor, provider, caplog):
    caplog.set_level(logging.DEBUG)
    echo = f"bad key {KEY}, or {quote(KEY, safe='')}" + "." * 220 + KEY
    caller = vendor(provider, Fails(500, echo, headers={"X-Request-Id": KEY}), Fails(401, echo))
    with pytest.raises(ModelError, match=r"bad key \[hidden\], or \[hidden\]") as raised:
        await caller.ask()
    assert caplog.records and caller.events
    assert CORE not in everything_about(raised.value) + repr(caller.events) + caplog.text


@pytest.mark.parametrize("provider", ["openai", "anthropic", "google", "bedrock"])
async def test_a_key_in_a_reply_is_hidden_even_across_tokens(vendor, provider):
    run = HostedRun(program=f"print({KEY!r})", output=KEY)
    caller = vendor(provider, Says(f"key = {KEY!r}", runs=(run,)))
    reply = await caller.ask(hosted=True)
    assert reply.text == caller.shown == "key = '[hidden]'"
    assert reply.hosted_runs == (HostedRun(program="print('[hidden]')", output="[hidden]"),)


@every_provider
@pytest.mark.parametrize(
    "url",
    [
        lambda url: url.replace("//", "//me:url-secret-abcdef@"),
        lambda url: f"{url}?key=url-secret-abcdef",
        lambda url: f"{url}/url-secret-abcdef",
    ],
    ids=["password", "query", "path"],
)
async def test_a_key_in_the_base_url_is_never_shown(vendor, provider, url, caplog):
    caplog.set_level(logging.DEBUG)
    basic = b64encode(b"me:url-secret-abcdef").decode()
    caller = vendor(provider, Fails(500, "url-secret-abcdef"), url=url)
    with pytest.raises(ModelError) as raised:
        await caller.ask()
    seen = everything_about(raised.value) + repr(caller.events) + caplog.text
    assert "url-secret" not in seen and basic not in seen


@pytest.mark.parametrize("provider", ["openai", "openai-compatible", "anthropic", "google"])
async def test_the_key_and_the_urls_query_reach_the_server(vendor, provider):
    caller = vendor(provider, "42", url=lambda url: f"{url}/?api-version=7")
    await caller.ask()
    [request] = caller.server.requests
    assert request.path.count("api-version=7") == 1
    assert provider != "google" or "alt=sse" in request.path
    assert any(value.endswith(KEY) for value in request.headers.values())


@every_provider
async def test_a_redirect_is_not_followed(vendor, provider):
    elsewhere = vendor(provider, "42").server
    location = {"Location": elsewhere.origin + elsewhere.wire.route.replace("[^/]+", "m")}
    with pytest.raises(ModelError, match=r"HTTP 307.*--base-url"):
        await vendor(provider, Fails(307, headers=location)).ask()
    assert elsewhere.requests == []


async def test_a_placeholder_key_is_left_alone_in_a_program(vendor, monkeypatch):
    monkeypatch.setattr("tests.models.servers.KEY", "EMPTY")
    assert (await vendor("openai-compatible", "EMPTY = []").ask()).text == "EMPTY = []"
