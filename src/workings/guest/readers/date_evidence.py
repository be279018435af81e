"""What a column's dates show about the way they were written."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from .dates import AS_OF, ORDERS, ZONE, DateStyle, date_parts, month_parts, offset_of, to_datetime
from .views import Cells, first, matching

# A converted date that is past the 12th, or an unconverted one that either order could have read.
_UNSWAPPED = r"^\d{4}-\d\d-(1[3-9]|[23]\d)|^(0?\d|1[0-2])[-/.](0?\d|1[0-2])[-/.]\d\d"


@dataclass
class DateEvidence:
    shapes: set[str] = field(default_factory=set)
    misfits: dict[str, str] = field(default_factory=dict)
    """For each order that is ruled out, the cell that did it."""
    order_matters: dict[str, str] = field(default_factory=dict)
    """For each order, a cell that it reads otherwise than day first."""
    ends: dict[str, list[datetime]] = field(default_factory=dict)
    """The first and the last date in each order."""
    years: dict[str, set[int]] = field(default_factory=dict)
    """The last two digits of the years in each order, if some years have no more."""
    offsets: set[timedelta] = field(default_factory=set)
    as_of: dict[str, str] = field(default_factory=dict)
    """For each order, a cell whose two dates are in different months."""
    months: dict[str, dict[str, str]] = field(default_factory=dict)
    """Each label such as Jan-25, with its parts."""
    has_time: bool = False
    may_be_swapped: bool = True
    """A spreadsheet set to the other order converts, wrongly, just the dates that it can."""
    swappable: str | None = None
    """A converted date that would be another if its day and month had changed places."""

    @property
    def spellings(self) -> list[dict[str, str]]:
        return [date_parts(shape) or {} for shape in sorted(self.shapes)]

    @property
    def is_numeric(self) -> bool:
        """Whether the order of day, month and year has to be worked out."""
        return any("first" in parts for parts in self.spellings)

    @property
    def orders(self) -> list[str]:
        """The orders in which every cell is a date."""
        return [order for order in self.candidates if order not in self.misfits]

    @property
    def candidates(self) -> tuple[str, ...]:
        numeric = [parts for parts in self.spellings if "first" in parts]
        is_even = bool(numeric) and all(len(p["first"]) == len(p["year"]) == 2 for p in numeric)
        return ORDERS if is_even else ORDERS[:2]

    def span(self, order: str) -> timedelta:
        return self.ends[order][-1] - self.ends[order][0]

    def observe(self, cells: Cells, expected: int) -> None:
        is_numeric = self.is_numeric
        readings = {
            order: cells.moments(DateStyle(order if is_numeric else ORDERS[0]))
            for order in self.candidates
        }
        for order, moments in readings.items():
            if len(moments) - moments.null_count < expected and order not in self.misfits:
                unread = cells.text.filter(moments.is_null()).to_pylist()
                self.misfits[order] = next(filter(date_parts, unread))
            if is_numeric or order == ORDERS[0]:
                self.check_time(moments)
            if is_numeric and (
                cell := first(cells.text.filter(pc.not_equal(moments, readings["dmy"])))
            ):
                self.order_matters.setdefault(order, cell)
            if any(len(parts["year"]) == 2 for parts in self.spellings):
                self._observe_years(order, moments.drop_null())
        if self.may_be_swapped:
            self._observe_swaps(cells.text)
        if any("zone" in parts for parts in self.spellings):
            ending = rf"(?i):\d\d(?:[.,]\d+)?\s?(?:[ap]\.?m\.?)? ?(?P<zone>{ZONE})$"
            zones = pc.struct_field(pc.extract_regex(cells.text, ending), "zone")
            self.offsets.update(map(offset_of, zones.unique().drop_null().to_pylist()))
        if any("as_of" in parts for parts in self.spellings):
            self._observe_second_dates(matching(cells.distinct.dictionary, AS_OF).to_pylist())

    def observe_months(self, cells: Cells) -> None:
        for text in cells.distinct.dictionary.to_pylist():
            if parts := month_parts(text):
                self.months[text] = parts

    def check_time(self, moments: pa.Array) -> None:
        if not self.has_time:
            days = moments.cast(pa.date32(), safe=False).cast(moments.type)
            self.has_time = pc.not_equal(moments, days).true_count > 0

    def _observe_swaps(self, text: pa.Array) -> None:
        # The first few cells settle it for nearly every column.
        self.may_be_swapped = not any(
            len(matching(part, _UNSWAPPED)) for part in (text[:500], text)
        )
        if self.may_be_swapped and not self.swappable:
            converted = matching(text, r"^\d{4}-\d\d-\d\d").unique().to_pylist()
            self.swappable = next((cell for cell in converted if cell[5:7] != cell[8:10]), None)

    def _observe_years(self, order: str, moments: pa.Array) -> None:
        if len(moments):
            ends = [*self.ends.get(order, ()), *pc.min_max(moments).as_py().values()]
            self.ends[order] = [min(ends), max(ends)]
            years = pc.year(moments).unique().to_pylist()
            self.years.setdefault(order, set()).update(year % 100 for year in years)

    def _observe_second_dates(self, cells: list[str]) -> None:
        for cell in cells:
            for order in self.orders:
                days = (
                    to_datetime(part, DateStyle(order))
                    for part in re.split(AS_OF, cell.rstrip(")"))
                )
                if len({(day.year, day.month) for day in days if day}) > 1:
                    self.as_of.setdefault(order, cell)
