"""What is held between requests until it is idle: uploads and sessions."""

import asyncio
import copy
import re
import secrets
import shutil
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, Generic, Self, TypeVar

from starlette.exceptions import HTTPException

from workings.core.errors import InputError, StoreError
from workings.core.settings import ReadOptions
from workings.core.sources import Source, chosen_in
from workings.server.public import RETRY_LATER
from workings.solver import Solver
from workings.solver.attachments import read_attachment
from workings.solver.documents import Document
from workings.tables.dataset import DataFile, Dataset, UploadedFile
from workings.tables.folders import MAX_FILES, in_order, may_hold_tables
from workings.tables.readers.rules import format_of, unused_name

T = TypeVar("T")

MAX_NAME_CHARACTERS = 120


@dataclass
class _Entry(Generic[T]):
    item: T
    cleanup: AsyncExitStack
    owner: str | None
    # The collection is one of the holders, until the item is removed.
    holders: int = 1
    last_used: float = field(default_factory=time.monotonic)


class ExpiringItems(Generic[T]):
    """An item that is removed while in use stays whole until its last user is done."""

    def __init__(self, noun: str, capacity: int, idle_seconds: float) -> None:
        self._noun = noun
        self._capacity = capacity
        self._idle_seconds = idle_seconds
        self._entries: dict[str, _Entry[T]] = {}
        self._places = Counter[str | None]()
        self._owner: str | None = None

    def for_owner(self, owner: str) -> Self:
        """The same collection, as if it held only this owner's items, with its own capacity."""
        view = copy.copy(self)
        view._owner = owner
        return view

    @property
    def size(self) -> int:
        return self._places.total()

    def items(self) -> dict[str, T]:
        # A copy, since routes in other threads ask too.
        entries = self._entries.copy()
        return {key: entry.item for key, entry in entries.items() if self._shows(entry)}

    async def add(self, make: Callable[[AsyncExitStack], Awaitable[T]]) -> tuple[str, T]:
        """Take a place, and then fill it. `make` puts whatever must be closed on the stack."""
        if self._places[self._owner] >= self._capacity:
            message = f"The server holds its limit of {self._noun}s, {self._capacity}. Delete one."
            raise HTTPException(429, message, RETRY_LATER)
        async with AsyncExitStack() as cleanup:
            self._places[self._owner] += 1
            cleanup.callback(self._free_place)
            item = await make(cleanup)
            # The time comes first, so that keys sort by age.
            key = f"{time.time_ns():016x}{secrets.token_hex(12)}"
            self._entries[key] = _Entry(item, cleanup.pop_all(), self._owner)
        return key, item

    def get(self, key: str) -> T:
        return self._entry(key).item

    def owner_of(self, key: str) -> str | None:
        return self._entry(key).owner

    @asynccontextmanager
    async def borrow(self, key: str) -> AsyncIterator[T]:
        entry = self._entry(key)
        entry.holders += 1
        try:
            yield entry.item
        finally:
            await self._let_go(entry)

    async def remove(self, key: str) -> None:
        entry = self._entry(key)
        del self._entries[key]
        await self._let_go(entry)

    async def remove_idle(self) -> None:
        cutoff = time.monotonic() - self._idle_seconds
        for key, entry in list(self._entries.items()):
            if key in self._entries and entry.holders == 1 and entry.last_used < cutoff:
                await self.remove(key)

    async def clear(self) -> None:
        while self._entries:
            await self.remove(next(iter(self._entries)))

    def _shows(self, entry: _Entry[T]) -> bool:
        return self._owner in (None, entry.owner)

    def _entry(self, key: str) -> _Entry[T]:
        if key not in self._entries or not self._shows(self._entries[key]):
            raise HTTPException(
                404, f"There is no {self._noun} with that id. It may have expired; make a new one."
            )
        return self._entries[key]

    async def _let_go(self, entry: _Entry[T]) -> None:
        entry.holders -= 1
        entry.last_used = time.monotonic()
        if not entry.holders:
            await entry.cleanup.aclose()

    def _free_place(self) -> None:
        self._places[self._owner] -= 1


async def saved(name: str, file: BinaryIO, stack: AsyncExitStack) -> UploadedFile:
    with _new_folder(stack) as folder:
        return await asyncio.to_thread(_written, _label(name), file, folder / "upload")


async def saved_folder(
    name: str, files: Sequence[tuple[str, BinaryIO]], unread: Sequence[str], stack: AsyncExitStack
) -> UploadedFile:
    """Its files are chosen, and put in order, as those of a folder on the disk are."""
    name, others = _label(name), set(map(_label, unread))
    chosen: dict[str, BinaryIO] = {}
    labelled = sorted(((_label(one), file) for one, file in files), key=lambda p: in_order(p[0]))
    for label, file in labelled:
        if may_hold_tables(label) and not label.startswith("."):
            chosen[unused_name(label, chosen)] = file
        else:
            others.add(label)
    if not 0 < len(chosen) <= MAX_FILES:
        raise InputError(
            f"{name} has {len(chosen):,} files of tables. A folder takes from 1 to {MAX_FILES}."
        )
    with _new_folder(stack) as folder:
        members = [
            await asyncio.to_thread(_written, label, file, folder / f"upload-{at}")
            for at, (label, file) in enumerate(chosen.items())
        ]
    shown = sorted(one for one in others if not one.startswith((".", "~$")))
    return UploadedFile(folder, name, tuple(members), tuple(shown))


async def copied(given: UploadedFile, stack: AsyncExitStack) -> UploadedFile:
    """One that stays whole if the first is removed."""
    with _new_folder(stack) as folder:
        copies = [
            replace(one, path=await asyncio.to_thread(shutil.copyfile, one, folder / one.path.name))
            for one in given.members or [given]
        ]
    return replace(given, path=folder, members=tuple(copies)) if given.members else copies[0]


@contextmanager
def _new_folder(stack: AsyncExitStack) -> Iterator[Path]:
    try:
        yield Path(stack.enter_context(TemporaryDirectory(prefix="workings-upload-")))
    except OSError as error:
        raise StoreError(f"The server cannot keep the file: {error.strerror}.") from None


def _label(name: str) -> str:
    name = "".join(filter(str.isprintable, re.split(r"[/\\]", name.rstrip("/\\"))[-1]))
    return name[-MAX_NAME_CHARACTERS:] or "data"


def _written(name: str, file: BinaryIO, stem: Path) -> UploadedFile:
    # The client's name labels the table. Only a known ending of it reaches the disk.
    ending = Path(name).suffix if format_of(name) else ".unknown" * bool(Path(name).suffix)
    with (path := stem.with_name(stem.name + ending)).open("wb") as kept:
        shutil.copyfileobj(file, kept)
    return UploadedFile(path, name)


@dataclass(frozen=True)
class Upload:
    copy: UploadedFile
    tables: Dataset | None
    document: Document | None = None
    purpose: str | None = None
    keep: bool = False
    """Whether its sender asked for a copy that outlasts the server."""
    created: int = field(default_factory=lambda: int(time.time()))

    @classmethod
    async def of(
        cls,
        copy: UploadedFile,
        options: ReadOptions,
        solver: Solver,
        stack: AsyncExitStack,
        purpose: str | None = None,
    ) -> Self:
        """OpenAI's clients give a `purpose`, and do not say if a file is data or a document."""
        chosen = chosen_in(options)
        if purpose:
            tables, document = await read_attachment(copy, solver, **chosen)
        else:
            tables, document = await solver.load_async({copy.name: copy}, **chosen), None
        return cls(copy, tables and stack.enter_context(closing(tables)), document, purpose)

    @property
    def paths(self) -> dict[str, Path]:
        """Its file, or those of its folder, by their names."""
        return {one.name: one.path for one in self.copy.members or [self.copy]}

    @property
    def dataset(self) -> Dataset:
        if self.tables is None:
            raise InputError(f"{self.copy.name} has no table. Attach it to a message as a file.")
        return self.tables

    @property
    def source(self) -> Source:
        return self.dataset.sources[0]

    @property
    def file(self) -> DataFile:
        return DataFile(self.copy, name=self.source.name, **chosen_in(self.source.options))
