"""`--tools MODULE:NAME`: imports the user's own functions."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from workings.core.errors import InputError


def load_tools(names: list[str] | None) -> list[Callable[..., Any]] | None:
    if not names:
        return None
    from workings.sandbox import Toolbox

    functions = list(dict.fromkeys(function for name in names for function in _functions(name)))
    Toolbox(functions)  # Refuses an unusable tool now, and not at each question.
    return functions


def _functions(given: str) -> list[Callable[..., Any]]:
    module, _, name = given.rpartition(":")
    if not (module and name):
        raise InputError(f"--tools takes MODULE:NAME, such as shop:TOOLS, not {given!r}.")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).absolute().parent, Path(module).stem
    # Last, so that a file in that folder never takes the place of a library.
    sys.path.append(str(folder))
    try:
        # Standard output is kept for --json and MCP.
        with redirect_stdout(sys.stderr):
            found = attrgetter(name)(import_module(module))
    except Exception as error:
        raise InputError(f"Cannot load --tools {given}. {type(error).__name__}: {error}") from None
    functions = list(found) if isinstance(found, list | tuple) else [found]
    if not functions or not all(map(callable, functions)):
        raise InputError(f"--tools {given} must be a function, or a list of functions.")
    return functions
