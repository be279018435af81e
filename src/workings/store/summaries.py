"""A run in a list, and the SQL that finds it."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, JsonValue

from workings.core.quoting import counted, storable
from workings.core.record import Record
from workings.core.run import Status
from workings.core.values import Table
from workings.core.working import Answer
from workings.store.database import for_searching
from workings.store.review import Review

SUMMARY_CHARACTERS = 200
MAX_SEARCH_WORDS = 20

COLUMNS = """id, created, question, status, answer, confidence, owner, display, follows,
    original_id, relation, matches, coalesce(files, '[]'),
    (SELECT json_group_object(name, json(value)) FROM metadata WHERE run_id = id),
    coalesce((SELECT review FROM reviews WHERE run_id = id), 'null')"""
_JSON_COLUMNS = 3
_AWAITING = """status = 'abstained' AND id NOT IN (SELECT run_id FROM reviews)
    AND id NOT IN (SELECT original_id FROM runs WHERE relation = 'retried')"""
_LABELLED = "id IN (SELECT run_id FROM metadata WHERE name = ? AND value IN (?, ?))"
# Only a long question's first event has all of it.
_MENTIONS = f"""(id = ? OR instr(casefolded(question, answer, display, files,
    (SELECT json_extract(review, '$.answer', '$.note') FROM reviews WHERE run_id = id),
    CASE WHEN length(question) = {SUMMARY_CHARACTERS} THEN (
        SELECT CAST(json_extract(event, '$.question') AS BLOB) FROM events
        WHERE run_id = runs.id ORDER BY id LIMIT 1
    ) END), ?))"""

Relation = Literal["replayed", "edited", "retried", "remnant"]
"""A remnant is what a deleted run left for its follow-ups, and is in no list."""


class RunSummary(Record):
    id: str
    created: datetime
    question: str
    status: Status | Literal["unfinished"]
    answer: str | None
    confidence: float | None
    owner: str | None = None
    """The name of the server's key that it was made with."""
    display: str | None = None
    """The answer, or the one that was ahead, in a line for people."""
    follows: str | None = None
    original_id: str | None = None
    """The run whose program it ran again, or whose question it asked again."""
    relation: Relation | None = None
    matches: bool | None = None
    """Whether it gave the same answer as that run."""
    files: tuple[str, ...] = ()
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    review: Review | None = None

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        values = (*row[:-_JSON_COLUMNS], *map(json.loads, row[-_JSON_COLUMNS:]))
        return cls(**dict(zip(cls.model_fields, values, strict=True)))


def condition(queued: bool, metadata: Mapping[str, Any], search: str) -> tuple[str, list[str]]:
    """A WHERE clause, and its parameters."""
    words = for_searching(storable(search)).split()[:MAX_SEARCH_WORDS]
    labels = (part for name, value in metadata.items() for part in (name, *_spellings(value)))
    twice = (word for word in words for _ in range(2))
    parts = [_AWAITING if queued else "relation IS NOT 'remnant'", *[_LABELLED] * len(metadata)]
    return " AND ".join([*parts, *[_MENTIONS] * len(words)]), [*labels, *twice]


def in_a_line(answer: Answer) -> str:
    """An answer for a list, in which a table is only its size."""
    if isinstance(table := answer.value, Table):
        return f"{counted(len(table.rows))} × {counted(len(table.columns), 'column')}"
    return storable(" ".join(answer.display[:SUMMARY_CHARACTERS].split()))


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _spellings(value: Any) -> tuple[str, str]:
    """As it is stored if it was text, and if it was not. A flag cannot say which."""
    text = value if isinstance(value, str) else as_json(value)
    return as_json(text), text
