"""Accuracy, tokens and time on the embedded model, for Workings and for other libraries.

    python benchmarks/embedded.py DATA RESULTS.jsonl workings [--source OTHER/src --name NAME]
    python benchmarks/embedded.py DATA RESULTS.jsonl command --tables 2    (or server)
    bwrap --dev-bind / / --unshare-net python benchmarks/embedded.py DATA RESULTS.jsonl \
        smolagents --python ITS_VENV/bin/python         (or dspy, or pandasai)
    python benchmarks/embedded.py DATA RESULTS.jsonl    (only prints the figures)

DATA holds `pal/gsm.jsonl` and `recorded-tables/databench.jsonl`. A run goes on from what
RESULTS.jsonl already has. Times are processor seconds, of the library and the engine together, on
one thread. The first question of each kind is one of our own, so that no library's figures
include reading its usual prompt. It is reported apart, as the first after installing.
`results/embedded.jsonl` holds the figures that the manual gives.
"""

import argparse
import json
import math
import os
import re
import select
import socket
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import httpx2
import pandas as pd
import psutil

from workings.models.local import serve, sources

ASKERS = Path(__file__).with_name("embedded_askers.py").resolve()
OURS, PEERS = ("workings", "command", "server"), ("smolagents", "dspy", "pandasai")
PER_TABLE = 3
# A peer that has not answered by then is stopped, and is wrong.
MOST_SECONDS = 200
NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?")


@dataclass(frozen=True)
class Problem:
    id: str
    kind: str
    question: str
    target: str
    table: str | None = None

    def is_right(self, answer: str | None) -> bool:
        """Some libraries answer in a sentence, so a name in it counts, or its last new number."""
        if not NUMBER.fullmatch(self.target):
            name = rf"(?<!\w){re.escape(self.target)}(?!\w)"
            return bool(answer and "\n" not in answer and re.search(name, answer, re.IGNORECASE))
        said, asked = (
            [float(one.replace(",", "")) for one in NUMBER.findall(text)]
            for text in (answer or "", self.question)
        )
        numbers = [one for one in said if one not in asked] or said
        return bool(numbers) and math.isclose(numbers[-1], float(self.target), abs_tol=0.006)


def read(path: Path) -> list[dict]:
    return list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))


def word_problems(data: Path, count: int) -> Iterator[Problem]:
    yield Problem("opening-word", "opening", "Pens cost $3 each. What do 14 of them cost?", "42")
    for n, one in enumerate(read(data / "pal/gsm.jsonl")[:count]):
        yield Problem(f"gsm-{n}", "word", one["input"], str(one["target"]))


def table_problems(data: Path, scratch: Path, count: int) -> Iterator[Problem]:
    """Each DataBench table's first few whose answer is a number or a name."""
    pd.DataFrame({"Item": ["Pen", "Ink"], "Cost": [3, 8]}).to_parquet(own := scratch / "t.parquet")
    yield Problem("opening-table", "opening", "What is the total cost?", "11", str(own))
    folder = data / "recorded-tables"
    single = (
        one for one in read(folder / "databench.jsonl") if one["type"] in ("number", "category")
    )
    for table, problems in islice(groupby(single, lambda one: one["tables"][0]), count):
        for turn, one in enumerate(islice(problems, PER_TABLE)):
            kind = "later" if turn else "first"
            yield Problem(
                one["id"], kind, one["question"], str(one["target"][0][0]), str(folder / table)
            )


def seconds_used() -> float:
    """By this process and all that it has started, whether or not they have ended."""
    total = 0.0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


class Engine:
    """The embedded model as an OpenAI-compatible server, with its prompt cache on."""

    def __init__(self) -> None:
        import xllamacpp

        settings = {"file": str(sources.recall(None).path), "states": "", "key": "none"}
        params = serve.parameters(
            settings | {"context": 16_384, "slots": 1, "threads": 1}, on_gpu=False
        )
        params.cache_ram_mib = xllamacpp.CommonParams().cache_ram_mib
        params.endpoint_metrics = True
        # As for Workings. With it, each reply would take minutes.
        params.default_template_kwargs = {"enable_thinking": "false"}
        params.enable_reasoning = 0
        self._server = xllamacpp.Server(params)
        self.address = self._server.listening_address

    def tokens(self) -> Counter[str]:
        headers = {"Authorization": "Bearer none"}
        text = httpx2.get(f"{self.address}/metrics", headers=headers, timeout=None).text
        names = {"read": "prompt_tokens_total", "written": "tokens_predicted_total"}
        found = {to: re.search(rf"(?m)^llamacpp:{name} (.*)", text) for to, name in names.items()}
        return Counter({to: int(float(match[1])) for to, match in found.items()})


def confined(python: Path, data: Path, scratch: Path) -> list[str | Path]:
    """A peer runs its programs unconfined, so it sees only its own files and the data."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Run a peer with no network, as in: bwrap --dev-bind / / --unshare-net python …")
    seen = ("/usr", "/lib", "/lib64", "/bin", python.parents[1], python.resolve().parents[1])
    return [
        *("bwrap", "--unshare-all", "--share-net", "--die-with-parent", "--cap-drop", "ALL"),
        *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", "/tmp"),
        *(word for path in (*seen, ASKERS, data, scratch) for word in ("--ro-bind", path, path)),
    ]


class Asker:
    """A library in a process of its own, which lasts from question to question."""

    def __init__(self, command: list[str | Path], environment: dict[str, str]) -> None:
        self._limit = MOST_SECONDS if command[0] == "bwrap" else math.inf
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, bufsize=0
        )
        self._listen()

    def ask(self, problem: Problem) -> dict:
        asked = {"question": problem.question, "table": problem.table}
        self.process.stdin.write(f"{json.dumps(asked)}\n".encode())
        return self._listen()

    def _listen(self) -> dict:
        began, result = seconds_used(), {"read": 0}
        while "answer" not in result:
            if seconds_used() - began > self._limit:
                self.stop()
                return result | {"answer": None, "error": "too slow", "seconds": MOST_SECONDS}
            if select.select([self.process.stdout], [], [], 5)[0]:
                told = json.loads(self.process.stdout.readline())
                if told.pop("figure", False):
                    result.setdefault("until_figure", round(seconds_used() - began, 1))
                result |= told | {"read": result["read"] + told.get("read", 0)}
        return result | {"seconds": round(seconds_used() - began, 1)}

    def stop(self) -> None:
        if self.process.poll() is None:
            for child in psutil.Process(self.process.pid).children():
                child.terminate()
        self.process.kill()
        self.process.wait()


def measure(options: argparse.Namespace, scratch: Path) -> None:
    name, data, is_peer = options.name or options.library, options.data.resolve(), options.python
    done = {one["id"] for one in read(options.results) if one["side"] == name}
    kinds = [list(table_problems(data, scratch, options.tables))]
    # PandasAI takes no question without a table.
    if options.library not in ("pandasai", "command", "server"):
        kinds.insert(0, list(word_problems(data, options.words)))
    command = [options.python or sys.executable, ASKERS, options.library]
    environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    if is_peer:
        command[:0] = confined(options.python, data, scratch)
        environment |= {"ENGINE": f"{(engine := Engine()).address}/v1", "HOME": "/tmp"}
        environment |= {"PATH": "/usr/bin", "DO_NOT_TRACK": "true"}
        environment |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    else:
        # No state is saved yet, as after installing.
        (scratch / "workings").mkdir()
        (scratch / "workings/models").symlink_to(sources.models_folder())
        own = {
            "WORKINGS_HOME": options.keep or scratch,
            "XDG_CACHE_HOME": scratch,
            "PYTHONPATH": options.source,
        }
        environment |= os.environ | {"WORKINGS_THREADS": "1"} | {k: str(v) for k, v in own.items()}

    with ExitStack() as held:
        asker = None
        for opening, *problems in kinds:
            left = [one for one in problems if one.id not in done]
            for problem in [opening, *left] if left else []:
                if asker is None or asker.process.poll() is not None:
                    held.callback((asker := Asker(command, environment)).stop)
                before = engine.tokens() if is_peer else None
                result = asker.ask(problem) | (engine.tokens() - before if is_peer else {})
                result["right"] = problem.is_right(result["answer"])
                for attempt in result.get("attempts", ()):
                    attempt["right"] = problem.is_right(attempt.pop("answer"))
                if problem.id not in done:
                    with options.results.open("a", encoding="utf-8") as kept:
                        head = {"side": name, "id": problem.id, "kind": problem.kind}
                        print(json.dumps(head | result), file=kept)


def summarise(results: list[dict]) -> None:
    groups = {
        "first 20 word problems": lambda one: one["kind"] == "word" and int(one["id"][4:]) < 20,
        "all word problems": lambda one: one["kind"] == "word",
        "table questions": lambda one: one["kind"] in ("first", "later"),
        "a table's first question": lambda one: one["kind"] == "first",
        "a table's later questions": lambda one: one["kind"] == "later",
        "first word problem after installing": lambda one: one["id"] == "opening-word",
        "first table question after installing": lambda one: one["id"] == "opening-table",
    }
    for group, belongs in groups.items():
        print(group)
        for side in dict.fromkeys(one["side"] for one in results):
            if asked := [one for one in results if one["side"] == side and belongs(one)]:
                print(f"  {side}: {figures(asked)}")


def figures(asked: list[dict]) -> str:
    seconds, right = [one["seconds"] for one in asked], sum(one["right"] for one in asked)
    read, written = (mean(one.get(name, 0) for one in asked) for name in ("read", "written"))
    said = [
        f"{right} of {len(asked)} right, {sum(seconds) / max(right, 1):.1f} s a right answer",
        f"mean {mean(seconds):.1f} s, median {median(seconds):.1f}, worst {max(seconds):.1f}",
        f"{read:.0f} tokens read and {written:.0f} written",
    ]
    if stopped := sum(one.get("error") == "too slow" for one in asked):
        said.append(f"{stopped} stopped")
    if any("until_figure" in one for one in asked):
        shown = mean(one.get("until_figure", one["seconds"]) for one in asked)
        said.append(f"a figure after {shown:.1f} s")
    return "; ".join(said)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("library", nargs="?", choices=OURS + PEERS)
    parser.add_argument("--python", type=Path, help="the Python of a peer's own environment")
    parser.add_argument("--source", type=Path, default=ASKERS.parents[1] / "src")
    parser.add_argument("--keep", type=Path, help="a folder to store Workings' runs in")
    parser.add_argument("--name", help="what to call this side in the results")
    parser.add_argument("--words", type=int, default=20, help="how many word problems to ask")
    parser.add_argument("--tables", type=int, default=7, help="how many tables to ask about")
    options = parser.parse_args()
    if options.library and (options.library in OURS) == bool(options.python):
        parser.error("Give --python for a peer, and only for a peer.")
    options.results.touch()
    if options.library:
        with TemporaryDirectory() as scratch:
            measure(options, Path(scratch))
    summarise(read(options.results))


if __name__ == "__main__":
    main()
