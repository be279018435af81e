"""Which of the new files stands in for which of a recipe's inputs."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from workings.core.dataset import DataFile
from workings.core.errors import InputError
from workings.core.quoting import listed
from workings.recipes.recipe import Input, Recipe


def files_by_input(recipe: Recipe, data: Sequence[Any] | Mapping[str, Any]) -> dict[str, DataFile]:
    """By name where the names settle it, and otherwise in order."""
    wanted = [one for one in recipe.inputs if not one.same_file_as]
    names = listed((one.key for one in wanted), 300)
    if len(data) != len(wanted):
        reads = f"reads {names}. Pass one --data for each" if wanted else "reads no data"
        raise InputError(f"The recipe {reads}. It was given {len(data)}.")
    if isinstance(data, Mapping):
        keys = {name: one.key for one in wanted for name in (PurePath(one.key).stem, one.key)}
        files = {keys.get(name, ""): DataFile.of(item) for name, item in data.items()}
        if files.keys() != {one.key for one in wanted}:
            raise InputError(f"Give the data the names of the recipe's inputs: {names}.")
    else:
        ordered = _in_order(wanted, list(map(DataFile.of, data)))
        files = {one.key: file for one, file in zip(wanted, ordered, strict=True)}
    for one in recipe.inputs:
        if one.same_file_as:
            files[one.key] = files[one.same_file_as]
    return files


def given_name(file: DataFile) -> str:
    is_path = isinstance(file.given, str | os.PathLike)
    return file.name or (PurePath(file.given).name if is_path else "a frame")


def _in_order(wanted: list[Input], files: list[DataFile]) -> list[DataFile]:
    """A file goes with the input whose name has a word that no other input's has, as it does."""
    words = [_words(one.name) for one in wanted]
    own = [mine.difference(*words[:at], *words[at + 1 :]) for at, mine in enumerate(words)]
    fitting = [[file for file in files if _words(given_name(file)) & mine] for mine in own]
    chosen = [fits[0] for fits in fitting if len(fits) == 1]
    return chosen if len(set(chosen)) == len(wanted) else files


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", PurePath(name).stem.casefold()))
