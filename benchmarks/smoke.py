"""Does each public task run? A few questions from each, with one candidate a question.

    python benchmarks/smoke.py [--model NAME] [--data FOLDER] [--limit N]

The questions are from the second half, or from the top of a file that is too short for that. The
tasks run side by side on one model, so that it always has several replies to write. Replies are
cached, so a stopped run resumes.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from workings.core.loop import run_blocking
from workings.evaluation import evaluate, load_task
from workings.evaluation.summary import Summary
from workings.models import open_model

GROUPS = {
    "arithmetic": ("svamp", "asdiv", "singleeq", "singleop", "addsub", "multiarith"),
    "symbolic": ("dates", "colored-objects", "penguins", "object-counting", "repeat-copy"),
    "tables": ("tabmwp", "wikitablequestions", "tatqa", "dabench"),
}
TASKS_AT_ONCE = 3


def show(name: str, summaries: list[Summary]) -> None:
    n, right, ran, errors = (
        sum(getattr(one, figure) for one in summaries)
        for figure in ("n", "correct", "executed", "errors")
    )
    print(f"{name:22}{n:4} asked{ran:5} ran{right:5} right{errors:4} errors", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="local")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--limit", type=int, default=10)
    arguments = parser.parse_args()
    model = open_model(arguments.model)

    def try_task(name: str) -> Summary:
        load = partial(load_task, name, data_dir=arguments.data, limit=arguments.limit)
        task = load(half="second")
        if len(task.problems) < arguments.limit:
            task = load()
        [summary] = evaluate(task, model=model, samples=1, repairs=0).summaries
        show(name, [summary])
        return summary

    with ThreadPoolExecutor(TASKS_AT_ONCE) as pool:
        tried = {group: pool.map(try_task, names) for group, names in GROUPS.items()}
        pooled = {group: list(summaries) for group, summaries in tried.items()}
    run_blocking(model.aclose())
    for group, summaries in pooled.items():
        show(f"all {group}", summaries)


if __name__ == "__main__":
    main()
