"""The embedded model as the rest of Workings sees it."""

import asyncio
from typing import TYPE_CHECKING

from workings.core.errors import ModelError
from workings.core.events import Emit
from workings.core.model import DEFAULT_CONCURRENCY, Reply, Request
from workings.models.local.fetch import fetch
from workings.models.local.sources import ModelFile, Source, find, recall

if TYPE_CHECKING:
    from workings.models.local.loaded_model import LoadedModel


class LocalModel:
    """A model that runs on this machine. Nothing is fetched or loaded until the first request.

    `source` is a hub repository, a GGUF file or a folder, and may end in a quantisation such as
    `:Q8_0`. Without one, it is the best default model that the hub will give. Up to
    `concurrency` replies are written at once.
    """

    def __init__(
        self, source: str | None = None, *, concurrency: int = DEFAULT_CONCURRENCY
    ) -> None:
        self._concurrency = concurrency
        self._source = Source.parse(source) if source else None
        self._file: ModelFile | None = None
        self._loaded: LoadedModel | None = None
        self._opening = asyncio.Lock()

    @property
    def name(self) -> str:
        """Plain `local` only until the default model has been chosen for the first time."""
        if self._source:
            return f"local:{self._source}"
        chosen = self._file or recall(None)
        return f"local:{chosen.source}" if chosen else "local"

    async def complete(self, request: Request, emit: Emit) -> Reply:
        if request.hosted:
            raise ModelError(
                "The local model has no vendor to run code for it. "
                "Use --strategy program, or name a remote model."
            )
        try:
            return await (await self._open(emit)).complete(request, emit)
        except OSError as error:
            raise ModelError(
                f"The local model cannot use its files ({error}). "
                "Check their permissions and the disk's free space, and ask again."
            ) from error

    async def aclose(self) -> None:
        """Free the model's memory, once requests already made are done."""
        async with self._opening:
            if self._loaded:
                await self._loaded.aclose()

    async def _open(self, emit: Emit) -> "LoadedModel":
        from workings.models.local.loaded_model import LoadedModel

        async with self._opening:
            # A file reported as damaged may have been deleted since, to be fetched again.
            if not (self._loaded and self._loaded.file.exists()):
                self._file = find(self._source) or await fetch(self._source, emit)
                self._loaded = LoadedModel(self._file.path, self.name, self._concurrency)
            return self._loaded
