"""Exact answers from language models: the model writes a program, and a sandbox runs it."""

from importlib import import_module
from typing import Any

import lazy_loader

# The names in `__init__.pyi` load on first use, so that `import workings` and `--help` stay quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext workings` calls."""
    shell.register_magics(import_module("workings.notebook").WorkingsMagics)
