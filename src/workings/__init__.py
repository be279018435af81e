"""Exact answers from language models: the model writes a program, and a sandbox runs it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workings.core.errors import InputError as InputError
    from workings.core.errors import ModelError as ModelError
    from workings.core.errors import SandboxError as SandboxError
    from workings.core.errors import StoreError as StoreError
    from workings.core.errors import WorkingsError as WorkingsError
    from workings.core.execution import Outcome as Outcome
    from workings.core.run import Answer as Answer
    from workings.core.run import Candidate as Candidate
    from workings.core.run import Finding as Finding
    from workings.core.run import Run as Run
    from workings.core.values import Symbolic as Symbolic
    from workings.core.values import Table as Table
    from workings.sandbox import Sandbox as Sandbox
    from workings.solver import Replay as Replay
    from workings.solver import Session as Session
    from workings.solver import Solver as Solver
    from workings.solver import ask as ask
    from workings.solver import ask_async as ask_async
    from workings.solver import calc as calc
    from workings.store import Review as Review
    from workings.store import Store as Store

# Names load on first use, so that `import workings`, `--help` and the sandbox's guest stay light.
_EXPORTS = {
    "core.errors": ("InputError", "ModelError", "SandboxError", "StoreError", "WorkingsError"),
    "core.execution": ("Outcome",),
    "core.run": ("Answer", "Candidate", "Finding", "Run"),
    "core.values": ("Symbolic", "Table"),
    "sandbox": ("Sandbox",),
    "solver": ("Replay", "Session", "Solver", "ask", "ask_async", "calc"),
    "store": ("Review", "Store"),
}
__all__ = [name for names in _EXPORTS.values() for name in names]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"workings.{module}"), name)
        raise AttributeError(f"module 'workings' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext workings` calls."""
    shell.register_magics(import_module("workings.notebook").WorkingsMagics)
