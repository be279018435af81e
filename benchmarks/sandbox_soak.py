"""Host resources over many programs, one in twenty of which fails or times out.

python benchmarks/sandbox_soak.py [--programs 20000] [--no-namespaces]
"""

import argparse
import asyncio
import os
import tempfile
import time
from pathlib import Path

from workings.core.execution import Job, Limits
from workings.sandbox.native import NativeBackend

FAULTS = [
    (Job("1 / 0"), "runtime"),
    (Job("while True: pass", Limits(timeout=0.01)), "timeout"),
    (Job("bytearray(10**10)"), "memory"),
    (Job("print('0' * 2000)", Limits(output_bytes=1000)), "output-limit"),
    (Job("import os\nopen('left.txt', 'w')\nos._exit(3)"), "runtime"),
]
# Slow, because only the host's kill ends it.
STUBBORN = "import signal, time\nsignal.signal(signal.SIGALRM, signal.SIG_IGN)\ntime.sleep(9)"
FAULTS = [*FAULTS * 10, (Job(STUBBORN, Limits(timeout=0.01)), "timeout")]
EVERY_LIBRARY = "import duckdb, matplotlib, numpy, pandas, pyarrow, scipy.stats, sympy\n1"


def descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [child for path in lists for child in path.read_text().split()]
    return [*children, *(below for child in children for below in descendants(child))]


def megabytes(pid, field):
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024


async def report(label):
    await asyncio.sleep(1)
    pool = descendants(os.getpid())
    descriptors = [len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in (os.getpid(), *pool)]
    files = len(list(Path(tempfile.gettempdir()).iterdir()))
    print(
        f"{label:>14}{megabytes(os.getpid(), 'Rss'):10.1f}"
        f"{sum(megabytes(pid, 'Pss') for pid in pool):14.1f}"
        f"{sum(descriptors):13}{len(pool):11}{files:12}"
    )


async def work(backend, numbers):
    for number in numbers:
        if number % 20:
            assert (await backend.run(Job(f"result = {number} * 2"))).value == number * 2
        else:
            job, kind = FAULTS[number // 20 % len(FAULTS)]
            assert (await backend.run(job)).error.kind == kind


async def main(programs, namespaces):
    backend = NativeBackend(namespaces=namespaces)
    print("      programs   host MB   pool PSS MB  descriptors  processes  temp files")
    started, stride = time.monotonic(), programs // 5
    for start in range(0, programs, stride):
        numbers = iter(range(start, start + stride))
        await asyncio.gather(*(work(backend, numbers) for _ in range(4)))
        await report(f"{start + stride:,}")
    for label, code in (("+ pandas", "import pandas\n1"), ("+ all the rest", EVERY_LIBRARY)):
        await backend.run(Job(code))
        await report(label)
    await backend.aclose()
    print(f"{time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=20_000)
    parser.add_argument("--no-namespaces", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        asyncio.run(main(options.programs, not options.no_namespaces))
