"""All that bears on a column from outside it."""

from dataclasses import dataclass
from datetime import timedelta

from .rules import Options


@dataclass(frozen=True)
class Setting:
    options: Options
    delimiter: str | None
    shown_mark: str | None
    """The decimal mark, if the table's cells show it."""
    shown_order: str | None
    """The date order, if the table's cells show it."""
    offsets: frozenset[timedelta]
    """Those from UTC, of all the table's times."""

    @property
    def mark(self) -> str | None:
        return self.options.decimal or self.shown_mark or self.options.before.decimal

    @property
    def order(self) -> str | None:
        return self.options.date_order or self.shown_order or self.options.before.date_order

    @property
    def is_continental(self) -> bool:
        return self.mark == "," or (self.mark is None and self.delimiter == ";")
