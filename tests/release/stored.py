"""The stores that `scripts/record-store` keeps, one for each version of the format."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

STORES = Path(__file__).with_name("stores")
# Stands for the folder that the store was written in.
FOLDER = "<folder>"


def restore(recorded, folder):
    """Makes `folder` what it would be had the release written there."""
    shutil.copytree(recorded, folder)
    for path in filter(Path.is_file, folder.iterdir()):
        path.write_text(path.read_text().replace(FOLDER, str(folder)))
    with closing(sqlite3.connect(folder / "runs.db")) as database:
        database.executescript((folder / "runs.sql").read_text())


def shown(store, run_id):
    """All that a store tells of one run."""
    summary = next(one for one in store.summaries(100) if one.id == run_id)
    run = None if summary.status == "unfinished" else store.get(run_id)
    review = store.review(run_id)
    return {
        "summary": summary.to_json(),
        "run": run and run.to_json(),
        # JSON does not tell a Decimal from a Fraction, or a date from text.
        "value_type": run and run.answer and type(run.answer.value).__name__,
        "events": [event.to_json() for event in store.events(run_id)],
        "review": review and review.to_json(),
    }


def losses(then, now, place=""):
    """Each place at which `now` lacks what `then` held. It may have more keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key in now:
                yield from losses(value, now[key], f"{place}/{key}")
            else:
                yield f"{place}/{key} is gone"
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from losses(*pair, f"{place}/{index}")
    elif then != now or isinstance(then, bool) != isinstance(now, bool):
        yield f"{place} was {then!r:.200}, and is {now!r:.200}"
