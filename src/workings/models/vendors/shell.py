"""Finds the Python in a shell command, since Anthropic's models run theirs through bash.

The command is only read. Nothing here runs it.
"""

import re
import shlex
from pathlib import PurePosixPath

_HERE_DOCUMENT = re.compile(
    r"^(?P<before>[^\n]*?)<<-?\s*(['\"]?)(?P<tag>\w+)\2(?P<after>[^\n]*)\n"
    r"(?P<text>.*?)^(?P=tag)$",
    re.DOTALL | re.MULTILINE,
)
_WRITTEN_FILE = re.compile(r"\bcat\b.*?(?<!>)>\s*([^\s>]+)")
_PYTHON = re.compile(r"\bpython[\d.]*(?=\s|$)")


def python_in(command: str, files: dict[str, str]) -> str | None:
    """The program that `command` gives to Python. Files that it writes are added to `files`."""
    for document in _HERE_DOCUMENT.finditer(command):
        line = f"{document['before']} {document['after']}"
        if written := _WRITTEN_FILE.search(line):
            files[written[1].strip("'\"")] = document["text"]
        elif _PYTHON.search(line):
            return document["text"]
    try:
        words = shlex.split(_HERE_DOCUMENT.sub(r"\g<before>\g<after>", command))
    except ValueError:
        return None
    by_name = {PurePosixPath(path).name: text for path, text in files.items()}
    for position, word in enumerate(words):
        if _PYTHON.fullmatch(PurePosixPath(word).name):
            match [each for each in words[position + 1 :] if each != "-u"]:
                case ["-c", program, *_]:
                    return program
                case [script, *_] if PurePosixPath(script).name in by_name:
                    return by_name[PurePosixPath(script).name]
    return None
