"""A stored run, read back with all that it takes to run its program again."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from typing import NamedTuple, Self

from pydantic import JsonValue

from workings.core.errors import InputError
from workings.core.events import (
    Event,
    Executed,
    Prompted,
    Started,
    ToolCalled,
    shapes_in,
    sources_in,
    start_of,
)
from workings.core.execution import Runner, Tools
from workings.core.run import Run
from workings.core.settings import Settings
from workings.core.sources import Source, TableShape
from workings.core.values import Value
from workings.core.working import Answer
from workings.review import match_choice, same_answer_in
from workings.sandbox import Toolbox
from workings.solver.call import Data, Parts, as_inputs, is_empty, is_loaded
from workings.solver.documents import Document, recorded
from workings.solver.pairing import ExpectedFile, own_files, paired_files, read_like
from workings.store import Store
from workings.store.plans import filled
from workings.store.summaries import Relation
from workings.strategies.running import Program
from workings.tables.dataset import DataFile, Dataset

# What a retry of its replay needs, and what its result depends on beyond how its files were read.
_REPLAYED_SETTINGS = ("definitions", "metadata", "today", "timeout", "memory")


class Turn(NamedTuple):
    """An answered question that a later one builds on."""

    run: Run
    tools: Tools | None = None
    """They give what its own calls gave."""
    today: date | None = None
    """The day that it was asked on, which need not be a later turn's."""
    clock: time | None = None
    sees_changes: bool = False
    """These two are its `Program`'s."""


@dataclass(frozen=True)
class Original:
    """The stored run that a new one does again."""

    id: str
    relation: Relation
    run: Run | None
    """None if it did not finish."""
    value: Value
    """What its program gave, before `returns=` reshaped that or it became an option's letter."""
    sources: tuple[Source, ...]
    returns: dict[str, JsonValue] | None

    @classmethod
    def read(cls, store: Store, run_id: str, relation: Relation) -> Self:
        summary, events = store.summary(run_id), store.events(run_id)
        given = sources_in(events), start_of(events).returns
        if summary.status == "unfinished":
            return cls(summary.id, relation, None, None, *given)
        run = store.settled(run_id)
        ran = (e for e in events if isinstance(e, Executed) and not e.hosted)
        outcome = next((e.outcome for e in ran if e.program == run.program and e.outcome.ok), None)
        value = outcome and filled((outcome.exact or outcome).value, run)
        return cls(run.id, relation, run, value, *given)

    def differences(self, data: Dataset | None) -> Iterator[str]:
        """A note for each file that has other content than it read."""
        sources = data.sources if data else ()
        for new, old in zip(sources, self.sources, strict=False):
            if new.sha256 != old.sha256:
                is_a_choice = len(sources) > 1 and new.own_name != old.own_name
                role = f" It stands in for {old.own_name}." * is_a_choice
                yield f"{new.own_name} is not the data that the run read.{role}"

    async def is_matched_by(self, answer: Answer | None, sandbox: Runner) -> bool:
        if not (answer and self.run and (before := self.run.leading_answer)):
            return False
        if before.type == "choice":
            return before.text == await match_choice(sandbox, answer.value, self.run.question or "")
        return await same_answer_in(sandbox, answer.value, before.value) or (
            self.value is not None and await same_answer_in(sandbox, answer.value, self.value)
        )


@dataclass(frozen=True)
class FilesRead:
    """A stored run's files, and how others stand in for them."""

    run_id: str
    sources: tuple[Source, ...]
    tables: tuple[TableShape, ...]

    @classmethod
    def in_trail(cls, run_id: str, events: Sequence[Event]) -> "FilesRead":
        return FilesRead(run_id, sources_in(events), shapes_in(events))

    @property
    def uses_df(self) -> bool:
        return True

    def changed_in(self, dataset: Dataset | None) -> list[str]:
        """The names of the files that have other content than the run's, or are read otherwise."""
        known = [(source.sha256, source.options) for source in self.sources]
        return [
            source.own_name
            for at, source in enumerate(dataset.sources if dataset else ())
            if [(source.sha256, source.options)] != known[at : at + 1]
        ]

    @property
    def expected(self) -> list[ExpectedFile]:
        files, seen = [], Counter[str]()
        for at, source in enumerate(self.sources):
            seen[source.name] += 1
            label = f"{source.name} ({n})" if (n := seen[source.name]) > 1 else source.name
            shapes = (table for table in self.tables if table.source == at)
            tables = {table.name: frozenset(c.name for c in table.columns) for table in shapes}
            has_main = len(tables) == 1 or (self.uses_df and not at)
            main = next(iter(tables), None) if has_main else None
            files.append(ExpectedFile(label, source, tables, main))
        return files

    async def files(self, new: Data, settings: Settings, parts: Parts) -> list[DataFile]:
        """The run's own files, or the new ones that stand in for them, in its order."""
        from workings.tables.addresses import table_of, with_tables

        if not is_empty(new):
            copies = filter(None, (table_of(source.path) for source in self.sources))
            new = with_tables(as_inputs(new), settings.table or list(copies))
            return await paired_files(self.expected, new, settings, parts)
        return own_files(self.run_id, self.sources)

    async def inputs(self, new: Data, settings: Settings, parts: Parts) -> Data:
        """Those files, to be read with the options of `settings`, and otherwise as the run did."""
        if is_loaded(new) or not self.sources:
            return new
        files = await self.files(new, settings, parts)
        pairs = zip(self.sources, files, strict=True)
        return [read_like(*pair, settings.read_options) for pair in pairs]


@dataclass(frozen=True)
class Recording(FilesRead):
    run: Run
    program: Program
    settings: Settings
    calls: tuple[ToolCalled, ...]
    documents: tuple[Document, ...]
    prompt: str
    """What the model was shown, where that was more than the question."""
    schema_only: bool
    """Whether it, or a turn before it, kept cells from the model."""
    earlier: tuple["Recording", ...]
    """The session's turns before it."""
    given_day: date | None

    @classmethod
    def read(cls, store: Store, run_id: str) -> Self:
        run, events = store.settled(run_id), store.events(run_id)
        if run.program is None:
            raise InputError(f"Run {run.id} has no program.")
        try:
            before = cls.read(store, run.follows) if run.follows else None
        except InputError:
            raise InputError(f"Run {run.id} builds on a run that has been deleted.") from None
        started, is_models = start_of(events), run.question is not None
        calls = tuple(event for event in events if isinstance(event, ToolCalled))
        tools = Toolbox.replaying([event.call for event in calls]) if calls else None
        requests = (event.request for event in events if isinstance(event, Prompted))
        prompts = (request.messages[request.prefix].content for request in requests)
        prompt = next(prompts, "\n\n".join(run.assumptions))
        program = Program(
            run.program,
            run.language,
            run.seed,
            tools,
            run.assumptions,
            is_models,
            clock=started.clock or run.created.astimezone().time(),
            sees_changes=bool(before) and not started.fresh_tables,
        )
        return cls(
            run.id,
            sources_in(events),
            shapes_in(events),
            run,
            program,
            Settings().updated({name: started.settings.get(name) for name in _REPLAYED_SETTINGS}),
            calls,
            recorded(started),
            prompt if prompt != (run.question or "").strip() else "",
            bool(started.settings.get("schema_only") or (before and before.schema_only)),
            (*before.earlier, before) if before else (),
            given_day(store, run.id, started),
        )

    @property
    def turn(self) -> Turn:
        program = self.program
        return Turn(
            self.run, program.tools, self.settings.today, program.clock, program.sees_changes
        )

    @property
    def uses_df(self) -> bool:
        return any(re.search(r"\bdf\b", turn.program.code) for turn in (*self.earlier, self))


def given_day(store: Store, run_id: str, started: Started) -> date | None:
    """A run's `today`, unless that is only the day on which it, or a run it repeats, was made."""
    today = Settings().updated({"today": started.settings.get("today")}).today
    earlier: str | None = run_id
    with suppress(InputError):
        while earlier:
            summary = store.summary(earlier)
            if summary.created.astimezone().date() == today:
                return None
            earlier = summary.original_id
    return today
