import asyncio
import os
from contextlib import aclosing

import pytest

from tests.local_model.small_model import ask_once, notices, progress, refusal, request
from workings.core.errors import ModelError
from workings.core.events import ignore
from workings.models.local import LocalModel

pytestmark = pytest.mark.real_model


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


async def test_what_cannot_be_found_says_why(hub, tmp_path):
    assert "no model some/typo" in await refusal("some/typo")
    assert "There is no model at" in await refusal("models/missing.gguf")
    assert "There is no model at" in await refusal("~nobody-here/x")
    assert "holds neither" in await refusal(tmp_path)
    hub.stop()
    assert f"Cannot reach {hub.url}" in await refusal("some/model")


async def test_an_expired_token_does_not_block_a_public_model(hub, tiny, monkeypatch):
    hub.publish("some/llama", tiny)
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    events = []
    await ask_once("some/llama", events=events)
    [notice] = notices(events)
    assert "may have expired" in notice and "hf_expired" not in notice


async def test_a_gated_model_takes_a_live_token(hub, tiny, monkeypatch):
    hub.publish("some/llama", tiny)
    hub.gated.add("some/llama")
    hub.live_token = "hf_live"
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    assert "set HF_TOKEN to a live token" in await refusal("some/llama")
    monkeypatch.setenv("HF_TOKEN", "hf_live")
    events = []
    await ask_once("some/llama", events=events)
    assert not notices(events)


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
