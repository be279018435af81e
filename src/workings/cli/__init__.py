"""The `workings` command. Commands import what they need as they run, so `--help` is quick."""

from workings.cli.app import main

__all__ = ["main"]
