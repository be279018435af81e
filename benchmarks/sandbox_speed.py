"""Request-to-answer time of the sandbox beside its peers, interleaved in one run.

    pip install smolagents
    python benchmarks/sandbox_speed.py

Every program here is the benchmark's own, so the unconfined variants are safe to run.
"""

import argparse
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack

import pydantic_monty
from smolagents.local_python_executor import LocalPythonExecutor

import workings

ARITHMETIC = """
price = 6000
discounted = price - price * 15 / 100
taxed = discounted * 1.18
coupon = 200
result = taxed - coupon
"""
GROUPBY = """
import pandas as pd
sales = pd.DataFrame({"region": ["north", "south", "east", "west"] * 250, "amount": range(1000)})
result = int(sales.groupby("region")["amount"].sum().max())
"""
BASELINE = "python -I, unconfined"
# A model takes far longer than this to write the next program.
PAUSE_SECONDS = 0.1


def fresh_python(code):
    command = [sys.executable, "-I", "-c", f"{code}\nprint(result)"]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def smolagents(code):
    executor = LocalPythonExecutor(additional_authorized_imports=["pandas"])
    executor.send_tools({})
    return executor(f"{code}\nresult").output


def latency(title, code, variants, rounds):
    times = {name: [] for name in variants}
    answers = {round(run(code), 6) for run in variants.values()}
    assert len(answers) == 1, answers
    for _ in range(rounds):
        for name, run in variants.items():
            time.sleep(PAUSE_SECONDS)
            started = time.perf_counter()
            run(code)
            times[name].append(time.perf_counter() - started)
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    print(f"\n{title}: median of {rounds}")
    for name, median in medians.items():
        print(f"  {name:32}{median * 1000:9.2f} ms{medians[BASELINE] / median:8.1f} x")


def throughput(variants, seconds=1.0, rounds=4):
    counts = dict.fromkeys(variants, 0)
    for _ in range(rounds):
        for name, run in variants.items():
            end = time.perf_counter() + seconds
            while time.perf_counter() < end:
                run(ARITHMETIC)
                counts[name] += 1
    print(f"\nArithmetic, back to back: {rounds} turns of {seconds:g} s each")
    for name, count in counts.items():
        print(f"  {name:32}{count / seconds / rounds:9.0f} /s{count / counts[BASELINE]:8.1f} x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40)
    rounds = parser.parse_args().rounds
    with ExitStack() as stack:
        sandbox = stack.enter_context(workings.Sandbox("native"))
        pool = stack.enter_context(pydantic_monty.Monty())

        def monty(code):
            with pool.checkout() as session:
                return session.feed_run(f"{code}\nresult")

        with_pandas = {
            BASELINE: fresh_python,
            "smolagents, unconfined": smolagents,
            "Workings": lambda code: sandbox.run(code).value,
        }
        everything = with_pandas | {
            "Workings, with trace and exact": (
                lambda code: sandbox.run(code, trace=True, exact=True).value
            ),
            "Monty, warm pool": monty,
        }
        latency("Five lines of arithmetic", ARITHMETIC, everything, rounds)
        latency("A pandas groupby", GROUPBY, with_pandas, rounds // 2)
        throughput(everything)


if __name__ == "__main__":
    main()
