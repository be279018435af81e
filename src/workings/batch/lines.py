"""Reading users' files of text a line at a time."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from workings.core.errors import InputError

# Room for the longest question and its other fields, many times over.
MAX_LINE_CHARACTERS = 10_000_000
NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def text_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Bytes that are not text come as surrogates, so that they spoil only their own line."""
    try:
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters. "
                        "Put one question on each line."
                    )
                yield line.removeprefix("\ufeff")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path} is not {encoding} text. Save it as UTF-8.") from None


def json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any] | InputError]]:
    """Each line's number, with its object or what is wrong with it. Numbers keep their digits."""
    for number, line in enumerate(text_lines(path), 1):
        if line.strip():
            yield number, _parsed(line, f"Line {number} of {path.name}")


def _parsed(line: str, where: str) -> dict[str, Any] | InputError:
    if NOT_TEXT.search(line):
        return InputError(f"{where} is not UTF-8 text. Save the file as UTF-8.")
    with suppress(ValueError, ArithmeticError, RecursionError):
        if isinstance(fields := json.loads(line, parse_float=Decimal, strict=False), dict):
            return fields
    return InputError(f"{where} is not a JSON object. Write one whole object on each line.")
