"""Running a stored program again, with no model."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PurePath
from typing import Any, Self

from workings.core.bulk import aside, in_thread
from workings.core.dataset import DataFile, Dataset, Source, chosen_in, overridden
from workings.core.errors import InputError
from workings.core.events import (
    DataRead,
    Emit,
    Event,
    Executed,
    Notice,
    Prompted,
    ToolCalled,
    ignore,
    sources_in,
    start_of,
)
from workings.core.execution import Job, Outcome, SandboxBackend, Tools
from workings.core.run import Candidate, Run
from workings.core.settings import ReadOptions, Settings
from workings.core.table_shape import TableShape
from workings.core.working import Answer, Working
from workings.review import (
    Agreement,
    appraise,
    build_report,
    match_choice,
    same_answer_in,
)
from workings.sandbox import Rehearsal, Toolbox
from workings.solver.ballot import Ballot, Policy
from workings.solver.call import Call
from workings.solver.effects import filled
from workings.solver.live import LiveState
from workings.solver.parts import Data, Parts, is_empty, is_loaded
from workings.store import Store, Trail
from workings.store.summaries import Relation
from workings.strategies.execution import execute, working_from
from workings.strategies.executor import also_exactly, make_job
from workings.strategies.printed_figures import with_each_figure_asked
from workings.strategies.question import MAX_CONTEXT_CHARACTERS, Question

# The run's labels, and what its result can depend on beyond the options for reading its files.
_REPLAYED_SETTINGS = ("metadata", "today", "timeout", "memory")
_DOCUMENT = re.compile(r"(?sm)^Document \d+, for reference\.[^\n]*\n(`{3,})\n(.*?)\n\1$")


class Replay(Run):
    """A new run, which is stored like any other, and how it compares with the original."""

    original_id: str
    original_answer: Answer | None
    matches: bool


@dataclass(frozen=True)
class Recording:
    """A stored run, with all that its program saw."""

    run: Run
    program: str
    settings: dict[str, Any]
    sources: tuple[Source, ...]
    tools: Tools | None
    calls: tuple[ToolCalled, ...]
    earlier: tuple["Recording", ...]
    """The session's turns before it."""
    context: str = ""
    """The prompt, where it held more than the question: its numbers were the model's to use."""
    tables: tuple[TableShape, ...] = ()
    documents: tuple[str, ...] = ()
    schema_only: bool = False
    relation: Relation | None = None
    """What a new run of its program is to it. None where it is not a stored run."""

    @classmethod
    def read(cls, store: Store, run_id: str) -> Self:
        run, events = store.settled(run_id), store.events(run_id)
        if run.program is None:
            raise InputError(f"Run {run.id} has no program.")
        started, sources = start_of(events), sources_in(events)
        wanted = set(_REPLAYED_SETTINGS)
        # Early runs hold their reading options only among their settings.
        if not any(chosen_in(source.options) for source in sources):
            wanted |= ReadOptions.model_fields.keys()
        calls = tuple(event for event in events if isinstance(event, ToolCalled))
        documents = context_in(events)
        prompt = _first_prompt(events) or "\n\n".join([*documents, *run.assumptions])
        try:
            before = cls.read(store, run.follows) if run.follows else None
        except InputError:
            raise InputError(f"Run {run.id} builds on a run that has been deleted.") from None
        return cls(
            run,
            run.program,
            {name: value for name, value in started.settings.items() if name in wanted},
            sources,
            Toolbox.replaying([event.call for event in calls]) if calls else None,
            calls,
            (*before.earlier, before) if before else (),
            prompt if prompt != (run.question or "").strip() else "",
            tuple(t for event in events if isinstance(event, DataRead) for t in event.tables),
            documents,
            bool(started.settings.get("schema_only")),
            "edited" if store.summary(run.id).relation == "edited" else "replayed",
        )

    def after(self, turns: tuple["Recording", ...]) -> Self:
        run = self.run.but(follows=turns[-1].run.id if turns else None)
        return replace(self, run=run, earlier=turns)

    def changed_in(self, dataset: Dataset | None) -> list[str]:
        """The names of the files that have other content than the run's, or are read otherwise."""
        # Early runs' sources do not say how they were read.
        known = {(s.sha256, s.options if self.tables else None) for s in self.sources}
        return [
            source.own_name
            for source in (dataset.sources if dataset else ())
            if (source.sha256, source.options if self.tables else None) not in known
        ]

    def inputs(self, new: Data, given: ReadOptions, tables: Sequence[str] = ()) -> Data:
        """The run's files, or new data under their names, which is how the program knows them.

        Each is read with the options given now, and otherwise as the run read its own.
        """
        from workings.datasets.addresses import table_of, with_tables

        if is_empty(new):
            if uploads := [source.own_name for source in self.sources if source.is_upload]:
                raise InputError(
                    f"Run {self.run.id} read {uploads[0]}, an upload that was not kept. "
                    "Pass its files with --data."
                )
            if any(source.path is None for source in self.sources):
                raise InputError(f"Run {self.run.id} read a frame in memory. Pass its data again.")
            new = [source.path for source in self.sources]
        if is_loaded(new) or not self.sources:
            return new
        new = new if isinstance(new, list | tuple | Mapping) else [new]
        copies = filter(None, (table_of(source.path) for source in self.sources))
        new = with_tables(new, tables or list(copies))
        if isinstance(new, Mapping):
            known = {key: s for s in self.sources for key in (PurePath(s.name).stem, s.name)}
            return {
                name: read_like(known[name], item, given) if name in known else item
                for name, item in new.items()
            }
        if len(new) != len(self.sources):
            raise InputError(
                f"Run {self.run.id} read {len(self.sources)} inputs. Pass as many, in order."
            )
        return [read_like(*pair, given) for pair in zip(self.sources, new, strict=True)]


def context_in(events: Sequence[Event]) -> tuple[str, ...]:
    """A run's rules or documents. The first release kept them only in its prompts."""
    started = start_of(events)
    if "context" in started.model_fields_set:
        return started.context
    return tuple(text for _, text in _DOCUMENT.findall(_first_prompt(events)))


def _first_prompt(events: Sequence[Event]) -> str:
    requests = (event.request for event in events if isinstance(event, Prompted))
    return next((one.messages[one.prefix].content for one in requests), "")


def read_like(source: Source, item: Any, given: ReadOptions) -> DataFile:
    """A new file under an earlier one's name and options, unless others are given now."""
    new = DataFile.of(item)
    # `given` is for all files, so it only unseats what the run had. It is applied in loading.
    now = {entry.rpartition("=")[0] for entry in given.column_type}
    types = [entry for entry in source.options.column_type if entry.rpartition("=")[0] not in now]
    kept = {
        name: v for name, v in chosen_in(source.options).items() if name not in chosen_in(given)
    }
    options = overridden(ReadOptions(**kept | {"column_type": types}), new.options)
    return DataFile(new.given, name=source.name, inferred=source.inferred, **chosen_in(options))


async def replay(
    run_id: str, program: str | None, seed: int | None, call: Call, parts: Parts
) -> Replay:
    recording = await in_thread(Recording.read, parts.store, run_id)
    original = recording.run
    chosen = {name: getattr(call.settings, name) for name in call.settings.model_fields_set}
    settings = Settings().updated(recording.settings).updated(chosen)
    data = recording.inputs(call.data, call.settings.read_options, call.settings.table)
    if program is not None and program.strip() != recording.program.strip():
        recording = replace(recording, program=program, relation="edited")
    if seed is not None:
        recording = replace(recording, run=original.but(seed=settings.seed))
    async with AsyncExitStack() as stack:
        if recording.earlier:
            data = await stack.enter_async_context(parts.loaded(data, settings, ignore))
            if recording.changed_in(data):
                recording = await _after_new_turns(recording, data, settings, parts)
        run, answer = await rerun(recording, data, settings, parts, call.on_event)
    return Replay(
        **dict(run),
        original_id=original.id,
        original_answer=original.leading_answer,
        matches=await _matches(answer, original, parts, settings),
    )


async def _after_new_turns(
    last: Recording, data: Data, settings: Settings, parts: Parts
) -> Recording:
    """On other data the earlier turns have other answers too, so each becomes a new run."""
    turns: tuple[Recording, ...] = ()
    for turn in last.earlier:
        run, _ = await rerun(turn.after(turns), data, settings, parts, ignore)
        if run.answer is None:
            cause = run.error.message if run.error else ""
            raise InputError(f"An earlier turn, run {turn.run.id}, fails on this data. {cause}")
        turns += (replace(turn, run=run, earlier=turns),)
    return last.after(turns)


async def rerun(
    recording: Recording,
    data: Data,
    settings: Settings,
    parts: Parts,
    listener: Emit,
    notes: Sequence[str] = (),
) -> tuple[Run, Answer | None]:
    """A new run of the program, reviewed and stored, and its answer before any rounding."""
    original, program = recording.run, recording.program
    settings = settings.but(schema_only=settings.schema_only or recording.schema_only)
    trail = Trail(parts.store, settings, listener)
    async with trail.recording(
        original.question, summary=program, context=recording.documents, follows=original.follows
    ):
        if recording.relation:
            trail.link(original.id, recording.relation)
        if recording.relation == "edited":
            trail.emit(Notice(message=f"The program is edited, from run {original.id}."))
        for event in recording.calls:
            trail.emit(event)
        job = make_job(program, settings, recording.tools, seed=original.seed)
        if original.question is not None:
            job = also_exactly(job, has_data=not is_empty(data))
        async with parts.loaded(data, settings, trail.emit) as dataset:
            outcome = await _execute(job, recording, dataset, settings, parts, trail.emit)
        outcome = with_each_figure_asked(outcome, original.question or "")
        trail.emit(Executed(program=program, language=original.language, outcome=outcome))
        working = await aside(working_from, program, original.language, outcome)
        run = await _reviewed(working, recording, dataset, parts.sandbox(settings))
        run = run.but(
            follows=original.follows, assumptions=original.assumptions, notes=tuple(notes)
        )
        return await trail.finish(run), working.answer


async def _execute(
    job: Job,
    recording: Recording,
    dataset: Dataset | None,
    settings: Settings,
    parts: Parts,
    emit: Emit,
) -> Outcome:
    if dataset and recording.sources:
        recorded = {source.sha256 for source in recording.sources}
        others = [source for source in dataset.sources if source.sha256 not in recorded]
        for source in others:
            emit(Notice(message=f"{source.own_name} is not the data that the run read."))
        if others and settings.today != date.today() and re.search(r"\btoday\b", job.code):
            emit(Notice(message=f"The program took today to be {settings.today}."))
    if not recording.earlier or recording.run.language == "sql":
        return await execute(parts.sandbox(settings), job, recording.run.language, dataset)
    live = LiveState(parts, settings, dataset)
    live.begin_turn(emit)
    try:
        for turn in recording.earlier:
            await live.keep(turn.run, settings, turn.tools)
        return await execute(live, job, recording.run.language, None)
    finally:
        await live.release()


async def _reviewed(
    working: Working, recording: Recording, dataset: Dataset | None, sandbox: SandboxBackend
) -> Run:
    """With the findings and the confidence of a lone program, if it answers a question."""
    if recording.run.question is None or working.answer is None:
        return Run.of(working)
    reviewer = Question(
        recording.run.question,
        {"The prompt": recording.context[-MAX_CONTEXT_CHARACTERS:]},
        data=dataset,
        # A review asks only whether there were any.
        tools=Rehearsal(Toolbox(())) if recording.tools else None,
        earlier=tuple(turn.run for turn in recording.earlier),
    ).reviewer()
    made = await appraise(sandbox, reviewer, Candidate(**dict(working), strategy="replay"))
    ballot = Ballot(Agreement(reviewer, sandbox), Policy(samples=1))
    await ballot.add(made)
    return Run.of(
        # A replay gives the program's value, and not an option's letter.
        made.but(answer=working.answer) if made.answer and made.answer.type == "choice" else made,
        confidence=ballot.verdict().confidence,
        report=build_report(made, sandbox=sandbox.name),
    )


async def _matches(answer: Answer | None, original: Run, parts: Parts, settings: Settings) -> bool:
    before = original.leading_answer
    if answer is None or before is None:
        return False
    sandbox = parts.sandbox(settings)
    if before.type == "choice":
        letter = await match_choice(sandbox, answer.value, original.question or "")
        return letter == before.text
    # `returns=` may have reshaped the answer, so compare with what the program itself gave.
    ran = (e for e in parts.store.events(original.id) if isinstance(e, Executed) and not e.hosted)
    outcome = next((e.outcome for e in ran if e.program == original.program and e.outcome.ok), None)
    value = (outcome.exact or outcome).value if outcome else before.value
    return await same_answer_in(sandbox, answer.value, filled(value, original))
