"""Exact answers from language models: the model writes a program, and a sandbox runs it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workings.sandbox import Sandbox

__all__ = ["Sandbox"]

# Names load on first use, so that `import workings`, `--help` and the sandbox's guest stay light.
_MODULES = {"Sandbox": "sandbox"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'workings' has no attribute {name!r}")
    return getattr(import_module(f"workings.{_MODULES[name]}"), name)
