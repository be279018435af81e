"""How fast the engines that pip can install read a prompt and write a reply, on one thread.

    python benchmarks/engines.py MODEL ...

A MODEL is a GGUF file, for xllamacpp and llama-cpp-python, or a folder that ONNX Runtime GenAI's
builder made. Install the engines first. Figures are tokens in a processor second, medians of three.
"""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

READ, WRITTEN, ROUNDS = 384, 48, 3

Write = Callable[[list[int]], Iterator[object]]
"""Takes a prompt, and yields once for each token of the reply."""


def xllamacpp(model: Path) -> Write:
    import httpx2
    import xllamacpp

    from workings.models.local import serve

    settings = {"file": str(model), "states": "", "key": "none", "context": 1024}
    server = xllamacpp.Server(serve.parameters(settings | {"slots": 1, "threads": 1}, on_gpu=False))

    def write(prompt: list[int]) -> Iterator[object]:
        body = {"prompt": prompt, "n_predict": WRITTEN + 1, "ignore_eos": True, "stream": True}
        address, key = f"{server.listening_address}/completion", {"Authorization": "Bearer none"}
        with httpx2.stream("POST", address, json=body, headers=key, timeout=None) as reply:
            yield from (line for line in reply.iter_lines() if line.startswith("data:"))

    return write


def llama_cpp_python(model: Path) -> Write:
    from llama_cpp import Llama

    engine = Llama(str(model), n_ctx=1024, n_threads=1, n_threads_batch=1, verbose=False)
    return engine.generate


def onnxruntime_genai(model: Path) -> Write:
    import onnxruntime_genai as genai

    config = genai.Config(str(model))
    config.overlay('{"model": {"decoder": {"session_options": {"intra_op_num_threads": 1}}}}')
    engine = genai.Model(config)

    def write(prompt: list[int]) -> Iterator[object]:
        (options := genai.GeneratorParams(engine)).set_search_options(
            min_length=1024, max_length=1024
        )
        (generator := genai.Generator(engine, options)).append_tokens(prompt)
        while True:
            yield generator.generate_next_token()

    return write


def speeds(engine: Callable[[Path], Write], model: Path) -> tuple[float, float]:
    write, reading, writing = engine(model), [], []
    for turn in range(ROUNDS):
        # No two prompts start alike, so no cache helps.
        tokens, began = write(list(range(1000 + turn, 1000 + turn + READ))), time.process_time()
        next(tokens)
        first = time.process_time()
        for _ in range(WRITTEN):
            next(tokens)
        reading.append(READ / (first - began))
        writing.append(WRITTEN / (time.process_time() - first))
    return median(reading), median(writing)


def main() -> None:
    print("| engine | model | reads | writes |\n| --- | --- | --: | --: |")
    for model in map(Path, sys.argv[1:]):
        for engine in [onnxruntime_genai] if model.is_dir() else [xllamacpp, llama_cpp_python]:
            # Two builds of llama.cpp cannot share a process.
            with ProcessPoolExecutor(1, get_context("spawn")) as apart:
                reads, writes = apart.submit(speeds, engine, model).result()
            print(f"| {engine.__name__} | {model.name} | {reads:.0f} | {writes:.1f} |", flush=True)


if __name__ == "__main__":
    main()
