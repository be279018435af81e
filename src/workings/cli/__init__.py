"""The `workings` command. Commands import what they need as they run, so `--help` is quick."""

import gc
import sys
from contextlib import nullcontext
from typing import NoReturn

from workings.sandbox.launch import launched_early

__all__ = ["main"]

_READING = ("ask", "chat", "exec", "recipe")


def main() -> NoReturn:
    # Importing makes many objects and frees few, so collecting would only slow the start.
    gc.set_threshold(50_000)
    words = [word.partition("=")[0] for word in sys.argv[1:]]
    with launched_early() if _will_read_tables(words) else nullcontext():
        from workings.cli.app import run

        run()


def _will_read_tables(words: list[str]) -> bool:
    """A wrong guess costs only time."""
    has_data = "--data" in words and words[0] in _READING
    is_of_tables = has_data or words[:1] == ["inspect"] or words[:2] == ["runs", "rows"]
    return is_of_tables and "--sandbox" not in words
