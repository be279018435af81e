"""Saving a run's result as a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path

from workings.core.errors import InputError
from workings.core.events import DataRead, Event
from workings.core.run import Run
from workings.spreadsheets import Entry, write_csv, write_workbook
from workings.store import Store


def save_run(run: Run, events: Iterable[Event], path: Path) -> None:
    """Write a workbook, or a CSV file if the name says so."""
    if run.answer is None:
        raise InputError("The run has no answer to save.")
    if path.suffix.lower() == ".csv":
        write_csv(path, run.answer)
        return
    sources = [one for event in events if isinstance(event, DataRead) for one in event.sources]
    write_workbook(path, [Entry(run, sources)])


def save_stored_run(store: Store, run_id: str, path: Path) -> None:
    run = store.get(run_id)
    # The user may have moved or changed the copies in their own folder.
    kept = tuple(one.but(path=store.artifact_path(run.id, one.name)) for one in run.artifacts)
    save_run(run.but(artifacts=kept), store.events(run.id), path)
