"""The languages that programs are written in. Each checks, runs and accounts for its own.

A language's `language.py` has its `Language`. Its other modules read its
syntax or run inside the sandbox, which imports this package too, and so nothing is loaded here.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workings.core.working import LanguageName
    from workings.languages.base import Language


def language_of(name: "LanguageName") -> "Language":
    found: Language = import_module(f"{__name__}.{name}.language").LANGUAGE
    return found
