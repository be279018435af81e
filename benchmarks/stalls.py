"""How long `1 + 1` waits beside a very large request, and how that request's cost grows.

    python benchmarks/stalls.py [CASE ...]

A scripted model answers through one solver, with the store on. Each case runs at half size and at
full size, so growth is 2 where the work is linear. "Held" is the most processor time that the
shared loop spent on one step, which a busy machine does not change.
"""

import asyncio
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import workings
from workings.core.loop import run_blocking
from workings.testing import ScriptedModel


def figures(count: int, start: int = 100) -> list[str]:
    return [str(start + n * 7 % 900) for n in range(count)]


def cases(share: float) -> dict[str, dict]:
    def of(size: int) -> int:
        return int(size * share)

    listed, invented = figures(of(3990)), ", ".join(f"{n}.37 * 1" for n in range(of(2000)))
    question = f"Add up {', '.join(listed)}."
    steps = "\n".join(f"{n} + 1 = {n + 1}" for n in range(of(290)))
    programs = {
        "range": f"list(range({of(500_000)}))",
        "million": f"[n / 8 for n in range({of(1_000_000)})]",
        "dict": f"{{f'k{{n}}': n for n in range({of(200_000)})}}",
        "power": f"10 ** {of(10**6)}",
        "string": f"'ab ' * {of(5_000_000)}",
    }
    return {
        "numbers": {"question": question, "reply": f"result = sum([{', '.join(listed)}])"},
        "context": {
            "context": " ".join(figures(of(40_000), 1000))[: of(200_000)],
            "reply": f"result = sum([{invented}])",
        },
        "prose": {
            "question": question,
            "reply": f"{steps}\nThe answer is {of(290)}.",
            "strategy": "lifted",
        },
        **{name: {"reply": f"result = {code}"} for name, code in programs.items()},
    }


def ask(solver, reply, question="What is the result?", **options):
    run = solver.ask(question, model=ScriptedModel(reply), **options)
    assert run.leading_answer, run.error
    return run


async def longest_step(work) -> float:
    longest = 0.0
    while not work.done():
        before = time.thread_time()
        await asyncio.sleep(0.002)
        longest = max(longest, time.thread_time() - before)
    return longest


def processor_seconds(solver, case) -> float:
    before = time.process_time()
    ask(solver, **case)
    return time.process_time() - before


def beside(solver, case) -> tuple[float, float]:
    """The longest wait for a small question, and the longest hold on the loop."""
    waits = [0.0]
    with ThreadPoolExecutor() as threads:
        large = threads.submit(ask, solver, **case)
        held = threads.submit(run_blocking, longest_step(large))
        while not large.done():
            started = time.perf_counter()
            ask(solver, "result = 1 + 1", "What is 1 + 1?")
            waits.append(time.perf_counter() - started)
            time.sleep(0.1)
        large.result()
    return max(waits), held.result()


def main() -> None:
    half, full = cases(0.5), cases(1)
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORKINGS_HOME"] = home
        with workings.Solver(strategy="program", samples=2, timeout=60) as solver:
            ask(solver, "result = 1 + 1")
            print(f"{'case':10}{'CPU s':>8}{'growth':>8}{'held s':>8}{'1 + 1 s':>9}")
            for name in sys.argv[1:] or full:
                small, large = (processor_seconds(solver, size[name]) for size in (half, full))
                wait, held = beside(solver, full[name])
                print(
                    f"{name:10}{large:8.2f}{large / small:8.1f}{held:8.2f}{wait:9.2f}", flush=True
                )


if __name__ == "__main__":
    main()
