"""The rows behind a run's answer, found by running its program again with no model."""

from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict

from pydantic import Field, ValidationError

from workings.core.bulk import in_thread, off_loop
from workings.core.errors import InputError, SandboxError, fault_in_words
from workings.core.events import ignore
from workings.core.execution import Job, Limits, Outcome, Runner, TableTask
from workings.core.notes import advice
from workings.core.quoting import listed
from workings.core.record import Record
from workings.core.run import Run
from workings.core.settings import ReadOptions, Settings
from workings.core.source_rows import SourceRow, SourceRows, steps_with_rows
from workings.core.values import Table, Value, simplified
from workings.core.working import Answer
from workings.languages import language_of
from workings.render.tables import tables_in
from workings.review import same_answer_in
from workings.sandbox.messages import MALFORMED
from workings.solver.call import Call, Data, Parts
from workings.solver.recording import Original, Recording
from workings.solver.session import SessionState
from workings.strategies.running import Program
from workings.tables.dataset import Dataset

# Following rows takes more than the program did, and a listing may hold whole tables.
TIME_FACTOR, MEMORY_FACTOR, LISTING_BYTES = 5, 2, 256_000_000
LISTING_SECONDS = 120

_LIST_ROWS = """\
from workings.languages.listing import list_rows
result = list_rows(**arguments)
"""


class RowChoice(Record):
    """Which source rows to list. With no choice, those behind the whole answer."""

    left_out: bool = Field(False, description="The other rows, each with its reason.")
    row: int | None = Field(None, ge=1, description="One row of a table answer, counted from 1.")
    column: str | None = Field(None, description="One column of it, by name. With `row`, a cell.")
    part: int | None = Field(None, ge=1, description="Which table, if the answer has several.")
    step: int | None = Field(None, ge=1, description="One of the `row_steps`, counted from 1.")
    offset: int = Field(0, ge=0, le=2**53, description="Pass over this many rows.")
    limit: int | None = Field(None, ge=1, le=2**53, description="At most this many rows.")


class RowOptions(TypedDict, total=False):
    """The fields of `RowChoice`, the run's own data where it must be given again, and limits."""

    left_out: bool
    row: int | None
    column: str | None
    part: int | None
    step: int | None
    offset: int
    limit: int | None
    data: Data
    timeout: float
    memory: int


def chosen(options: RowOptions) -> tuple[RowChoice, dict[str, Any]]:
    """The choice of rows, and the other options."""
    own = {name: one for name, one in options.items() if name in RowChoice.model_fields}
    try:
        return RowChoice.model_validate(own), {n: v for n, v in options.items() if n not in own}
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"Check {fault['loc'][0]}: {fault_in_words(fault)}.") from None


async def stored_rows(run_id: str, choice: RowChoice, call: Call, parts: Parts) -> SourceRows:
    stored = await in_thread(Recording.read, parts.store, run_id)
    if not stored.sources:
        raise InputError(f"Run {stored.run.id} read no tables, so it has no source rows.")
    # It must be read as the run read it, on the run's own day.
    given = call.settings.model_fields_set - {"today", *ReadOptions.model_fields}
    settings = stored.settings.updated({name: getattr(call.settings, name) for name in given})
    original = await in_thread(Original.read, parts.store, run_id, "replayed")
    files = await stored.inputs(call.data, settings, parts)
    async with parts.loaded(files, settings, ignore) as data:
        assert data
        missing = [source.own_name for source in stored.sources[len(data.sources) :]]
        if changed := stored.changed_in(data) or missing:
            message = "{} is not the data that run {} read. Pass the file as it was with {--data}."
            raise InputError(advice(message, changed[0], stored.run.id))
        rerun = _Rerun(stored.run, stored.program, original, data, settings, parts, stored.earlier)
        return await rerun.rows(choice)


async def unstored_rows(
    run: Run, choice: RowChoice, data: Dataset, settings: Settings, parts: Parts
) -> SourceRows:
    if run.follows:
        raise InputError("The turns that it builds on were not stored.")
    clock, is_models = run.created.astimezone().time(), run.question is not None
    program = Program(run.program or "", run.language, run.seed, is_models=is_models, clock=clock)
    original = Original(run.id, "replayed", run, None, (), None)
    return await _Rerun(run, program, original, data, settings, parts).rows(choice)


@dataclass(frozen=True)
class _Rerun:
    run: Run
    program: Program
    original: Original
    data: Dataset
    settings: Settings
    parts: Parts
    earlier: Sequence[Recording] = ()

    async def rows(self, choice: RowChoice) -> SourceRows:
        if (answer := self.run.leading_answer) is None:
            raise InputError(f"Run {self.run.id} has no answer, so it has no source rows.")
        wanted = await off_loop(_wanted, self.run, answer.value, choice)
        if self.program.sees_changes or any(one.program.sees_changes for one in self.earlier):
            return _lost("a table that an earlier turn changed")
        outcome, sandbox = await self._followed(wanted), self.parts.sandbox(self.settings)
        if outcome.error:
            raise InputError(f"The program could not be run again. {outcome.error.message}")
        match outcome.value:
            case None:
                return _lost("a chart, which is all that the program gave")
            case _, {"lost": str(where)}:
                return _lost(where)
        with _forgeable():
            value, marks = outcome.value
            is_same = await self.original.is_matched_by(Answer.of(value), sandbox)
            if is_same and choice.row:
                before = _part(answer.value, choice).rows[choice.row - 1]
                now = _part(simplified(value), choice).rows[marks.get("row", choice.row - 1)]
                is_same = await same_answer_in(sandbox, list(now), list(before))
        if not is_same:
            raise InputError(
                f"The program of run {self.run.id} now gives another answer, so its rows would "
                "not be that run's. It may leave a tie or the time of day to chance."
            )
        with _forgeable():
            return await _listed(marks, choice, self.data, sandbox, self._limits)

    @property
    def _limits(self) -> Limits:
        limits = self.settings.limits
        return limits.but(
            timeout=limits.timeout * TIME_FACTOR,
            memory_mb=limits.memory_mb * MEMORY_FACTOR,
            value_bytes=LISTING_BYTES,
        )

    async def _followed(self, wanted: dict[str, Any]) -> Outcome:
        language, limits = language_of(self.program.language), self._limits
        settings = self.settings.but(timeout=limits.timeout, memory=limits.memory_mb)
        job = self.program.job(settings, has_data=True)
        job = replace(job, limits=limits, trace=False, keep=True)
        if not (self.earlier and language.shares_variables):
            return await language.source_rows(job, self.parts.sandbox(settings), self.data, wanted)
        async with AsyncExitStack() as stack:
            session = SessionState(self.parts, settings, self.data)
            stack.push_async_callback(session.release)
            await session.run(Job("True", limits, language.following()))
            for earlier in self.earlier:
                await session.keep(earlier.turn, settings)
            return await language.source_rows(job, session, None, wanted)


def _lost(where: str) -> SourceRows:
    return SourceRows(lost=f"The trail of rows is lost at {where[:200]}, so none can be shown.")


@contextmanager
def _forgeable() -> Iterator[None]:
    try:
        yield
    except (*MALFORMED, AttributeError) as error:
        if isinstance(error, InputError):
            raise
        raise SandboxError("The program's account of its rows could not be read.") from error


def _wanted(run: Run, answer: Value, choice: RowChoice) -> dict[str, Any]:
    """The choice as a language needs it, with places counted from 0."""
    wanted: dict[str, Any] = {"left_out": choice.left_out, "paths": [()]}
    wanted |= dict.fromkeys(("step", "row", "column"))
    is_part = bool(choice.row or choice.part) or choice.column is not None
    if choice.step and is_part:
        raise InputError("Choose a step or a part of the answer, and not both.")
    if choice.step:
        return wanted | {"step": _step(run, choice.step, left_out=choice.left_out)}
    if not is_part:
        return wanted
    ways: dict[int, tuple[int, ...]] = {}
    table = _part(_with_places(answer, (), ways), choice)
    if choice.row and choice.row > len(table.rows):
        raise InputError(f"The answer has no row {choice.row}. Its last is {len(table.rows)}.")
    if choice.column is not None and choice.column not in table.columns:
        raise InputError(f"The answer's columns are {listed(table.columns, 300)}. Choose one.")
    row = choice.row and choice.row - 1
    column = None if choice.column is None else table.columns.index(choice.column)
    if id(table) in ways:
        cells = () if row is None else table.rows[row]
        wanted |= {"cells": cells, "earlier": table.rows[:row].count(cells), "row": row}
        return wanted | {"paths": [ways[id(table)]], "column": column, "width": len(table.columns)}
    rows = table.rows if row is None else [table.rows[row]]
    paths = [
        [cell.path for cell in each if isinstance(cell, _Figure)]
        for each in ([r[column] for r in rows if column is not None], [c for r in rows for c in r])
    ]
    # A key is no figure, and stands for its row.
    return wanted | {"paths": paths[0] or paths[1]}


@dataclass(frozen=True)
class _Figure:
    """It stands in an answer for one figure, and has the way there through lists and mappings."""

    path: tuple[int, ...]


def _with_places(value: Value, path: tuple[int, ...], ways: dict[int, tuple[int, ...]]) -> Any:
    """`ways` is given the path of each table, by its id."""
    match value:
        case Table():
            ways[id(value)] = path
            return value
        case dict():
            return dict(zip(value, _with_places(list(value.values()), path, ways), strict=True))
        case list() | tuple():
            return [_with_places(item, (*path, at), ways) for at, item in enumerate(value)]
        case set() | frozenset():
            raise InputError("The answer is a set, whose members have no rows of their own.")
    return _Figure(path)


def _part(answer: Value, choice: RowChoice) -> Table:
    tables = tables_in(answer, lambda value: value)
    if not 0 < (choice.part or (len(tables) == 1)) <= len(tables):
        names = listed((name or "figures" for name, _ in tables), 200)
        message = "The answer has {} tables: {}. Choose one by its number, with {--part}."
        raise InputError(advice(message, len(tables), names))
    return tables[(choice.part or 1) - 1][1]


def _step(run: Run, number: int, *, left_out: bool) -> dict[str, Any]:
    steps = steps_with_rows(run.row_steps)
    if (step := steps.get(number)) is None:
        each = "; ".join(f"{at} (line {one.line}, {one.text})" for at, one in steps.items())
        raise InputError(
            f"Step {number} joins or chooses no rows. Those that do: {each or 'none'}."
        )
    if left_out and step.operation == "join":
        raise InputError("A join's step already lists the rows that it dropped.")
    facts = step.model_dump(include={"line", "operation", "before", "after"})
    alike = (one for at, one in steps.items() if at < number)
    return facts | {"earlier": sum(one.model_dump(include=set(facts)) == facts for one in alike)}


async def _listed(
    marks: dict[str, Any], choice: RowChoice, data: Dataset, sandbox: Runner, limits: Limits
) -> SourceRows:
    """The cells are read by a job of its own, which the program has no hand in."""
    profiles = [table for table in data.profiles if table.name in marks["tables"]]
    with_set_aside = choice.left_out and not choice.step
    tables = [
        {
            "file": table.file,
            "numbers": table.rows_file,
            "set_aside": table.set_aside_file if with_set_aside else None,
        }
        for table in profiles
    ]
    folder = next(iter(data.with_files(Job("")).files.values())).parent
    files = {name: Path(folder, name) for one in tables for name in one.values() if name}
    arguments: dict[str, Any] = {
        "files": {name: f"inputs/{name}" for name in files},
        "tables": [
            one | {"marks": marks["tables"][table.name]}
            for one, table in zip(tables, profiles, strict=True)
        ],
        "reasons": marks["reasons"],
        "offset": choice.offset,
        "limit": choice.limit,
    }
    job = Job(
        _LIST_ROWS,
        limits.but(timeout=max(limits.timeout, LISTING_SECONDS)),
        variables={"arguments": arguments},
        files=files,
        task=TableTask("rows", arguments),
    )
    if error := (outcome := await sandbox.run(job)).error:
        message = "The rows could not be listed. {} Ask for fewer, with {--limit}."
        raise InputError(advice(message, error.message))

    def records(blocks: list[Any]) -> Iterator[SourceRow]:
        for at, (numbers, *stacked), times, reasons, cells in blocks:
            table = profiles[at]
            names = [column.name for column in table.columns]
            # A row that was set aside is as the file has it, and need not fit the columns.
            if len(cells) != len(names):
                names = [f"cell {place}" for place in range(1, len(cells) + 1)]
            own = stacked[0] if stacked else [data.sources[table.source].own_name] * len(numbers)
            for file, number, count, reason, *row in zip(
                own, numbers, times, reasons, *cells, strict=True
            ):
                yield SourceRow(
                    file=file,
                    table=table.name,
                    row=number,
                    values=dict(zip(names, row, strict=True)),
                    times=count,
                    reason=f"{reason.rstrip('.')}." if reason else None,
                )

    rows = await in_thread(tuple, records(outcome.value["blocks"]))
    return SourceRows(rows=rows, total=outcome.value["total"], offset=choice.offset)
