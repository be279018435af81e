"""Which rows are still to be asked. It is kept on disk, so that memory stays flat."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import astuple

from workings.batch.rows import Row


class Worklist:
    """A row is known by its id and its question together. Rows that share both are counted."""

    def __init__(self, rows: Iterable[Row], limit: int | None) -> None:
        # With no name, SQLite uses a temporary file that is gone however the process ends.
        self._table = sqlite3.connect("", check_same_thread=False)
        self._table.execute("CREATE TABLE rows (key BLOB, row TEXT, bad INT, done INT DEFAULT 0)")
        self._table.execute("CREATE INDEX by_key ON rows (key, done)")
        added = self._table.executemany(
            "INSERT INTO rows (key, row, bad) VALUES (?, ?, ?)",
            (
                (_key(row.id, row.question), json.dumps(astuple(row)), bool(row.fault))
                for row in rows
            ),
        ).rowcount
        self.size = min(added, limit or added)
        """How many rows are within the limit."""

    @property
    def has_questions(self) -> bool:
        return bool(self._table.execute("SELECT 1 FROM rows WHERE NOT bad LIMIT 1").fetchone())

    def tick_off(self, row_id: object, question: object) -> int | None:
        """Mark one such row as done and return its place, or None if there is none left."""
        found = self._table.execute(
            "SELECT min(rowid) FROM rows WHERE key = ? AND done = 0", [_key(row_id, question)]
        ).fetchone()
        self._table.execute("UPDATE rows SET done = 1 WHERE rowid = ?", found)
        place: int | None = found[0]
        return place

    def pending(self) -> Iterator[Row]:
        query = "SELECT row FROM rows WHERE NOT done AND rowid <= ? ORDER BY rowid"
        for (row,) in self._table.execute(query, [self.size]):
            yield Row(*json.loads(row))

    def close(self) -> None:
        self._table.close()


def _key(row_id: object, question: object) -> bytes:
    return hashlib.sha256(json.dumps([row_id, question]).encode()).digest()[:16]
