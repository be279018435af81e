"""Our own time: on a question whose model answers at once, and on `--help`.

python benchmarks/overhead.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import workings
from workings.testing import ScriptedModel

QUESTIONS, STARTS = 200, 20
QUESTION = "An $80 product is discounted by 25% and then taxed at 8%. What is the final price?"
PROGRAM = "price = 80\ndiscounted = price * (1 - 0.25)\nresult = discounted * 1.08"
# Even the quickest model leaves this long between programs, in which the sandbox gets ready.
PAUSE_SECONDS = 0.05


def interleaved(variants: dict[str, Callable[[], object]], rounds: int) -> None:
    """Print each variant's times, and its median as a ratio to the first one's."""
    times: dict[str, list[float]] = {name: [] for name in variants}
    for _ in range(rounds):
        for name, variant in variants.items():
            time.sleep(PAUSE_SECONDS)
            began = time.perf_counter()
            variant()
            times[name].append(1000 * (time.perf_counter() - began))
    peer = statistics.median(next(iter(times.values())))
    for name, taken in times.items():
        median, slow = statistics.median(taken), statistics.quantiles(taken, n=20)[-1]
        spread = f"median {median:6.1f} ms, 95% {slow:6.1f} ms"
        print(f"{name:32} {spread}, {median / peer:5.2f}x, n={rounds}")


def command(*words: str) -> Callable[[], object]:
    return lambda: subprocess.run(words, check=True, capture_output=True)


def main() -> None:
    python = command(sys.executable, "-I", "-c", PROGRAM)
    with workings.Solver(ScriptedModel.writing(PROGRAM), strategy="program", samples=1) as solver:
        assert solver.ask(QUESTION).answer.text == "64.8"
        interleaved(
            {
                "python -I, the program alone": python,
                "a whole question": lambda: solver.ask(QUESTION),
            },
            QUESTIONS,
        )
    help_page = command(str(Path(sys.executable).with_name("workings")), "--help")
    interleaved({"python -I, the program alone": python, "workings --help": help_page}, STARTS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORKINGS_HOME"] = home
        main()
