"""The options that one file is read with, out of those for all files and those for it alone."""

from collections.abc import Sequence
from pathlib import Path, PurePath

from workings.core.dataset import overridden
from workings.core.errors import InputError
from workings.core.read_options import file_option
from workings.core.settings import ReadOptions, Settings
from workings.datasets.inputs import InputFile


def options_by_file(files: Sequence[InputFile], shared: ReadOptions) -> list[ReadOptions]:
    """For each file, what was asked for it alone: with the file, or by `for_file`."""
    own = [file.options for file in files]
    for entry in shared.for_file:
        name, option, value = file_option(entry)
        meant = [at for at, file in enumerate(files) if _is_called(file, name)]
        if not meant:
            names = ", ".join(file.name for file in files)
            raise InputError(f"--for-file {entry} names no file. Choose from: {names}.")
        given = Settings().updated({option: value}).read_options
        for at in meant:
            # Like --sheet itself, it may be repeated.
            own[at] = overridden(own[at], given).but(sheet=own[at].sheet + given.sheet)
    return own


def _is_called(file: InputFile, name: str) -> bool:
    is_name = name in (file.name, PurePath(file.name).stem, file.path.name)
    return is_name or Path(name).expanduser().absolute() == file.path
