"""A table that has been through a join, as both pandas and SQL follow it to an aggregate."""

from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Any, Self


@dataclass(frozen=True)
class Joined:
    table: str
    line: int
    columns: frozenset[str]
    row_numbers: Any
    """Which of the table's own rows each row now is: a series, or a column's name in SQL."""
    repeated: int = 0
    dropped: int = 0
    other: str = ""
    is_first: bool = False

    def filtered_by(self, columns: Set[str]) -> Self:
        """A row with no partner could not have passed a test of the partner's columns."""
        return self if columns <= self.columns else replace(self, dropped=0)

    def facts(self, aggregated: Set[str], repeated: int) -> dict[str, Any]:
        names = ("table", "line", "dropped", "other", "is_first")
        known = {name: getattr(self, name) for name in names}
        return known | {"columns": self.columns & aggregated, "repeated": repeated}
