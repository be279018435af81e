"""Token probabilities come from the vendors that offer them, and cost no reply elsewhere."""

import pytest

from tests.models.servers import KEY
from tests.models.turns import Fails, Says

ODDS = {" 42.": 0.75, " 41.": 0.25}
SAYS = Says("It is 42.", odds={" 42.": ODDS})
CHAT = {"logprobs": True, "top_logprobs": 5}


@pytest.mark.parametrize(
    ("provider", "refuse", "asked"),
    [
        ("openai", [], {"include": ["message.output_text.logprobs"], "top_logprobs": 5}),
        ("openai", ["stream"], {"top_logprobs": 5}),
        ("openai-chat", [], CHAT),
        ("openai-compatible", [], CHAT),
        ("openai-compatible", ["stream"], CHAT),
        ("google", [], {"responseLogprobs": True, "logprobs": 5}),
    ],
)
async def test_a_reply_carries_the_probabilities_that_were_asked_for(
    vendor, provider, refuse, asked
):
    caller = vendor(provider, SAYS, refuse=refuse)
    reply = await caller.ask(probabilities=True)
    assert [(token.text, token.probabilities) for token in reply.tokens] == [
        ("It is", {"It is": 1}),
        (" 42.", pytest.approx(ODDS)),
    ]
    await caller.ask()
    first, second = (caller.server.wire.parameters(each.json) for each in caller.server.requests)
    assert asked.items() <= first.items() and not asked.keys() & second.keys()


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("openai", Fails(400, "Not for reasoning models.", fields={"param": "include"})),
        ("openai", Fails(400, "logprobs are not supported with reasoning models.")),
        ("openai-chat", Fails(403, "You are not allowed to request logprobs from this model")),
        ("openai-compatible", Fails(400, "top_logprobs must be at most 1")),
        ("google", Fails(400, "Logprobs is not enabled for models/gemini-2.5-flash")),
    ],
)
async def test_a_server_that_refuses_them_is_asked_again_without(vendor, provider, refusal):
    caller = vendor(provider, refusal, "42")
    replies = [await caller.ask(probabilities=True) for _ in range(2)]
    assert [(reply.text, reply.tokens) for reply in replies] == [("42", ())] * 2
    assert [b"ogprobs" in each.data for each in caller.server.requests] == [True, False, False]


@pytest.mark.parametrize("provider", ["anthropic", "bedrock"])
async def test_a_vendor_that_has_none_is_not_asked(vendor, provider):
    caller = vendor(provider, "42")
    assert (await caller.ask(probabilities=True)).tokens == ()
    assert b"ogprobs" not in caller.server.requests[0].data


async def test_tokens_that_spell_the_key_are_not_kept(vendor):
    caller = vendor("openai-compatible", Says(f"It is {KEY}", odds={"It is": {"It is": 1}}))
    assert (await caller.ask(probabilities=True)).tokens == ()
