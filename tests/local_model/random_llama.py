"""A tiny Llama with random weights, for tests that need a folder to convert and no sense."""

import json

import numpy as np
from gguf.vocab import bytes_to_unicode
from safetensors.numpy import save_file

WIDTH, WORDS = 256, 288
SPECIAL = ["<unk>", "<s>", "</s>"]


def write_random_llama(folder, *, sentence_piece=False, template=None, **changes):
    folder.mkdir(exist_ok=True)
    config = {
        "model_type": "llama",
        "vocab_size": WORDS,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "max_position_embeddings": 4096,
        "rms_norm_eps": 1e-5,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    (folder / "config.json").write_text(json.dumps(config | changes))
    (folder / "tokenizer.json").write_text(json.dumps(_tokenizer(sentence_piece)))
    if template:
        (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))

    layer = "model.layers.0"
    square = [f"self_attn.{x}_proj" for x in "qkvo"] + [
        f"mlp.{x}_proj" for x in ("gate", "up", "down")
    ]
    norms = [f"{layer}.input_layernorm", f"{layer}.post_attention_layernorm", "model.norm"]
    shards = {
        "model-1.safetensors": {f"{layer}.{name}": (WIDTH, WIDTH) for name in square},
        "model-2.safetensors": {
            "model.embed_tokens": (WORDS, WIDTH),
            **dict.fromkeys(norms, WIDTH),
        },
    }
    random, weight_map = np.random.default_rng(0), {}
    for shard, shapes in shards.items():
        tensors = {f"{n}.weight": random.random(shape, np.float32) for n, shape in shapes.items()}
        save_file(tensors, folder / shard)
        weight_map |= dict.fromkeys(tensors, shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))
    return folder


def _tokenizer(sentence_piece):
    if sentence_piece:
        pieces = [f"<0x{byte:02X}>" for byte in range(256)] + ["▁", "a", "b"]
    else:
        pieces = list(bytes_to_unicode().values())
    return {
        "added_tokens": [{"id": i, "content": t, "special": True} for i, t in enumerate(SPECIAL)],
        "pre_tokenizer": None if sentence_piece else {"type": "ByteLevel"},
        "model": {
            "type": "BPE",
            "byte_fallback": sentence_piece,
            "vocab": {text: index for index, text in enumerate([*SPECIAL, *pieces, "ab"])},
            "merges": ["a b"],
        },
    }
