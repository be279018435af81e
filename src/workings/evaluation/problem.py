"""Questions whose answers are known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

from workings.batch.lines import json_lines
from workings.core.errors import InputError
from workings.core.values import Value
from workings.review import same_answer

T = TypeVar("T")

Rule: TypeAlias = Callable[[Value, Any], bool]
"""Takes an answer's value and a target, and says whether the answer is right."""


@dataclass(frozen=True)
class Problem:
    id: str
    question: str
    target: Any
    data: tuple[Path, ...] = ()
    context: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    name: str
    problems: Sequence[Problem] = field(repr=False)
    rule: Rule = same_answer
    pack: str | None = None
    """The prompt pack, for the questions whose words would lead to another."""


@dataclass(frozen=True)
class Selection:
    """Which of a file's questions to use: a half, then an offset into it, then a limit."""

    half: Literal["first", "second"] | None = None
    offset: int = 0
    limit: int | None = None

    def __post_init__(self) -> None:
        if self.half not in (None, "first", "second"):
            raise InputError(f"--half takes first or second, not {self.half!r}.")
        if self.offset < 0 or (self.limit is not None and self.limit < 1):
            raise InputError("--offset must be 0 or more, and --limit 1 or more.")

    def of(self, rows: Sequence[T], name: str) -> Sequence[T]:
        middle = len(rows) // 2
        half = {"first": rows[:middle], "second": rows[middle:], None: rows}[self.half]
        if chosen := half[self.offset :][: self.limit]:
            return chosen
        remedy = "Check --half and --offset." if rows else "Add some."
        raise InputError(f"{name} has {len(rows):,} questions, and none is chosen. {remedy}")


def objects_in(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """A score over part of a file would mislead, so one bad line stops everything."""
    for number, fields in json_lines(path):
        if isinstance(fields, InputError):
            raise fields
        yield number, fields


def read_problems(path: Path) -> Iterator[Problem]:
    """JSON Lines with `input` and `target`, and optionally `id` and `data`."""
    for number, fields in objects_in(path):
        where = f"Line {number} of {path.name}"
        question, target, data = fields.get("input"), fields.get("target"), fields.get("data") or []
        if not isinstance(question, str) or not question.strip() or target in (None, ""):
            raise InputError(f'{where} needs a question in "input" and its answer in "target".')
        names = data if isinstance(data, list) else [data]
        if not all(isinstance(name, str) for name in names):
            raise InputError(f'{where} has a "data" that is not a list of file names.')
        files = tuple(path.parent / name for name in names)
        if missing := [file for file in files if not file.is_file()]:
            raise InputError(f"{where} names {missing[0]}, which is not a file. Check the path.")
        yield Problem(str(fields.get("id", number)), question, target, files)
