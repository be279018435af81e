"""The record of what one program does to rows. `core.row_steps` says what each fact means."""

from collections.abc import Mapping, Set
from numbers import Integral
from typing import Any

MAX_ROW_STEPS = 200
MAX_ITEMS = 60
MAX_TEXT = 300
WATCHER = "__row_watcher__"
"""A job's set-up leaves under this name a function of the ledger, the program's tree, its file name
and its namespace, which gives the context that the program then runs in."""

Steps = frozenset[int]


class Ledger:
    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []

    def add(
        self, line: int, operation: str, before: int, after: int, follows: Steps, **facts: Any
    ) -> Steps:
        """Enter a step, and give the steps that its result has come through."""
        if len(self.entries) >= MAX_ROW_STEPS:
            self.give_up(line)
            return follows
        entry = {"line": line, "operation": operation, "before": before, "after": after, **facts}
        self.entries.append(_plain(entry) | {"follows": sorted(follows)})
        return follows | {len(self.entries) - 1}

    def give_up(self, line: int) -> None:
        """Say, once, that the record is not complete."""
        if all(entry["operation"] != "uncounted" for entry in self.entries):
            self.entries.append({"line": line, "operation": "uncounted", "before": 0, "after": 0})

    def narrowed(self, steps: Steps) -> bool:
        """Whether any of the steps chose among rows on purpose."""
        return any(self.entries[at]["operation"] in ("filter", "take") for at in steps)


def _plain(fact: Any) -> Any:
    if fact is None or isinstance(fact, bool):
        return fact
    if isinstance(fact, Integral):
        return int(fact)
    if isinstance(fact, Mapping):
        return {name: _plain(part) for name, part in fact.items()}
    if isinstance(fact, list | tuple | Set):
        items = sorted(fact, key=str) if isinstance(fact, Set) else fact
        return [
            _plain(item if isinstance(item, Mapping) else str(item)) for item in items[:MAX_ITEMS]
        ]
    return str(fact)[:MAX_TEXT]
