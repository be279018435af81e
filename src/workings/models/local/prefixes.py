"""Keeps the engine's state after a prompt's examples on disk, so that they are read only once."""

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path

from workings.core.events import Emit
from workings.core.folders import cache_folder
from workings.models.local.engine import Engine, EngineRefusalError, reading_progress
from workings.models.local.sources import fingerprint

_MOST_BYTES = 2 * 10**9


def states_folder() -> Path:
    folder = cache_folder() / "prefixes"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


class Prefixes:
    """Puts one engine into the state that follows a prefix, as cheaply as it can."""

    def __init__(self, engine: Engine, folder: Path) -> None:
        self._engine = engine
        self._folder = folder
        self._weights = fingerprint(engine.file)
        self._held: list[int] = []

    async def enter(self, prefix: list[int], emit: Emit) -> None:
        if prefix == self._held:
            return
        self._held = []
        if prefix:
            digest = hashlib.sha256(f"{self._weights}{prefix}".encode()).hexdigest()
            state = self._folder / f"{digest[:32]}.state"
            if not await self._restore(state):
                # Starting afresh is what keeps the last question out of the file.
                await self._engine.forget()
                report = reading_progress("Reading the examples (first time only)", emit)
                await self._engine.generate(prefix, {"n_predict": 0}, report)
                await self._save(state)
        self._held = prefix

    async def _restore(self, state: Path) -> bool:
        """False if the state is missing, damaged, or from another version of the engine."""
        try:
            await self._engine.restore(state.name)
        except EngineRefusalError:
            return False
        with suppress(OSError):
            state.touch()
        return True

    async def _save(self, state: Path) -> None:
        draft = state.with_suffix(f".{secrets.token_hex(4)}.partial")
        # A full disk costs the next process some time, and should not cost this one its answer.
        with suppress(EngineRefusalError, OSError):
            try:
                if await self._engine.save(draft.name) == draft.stat().st_size > 0:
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
