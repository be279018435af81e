"""Aids for testing your own code: a scripted model, and the sandbox conformance suite."""

from workings.testing.scripted import ScriptedModel

__all__ = ["ScriptedModel"]
