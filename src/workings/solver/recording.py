"""A stored run, read back with all that it takes to run its program again."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, Self

from workings.core.dataset import DataFile, Dataset, Source, chosen_in, overridden
from workings.core.errors import InputError
from workings.core.events import (
    DataRead,
    Event,
    Prompted,
    ToolCalled,
    sources_in,
    start_of,
)
from workings.core.execution import Tools
from workings.core.run import Run
from workings.core.settings import ReadOptions
from workings.core.table_shape import TableShape
from workings.sandbox import Toolbox
from workings.solver.parts import Data, is_empty, is_loaded
from workings.store import Store
from workings.store.summaries import Relation

# The run's labels, and what its result can depend on beyond the options for reading its files.
_REPLAYED_SETTINGS = ("metadata", "today", "timeout", "memory")
_DOCUMENT = re.compile(r"(?sm)^Document \d+, for reference\.[^\n]*\n(`{3,})\n(.*?)\n\1$")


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
