"""Keeps the engine's state after a prompt's examples on disk, so that they are read only once."""

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path

from workings.core.events import Emit
from workings.core.folders import cache_folder
from workings.models.local.engine import Engine, EngineRefusalError, reading_progress
from workings.models.local.slots import Slot
from workings.models.local.sources import fingerprint

_MOST_BYTES = 2 * 10**9


def states_folder() -> Path:
    folder = cache_folder() / "prefixes"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


class Prefixes:
    """Puts an engine's slots into the state that follows a prefix, as cheaply as it can."""

    def __init__(self, engine: Engine, folder: Path) -> None:
        self._engine = engine
        self._folder = folder
        # llama.cpp refuses a state that was saved with another number of slots, or layout.
        self._identity = f"{fingerprint(engine.file)}:{engine.capacity.slots}:{engine.gpu}"

    async def enter(self, slot: Slot, prefix: list[int], emit: Emit) -> None:
        if prefix == slot.prefix:
            return
        slot.prefix = []
        if prefix:
            digest = hashlib.sha256(f"{self._identity}{prefix}".encode()).hexdigest()
            state = self._folder / f"{digest[:32]}.state"
            if not await self._restore(slot, state):
                # Starting afresh is what keeps the last question out of the file.
                await self._engine.forget(slot.number)
                report = reading_progress("Reading the examples (first time only)", emit)
                await self._engine.generate(slot.number, prefix, {"n_predict": 0}, report)
                await self._save(slot, state)
        slot.prefix = prefix

    async def _restore(self, slot: Slot, state: Path) -> bool:
        """False if the state is missing, damaged, or from another version of the engine."""
        try:
            await self._engine.restore(slot.number, state.name)
        except EngineRefusalError:
            return False
        with suppress(OSError):
            state.touch()
        return True

    async def _save(self, slot: Slot, state: Path) -> None:
        draft = state.with_suffix(f".{secrets.token_hex(4)}.partial")
        # A full disk costs the next process some time, and should not cost this one its answer.
        with suppress(EngineRefusalError, OSError):
            try:
                if await self._engine.save(slot.number, draft.name) == draft.stat().st_size > 0:
                    draft.replace(state)
            finally:
                draft.unlink(missing_ok=True)
            self._drop_least_used()

    def _drop_least_used(self) -> None:
        total = 0
        for file in sorted(self._folder.iterdir(), key=lambda file: -file.stat().st_mtime):
            total += file.stat().st_size
            if total > _MOST_BYTES:
                file.unlink(missing_ok=True)
