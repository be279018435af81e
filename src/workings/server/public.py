"""Strips the server's own paths from the records that clients get."""

import operator
import os
import re
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from starlette.responses import JSONResponse

from workings.core.dataset import Source
from workings.core.events import Started
from workings.core.execution import Artifact
from workings.core.folders import cache_folder, config_folder, home_folder
from workings.core.json_text import json_text
from workings.core.record import Record
from workings.server.bodies import AskOptions

# Fields that Workings or Python worded. A question, a program and its values are left as they are.
_WORDED = {"cause", "detail", "message", "model", "notes", "stderr", "task", "traceback"}


class PublicResponse(JSONResponse):
    def render(self, content: Record) -> bytes:
        return public_json(content).encode()


def public_json(record: Record) -> str:
    # Escaped to ASCII, because a program can return half a surrogate pair and UTF-8 cannot.
    return json_text(public(record).to_json())


def without_paths(text: str) -> str:
    """The text, with each of this machine's absolute paths cut down to its last part."""
    return _folders().sub("", text)


def public(item: Any, *, worded: bool = False) -> Any:
    match item:
        case Artifact() | Source():
            return item.but(path=None)
        case Started(settings=settings):
            shown = settings.keys() & AskOptions.model_fields
            return item.but(settings={name: settings[name] for name in sorted(shown)})
        case Record():
            changes = {
                name: shown
                for name, part in vars(item).items()
                if (shown := public(part, worded=name in _WORDED)) is not part
            }
            return item.but(**changes) if changes else item
        case tuple() if item and (worded or isinstance(item[0], Record)):
            parts = tuple(public(part, worded=worded) for part in item)
            return item if all(map(operator.is_, parts, item)) else parts
        case str() if worded:
            return without_paths(item)
    return item


@cache
def _folders() -> re.Pattern[str]:
    # Our own folders come first, because only they can be told from prose if they hold a space.
    own = [home_folder(), cache_folder(), config_folder(), Path(tempfile.gettempdir()), Path.cwd()]
    parents = sorted({folder.absolute().parent for folder in own}, key=str, reverse=True)
    starts = [path for path in (*parents, *Path(os.sep).resolve().iterdir()) if path.name]
    known = "|".join(re.escape(str(path)) for path in starts)
    return re.compile(rf"(?<![\w./\\])(?:{known})[/\\](?:[^\s/\\'\"]+[/\\])*")
