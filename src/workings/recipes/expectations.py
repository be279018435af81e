"""What a recipe expects of a table: what the saved programs rely on, and what is worth watching."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from workings.analysis.queries import Query
from workings.core.run import Run
from workings.core.table_shape import ColumnShape, TableShape
from workings.core.values import Table
from workings.recipes.recipe import Column, ExpectedTable

# In a table this short, a column may be free of repeats by chance.
FEW_ROWS = 20

_BY_POSITION = re.compile(r"\.iloc\[[^\]]*,|\.iat\[|\.columns\[|\bdf\.(values|to_numpy)\b|#\d")
_EVERY_COLUMN = re.compile(
    r"\.columns\b(?! *=)|select_dtypes|numeric_only|\.(describe|melt)\("
    r"|\.(drop_duplicates|duplicated|dropna)\(\)|\bdf\.(sum|mean|min|max|corr|count|isna|isnull)\("
)
_EVERY_TABLE = re.compile(r"\btables\b(?!\[['\"])")
_KEY_NAME = re.compile(
    r"(?i)(^|[\W_])(id|no|nr|num|number|key|ref|reference|code|sku|#)\.?$|(?-i:[a-z]I[dD])$"
    r"|^(invoice|order|entry|voucher|transaction|txn)$"
)


@dataclass(frozen=True)
class Use:
    """A run's use of one table. In doubt it relies on more, which costs a stop and not a figure."""

    run: Run
    table: TableShape
    is_first: bool

    @property
    def as_df(self) -> bool:
        return self.is_first and self._mentions("df")

    @property
    def reads_it(self) -> bool:
        # A follow-up may reach it through a variable of an earlier turn.
        is_any = self.run.follows or _EVERY_TABLE.search(self._program)
        return bool(self.as_df or self._mentions(self.table.name) or is_any)

    @property
    def by_position(self) -> bool:
        is_formula = self.run.language not in ("python", "sql")
        return is_formula or bool(_BY_POSITION.search(self._program))

    @cached_property
    def columns(self) -> set[str]:
        names = {column.name for column in self.table.columns}
        is_sql = self.run.language == "sql"
        takes_all = (
            Query(self._program).takes_every_column
            if is_sql
            else _EVERY_COLUMN.search(self._program)
        )
        if takes_all or self.by_position:
            return names
        seen = {name for step in self.run.row_steps for name in step.columns}
        if self.run.answer and isinstance(self.run.answer.value, Table):
            seen.update(self.run.answer.value.columns)
        return {name for name in names if name in seen or self._mentions(name)}

    @property
    def _program(self) -> str:
        return self.run.program or ""

    def _mentions(self, name: str) -> bool:
        escaped = (
            repr(name)[1:-1],
            *(name.replace(q, w) for q in "'\"" for w in (q * 2, f"\\{q}")),
        )
        spellings = "|".join(map(re.escape, {name, *escaped}))
        flags = 0 if self.run.language == "python" else re.IGNORECASE
        return bool(re.search(rf"(?<!\w)({spellings})(?!\w)", self._program, flags))


def expectation(uses: Sequence[Use]) -> ExpectedTable | None:
    """Of a table as the first of these saw it. None if no program reads it."""
    table, uses = uses[0].table, [use for use in uses if use.reads_it]
    if not uses:
        return None
    relied_on = set[str]().union(*(use.columns for use in uses))
    key = next((column.name for column in table.columns if _is_key(column, table)), None)
    return ExpectedTable(
        name=table.name,
        rows=table.rows,
        is_df=any(use.as_df for use in uses),
        by_position=any(use.by_position for use in uses),
        keys=(key,) if key else (),
        columns={c.name: _column(c, table) for c in table.columns if c.name in relied_on},
        categories={
            c.name: " ".join(c.categories)
            for c in table.columns
            if c.name != key and _holds_categories(c, table, c.name in relied_on)
        },
    )


def _column(column: ColumnShape, table: TableShape) -> Column:
    return Column(
        type=column.type if column.blanks < table.rows else None,
        date_order=column.date_order,
        unit=column.unit,
        blanks=column.blanks,
    )


def _is_key(column: ColumnShape, table: TableShape) -> bool:
    leads = column is table.columns[0] and column.type == "text" and table.rows > FEW_ROWS
    return column.is_unique and bool(leads or _KEY_NAME.search(column.name))


def _holds_categories(column: ColumnShape, table: TableShape, is_relied_on: bool) -> bool:
    distinct, filled = len(column.categories), table.rows - column.blanks
    repeats = distinct < filled if table.rows <= FEW_ROWS else 2 * distinct <= filled
    return distinct > 0 and (repeats or is_relied_on)
