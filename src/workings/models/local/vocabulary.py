"""Copies a model's `tokenizer.json` and chat template into a GGUF file."""

import json
import re
from pathlib import Path
from typing import Any

import gguf

from workings.models.local.remedies import unconvertible

_BYTE_TOKEN = re.compile(r"<0x[0-9A-F]{2}>")
_LLAMA_3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows ways of splitting text only by name. A wrong one garbles numbers without a sign.
_SPLITTERS: dict[tuple[str, ...], str] = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (_LLAMA_3_SPLIT, "ByteLevel"): "llama-bpe",
}


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    if tokenizer["model"]["type"] != "BPE":
        raise unconvertible(f"its tokenizer is {tokenizer['model']['type']!r}")
    sentence_piece = bool(tokenizer["model"].get("byte_fallback"))

    tokens = [f"[PAD{index}]" for index in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, index in tokenizer["model"]["vocab"].items():
        is_byte = sentence_piece and _BYTE_TOKEN.fullmatch(text)
        tokens[index] = text
        kinds[index] = gguf.TokenType.BYTE if is_byte else gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)

    if sentence_piece:
        writer.add_tokenizer_model("llama")
        # Pieces are listed in the order in which they merge.
        writer.add_token_scores([-float(index) for index in range(size)])
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(_splitter(tokenizer["pre_tokenizer"]))
    special = gguf.SpecialVocab(folder, load_merges=not sentence_piece, n_vocab=size)
    # Unless told, llama.cpp gives a start token to every model that splits text as Llama 3 does.
    special.add_special_token.setdefault("bos", sentence_piece)
    special.add_to_gguf(writer)


def _splitter(pre_tokenizer: dict[str, Any]) -> str:
    steps = pre_tokenizer.get("pretokenizers", [pre_tokenizer])
    signature = tuple(step.get("pattern", {}).get("Regex", step["type"]) for step in steps)
    if signature not in _SPLITTERS:
        raise unconvertible("its tokenizer splits text in an unfamiliar way")
    return _SPLITTERS[signature]
