"""Which vendor's job holds each request, kept on disk so that resuming pays for none twice."""

import secrets
import sqlite3
from collections.abc import Iterable
from datetime import date
from pathlib import Path

_SCHEMA = """
CREATE TABLE IF NOT EXISTS requests (key TEXT PRIMARY KEY, job TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS next_job (only INT PRIMARY KEY, token TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS first_day (only INT PRIMARY KEY, day TEXT NOT NULL);
"""


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._table = sqlite3.connect(path)
        self._table.executescript(_SCHEMA)
        with self._table:
            self._table.execute("INSERT OR IGNORE INTO next_job VALUES (1, ?)", [_new_token()])
            self._table.execute(
                "INSERT OR IGNORE INTO first_day VALUES (1, ?)", [str(date.today())]
            )

    @property
    def first_day(self) -> date:
        """Prompts can hold the date, so a batch that outlasts midnight must keep to this one."""
        return date.fromisoformat(self._table.execute("SELECT day FROM first_day").fetchone()[0])

    @property
    def token(self) -> str:
        """The same until a job is recorded, so that a crash in between finds that job again."""
        return str(self._table.execute("SELECT token FROM next_job").fetchone()[0])

    def job_of(self, key: str) -> str | None:
        found = self._table.execute("SELECT job FROM requests WHERE key = ?", [key]).fetchone()
        return found[0] if found else None

    def record(self, job: str, keys: Iterable[str]) -> None:
        with self._table:
            self._table.executemany("REPLACE INTO requests VALUES (?, ?)", ((k, job) for k in keys))
            self._table.execute("UPDATE next_job SET token = ?", [_new_token()])

    def forget(self, keys: Iterable[str]) -> None:
        with self._table:
            self._table.executemany("DELETE FROM requests WHERE key = ?", ((k,) for k in keys))

    def close(self, *, delete: bool) -> None:
        self._table.close()
        if delete:
            self._path.unlink(missing_ok=True)


def _new_token() -> str:
    return secrets.token_hex(8)
