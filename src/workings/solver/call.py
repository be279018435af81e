"""One call's options, and the models, sandboxes and store that a solver keeps between calls."""

import copy
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeGuard

from workings import models, strategies
from workings.core.errors import InputError
from workings.core.events import DataRead, Emit, Notice, ignore
from workings.core.execution import SandboxBackend
from workings.core.files import read_text
from workings.core.forks import in_each_process
from workings.core.protocols import Judge, Model
from workings.core.run import Run
from workings.core.settings import Settings
from workings.core.sources import Source
from workings.prompts.pack import load_pack
from workings.sandbox import Toolbox, open_sandbox
from workings.solver.documents import Document, Given, each_of, without_repeats
from workings.solver.setting_keywords import SettingKeywords
from workings.store import Store, Trail
from workings.strategies import Question
from workings.strategies.executor import Approve
from workings.strategies.returns import Returns
from workings.tables.dataset import Dataset
from workings.tables.readers.rules import is_document

Data: TypeAlias = str | PathLike[str] | Sequence[Any] | Mapping[str, Any] | Dataset | Any
"""A file or a data frame, several of them, the same by name, or what `Solver.load` returned."""

FILE_NAME = "definitions.txt"


def is_empty(data: Data) -> bool:
    return data is None or (isinstance(data, list | tuple | Mapping) and not data)


def as_inputs(data: Data) -> Sequence[Any] | Mapping[str, Any]:
    return data if isinstance(data, list | tuple | Mapping) else [] if data is None else [data]


def is_loaded(data: Data) -> TypeGuard[Dataset]:
    return isinstance(data, Dataset)


class _Options(SettingKeywords, total=False):
    context: str | PathLike[str] | Sequence[str | PathLike[str]] | None
    """Rules or documents. A string is text, and a `Path` is a text, PDF, Word or HTML file."""
    documents: Sequence[Document] | None
    """More context, as `Solver.read_document` gave it."""
    returns: Any
    """A type, or a JSON Schema as a dict, that the answer must fit."""
    check: Callable[[Any], Any] | None
    """Takes the answer's value. False, a message or a `ValueError` starts a repair."""
    tools: Sequence[Callable[..., Any]] | None
    """Typed functions that programs may call. They run in this process."""
    approve: Approve | None
    """Sees each program first. True runs it, text goes back to the model, False ends the run."""
    on_event: Emit | None
    """Takes each event, on the Workings thread. It must not block."""


class SolverOptions(_Options, total=False):
    data: Data
    """Files or data frames, which programs see as `tables[name]` and `df`."""


class SessionOptions(_Options, total=False):
    model: str | Model | None


class Options(SolverOptions, SessionOptions): ...


@dataclass(frozen=True)
class Call:
    settings: Settings
    data: Data = None
    context: Given | Sequence[Given] = ()
    documents: Sequence[Document] = ()
    returns: Any = None
    check: Callable[[Any], Any] | None = None
    tools: Sequence[Callable[..., Any]] = ()
    approve: Approve | None = None
    on_event: Emit = ignore
    before_effect: Callable[[Run], Any] | None = None
    """For a batch: takes what the run is to be if it never finishes, before each effect."""
    # These are also settings. Here they hold an object given in place of a name or a flag.
    model: Model | None = None
    fallback_model: Model | None = None
    judge: Judge | None = None
    panel: Sequence[str | Model] = ()
    store_folder: Path | None = None

    def updated(self, options: Mapping[str, Any]) -> Self:
        """With `options` in place of its own. None means not given."""
        given = {name: value for name, value in options.items() if value is not None}
        own = {name: given.pop(name) for name in _FIELDS & given.keys()}
        if _is_folder(given.get("store")):
            own["store_folder"], given["store"] = Path(given["store"]).expanduser().absolute(), True
        for name in own.keys() & Settings.model_fields.keys():
            if name == "panel":
                own[name] = [own[name]] if isinstance(own[name], str | Model) else list(own[name])
                given[name] = [one.name if isinstance(one, Model) else one for one in own[name]]
            elif isinstance(own[name], Model):
                given[name] = own[name].name
            elif not isinstance(own[name], Judge):
                given[name], own[name] = own[name], None
        return replace(self, settings=self.settings.updated(given), **own)

    def question(self, text: str) -> Question:
        """As yet without its documents. Raises if it, its strategy or its pack cannot be used."""
        returns = None if self.returns is None else Returns(self.returns)
        question = Question(text, returns=returns, check=self.check)
        self.check_names()
        return question

    def check_names(self) -> None:
        if self.settings.strategy != "auto":
            strategies.find_strategy(self.settings.strategy)
        if self.settings.pack:
            load_pack(self.settings.pack)

    def toolbox(self, trail: Trail) -> Toolbox:
        limit, effects = self.settings.max_tool_calls, self.settings.effects
        return Toolbox(
            self.tools, max_calls=limit, effects=effects, emit=trail.emit, commit=trail.commit
        )


def _is_folder(store: object) -> bool:
    """Text that says yes or no switches the store on or off."""
    switches = ("", "0", "1", "f", "t", "n", "y", "no", "yes", "off", "on", "false", "true")
    return isinstance(store, PathLike) or (isinstance(store, str) and store.lower() not in switches)


_FIELDS = {field.name for field in fields(Call)} - {"settings", "store_folder"}


class _Opened:
    def __init__(self) -> None:
        in_each_process(self._start_empty)

    def _start_empty(self) -> None:
        self.models: dict[tuple[str, str | None], Model] = {}
        self.sandboxes: dict[tuple[str | None, str | None, int], SandboxBackend] = {}
        self.texts: dict[str, str] = {}


class Parts:
    def __init__(self, folder: Path | None = None) -> None:
        self.store = Store(folder)
        self._opened, self._level = _Opened(), 0

    def at_level(self, level: int) -> Self:
        """With other sandboxes, for programs that those in this one's may be waiting for."""
        view = copy.copy(self)
        view._level = level
        return view

    def for_owner(self, owner: str) -> Self:
        """The same models and sandboxes, over one owner's share of the store."""
        view = copy.copy(self)
        view.store = self.store.for_owner(owner)
        return view

    def models(
        self, call: Call
    ) -> tuple[list[tuple[Model, str | None]], tuple[Model, str | None] | None]:
        """Those that vote and any fallback, each with its address."""
        settings = call.settings

        def opened(given: str | Model, address: str | None) -> tuple[Model, str | None]:
            return self._model(given, address, settings) if isinstance(
                given, str
            ) else given, address

        fallback = call.fallback_model or settings.fallback_model
        panel = (
            opened(one, settings.address_for(one) if isinstance(one, str) else None)
            for one in call.panel or settings.panel
        )
        voters = [opened(call.model or settings.model, settings.base_url), *panel]
        return voters, opened(fallback, settings.fallback_base_url) if fallback else None

    def _model(self, name: str, base_url: str | None, settings: Settings) -> Model:
        if (name, base_url) not in self._opened.models:
            opened = models.open_model(
                name, base_url=base_url, concurrency=settings.concurrency, gpu=settings.gpu
            )
            self._opened.models[name, base_url] = opened
        return self._opened.models[name, base_url]

    def sandbox(self, settings: Settings) -> SandboxBackend:
        key = settings.sandbox, settings.sandbox_runtime, self._level
        if key not in self._opened.sandboxes:
            self._opened.sandboxes[key] = open_sandbox(
                settings.sandbox, runtime=settings.sandbox_runtime
            )
        return self._opened.sandboxes[key]

    async def documents(self, call: Call) -> list[Document]:
        """The call's context, with its files read."""
        read = [await self.document(one, call.settings) for one in each_of(call.context)]
        return without_repeats([*read, *call.documents])

    async def document(self, given: Given, settings: Settings, name: str = "") -> Document:
        if not isinstance(given, PathLike):
            return Document(text=given) if isinstance(given, str) else given
        name = name or Path(given).name
        if not is_document(path := Path(given)):
            return Document(text=read_text(path, name), name=name)
        from workings.tables.documents import document_text

        sandbox, texts = self.sandbox(settings), self._opened.texts
        text = await document_text(path, name, sandbox, settings.limits, texts)
        return Document(text=text, name=name)

    async def load(self, data: Data, settings: Settings, emit: Emit = ignore) -> Dataset:
        from workings.tables.addresses import copied
        from workings.tables.cache import ParseCache
        from workings.tables.loading import load_data

        sandbox = self.sandbox(settings)
        kept = ParseCache(self.store.parsed_folder, sandbox.name) if settings.store else None
        async with copied(as_inputs(data), settings, emit) as (files, settings):
            return await load_data(
                files, sandbox, options=settings.read_options, limits=settings.limits, kept=kept
            )

    @asynccontextmanager
    async def loaded(
        self, data: Data, settings: Settings, emit: Emit
    ) -> AsyncIterator[Dataset | None]:
        """The data for one run, with how it was read passed to the run's notes."""
        if is_empty(data):
            yield None
            return
        dataset = data if is_loaded(data) else await self.load(data, settings, emit)
        try:
            shapes = tuple(table.shape for table in dataset.profiles)
            emit(DataRead(sources=tuple(dataset.sources), tables=shapes))
            for table in dataset.tables:
                for note in table.note_details:
                    emit(Notice.of(replace(note, text=f"{table.name}: {note.text}")))
            yield dataset
        finally:
            if dataset is not data:
                dataset.close()

    async def aclose(self) -> None:
        for model in self._opened.models.values():
            await model.aclose()
        for sandbox in self._opened.sandboxes.values():
            await sandbox.aclose()
        self._opened.models.clear()
        self._opened.sandboxes.clear()
        self.store.close()


def definitions_for(settings: Settings, sources: Sequence[Source]) -> tuple[str, ...]:
    """One for each line that is neither empty nor a `#` comment."""
    texts = [*settings.definitions, *map(_read, _files_beside(sources))]
    lines = (line.strip() for text in texts for line in text.splitlines())
    return tuple(dict.fromkeys(line for line in lines if line and not line.startswith("#")))


def _files_beside(sources: Sequence[Source]) -> Iterator[Path]:
    for path in dict.fromkeys(Path(source.path) for source in sources if source.path):
        if path.is_absolute():
            names = (FILE_NAME, f"{path.stem}.{FILE_NAME}")
            beside = [path / FILE_NAME] if path.is_dir() else map(path.with_name, names)
            yield from filter(Path.is_file, beside)


def _read(path: Path) -> str:
    # A link in a downloaded folder could send any private file to the model.
    if path.is_symlink():
        raise InputError(f"{path} is a link, and definitions go to the model. Put a copy there.")
    return read_text(path)
