"""Peak memory of a batch as its file grows, beside gathering the same questions in one list.

    python benchmarks/batch_memory.py [ROWS ...] [--asked N]

The model answers at once with an expression, so all that is measured is Workings: reading, the
solver, the run store, the reply cache and writing. Each case has a process of its own.

To be quick, each batch resumes with only its last `--asked` rows to do. `--asked 100000` asks
them all, and takes about ten minutes.
"""

import argparse
import asyncio
import json
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from workings import Solver
from workings.batch import run_batch
from workings.core.model import Reply, Usage

SPAWN = get_context("spawn")


class InstantModel:
    name = "instant"

    async def complete(self, request, emit):
        await asyncio.sleep(0)
        return Reply(text="6 * 7", model=self.name, usage=Usage(calls=1))

    async def aclose(self):
        pass


OPTIONS = {"model": InstantModel(), "strategy": "expression", "samples": 1, "cache": True}


def batch(questions, output):
    return run_batch(questions, output, **OPTIONS).answered


def gathered(questions, output):
    """What one writes without a batch command."""

    async def ask_all():
        rows = map(json.loads, questions.read_text().splitlines())
        async with Solver(**OPTIONS) as solver:
            return await asyncio.gather(*(solver.ask_async(row["question"]) for row in rows))

    return sum(run.status == "answered" for run in asyncio.run(ask_all()))


def measured(way, folder):
    os.environ["WORKINGS_HOME"] = str(folder / "home")
    began = time.process_time()
    answered = way(folder / "questions.jsonl", folder / "results.jsonl")
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return answered, kilobytes / 1024, time.process_time() - began


def prepare(folder, rows, asked):
    """Results for all but the last `asked` rows, copied from the first row's."""
    questions, output = folder / "questions.jsonl", folder / "results.jsonl"
    with questions.open("w") as file:
        for n in range(rows):
            print(json.dumps({"id": n, "question": question(n)}), file=file)
    with Solver(**OPTIONS, store=False) as solver:
        result = solver.ask(question(0)).to_json()
    with output.open("w") as file:
        for n in range(rows - asked):
            print(json.dumps({"input_id": n, **result, "question": question(n)}), file=file)


def question(number):
    return f"Order {number} has 6 boxes of 7. How many is that?"


def report(way, rows, asked):
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, SPAWN) as process:
        prepare(Path(folder), rows, asked)
        answered, megabytes, seconds = process.submit(measured, way, Path(folder)).result()
    assert answered == rows
    print(f"{way.__name__:10}{rows:>9,}{asked:>9,}{megabytes:10.1f}{seconds:13.1f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[10_000, 100_000])
    parser.add_argument("--asked", type=int, default=500)
    arguments = parser.parse_args()
    print(f"{'':10}{'rows':>9}{'asked':>9}{'peak MB':>10}{'CPU seconds':>13}")
    for rows in arguments.rows:
        report(batch, rows, min(arguments.asked, rows))
    few = min(arguments.asked, *arguments.rows)
    report(gathered, few, few)
