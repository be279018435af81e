"""Which run last answered each question of a recipe. Only its id is kept here, and no figure."""

import hashlib
from pathlib import Path

from workings.store.runs import Store


def last_run_id(store: Store, question_key: str) -> str | None:
    with store.database.explained():
        path = _path(store, question_key)
        return path.read_text("ascii", "replace") if path.is_file() else None


def keep_last_run(store: Store, question_key: str, run_id: str) -> None:
    with store.database.explained():
        path = _path(store, question_key)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.touch(0o600)
        path.write_text(run_id, "ascii")


def _path(store: Store, question_key: str) -> Path:
    identity = f"{store.owner or ''}\n{question_key}"
    return store.folder / "recipes" / hashlib.sha256(identity.encode()).hexdigest()[:32]
