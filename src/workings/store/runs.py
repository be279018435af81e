"""Stored runs: writing, finding, reviewing and deleting them."""

import copy
import json
import logging
import shutil
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from workings.core.bulk import json_text
from workings.core.errors import InputError
from workings.core.events import Calling, Claimed, DataRead, Event, Started
from workings.core.execution import Artifact
from workings.core.files import PRIVATE_STATE, home_folder, states_folder, write_new
from workings.core.metadata import checked
from workings.core.quoting import storable
from workings.core.record import Record
from workings.core.run import Run
from workings.store.database import Database
from workings.store.deletion import Deletion
from workings.store.files import KeptFiles
from workings.store.plans import Plan, with_results
from workings.store.review import Review, StaleReviewError
from workings.store.summaries import (
    COLUMNS,
    SUMMARY_CHARACTERS,
    Relation,
    RunSummary,
    as_json,
    condition,
    in_a_line,
)

_REPLACE_REVIEW = """REPLACE INTO reviews SELECT ?1, ?2 WHERE ?3 IS NULL OR ?3 = coalesce(
    (SELECT json_extract(review, '$.created') FROM reviews WHERE run_id = ?1), '')"""
# A run, those that it does again and those that do it again, to any depth.
_FAMILY = """WITH RECURSIVE family(id) AS (VALUES (?1) UNION
    SELECT CASE runs.id WHEN family.id THEN original_id ELSE runs.id END FROM family, runs
    WHERE (runs.id = family.id AND original_id NOT NULL)
        OR (relation IN ('replayed', 'edited', 'retried') AND original_id = family.id))"""
# Earlier releases made their calls with no claim.
_CLAIMS = """SELECT event FROM events
    WHERE run_id IN family AND json_extract(event, '$.type') = 'claimed'
    UNION ALL SELECT json_object('run_id', id) FROM runs
    WHERE id IN family AND json_array_length(record, '$.effects')"""


class _StoredEvent(Record):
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

    @property
    def files(self) -> KeptFiles:
        return KeptFiles(self.folder / "files", self.owner)

    def summaries(
        self,
        limit: int = 20,
        *,
        offset: int = 0,
        queued: bool = False,
        metadata: Mapping[str, Any] | None = None,
        search: str = "",
    ) -> list[RunSummary]:
        """The newest runs, or with `queued` those that abstained and await a person.

        With `metadata`, only those that have every entry. 42 and "42" count as the same. With
        `search`, only those with each of its words in their question, answer, files or review.
        """
        self._queue_interrupted()
        wanted, parameters = condition(queued, checked(metadata or {}), search)
        newest = f"{wanted} ORDER BY rowid DESC LIMIT ? OFFSET ?"
        rows = self._select(COLUMNS, newest, *parameters, limit, offset)
        return list(map(RunSummary.from_row, rows))

    def summary(self, run_id: str) -> RunSummary:
        self._queue_interrupted()
        return RunSummary.from_row(self._select(COLUMNS, "id = ?", self.resolve(run_id))[0])

    def turns_up_to(self, run_id: str | None) -> list[RunSummary]:
        """A run after those that it follows, as far back as none has been deleted."""
        turns = []
        while rows := self._select(COLUMNS, "id = ?", run_id) if run_id else []:
            turns.append(RunSummary.from_row(rows[0]))
            run_id = turns[-1].follows
        return turns[::-1]

    def retry_of(self, run_id: str) -> RunSummary | None:
        """The newest run that asked its question again."""
        newest = "relation = 'retried' AND original_id = ? ORDER BY rowid DESC LIMIT 1"
        return next(map(RunSummary.from_row, self._select(COLUMNS, newest, run_id)), None)

    def get(self, run_id: str) -> Run:
        run_id = self.resolve(run_id)
        self._queue_interrupted()
        query = "SELECT status, record FROM runs WHERE id = ?"
        ((status, record),) = self.database.execute(query, run_id)
        if status == "unfinished":
            raise InputError(
                f"Run {run_id} did not finish. `runs show --trail` shows how far it got."
            )
        with self.database.explained():
            return Run.from_stored(json.loads(record))

    def settled(self, run_id: str) -> Run:
        """The run, with the answer that a reviewer approved or chose in place of its own."""
        run, review = self.get(run_id), self.review(run_id)
        if review is None:
            return run
        rival = None if review.candidate == run.leader else review.candidate
        run = review.applied_to(run)
        if review.candidate is not None:
            # A rival's files may not have been kept.
            folder = self._artifact_folder(run.id, rival)
            files = (one.but(path=folder / one.name) for one in run.artifacts)
            run = run.but(artifacts=tuple(one for one in files if one.path and one.path.exists()))
        if not run.deferred_calls:
            return run
        plan = self.plan(run)
        return with_results(run.but(effects=plan.begun)) if plan.is_own else run

    def plan(self, run: Run) -> Plan:
        """How the calls of the run's leading program, to tools with effects, now stand."""
        claims = self.database.execute(f"{_FAMILY} {_CLAIMS}", run.id)
        claim = Claimed.model_validate_json(claims[0][0]) if claims else None
        return Plan.of(run, self.events(run.id), claim)

    def claim(self, run: Run) -> Plan:
        """Take the sole right to make calls for this question, unless it has been taken."""
        # Each of the family gets it, so that deleting the one that paid frees no other.
        self.database.execute(
            f"{_FAMILY} INSERT INTO events (run_id, at, event) SELECT id, ?2, ?3 FROM runs "
            f"WHERE id IN family AND NOT EXISTS ({_CLAIMS})",
            run.id,
            datetime.now(UTC).isoformat(),
            Claimed(run_id=run.id, candidate=run.leader).model_dump_json(),
        )
        return self.plan(run)

    def lock(self, run_id: str) -> FileLock:
        """Held by whoever is making the run's calls. It is freed however that process ends."""
        with self.database.explained():
            (folder := self.folder / "locks").mkdir(mode=0o700, exist_ok=True)
        return FileLock(folder / run_id, mode=0o600, blocking=False, thread_local=False)

    def events(self, run_id: str) -> list[Event]:
        """The run's trail, in order: prompts as sent, replies, programs and their outcomes."""
        query = "SELECT event FROM events WHERE run_id = ? ORDER BY id"
        rows = self.database.execute(query, self.resolve(run_id))
        with self.database.explained():
            return [
                _StoredEvent.from_stored({"event": json.loads(event)}).event for (event,) in rows
            ]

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

    def add_review(self, run_id: str, review: Review, *, seen: str | None = None) -> Review:
        """Record a decision, in place of any earlier one. The run itself never changes.

        `seen` is the earlier one's `created`, as its JSON has it, or "" for none. The decision is
        then refused if another has been made since. It calls no tool: `Solver.review` does.
        """
        review = self.keep_review(run := self.get(run_id), review, seen)
        has_calls = review.accepts_a_working and (run := review.applied_to(run)).deferred_calls
        if has_calls and (notice := self.plan(run).notice):
            logging.getLogger("workings").warning(notice)
        return review

    def keep_review(self, run: Run, review: Review, seen: str | None) -> Review:
        review = review.checked_against(run).but(reviewer=self.owner or review.reviewer)
        self.database.execute(_REPLACE_REVIEW, run.id, review.model_dump_json(), seen)
        if seen is not None and self.review(run.id) != review:
            raise StaleReviewError("This run got another verdict meanwhile. Look at it first.")
        return review

    def delete(self, *run_ids: str) -> None:
        """Remove runs with their trails, files and cached replies, and overwrite what they held.

        Later runs go on working, and their prompts no longer quote these.
        """
        Deletion(self).delete([self.resolve(run_id) for run_id in run_ids])
        # These may hold copies of their tables.
        shutil.rmtree(self.parsed_folder, ignore_errors=True)
        for state in states_folder().glob(f"*{PRIVATE_STATE}"):
            with suppress(OSError):
                state.unlink()
        self.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def begin(self, run_id: str, question: str, metadata: Mapping[str, Any] | None = None) -> None:
        self.database.execute(
            "INSERT INTO runs (id, created, question, status, owner) "
            "VALUES (?, ?, ?, 'unfinished', ?)",
            run_id,
            datetime.now(UTC).isoformat(),
            storable(question[:SUMMARY_CHARACTERS]),
            self.owner,
        )
        for name, value in (metadata or {}).items():
            self.database.execute(
                "INSERT INTO metadata VALUES (?, ?, ?)", run_id, name, as_json(value)
            )

    def link(self, run_id: str, original_id: str, relation: Relation) -> None:
        """Record that a run does an earlier one again."""
        query = "UPDATE runs SET original_id = ?, relation = ? WHERE id = ?"
        self.database.execute(query, original_id, relation, run_id)

    def append(self, run_id: str, event: Event) -> None:
        write = self.database.execute_durably if type(event) is Calling else self.database.execute
        write(
            "INSERT INTO events (run_id, at, event) VALUES (?, ?, ?)",
            run_id,
            datetime.now(UTC).isoformat(),
            json_text(event.to_stored()),
        )
        if isinstance(event, Started) and event.follows:
            self.database.execute("UPDATE runs SET follows = ? WHERE id = ?", event.follows, run_id)
        if isinstance(event, DataRead):
            names = storable(as_json([source.own_name for source in event.sources]))
            self.database.execute("UPDATE runs SET files = ? WHERE id = ?", names, run_id)

    def keep_artifact(self, run_id: str, artifact: Artifact, rival: int | None = None) -> Artifact:
        """`rival` is the candidate that made it, if that is not the leader."""
        with self.database.explained():
            folder = self._artifact_folder(run_id, rival)
            for one in reversed([folder, *folder.parents[: 1 if rival is None else 2]]):
                one.mkdir(mode=0o700, exist_ok=True)
            path = write_new(folder / artifact.name, artifact.content)
            path.chmod(0o600)
        return artifact.but(path=path)

    def artifact_path(self, run_id: str, name: str, candidate: int | None = None) -> Path:
        """The store's own copy of a file that the run made, or that one of its candidates did."""
        run = self.get(run_id)
        rival = None if candidate == run.leader else candidate
        made = run.artifacts if rival is None else run.candidates[rival].artifacts
        if name not in (artifact.name for artifact in made):
            raise InputError(f"Run {run.id} made no file {name!r}.")
        return self._artifact_folder(run.id, rival) / name

    def artifact_folders(self, run_id: str) -> tuple[Path, Path]:
        """Those of its own files, and of its rivals'."""
        return self.folder / "artifacts" / run_id, self.folder / "artifacts" / f"{run_id}-rivals"

    def finish(self, run: Run, *, matches: bool | None = None, for_now: bool = False) -> None:
        """`for_now` keeps a record that counts only if its process ends without another."""
        self.database.execute(
            "UPDATE runs SET status = ?, answer = ?, display = ?, confidence = ?, "
            "follows = coalesce(follows, ?), matches = ?, record = ? WHERE id = ?",
            "unfinished" if for_now else run.status,
            run.answer and run.answer.text[:SUMMARY_CHARACTERS],
            run.leading_answer and in_a_line(run.leading_answer),
            run.confidence,
            run.follows,
            matches,
            json_text(run.to_stored()),
            run.id,
        )

    def close(self) -> None:
        self.database.close()

    def _queue_interrupted(self) -> None:
        """A run that was stopped among its calls to tools with effects waits for a person."""
        stopped = "status = 'unfinished' AND record NOT NULL"
        for (run_id,) in self.database.execute(f"SELECT id FROM runs WHERE {stopped}"):
            with self.database.explained(), suppress(Timeout), self.lock(run_id):
                query = f"UPDATE runs SET status = 'abstained' WHERE id = ? AND {stopped}"
                self.database.execute(query, run_id)

    def _select(self, columns: str, rest: str, *parameters: Any, tables: str = "runs") -> list[Any]:
        """Every search for runs goes through here, and so keeps to the owner's."""
        if self.owner is not None:
            rest, parameters = f"owner = ? AND {rest}", (self.owner, *parameters)
        return self.database.execute(f"SELECT {columns} FROM {tables} WHERE {rest}", *parameters)

    def _artifact_folder(self, run_id: str, rival: int | None) -> Path:
        own, of_rivals = self.artifact_folders(run_id)
        return own if rival is None else of_rivals / str(rival)
