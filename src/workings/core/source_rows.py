"""The rows of the user's files that are behind an answer, or behind one part or step of it."""

from itertools import groupby

from workings.core.quoting import counted
from workings.core.record import Record, ShownValue
from workings.core.row_steps import RowStep
from workings.core.values import Table

_WITH_ROWS = ("join", "filter", "take", "deduplicate", "drop-blanks")


class SourceRow(Record):
    file: str
    table: str
    row: int
    """The number that a spreadsheet shows for it. In a database, its place, counted from 1."""
    values: dict[str, ShownValue]
    """Its cells as they were read, by column."""
    times: int = 1
    """How often it was counted: more than once after a join that repeats it, or not at all."""
    reason: str | None = None
    """Why it was left out, or what a join did to it."""


class SourceRows(Record):
    """One page of them, by table and in each file's order."""

    rows: tuple[SourceRow, ...] = ()
    total: int = 0
    offset: int = 0
    lost: str | None = None
    """Where the trail was lost, if it was. No rows are given then."""

    @property
    def summary(self) -> str:
        if self.lost or not self.total:
            return self.lost or "There are no such rows."
        if len(self.rows) == self.total:
            return f"{counted(self.total)}."
        if not self.rows:
            return f"There are only {self.total:,}."
        return f"Rows {self.offset + 1:,} to {self.offset + len(self.rows):,} of {self.total:,}."

    def by_table(self) -> dict[str, Table]:
        """Each table's rows, with their files' names if several files were stacked."""
        groups = ((name, list(rows)) for name, rows in groupby(self.rows, lambda row: row.table))
        return {
            name: _table(rows, ("file",) * (rows[0].file != rows[-1].file)) for name, rows in groups
        }

    def as_table(self) -> Table:
        """All the rows together. Tables share the columns that they have in common."""
        return _table(list(self.rows), ("file", "table"))


def _table(rows: list[SourceRow], first: tuple[str, ...]) -> Table:
    facts = [*first, "row"]
    facts += ["times"] * any(row.times > 1 for row in rows)
    facts += ["reason"] * any(row.reason for row in rows)
    names = dict.fromkeys(name for row in rows for name in row.values)
    heads = (f"source {fact}" if fact in names else fact for fact in facts)
    cells = ((*(getattr(row, f) for f in facts), *map(row.values.get, names)) for row in rows)
    return Table((*heads, *names), tuple(cells))


def steps_with_rows(steps: tuple[RowStep, ...]) -> dict[int, RowStep]:
    """The steps whose rows can be listed, by their places among all the steps, counted from 1."""
    return {at: step for at, step in enumerate(steps, 1) if step.operation in _WITH_ROWS}
