"""The `%%workings` magic, which `%load_ext workings` adds to a notebook."""

from workings.notebook.magic import WorkingsMagics

__all__ = ["WorkingsMagics"]
