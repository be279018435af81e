"""Clients' files: kept in a private folder, read once, and handed to the solver by id."""

import asyncio
import re
import shutil
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, Self

from workings.core.dataset import DataFile, Dataset, Source, UploadedFile, chosen_in
from workings.core.errors import StoreError
from workings.core.settings import ReadOptions
from workings.guest.readers.rules import format_of
from workings.solver import Solver

MAX_NAME_CHARACTERS = 120


@dataclass(frozen=True)
class Upload:
    copy: UploadedFile
    dataset: Dataset

    @classmethod
    async def read(
        cls, name: str, file: BinaryIO, options: ReadOptions, solver: Solver, stack: AsyncExitStack
    ) -> Self:
        # The client's name labels the table. Only a known ending of it reaches the disk.
        name = "".join(filter(str.isprintable, re.split(r"[/\\]", name)[-1]))
        name = name[-MAX_NAME_CHARACTERS:] or "data"
        ending = Path(name).suffix if format_of(name) else ".unknown" * bool(Path(name).suffix)
        try:
            folder = stack.enter_context(TemporaryDirectory(prefix="workings-upload-"))
            with (path := Path(folder, f"upload{ending}")).open("wb") as kept:
                await asyncio.to_thread(shutil.copyfileobj, file, kept)
        except OSError as error:
            raise StoreError(f"The server cannot keep the file: {error.strerror}.") from None
        copy = UploadedFile(path, name)
        dataset = await solver.load_async({name: copy}, **chosen_in(options))
        return cls(copy, stack.enter_context(closing(dataset)))

    @property
    def source(self) -> Source:
        return self.dataset.sources[0]

    @property
    def file(self) -> DataFile:
        return DataFile(self.copy, name=self.source.name, **chosen_in(self.source.options))
