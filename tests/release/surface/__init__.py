"""The public surface of the installed Workings, as a flat table of entries and their facts.

An entry's name is a path, such as `route POST /v1/ask > body > samples`. `comparison` says what
each fact means and how it may change.
"""

from tests.release.surface.comparison import breaks
from tests.release.surface.interfaces import commands, records, routes, settings, tools
from tests.release.surface.library import library

__all__ = ["breaks", "describe"]


def describe():
    parts = library, settings, commands, routes, tools, records
    return {name: facts for part in parts for name, facts in part()}
