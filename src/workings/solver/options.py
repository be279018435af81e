"""The keyword options of `Solver` and its methods. None means not given."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

from workings.core.events import Emit
from workings.core.protocols import Model
from workings.solver.parts import Data
from workings.solver.setting_keywords import SettingKeywords
from workings.strategies.executor import Approve

Document = str | PathLike[str]


class _Options(SettingKeywords, total=False):
    context: Document | Sequence[Document] | None
    """Rules or documents. A string is text, and a `Path` is a file to read."""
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
