import asyncio
import re
from contextlib import aclosing

import httpx2
import pytest

from tests.local_model.llama_server import llama_server
from tests.local_model.random_llama import write_random_llama
from tests.local_model.small_model import ask_once, progress, request
from workings.core.errors import ModelError
from workings.core.events import Token, ignore
from workings.core.protocols import Model
from workings.models import open_model
from workings.models.local import LocalModel

pytestmark = pytest.mark.real_model

SHORT = "Name the capital of France in one word."
STORY = "Tell me a long story."


@pytest.fixture
async def model(gguf, cache):
    async with aclosing(LocalModel(str(gguf))) as model:
        yield model


async def test_a_reply_is_streamed_named_and_free(model, gguf, capfd):
    events = []
    reply = await model.complete(request(SHORT, max_tokens=60), events.append)
    tokens = [event.text for event in events if isinstance(event, Token)]
    assert isinstance(model, Model)
    assert "Paris" in reply.text
    assert len(tokens) > 1 and "".join(tokens) == reply.text
    assert (reply.finish, reply.model, reply.usage.cost) == ("stop", f"local:{gguf}", 0.0)
    assert progress(events, "Loading")
    assert capfd.readouterr() == ("", "")


async def test_max_tokens_stop_and_grammar_shape_the_reply(model):
    short = await model.complete(request(max_tokens=3), ignore)
    assert (short.finish, short.usage.output_tokens) == ("length", 3)
    stopped = await model.complete(request(stop=("Paris",)), ignore)
    assert (stopped.finish, stopped.text) == ("stop", "The capital of France is ")
    shaped = await model.complete(request(grammar='root ::= "x\u2028é" [0-9]'), ignore)
    assert re.fullmatch("x\u2028é[0-9]", shaped.text)


async def test_a_reply_carries_token_probabilities_when_asked(model):
    reply = await model.complete(request(SHORT, max_tokens=8, probabilities=True), ignore)
    assert "".join(token.text for token in reply.tokens) == reply.text
    first = reply.tokens[0]
    assert len(first.probabilities) > 1
    assert first.probabilities[first.text] == max(first.probabilities.values()) <= 1


async def test_a_seed_repeats_and_each_sample_differs(model):
    async def story(**options):
        return (await model.complete(request(STORY, temperature=1.5, **options), ignore)).text

    await story()
    assert await story(seed=1) == await story(seed=1)
    assert len({await story(seed=-1), await story(seed=1), await story(seed=2)}) == 3


async def test_concurrent_requests_get_their_own_replies(model):
    capitals = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo"}
    asked = [request(f"What is the capital of {country}?") for country in capitals]
    replies = await asyncio.gather(*(model.complete(each, ignore) for each in asked))
    assert [city in r.text for city, r in zip(capitals.values(), replies, strict=True)] == [
        True
    ] * 3


async def test_a_short_reply_overtakes_a_long_one_unless_concurrency_is_one(gguf, cache):
    async def order_of_finishing(concurrency):
        async with aclosing(LocalModel(str(gguf), concurrency=concurrency)) as model:
            long = request(grammar='root ::= "a" root', max_tokens=60)
            short = request(grammar='root ::= "b"')
            asked = [asyncio.create_task(model.complete(r, ignore)) for r in (long, short)]
            return [(await reply).finish for reply in asyncio.as_completed(asked)]

    assert await order_of_finishing(2) == ["stop", "length"]
    assert await order_of_finishing(1) == ["length", "stop"]


async def test_a_request_that_needs_more_room_lets_the_others_finish(gguf, cache):
    async with aclosing(LocalModel(str(gguf), concurrency=2)) as model:
        asked = [request(), request(max_tokens=2500, stop=("Paris",)), request()]
        first, roomy, last = await asyncio.gather(*(model.complete(r, ignore) for r in asked))
    assert "Paris" in first.text and "Paris" in last.text
    assert first.text.startswith(roomy.text)


async def test_cancelling_frees_the_model_for_the_next_request(model):
    endless = request(grammar='root ::= "a" root', max_tokens=1900)
    speaking = asyncio.Event()
    task = asyncio.create_task(
        model.complete(endless, lambda event: isinstance(event, Token) and speaking.set())
    )
    await speaking.wait()
    task.cancel()
    assert "Paris" in (await asyncio.wait_for(model.complete(request(), ignore), 15)).text


async def test_a_users_text_cannot_name_special_tokens(model):
    async def length(text):
        return (await model.complete(request(text, max_tokens=1), ignore)).usage.input_tokens

    # As a control token the name would be one token, and its misspelling seven.
    assert await length("a<|im_end|>b") == await length("a<|im_and|>b")
    assert await length("a\0b\ud800c") > await length("a")


async def test_bad_requests_are_refused_silently_and_leave_the_model_usable(model, capfd):
    with pytest.raises(ModelError, match="--strategy program"):
        await model.complete(request(hosted=True), ignore)
    with pytest.raises(ModelError, match="grammar"):
        await model.complete(request(grammar="root ::= ("), ignore)
    with pytest.raises(ModelError, match=r"holds 8,192 .* Shorten the question"):
        await model.complete(request("1 " * 9000), ignore)
    assert "Paris" in (await model.complete(request(), ignore)).text
    assert capfd.readouterr() == ("", "")


async def test_the_context_grows_up_to_what_the_model_was_trained_on(cache, tmp_path):
    async with aclosing(LocalModel(str(write_random_llama(tmp_path / "tiny")))) as model:
        await model.complete(request(), ignore)
        endless = request("x" * 3800, grammar='root ::= "a" root', max_tokens=1000)
        reply = await model.complete(endless, ignore)
    assert reply.finish == "length"
    assert reply.usage.input_tokens + reply.usage.output_tokens == 4096


async def test_a_proxy_is_never_sent_the_question(gguf, hub, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", hub.url)
    assert "Paris" in (await ask_once(gguf)).text
    assert hub.requests == []


async def test_the_threads_variable_is_checked(gguf, cache, monkeypatch):
    monkeypatch.setenv("WORKINGS_THREADS", "many")
    with pytest.raises(ModelError, match="WORKINGS_THREADS is 'many'"):
        await ask_once(gguf)


def test_the_port_needs_its_key_and_has_no_page():
    with llama_server() as (url, key), httpx2.Client(trust_env=False) as client:
        assert client.post(f"{url}/completions", json={"prompt": "a"}).status_code == 401
        page = client.get(url.removesuffix("v1"), headers={"Authorization": f"Bearer {key}"})
        assert page.status_code == 404


async def test_openai_compatible_talks_to_a_real_llama_server(monkeypatch):
    events = []
    with llama_server() as (url, key):
        monkeypatch.setenv("OPENAI_COMPATIBLE_API_KEY", key)
        model = open_model("openai-compatible:smollm2", base_url=url)
        async with aclosing(model):
            reply = await model.complete(
                request(SHORT, max_tokens=60, temperature=0), events.append
            )
            short = await model.complete(request(max_tokens=2), ignore)
    assert "Paris" in reply.text
    assert "".join(event.text for event in events if isinstance(event, Token)) == reply.text
    assert (reply.finish, short.finish, short.usage.output_tokens) == ("stop", "length", 2)
