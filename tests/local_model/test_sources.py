import asyncio
import os
import shutil
from contextlib import aclosing

import pytest

from tests.local_model.random_llama import write_random_llama
from tests.local_model.small_model import ask_once, progress, request
from workings.core.errors import ModelError
from workings.core.events import Notice, ignore
from workings.models.local import LocalModel, describe_local_model

pytestmark = pytest.mark.real_model

GRANITE = "ibm-granite/granite-4.1-3b-GGUF"
SMOLLM = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


@pytest.fixture
def tiny(tmp_path):
    return write_random_llama(tmp_path / "tiny")


def notices(events):
    return [event.message for event in events if isinstance(event, Notice)]


async def refusal(source):
    with pytest.raises(ModelError) as raised:
        await ask_once(source)
    assert "\n" not in str(raised.value)
    return str(raised.value)


async def test_the_default_is_granite_and_then_needs_no_hub(gguf, hub):
    names = [f"granite-4.1-3b-{kind}.gguf" for kind in ("Q2_K", "Q4_0", "Q4_K_M", "Q8_0")]
    hub.repositories[GRANITE] = dict.fromkeys(names, gguf)
    assert LocalModel().name == "local" and "on first use" in describe_local_model()
    events = []
    reply = await ask_once(None, events=events)
    assert "Paris" in reply.text and reply.model == f"local:{GRANITE}"
    assert hub.downloads() == ["granite-4.1-3b-Q4_K_M.gguf"] and not notices(events)
    last = progress(events, "Downloading")[-1]
    assert (last.done, last.total, last.unit) == (gguf.stat().st_size, last.done, "bytes")

    hub.requests.clear()
    assert LocalModel().name == f"local:{GRANITE}"
    assert describe_local_model().startswith(f"{GRANITE}, on disk")
    await ask_once(None)
    assert hub.requests == []


@pytest.mark.parametrize("how", [403, 404, "gated"])
async def test_a_refused_granite_falls_back_once_and_is_remembered(gguf, hub, tiny, how):
    hub.publish(SMOLLM, tiny)
    if how == "gated":
        hub.repositories[GRANITE] = {"granite.gguf": gguf}
        hub.gated.add(GRANITE)
    else:
        hub.status_of_others = how
    events = []
    assert (await ask_once(None, events=events)).model == f"local:{SMOLLM}"
    hub.requests.clear()
    await ask_once(None, events=events)
    [notice] = notices(events)
    assert "much weaker" in notice and hub.requests == []


async def test_a_failing_hub_does_not_settle_on_the_weaker_model(hub, tiny):
    hub.publish(SMOLLM, tiny)
    hub.status_of_others = 500
    assert "HTTP 500" in await refusal(None)
    assert LocalModel().name == "local"


async def test_two_first_runs_share_one_download_and_conversion(hub, tiny):
    hub.publish("some/llama", tiny)
    events = [[], []]
    await asyncio.gather(*(ask_once("some/llama", events=each) for each in events))
    assert hub.downloads().count("model-1.safetensors") == 1
    assert sum(bool(progress(each, "Converting")) for each in events) == 1


async def test_downloaded_weights_convert_again_without_the_hub(hub, tiny, cache):
    hub.publish("some/llama", tiny)
    await ask_once("some/llama")
    hub.stop()
    assert (await ask_once("some/llama:q4_0")).model == "local:some/llama:Q4_0"
    assert len(list(cache.glob("models/*.gguf"))) == 2


async def test_a_quantisation_picks_its_file(gguf, hub):
    hub.repositories["some/gguf"] = dict.fromkeys(["m-Q4_K_M.gguf", "m.q8_0.gguf"], gguf)
    await ask_once("some/gguf:Q8_0")
    assert hub.downloads() == ["m.q8_0.gguf"]
    assert "'m-Q4_K_M.gguf', 'm.q8_0.gguf'" in await refusal("some/gguf:Q2_K")


async def test_sentence_pieces_and_llama_3_positions_convert_and_load(cache, tmp_path):
    scaling = {
        "rope_type": "llama3",
        "factor": 8,
        "low_freq_factor": 1,
        "high_freq_factor": 4,
        "original_max_position_embeddings": 512,
    }
    folder = write_random_llama(tmp_path / "tiny", sentence_piece=True, rope_scaling=scaling)
    assert (await ask_once(folder, request(grammar='root ::= "ab"'))).text == "ab"


async def test_an_unsupported_architecture_is_refused_before_its_weights(hub, tmp_path):
    hub.publish("some/bert", write_random_llama(tmp_path / "bert", model_type="bert"))
    assert "its architecture is 'bert'" in await refusal("some/bert")
    assert hub.downloads() == ["config.json"]


async def test_what_cannot_be_found_says_why(hub, tmp_path):
    assert "no model some/typo" in await refusal("some/typo")
    assert "There is no model at" in await refusal("models/missing.gguf")
    assert "There is no model at" in await refusal("~nobody-here/x")
    assert "holds neither" in await refusal(tmp_path)
    hub.stop()
    assert f"Cannot reach {hub.url}" in await refusal("some/model")


async def test_a_download_too_large_for_the_disk_never_starts(gguf, hub, tmp_path):
    hub.repositories["some/gguf"] = {"m.gguf": gguf}
    hub.claimed_size = shutil.disk_usage(tmp_path).total + 1
    assert "disk is too full" in await refusal("some/gguf")
    assert hub.downloads() == []


async def test_damaged_files_are_named(gguf, cache, tiny, tmp_path, capfd):
    whole = gguf.read_bytes()
    file = tmp_path / "model.gguf"
    for content in (b"", b"<html>", whole[:1000], whole[:5_000_000]):
        file.write_bytes(content)
        assert f"'{file}' is damaged" in await refusal(file)
    file.write_bytes(whole.replace(b"llama", b"zebra", 1))
    assert "unknown model architecture: 'zebra'" in await refusal(file)
    os.truncate(tiny / "model-2.safetensors", 1000)
    assert "model-2.safetensors' is damaged" in await refusal(tiny)
    assert capfd.readouterr() == ("", "")


async def test_deleting_a_damaged_download_is_the_remedy(gguf, hub, cache):
    hub.repositories["some/gguf"] = {"m.gguf": gguf}
    async with aclosing(LocalModel("some/gguf")) as model:
        await model.complete(request(), ignore)
        await model.aclose()
        [file] = {link.resolve() for link in cache.rglob("m.gguf")}
        os.truncate(file, 1000)
        with pytest.raises(ModelError, match=f"{file}' is damaged"):
            await model.complete(request(), ignore)
        file.unlink()
        assert "Paris" in (await model.complete(request(), ignore)).text
