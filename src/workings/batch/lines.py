"""Reading users' files of text a line at a time."""

import json
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from workings.core.errors import InputError

# Room for the longest question and its other fields, many times over.
MAX_LINE_CHARACTERS = 10_000_000


def text_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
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


def json_lines(
    path: Path, encoding: str = "utf-8"
) -> Iterator[tuple[int, dict[str, Any] | InputError]]:
    """Each line's number, with its object or what is wrong with it. Numbers keep their digits."""
    for number, line in enumerate(text_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line, parse_float=Decimal, strict=False)
        except (ValueError, ArithmeticError, RecursionError):
            fields = None
        if isinstance(fields, dict):
            yield number, fields
        else:
            remedy = "Write one whole object on each line."
            yield number, InputError(f"Line {number} of {path.name} is not a JSON object. {remedy}")
