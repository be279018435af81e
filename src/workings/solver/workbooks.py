"""Saving a run as a spreadsheet, with live formulas where the sandbox has evaluated them."""

from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from workings.core.bulk import off_loop
from workings.core.errors import InputError, StoreError, WorkingsError
from workings.core.events import Started, ignore, sources_in
from workings.core.execution import Job
from workings.core.run import Run
from workings.core.settings import Settings
from workings.core.source_rows import SourceRows
from workings.core.sources import Source, chosen_in
from workings.core.values import Table, is_number
from workings.languages import language_of
from workings.languages.formula.language import calculate
from workings.render.spreadsheets import LiveAnswer, WorkbookRun, write_csv, write_workbook
from workings.render.spreadsheets.cells import shown
from workings.render.spreadsheets.steps import agree, lay_out, live_formula, live_steps
from workings.solver.call import Call, Data, Parts
from workings.solver.source_rows import RowChoice, stored_rows, unstored_rows
from workings.store import Store
from workings.strategies.running import Program
from workings.tables.dataset import DataFile, Dataset

MAX_STEPS, MAX_SOURCE_ROWS = 500, 10_000
# Sending whole tables takes more than a program is given.
EXPORT_SECONDS, EXPORT_BYTES = 120, 256_000_000

_EVALUATE_STEPS = """\
from workings.languages.formula.calculation import evaluate_steps
result = evaluate_steps(cells, formulas, today)
"""


async def save(
    run: Run, path: Path, data: Data, settings: Settings, parts: Parts, *, source_rows: bool
) -> list[str]:
    """Write a workbook, or CSV if the name says so. Gives what the user should know of the file."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"Cannot save a result as {path.name}. End its name with .csv or .xlsx.")
    if run.answer is None:
        raise InputError("The run has no answer to save.")
    if path.suffix.lower() == ".csv":
        await off_loop(write_csv, path, run.answer)
        return []
    entry, today = _as_recorded(run, parts.store)
    is_stored = bool(entry.sources)
    async with parts.loaded(data, settings, ignore) as dataset:
        if dataset and not entry.sources:
            entry = replace(entry, sources=dataset.sources)
        settings = settings.but(today=today or settings.today)
        entry = await with_formulas(entry, parts, settings, dataset)
        if source_rows and entry.sources and language_of(run.language).follows_rows:
            rows = await _source_rows(run, dataset, settings, parts, is_stored=is_stored)
            entry = replace(entry, source_rows=rows)
    await off_loop(write_workbook, path, [entry])
    return list(entry.run.notes[len(run.notes) :])


async def with_formulas(
    entry: WorkbookRun, parts: Parts, settings: Settings, dataset: Dataset | None = None
) -> WorkbookRun:
    """The entry with a live answer, if its run was a formula or plain arithmetic.

    A formula's tables are read again unless `dataset` has them. If they are no longer as they
    were, or the sandbox cannot evaluate formulas, the entry keeps its values, with a note.
    """
    run, notes = entry.run, list[str]()
    try:
        if run.answer and language_of(run.language).is_for_spreadsheets:
            data = dataset or list(map(_as_read, entry.sources))
            entry = replace(entry, live=await _formula(entry, data, parts, settings, notes))
        elif run.answer and not entry.sources and _may_be_arithmetic(run):
            entry = replace(entry, live=await _steps(entry, parts, settings))
    except WorkingsError as error:
        notes.append(f"The workbook holds values, and no formulas. {error}")
    return replace(entry, run=run.but(notes=(*run.notes, *notes)))


async def _source_rows(
    run: Run, dataset: Dataset | None, settings: Settings, parts: Parts, *, is_stored: bool
) -> SourceRows:
    """If they cannot be had, the workbook says why, and is still written."""
    choice = RowChoice(limit=MAX_SOURCE_ROWS)
    try:
        if dataset and not is_stored:
            return await unstored_rows(run, choice, dataset, settings, parts)
        return await stored_rows(run.id, choice, Call(settings, dataset), parts)
    except WorkingsError as error:
        return SourceRows(lost=str(error))


def _as_recorded(run: Run, store: Store) -> tuple[WorkbookRun, date | None]:
    """With its inputs and the store's copies of its charts, and the day on which it ran."""
    with suppress(InputError, StoreError):
        events = store.events(run.id) if store.folder.exists() else ()
        days = (event.settings.get("today") for event in events if isinstance(event, Started))
        charts = tuple(
            one if one.content else one.but(path=store.artifact_path(run.id, one.name, run.leader))
            for one in run.artifacts
        )
        today = next((date.fromisoformat(str(day)) for day in days if day), None)
        review = store.review(run.id) if events else None
        return WorkbookRun(run.but(artifacts=charts), sources_in(events), review=review), today
    return WorkbookRun(run), None


def _as_read(source: Source) -> DataFile:
    if source.given is None:
        raise InputError(f"{source.name} was not a file. Pass its data again.")
    options = chosen_in(source.options)
    return DataFile(source.given, name=source.name, inferred=source.inferred, **options)


async def _formula(
    entry: WorkbookRun, data: Data, parts: Parts, settings: Settings, notes: list[str]
) -> LiveAnswer:
    run = entry.run
    job = Program(run.program or "").job(settings, has_data=True)
    limits = job.limits.but(timeout=max(settings.timeout, EXPORT_SECONDS), value_bytes=EXPORT_BYTES)
    async with parts.loaded(data, settings, ignore) as dataset:
        hashes = {source.sha256 for source in dataset.sources} if dataset else set()
        if changed := [one.name for one in entry.sources if one.sha256 not in hashes]:
            raise InputError(f"{changed[0]} is not the data that the run read.")
        wanted = "calculation.cells(formula), calculation.tables()"
        outcome = await calculate(
            parts.sandbox(settings), replace(job, limits=limits), dataset, wanted
        )
    match outcome.value:
        case Table(rows=[[first, *_], *_]) as cells, dict(sheets):
            answer = run.answer and run.answer.value
            if is_number(answer) and not agree(first, answer):
                notes.append("The formula gives its value in full, before the run's rounding.")
            return live_formula(job.code, cells, sheets)
    raise InputError(outcome.error.message if outcome.error else "The formula gave no value.")


def _may_be_arithmetic(run: Run) -> bool:
    has_value = run.answer and run.answer.type not in ("table", "none", "symbolic", "choice")
    return bool(run.program and has_value and language_of(run.language).as_arithmetic(run.program))


async def _steps(entry: WorkbookRun, parts: Parts, settings: Settings) -> LiveAnswer | None:
    try:
        rows, answer = lay_out(entry.run)
    except RecursionError:
        return None
    formulas = [row.formula for row in rows if row.formula]
    if not formulas or len(rows) > MAX_STEPS:
        return None
    cells = [None, *(shown(row.value) for row in rows)]
    variables = {
        "cells": [float(cell) if is_number(cell) else cell for cell in cells],
        "formulas": formulas,
        "today": settings.today or date.today(),
    }
    outcome = await parts.sandbox(settings).run(
        Job(_EVALUATE_STEPS, settings.limits, variables=variables)
    )
    if outcome.error:
        raise InputError(f"The sandbox could not evaluate them: {outcome.error.message}")
    sheet = f"Steps {entry.run.id[:6]}" if entry.title else "Steps"
    return live_steps(rows, answer, dict(zip(formulas, outcome.value, strict=False)), sheet)
