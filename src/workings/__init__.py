"""Exact answers from language models: the model writes a program, and a sandbox runs it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workings.core.dataset import Dataset as Dataset
    from workings.core.errors import InputError as InputError
    from workings.core.errors import ModelError as ModelError
    from workings.core.errors import SandboxError as SandboxError
    from workings.core.errors import StoreError as StoreError
    from workings.core.errors import WorkingsError as WorkingsError
    from workings.core.events import Event as Event
    from workings.core.execution import Artifact as Artifact
    from workings.core.execution import Failure as Failure
    from workings.core.execution import Job as Job
    from workings.core.execution import Outcome as Outcome
    from workings.core.execution import SandboxBackend as SandboxBackend
    from workings.core.execution import Step as Step
    from workings.core.model import Message as Message
    from workings.core.model import Reply as Reply
    from workings.core.model import Request as Request
    from workings.core.model import Usage as Usage
    from workings.core.protocols import Judge as Judge
    from workings.core.protocols import Model as Model
    from workings.core.run import Answer as Answer
    from workings.core.run import Candidate as Candidate
    from workings.core.run import Check as Check
    from workings.core.run import Finding as Finding
    from workings.core.run import Run as Run
    from workings.core.values import Opaque as Opaque
    from workings.core.values import Symbolic as Symbolic
    from workings.core.values import Table as Table
    from workings.sandbox import Sandbox as Sandbox
    from workings.sandbox import SandboxSession as SandboxSession
    from workings.solver import Replay as Replay
    from workings.solver import Session as Session
    from workings.solver import Solver as Solver
    from workings.solver import ask as ask
    from workings.solver import ask_async as ask_async
    from workings.solver import calc as calc
    from workings.store import Review as Review
    from workings.store import RunSummary as RunSummary
    from workings.store import Store as Store

# Names load on first use, so that `import workings`, `--help` and the sandbox's guest stay light.
_EXPORTS = {
    "core.data": ("Dataset",),
    "core.errors": ("InputError", "ModelError", "SandboxError", "StoreError", "WorkingsError"),
    "core.events": ("Event",),
    "core.execution": ("Artifact", "Failure", "Job", "Outcome", "SandboxBackend", "Step"),
    "core.model": ("Message", "Reply", "Request", "Usage"),
    "core.protocols": ("Judge", "Model"),
    "core.run": ("Answer", "Candidate", "Check", "Finding", "Run"),
    "core.values": ("Opaque", "Symbolic", "Table"),
    "sandbox": ("Sandbox", "SandboxSession"),
    "solver": ("Replay", "Session", "Solver", "ask", "ask_async", "calc"),
    "store": ("Review", "RunSummary", "Store"),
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
