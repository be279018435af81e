"""Running a recipe: drift first, then its checks, then each question as a replay."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path, PurePath
from typing import Any

from workings import strategies
from workings.core.errors import InputError
from workings.core.events import Emit, Notice
from workings.core.execution import Job, Tools
from workings.core.files import refuse_existing, write_file
from workings.core.notes import Term, advice, sentences
from workings.core.quoting import literal
from workings.core.settings import Settings
from workings.core.sources import Source
from workings.core.values import Table, Value
from workings.core.working import Answer
from workings.languages import language_of
from workings.languages.sql.quoting import identifier
from workings.recipes.drift import drift_in, repeated_keys
from workings.recipes.history import CategoryKey, History, Mark
from workings.recipes.parameters import Values, check_use, worded
from workings.recipes.recipe import Check, Input, Question, Recipe, SavedProgram
from workings.recipes.result import ACCEPTABLE, Drift, InputRead, RecipeAnswer, RecipeRun, passes
from workings.recipes.stale import old_values, restated
from workings.render.comparison import figures_of
from workings.render.html import recipe_page
from workings.render.spreadsheets import WorkbookRun, write_workbook
from workings.solver.call import Call, Parts, as_inputs, definitions_for, is_loaded
from workings.solver.pairing import (
    ExpectedFile,
    given_name,
    paired_files,
    read_like,
    with_main_table_first,
)
from workings.solver.recipe_terms import Terms
from workings.solver.recording import Turn
from workings.solver.replay import run_alone
from workings.strategies.running import Program
from workings.tables.dataset import DataFile, Dataset
from workings.tables.profile import TableProfile

Outputs = str | PathLike[str] | Sequence[str | PathLike[str]] | None


@dataclass(frozen=True)
class Choices:
    """What a caller says of one run of a recipe."""

    parameters: Mapping[str, Any]
    outputs: Outputs = None
    against: str | None = None
    accept: Sequence[str] | None = None
    """None for a function, whose caller has no say in it."""


async def run_recipe(
    given: Recipe | str | PathLike[str],
    choices: Choices,
    call: Call,
    parts: Parts,
    recorded: Tools | None = None,
) -> RecipeRun:
    """`recorded` answers in place of its tools."""
    recipe, data = given if isinstance(given, Recipe) else Recipe.read(given), call.data
    call, paths = (
        call.updated({"schema_only": recipe.schema_only or None}),
        report_paths(choices.outputs),
    )
    if others := {*(choices.accept or ()), *recipe.accept}.difference(ACCEPTABLE):
        raise InputError(
            f"{literal(min(others))} cannot be accepted. These can: {', '.join(ACCEPTABLE)}."
        )
    terms = Terms(recipe, call, recorded)
    values = terms.values(choices.parameters)
    check_use(recipe, choices.parameters.keys())
    if is_loaded(data):
        raise InputError("A recipe reads its data in its own way. Pass the files or the frames.")
    items = as_inputs(data)
    async with AsyncExitStack() as stack:
        items, settings = await stack.enter_async_context(_copied(recipe, items, call))
        job = _RecipeJob(recipe, choices, terms, values, settings, parts, call.on_event)
        wanted = [one for one in recipe.inputs if not one.same_file_as]
        paired = await paired_files(list(map(_expected, wanted)), items, settings, parts)
        files = {one.key: file for one, file in zip(wanted, paired, strict=True)}
        await job.read(
            {one.key: files[one.same_file_as or one.key] for one in recipe.inputs}, stack
        )
        result = await job.run()
    for path in paths if result.runs else ():
        await asyncio.to_thread(write_report, result, path)
    return result


@asynccontextmanager
async def _copied(recipe: Recipe, items: Any, call: Call) -> AsyncIterator[tuple[Any, Settings]]:
    """A database is copied once, so that every question sees it at the same moment."""
    from workings.tables.addresses import copied, with_tables

    tables = [one for one in recipe.inputs if one.table]
    items = with_tables(items, call.settings.table or [str(one.table) for one in tables])
    times = call.settings.times or next((one.options.times for one in tables), None)
    async with copied(items, call.settings.but(times=times), call.on_event) as (files, settings):
        yield files, settings.but(times=call.settings.times)


@dataclass
class _RecipeJob:
    recipe: Recipe
    choices: Choices
    terms: Terms
    values: Values
    settings: Settings
    parts: Parts
    listener: Emit
    # A table's name can depend on the files beside it, so each list of inputs is read as a whole.
    datasets: dict[tuple[str, ...], Dataset] = field(default_factory=dict)
    inputs: dict[str, InputRead] = field(default_factory=dict)
    drift: list[Drift] = field(default_factory=list)

    @property
    def history(self) -> History:
        return History(self.recipe, self.parts.store if self.settings.store else None)

    async def read(self, files: Mapping[str, DataFile], stack: AsyncExitStack) -> None:
        """Read the data, and note how it has drifted."""
        expected = {one.key: one for one in self.recipe.inputs}
        programs = (*self.recipe.questions, *self.recipe.checks)
        codes = [language_of(p.language).filled(p.program, self.values).program for p in programs]
        questions = [worded(one.question or "", self.values) for one in self.recipe.questions]
        hashes = CategoryKey.of(self.recipe, self.parts.store)
        if not hashes and any(t.has_hashes for one in self.recipe.inputs for t in one.tables):
            message = (
                "Categories and rows' labels were not checked, since the key to them stays with "
                "whoever saved the recipe. Save these runs as a recipe to have your own."
            )
            self.drift.append(Drift(kind="unchecked-categories", message=message))
        for keys in filter(None, dict.fromkeys(map(self.recipe.inputs_of, programs))):
            dataset = await self._load([(expected[key], files[key]) for key in keys])
            stack.enter_context(closing(dataset))
            if moved := _with_sheets_paired([expected[key] for key in keys], dataset):
                dataset = await self._load([(moved.get(k, expected[k]), files[k]) for k in keys])
            self.datasets[keys] = stack.enter_context(closing(dataset))
            for number, (key, source) in enumerate(zip(keys, dataset.sources, strict=True)):
                if key in self.inputs:
                    continue
                tables = [table for table in dataset.profiles if table.source == number]
                infos, given = tuple(table.info for table in tables), given_name(files[key])
                read = InputRead(name=key, given=given, source=source, tables=infos)
                self.inputs[key] = read
                one = _as_found(expected[key], dataset, number)
                self._note(drift_in(one, read, tables, hashes, codes, questions))
                for table, column in _keys_in(one, tables):
                    if (repeats := await self._repeats(dataset, table, column)) != 0:
                        self.drift.append(repeated_keys(read, table, column, repeats))
        self._note(old_values(self.recipe, self.values))
        self.drift += [*self._new_definitions(), *self.history.rejections()]

    def _note(self, found: Iterable[Drift]) -> None:
        accepted = {*(self.choices.accept or ()), *self.recipe.accept}
        for drift in found:
            if drift.kind in accepted:
                drift = drift.but(stops=False)
            elif drift.stops and drift.kind in ACCEPTABLE:
                how: str | Term = Term("accept", f"pass --accept {drift.kind}", "accept")
                if self.choices.accept is None:
                    how = f'put accept = ["{drift.kind}"] at the top of its file'
                remedy = advice("If the figures are right even so, {}.", how)
                drift = drift.but(message=sentences(drift.message, remedy))
            self.drift.append(drift)

    async def run(self) -> RecipeRun:
        checks = [] if self._is_stopped else [await self._check(c) for c in self.recipe.checks]
        runs = [] if self._is_stopped else await self._answers()
        statuses = {run.status for run in runs}
        status = next((s for s in ("failed", "abstained") if s in statuses), "answered")
        return RecipeRun(
            status="abstained" if self._is_stopped else status,
            runs=tuple(runs),
            drift=tuple(sorted(self.drift, key=lambda drift: not drift.stops)),
            checks=tuple(checks),
            parameters=dict(self.values),
            inputs=tuple(self.inputs.values()),
        )

    @property
    def _is_stopped(self) -> bool:
        return any(drift.stops for drift in self.drift)

    async def _load(self, pairs: list[tuple[Input, DataFile]]) -> Dataset:
        given = self.settings.read_options
        files = [read_like(_expected(one).source, file, given) for one, file in pairs]
        return await self.parts.load(files, self.settings)

    async def _repeats(self, dataset: Dataset, table: str, column: str) -> int | None:
        source, key = identifier(table), identifier(column)
        job = Job(
            f"SELECT count({key}) - count(DISTINCT {key}) FROM {source}", self.settings.limits
        )
        outcome = await language_of("sql").run(job, self.parts.sandbox(self.settings), dataset)
        return outcome.value if isinstance(outcome.value, int) else None

    def _new_definitions(self) -> Iterator[Drift]:
        written = [one for one in self.recipe.questions if one.run and one.question]
        sources = [read.source for read in self.inputs.values()]
        for definition in definitions_for(self.settings, sources) if written else ():
            if not any(definition in one.assumptions for one in written):
                message = f"The programs were written without this definition: {definition}"
                yield Drift(kind="new-definition", message=message)

    async def _check(self, check: Check) -> RecipeAnswer:
        run = await self._rerun(check, check.name)
        if not passes(answer := run.leading_answer):
            gave = f"It gave {literal(answer.text, 100)}." if answer else ""
            cause = run.error.message if run.error else gave
            message = sentences(f"The check {literal(run.title)} failed.", cause)
            self.drift.append(Drift(kind="failed-check", message=message, stops=True))
        return run

    async def _answers(self) -> list[RecipeAnswer]:
        runs, turns = list[RecipeAnswer](), dict[str | None, tuple[Turn, ...]]({None: ()})
        marks = list(map(self._mark, self.recipe.questions))
        before = self.history.previous(marks, self.choices.against)
        for question, mark, previous in zip(self.recipe.questions, marks, before, strict=True):
            earlier = turns[question.follows]
            if any(turn.run.answer is None for turn in earlier):
                # Without the variables of the turn before, it could still give a figure.
                cause = "The question that it follows has no answer."
                run = RecipeAnswer.failed("runtime", cause, question=question.question)
            else:
                run = await self._rerun(question, question.question, earlier)
            if question.run:
                turns[question.run] = (*earlier, Turn(run, sees_changes=_sees_changes(question)))
            self.history.keep(question, run, mark)
            origin = self.history.origin(question, run.program)
            runs += [run.but(previous=previous, origin=origin)] * (not question.hidden)
        return runs

    def _mark(self, question: Question) -> Mark:
        keys = self.recipe.inputs_of(question)
        shapes = [table.shape for table in self.datasets[keys].profiles] if keys else []
        reads = [self.inputs[key] for key in keys]
        mark = Mark.of([read.source for read in reads], shapes, self.values)
        return mark.but(files=tuple(read.given for read in reads))

    async def _rerun(
        self, saved: SavedProgram, text: str | None, turns: Sequence[Turn] = ()
    ) -> RecipeAnswer:
        shared = (turn.run for turn in turns if language_of(turn.run.language).shares_variables)
        before = "\n".join(run.program or "" for run in shared)
        filled = language_of(saved.language).filled(saved.program, self.values, before)
        assumptions = saved.assumptions if isinstance(saved, Question) else ()
        seed = saved.seed if self.settings.seed is None else self.settings.seed
        recorded = self.terms.recorded if saved.tools else None
        program = Program(filled.program, saved.language, seed, recorded, assumptions, bool(text))
        program = replace(program, sees_changes=_sees_changes(saved))
        question, (returns, check) = None, self.terms.on_answer(saved)
        if text or returns or check:
            asked = restated(text or _last_line(saved), self.recipe, self.values, filled)
            # A long list is cut short in the question, and its numbers are the caller's too.
            lists = (str(one) for one in self.values.values() if isinstance(one, list | dict))
            prompted = "\n".join([*assumptions, *lists])
            question = strategies.Question(asked, returns=returns, check=check, prompted=prompted)
        keys, tools = self.recipe.inputs_of(saved), self.terms.tools_of(saved)
        call = Call(self.settings, self.datasets.get(keys), tools=tools, on_event=self.listener)
        notes = [Notice(message=drift.message) for drift in self.drift]
        run = await run_alone(program, question, call, self.parts, turns, events=notes)
        return RecipeAnswer(**dict(run), inputs=keys)


def _last_line(saved: SavedProgram) -> str:
    return saved.program.rpartition("\n")[2]


def _sees_changes(saved: SavedProgram) -> bool:
    return isinstance(saved, Question) and bool(saved.follows) and not saved.fresh_tables


def _expected(one: Input) -> ExpectedFile:
    source = Source(name=one.name, path=None, sha256="", options=one.options, inferred=one.inferred)
    tables = {t.name: frozenset([*t.columns, *t.categories, *t.keys]) for t in one.tables}
    mains = (t.name for t in one.tables if t.is_df or t.name == PurePath(one.name).stem)
    return ExpectedFile(one.key, source, tables, next(mains, None))


def _with_sheets_paired(inputs: Sequence[Input], dataset: Dataset) -> dict[str, Input]:
    """Those that must be read again. Where no sheet is plainly the one, drift stops the run."""
    moved = {}
    for at, one in enumerate(inputs):
        with suppress(InputError):
            if source := with_main_table_first(_expected(one), dataset, at):
                moved[one.key] = one.but(inferred=source.inferred)
    return moved


def _as_found(one: Input, dataset: Dataset, at: int) -> Input:
    """`df` may be a sheet with a new name, as July is for June."""
    with suppress(InputError):
        with_main_table_first(_expected(one), dataset, at)
        name = next(table.name for table in dataset.profiles if table.source == at)
        return one.but(tables=tuple(t.but(name=name) if t.is_df else t for t in one.tables))
    return one


def _keys_in(expected: Input, tables: Sequence[TableProfile]) -> list[tuple[str, str]]:
    there = {(table.name, column.name) for table in tables for column in table.columns}
    return [(t.name, key) for t in expected.tables for key in t.keys if (t.name, key) in there]


def report_paths(outputs: Outputs) -> list[Path]:
    """Checked before the recipe runs, since each run becomes the next one's last."""
    paths = list(map(Path, [outputs] if isinstance(outputs, str | PathLike) else outputs or ()))
    for path in paths:
        if path.suffix.lower() not in (".xlsx", ".html", ".json"):
            raise InputError(
                f"{path.name} cannot hold a recipe's report. Name a .xlsx, .html or .json file."
            )
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent}. Make it first.")
        refuse_existing(path)
    return paths


def write_report(result: RecipeRun, path: Path) -> None:
    if path.suffix.lower() == ".xlsx":
        entries = [
            WorkbookRun(
                run, [read.source for read in result.inputs_of(run)], f"{number} {run.title}"
            )
            for number, run in enumerate(result.runs, 1)
        ]
        write_workbook(path, entries, {"Figures": _figures(result), "Drift": _drift(result)})
    elif path.suffix.lower() == ".html":
        write_file(path, recipe_page(result, path.stem).encode())
    else:
        write_file(path, f"{json.dumps(result.to_json(), indent=2)}\n".encode())


def _figures(result: RecipeRun) -> Table:
    """Whatever bears on the figures is on their sheet, where it will be seen."""
    rows = [
        (
            run.title,
            figure.label or None,
            _cell(figure.now) if run.answer else run.status,
            _cell(figure.before),
            _cell(figure.change),
            run.previous.description if run.previous and not at else None,
            None if at else " ".join(finding.message for finding in run.findings) or None,
        )
        for run in result.runs
        for at, figure in enumerate(figures_of(run, result))
    ]
    heads = ("Question", "Figure", "This run", "Before", "Change", "Compared with", "Look at")
    rows += [("Drift", None, None, None, None, None, one.message) for one in result.drift]
    return Table(heads, tuple(rows))


def _cell(answer: Answer | None) -> Value:
    """A bare decimal takes its column's format, so that the points line up."""
    is_bare = answer and not answer.unit and answer.type in ("float", "decimal")
    return answer.value if answer and is_bare else answer


def _drift(result: RecipeRun) -> Table:
    rows = [
        *((one.kind, one.message) for one in result.drift),
        *[("drift", "None was found.")] * (not result.drift),
        *(("check passed", check.title) for check in result.checks),
        *(("parameter", f"{name} = {value}") for name, value in result.parameters.items()),
    ]
    return Table(("What", "Detail"), tuple(rows))
