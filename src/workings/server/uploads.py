"""Clients' files: kept in a private folder, read once, and handed to the solver by id."""

import asyncio
import re
import shutil
from collections.abc import Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, Self

from workings.core.dataset import Dataset, Named, Source
from workings.core.errors import InputError, StoreError
from workings.core.settings import ReadOptions
from workings.guest.readers.rules import format_of
from workings.solver import Solver

MAX_NAME_CHARACTERS = 120


@dataclass(frozen=True)
class Upload:
    path: Path
    options: ReadOptions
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
            with (path := Path(folder, f"upload{ending}")).open("wb") as copy:
                await asyncio.to_thread(shutil.copyfileobj, file, copy)
        except OSError as error:
            raise StoreError(f"The server cannot keep the file: {error.strerror}.") from None
        dataset = await solver.load_async({name: path}, **_given(options))
        return cls(path, options, stack.enter_context(closing(dataset)))

    @property
    def source(self) -> Source:
        return self.dataset.sources[0]


def data_options(uploads: Sequence[Upload]) -> dict[str, Any]:
    """The solver's options for these uploads. One has been read already; several are read anew."""
    if not uploads:
        return {}
    first = uploads[0]
    # Each file has its own columns, so their types are pooled.
    types = tuple(dict.fromkeys(one for upload in uploads for one in upload.options.column_type))
    options = first.options.but(column_type=types)
    if any(upload.options.but(column_type=types) != options for upload in uploads):
        raise InputError("Files that are used together must be uploaded with the same options.")
    files = [Named(upload.source.name, upload.path) for upload in uploads]
    return {"data": files if len(files) > 1 else first.dataset, **_given(options)}


def _given(options: ReadOptions) -> dict[str, Any]:
    return options.model_dump(exclude_defaults=True)
