"""Whether recorded GSM8K programs give the same values in the sandbox as in plain CPython.

    python benchmarks/sandbox_fidelity.py gsm8k_few_shot.jsonl [--runtime runsc]

The file is the Program of Thoughts paper's. Its programs are a model's, so the reference is a bare
`exec` loop inside a container, which shares none of the native sandbox's code for finding answers.
"""

import argparse
import asyncio
import json
import math
from pathlib import Path

from workings.core.execution import Job, Limits
from workings.sandbox import open_sandbox

SECONDS = 1
REFERENCE = """
import contextlib, io, signal
def stop(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, stop)
result = []
for program in programs:
    names = {}
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(program, names)
        result.append(names.get("ans"))
    except Exception:
        result.append(None)
    signal.setitimer(signal.ITIMER_REAL, 0)
"""


def is_right(value, answer):
    try:
        return math.isclose(float(value), answer, rel_tol=0, abs_tol=1e-3)
    except (TypeError, ValueError, OverflowError):
        return False


async def main(path, runtime):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    programs = [row["generated"][0] for row in rows]
    container, native = open_sandbox("container", runtime=runtime), open_sandbox("native")
    variables = {"programs": programs, "seconds": SECONDS}
    reference = await container.run(Job(REFERENCE, Limits(timeout=100), variables=variables))
    await container.aclose()
    assert reference.ok, reference.error
    jobs = [Job(program, Limits(timeout=SECONDS), trace=True, exact=True) for program in programs]
    outcomes = [await native.run(job) for job in jobs]
    await native.aclose()

    plain = [outcome.value for outcome in outcomes]
    exact = [outcome.exact.value if outcome.exact else outcome.value for outcome in outcomes]
    same = 0
    for line, (ours, theirs) in enumerate(zip(plain, reference.value, strict=True), start=1):
        if repr(ours) == repr(theirs):
            same += 1
        else:
            print(f"line {line}: {ours!r:.60} here, {theirs!r:.60} in plain CPython")
    print(f"The same value and type: {same:,} of {len(rows):,}")
    print(f"Also ran over fractions: {sum(bool(outcome.exact) for outcome in outcomes):,}", end="")
    print(f" of the {sum(outcome.ok for outcome in outcomes):,} that answered")
    for name, values in (("plain CPython", reference.value), ("sandbox", plain), ("exact", exact)):
        right = sum(is_right(value, row["answer"]) for value, row in zip(values, rows, strict=True))
        print(f"Right, {name}: {right}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorded", type=Path)
    parser.add_argument("--runtime")
    options = parser.parse_args()
    asyncio.run(main(options.recorded, options.runtime))
