"""A refused parameter is dropped or renamed from the server's own error."""

import asyncio

import pytest

from tests.models.calls import every_provider
from tests.models.turns import Fails
from workings.core.errors import ModelError


@every_provider
async def test_a_refused_parameter_is_dropped_announced_and_remembered(vendor, provider):
    caller = vendor(provider, "42", refuse=["temperature"])
    replies = [await caller.ask(temperature=value) for value in (0.7, 0.2)]
    assert all(reply.text == "42" and "temperature" not in reply.parameters for reply in replies)
    [notice] = caller.emitted("notice")
    assert notice.message == f"{caller.server.spec} refuses temperature, so it is left out"
    assert len(caller.server.refused) == len(caller.emitted("retrying")) == 1


@pytest.mark.parametrize(
    ("provider", "refused", "sent"),
    [
        ("openai-compatible", "max_tokens", "max_completion_tokens"),
        ("openai-chat", "max_completion_tokens", "max_tokens"),
    ],
)
async def test_a_token_cap_is_renamed(vendor, provider, refused, sent):
    caller = vendor(provider, "42", refuse=["temperature", refused])
    replies = await asyncio.gather(*(caller.ask(temperature=0, max_tokens=64) for _ in range(4)))
    assert [reply.parameters for reply in replies] == [{sent: 64}] * 4
    assert [request.json[sent] for request in caller.server.requests] == [64] * 4
    assert len(caller.emitted("notice")) == 2


async def test_a_cap_that_is_refused_under_both_names_is_applied_here(vendor):
    caller = vendor(
        "openai-compatible", "word " * 99, refuse=["max_tokens", "max_completion_tokens"]
    )
    reply = await caller.ask(max_tokens=10)
    assert (reply.text, reply.finish, reply.parameters) == ("word " * 9, "length", {})


@pytest.mark.parametrize(
    ("provider", "name"),
    [
        ("openai-compatible", "stop"),
        ("anthropic", "stop_sequences"),
        ("google", "stopSequences"),
        ("bedrock", "stopSequences"),
    ],
)
async def test_refused_stop_strings_still_cut_the_reply(vendor, provider, name):
    assert (await vendor(provider, "42END!", refuse=[name]).ask(stop=("END",))).text == "42"


@pytest.mark.parametrize(
    ("provider", "name"),
    [
        ("openai-compatible", "stream"),
        ("openai-compatible", "stream_options"),
        ("openai-chat", "stream"),
        ("openai-chat", "prompt_cache_key"),
        ("openai", "stream"),
    ],
)
async def test_a_refused_option_does_not_change_the_reply(vendor, provider, name):
    caller = vendor(provider, "42", refuse=[name])
    reply = await caller.ask(prefix=1)
    assert (reply.text, caller.shown, reply.usage.output_tokens) == ("42", "42", 100)
    assert len(caller.server.refused) == 1


@pytest.mark.parametrize(
    ("refusal", "gone"),
    [
        (Fails(400, "'max_tokens' is not supported. Use 'max_completion_tokens'."), "max_tokens"),
        (Fails(400, "Unsupported value: 'temperature' does not support 0.5"), "temperature"),
        (Fails(400, "Unrecognized request argument supplied: seed"), "seed"),
        (Fails(400, "Not with this model", fields={"param": "stop"}), "stop"),
        (Fails(422, [{"type": "extra_forbidden", "loc": ["body", "seed"]}]), "seed"),
    ],
)
async def test_only_the_blamed_parameter_goes(vendor, refusal, gone):
    caller = vendor("openai-compatible", refusal, "42")
    await caller.ask(temperature=0.5, seed=1, stop=("END",))
    before, after = (request.json for request in caller.server.requests)
    assert before.keys() - after.keys() == {gone}


async def test_one_bad_value_does_not_cost_later_requests_the_parameter(vendor):
    caller = vendor("openai-compatible", Fails(400, "temperature must be at most 2"), "42")
    assert "temperature" not in (await caller.ask(temperature=9)).parameters
    assert (await caller.ask(temperature=1)).parameters["temperature"] == 1


async def test_each_refused_value_is_remembered(vendor):
    refusal = Fails(400, "invalid temperature: only 1 is allowed")
    caller = vendor("openai-compatible", refusal, "42", refusal, "42")
    for temperature in (0, 0.7, 0, 0.7):
        await caller.ask(temperature=temperature)
    assert sum("temperature" in request.json for request in caller.server.requests) == 2


async def test_a_cap_out_of_range_is_never_dropped(vendor):
    caller = vendor("openai-compatible", Fails(400, "max_tokens is too large: 999999"), "42")
    with pytest.raises(ModelError, match="--max-tokens"):
        await caller.ask(max_tokens=999_999)


async def test_a_server_that_keeps_blaming_a_dropped_parameter_is_given_up_on(vendor):
    caller = vendor("openai-compatible", Fails(400, "Unsupported parameter: 'seed'"))
    with pytest.raises(ModelError, match="seed"):
        await caller.ask(seed=1)
    assert len(caller.server.requests) == 2


async def test_a_bedrock_model_without_a_prompt_cache_is_sent_no_mark(vendor):
    caller = vendor("bedrock", Fails(403, "Your request did not allow prompt caching."), "42")
    assert (await caller.ask(prefix=1)).text == "42"
    assert [b"cachePoint" in request.data for request in caller.server.requests] == [True, False]
