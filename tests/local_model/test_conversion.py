"""Tiny models of each architecture, converted and run."""

from contextlib import aclosing

import numpy as np
import pytest
from gguf import GGUFReader, dequantize
from safetensors.numpy import load_file

from tests.local_model.random_llama import write_random_llama
from tests.local_model.small_model import ask_once, refusal, request
from workings.core.events import ignore
from workings.core.model import Message
from workings.models.local import LocalModel

pytestmark = pytest.mark.real_model

GRANITE = {
    "model_type": "granite",
    "attention_multiplier": 0.25,
    "embedding_multiplier": 12.0,
    "residual_multiplier": 0.5,
    "logits_scaling": 8.0,
}
LLAMA_3_POSITIONS = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 512,
}
AB = request(grammar='root ::= "ab"')


def converted(cache):
    [file] = cache.glob("models/*.gguf")
    return GGUFReader(file)


@pytest.mark.parametrize(
    ("config", "fields"),
    [
        ({"sentence_piece": True, "rope_scaling": LLAMA_3_POSITIONS}, {"llama.block_count": 1}),
        (
            {"model_type": "smollm3"},
            {"smollm3.block_count": 1, "tokenizer.ggml.add_bos_token": False},
        ),
        (
            GRANITE,
            {
                "granite.attention.scale": 0.25,
                "granite.embedding_scale": 12,
                "granite.residual_scale": 0.5,
                "granite.logit_scale": 8,
            },
        ),
    ],
    ids=["llama", "smollm3", "granite"],
)
async def test_an_architecture_converts_and_runs(cache, tmp_path, config, fields):
    assert (await ask_once(write_random_llama(tmp_path / "tiny", **config), AB)).text == "ab"
    written = converted(cache).fields
    assert {name: written[name].contents() for name in fields} == fields


async def test_q4_k_m_keeps_the_weights_to_within_its_steps(cache, tiny):
    assert (await ask_once(f"{tiny}:Q4_K_M", AB)).text == "ab"
    tensors = {tensor.name: tensor for tensor in converted(cache).tensors}
    original = load_file(tiny / "model-1.safetensors") | load_file(tiny / "model-2.safetensors")
    for name, stored_name, encoding, step in [
        ("blk.0.ffn_up", "model.layers.0.mlp.up_proj", "Q4_K", 1 / 15),
        ("blk.0.ffn_down", "model.layers.0.mlp.down_proj", "Q6_K", 1 / 31),
        ("token_embd", "model.embed_tokens", "Q6_K", 1 / 31),
    ]:
        tensor = tensors[f"{name}.weight"]
        error = dequantize(tensor.data, tensor.tensor_type) - original[f"{stored_name}.weight"]
        assert tensor.tensor_type.name == encoding and np.abs(error).mean() < step / 3


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"model_type": "bert"}, "its architecture is 'bert'"),
        ({"model_type": "smollm3", "no_rope_layers": [0]}, "not every fourth"),
    ],
)
async def test_what_cannot_be_converted_is_refused_before_its_weights(
    hub, tmp_path, config, reason
):
    hub.publish("some/other", write_random_llama(tmp_path / "other", **config))
    assert reason in await refusal("some/other")
    assert hub.downloads() == ["config.json"]


async def test_a_template_neither_thinks_nor_reads_the_clock(cache, tmp_path):
    template = (
        "{{ 'Today Date: ' ~ strftime_now('%d %B %Y') ~ '\\n' }}"
        "{% for message in messages %}{{ message.content }}{% endfor %}"
        "{% if enable_thinking is not defined or enable_thinking %}Think first.{% endif %}"
    )
    folder = write_random_llama(tmp_path / "tiny", template=template)
    # This model has a token for each character.
    dated = (Message(role="system", content="Today Date: 1 May 1990\n"),)
    async with aclosing(LocalModel(str(folder))) as model:
        plain = await model.complete(request("xyz", max_tokens=1), ignore)
        own_date = await model.complete(request("xyz", after=dated, max_tokens=1), ignore)
    assert plain.usage.input_tokens == len("xyz")
    assert own_date.usage.input_tokens == len(f"{dated[0].content}xyz")
