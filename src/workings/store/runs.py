"""Stored runs: writing, finding, reviewing and deleting them."""

import copy
import json
import re
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, JsonValue

from workings.core.errors import InputError
from workings.core.events import Event
from workings.core.execution import Artifact
from workings.core.files import write_new
from workings.core.folders import home_folder
from workings.core.json_text import json_text
from workings.core.metadata import checked
from workings.core.record import Record
from workings.core.run import Run, Status
from workings.store.database import Database

SUMMARY_CHARACTERS = 200
_SUMMARY = """id, created, question, status, answer, confidence, owner,
    (SELECT json_group_object(name, json(value)) FROM metadata WHERE run_id = id)"""
_AWAITING = "status = 'abstained' AND id NOT IN (SELECT run_id FROM reviews)"
_LABELLED = "id IN (SELECT run_id FROM metadata WHERE name = ? AND value IN (?, ?))"

Decision = Literal["approve", "correct", "reject"]


class RunSummary(Record):
    id: str
    created: datetime
    question: str
    status: Status | Literal["unfinished"]
    answer: str | None
    confidence: float | None
    owner: str | None = None
    """The name of the server's key that it was made with."""
    metadata: dict[str, JsonValue] = Field(default_factory=dict)


class Review(Record):
    """A person's decision on a run."""

    decision: Decision
    answer: str | None = None
    """The right answer: the one approved, or the correction."""
    note: str | None = None
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    reviewer: str | None = None
    """Whose decision it was. Through a server, the name of their key."""


class _Entry(Record):
    event: Event


class Store:
    """The runs kept in a folder. Wherever an id is taken, any unique start of one will do."""

    def __init__(self, folder: Path | str | None = None) -> None:
        self.folder = Path(folder or home_folder()).absolute()
        self.database = Database(self.folder / "runs.db")
        self.parsed_folder = self.folder / "parsed"
        self.owner: str | None = None

    def for_owner(self, owner: str) -> Self:
        """The same store, as if it held only the runs that were made for this owner."""
        if self.owner not in (None, owner):
            raise InputError(f"This store is {self.owner}'s, and shows no other's runs.")
        view = copy.copy(self)
        view.owner = owner
        return view

    def summaries(
        self,
        limit: int = 20,
        *,
        offset: int = 0,
        queued: bool = False,
        metadata: Mapping[str, Any] | None = None,
    ) -> list[RunSummary]:
        """The newest runs, or with `queued` those that abstained and await a person.

        With `metadata`, only those that have every entry. 42 and "42" count as the same.
        """
        wanted = checked(metadata or {})
        conditions = [_AWAITING if queued else "TRUE", *[_LABELLED] * len(wanted)]
        rows = self._select(
            _SUMMARY,
            f"{' AND '.join(conditions)} ORDER BY rowid DESC LIMIT ? OFFSET ?",
            *(part for name, value in wanted.items() for part in (name, *_spellings(value))),
            limit,
            offset,
        )
        read = ((*columns, json.loads(labels)) for *columns, labels in rows)
        return [RunSummary(**dict(zip(RunSummary.model_fields, row, strict=True))) for row in read]

    def get(self, run_id: str) -> Run:
        run_id = self.resolve(run_id)
        ((record,),) = self.database.execute("SELECT record FROM runs WHERE id = ?", run_id)
        if record is None:
            raise InputError(
                f"Run {run_id} did not finish. `runs show --trail` shows how far it got."
            )
        with self.database.explained():
            return Run.from_stored(json.loads(record))

    def events(self, run_id: str) -> list[Event]:
        """The run's trail, in order: prompts as sent, replies, programs and their outcomes."""
        query = "SELECT event FROM events WHERE run_id = ? ORDER BY id"
        rows = self.database.execute(query, self.resolve(run_id))
        with self.database.explained():
            return [_Entry.from_stored({"event": json.loads(event)}).event for (event,) in rows]

    def resolve(self, run_id: str) -> str:
        """The whole id that starts with `run_id`."""
        starts = "id >= ? AND id < ? || 'g' LIMIT 2"
        found = self._select("id", starts, run_id, run_id) if run_id.isascii() and run_id else []
        if len(found) != 1:
            fault = "More than one run's id starts with" if found else "There is no run"
            raise InputError(f"{fault} {run_id!r}. `workings runs list` shows their ids.")
        return str(found[0][0])

    def review(self, run_id: str) -> Review | None:
        rows = self.database.execute(
            "SELECT review FROM reviews WHERE run_id = ?", self.resolve(run_id)
        )
        return Review.model_validate_json(rows[0][0]) if rows else None

    def reviews(self, limit: int) -> list[tuple[str, str, Review]]:
        """The newest decisions, each with its run's id and the start of its question."""
        newest = "id = run_id ORDER BY reviews.rowid DESC LIMIT ?"
        rows = self._select("id, question, review", newest, limit, tables="reviews, runs")
        return [(run_id, text, Review.model_validate_json(one)) for run_id, text, one in rows]

    def add_review(self, run_id: str, review: Review) -> Review:
        """Record a decision, in place of any earlier one. The run itself never changes."""
        run = self.get(run_id)
        if re.search("[\ud800-\udfff]", f"{review.answer}{review.note}{review.reviewer}"):
            raise InputError("The review is not valid Unicode. Check your terminal's encoding.")
        if review.decision == "approve":
            if run.leading_answer is None:
                raise InputError(f"Run {run.id} has no answer to approve. Correct or reject it.")
            review = review.but(answer=run.leading_answer.text)
        elif review.decision == "correct" and not review.answer:
            raise InputError("A correction needs the right answer.")
        review = review.but(reviewer=self.owner or review.reviewer)
        self.database.execute(
            "REPLACE INTO reviews VALUES (?, ?)", run.id, review.model_dump_json()
        )
        return review

    def delete(self, *run_ids: str) -> None:
        """Remove runs with their trails, files and cached replies, and overwrite what they held."""
        for run_id in [self.resolve(run_id) for run_id in run_ids]:
            # Another run may have been served the same replies from the cache.
            self.database.execute(
                "DELETE FROM replies WHERE key IN (SELECT key FROM replies WHERE run_id = ?)",
                run_id,
            )
            self.database.execute("DELETE FROM runs WHERE id = ?", run_id)
            if (folder := self._artifact_folder(run_id)).exists():
                shutil.rmtree(folder)
        # It may hold copies of their tables.
        shutil.rmtree(self.parsed_folder, ignore_errors=True)
        self.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def begin(self, run_id: str, question: str, metadata: Mapping[str, Any] | None = None) -> None:
        self.database.execute(
            "INSERT INTO runs (id, created, question, status, owner) "
            "VALUES (?, ?, ?, 'unfinished', ?)",
            run_id,
            datetime.now(UTC).isoformat(),
            question[:SUMMARY_CHARACTERS].encode(errors="replace").decode(),
            self.owner,
        )
        for name, value in (metadata or {}).items():
            self.database.execute(
                "INSERT INTO metadata VALUES (?, ?, ?)", run_id, name, _as_json(value)
            )

    def append(self, run_id: str, event: Event) -> None:
        self.database.execute(
            "INSERT INTO events (run_id, at, event) VALUES (?, ?, ?)",
            run_id,
            datetime.now(UTC).isoformat(),
            json_text(event.to_stored()),
        )

    def keep_artifact(self, run_id: str, artifact: Artifact) -> Artifact:
        with self.database.explained():
            folder = self._artifact_folder(run_id)
            folder.parent.mkdir(mode=0o700, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            path = write_new(folder / artifact.name, artifact.content)
            path.chmod(0o600)
        return artifact.but(path=path)

    def artifact_path(self, run_id: str, name: str) -> Path:
        """The store's own copy of a file that the run made."""
        run = self.get(run_id)
        if name not in (artifact.name for artifact in run.artifacts):
            raise InputError(f"Run {run.id} made no file {name!r}.")
        return self._artifact_folder(run.id) / name

    def finish(self, run: Run) -> None:
        self.database.execute(
            "UPDATE runs SET status = ?, answer = ?, confidence = ?, record = ? WHERE id = ?",
            run.status,
            run.answer and run.answer.text[:SUMMARY_CHARACTERS],
            run.confidence,
            json_text(run.to_stored()),
            run.id,
        )

    def close(self) -> None:
        self.database.close()

    def _select(self, columns: str, rest: str, *parameters: Any, tables: str = "runs") -> list[Any]:
        """Every search for runs goes through here, and so keeps to the owner's."""
        if self.owner is not None:
            rest, parameters = f"owner = ? AND {rest}", (self.owner, *parameters)
        return self.database.execute(f"SELECT {columns} FROM {tables} WHERE {rest}", *parameters)

    def _artifact_folder(self, run_id: str) -> Path:
        return self.folder / "artifacts" / run_id


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _spellings(value: Any) -> tuple[str, str]:
    """As it is stored if it was text, and if it was not. A flag cannot say which."""
    text = value if isinstance(value, str) else _as_json(value)
    return _as_json(text), text
