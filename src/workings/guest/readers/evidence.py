"""What a column's cells show about its type, gathered a batch at a time."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import ERRORS, MISSING, TRUE_POINT
from .date_evidence import DateEvidence
from .dates import date_parts, month_parts
from .durations import duration_parts
from .names import names_date, names_moment
from .numerals import Numeral, is_blank_amount, numeral
from .views import Cells, first, matching

# Past this many shapes that are neither numbers nor dates, a column is text for good.
MAX_STRAY_SHAPES = 200
BOOLEANS = {"true": True, "false": False}


@dataclass
class Evidence:
    name: str
    counts: Counter[str] = field(default_factory=Counter)
    """Cells by sort: number, date, month, duration, boolean, marker (such as n/a) or stray."""
    examples: dict[str, str] = field(default_factory=dict)
    """The first cell of each sort."""
    error: str | None = None
    """A marker that a failed formula left, such as #REF!."""
    numerals: dict[Numeral, str] = field(default_factory=dict)
    """Each form of number, with a cell that has it."""
    unsided: str | None = None
    """An amount other than zero that is marked neither as a debit nor as a credit."""
    padded: str | None = None
    """A number such as 4000.10, whose last zero a plain decimal would not have."""
    twin: str | None = None
    """Such a number that the column also has without its zero."""
    dates: DateEvidence = field(default_factory=DateEvidence)
    durations: dict[str, str] = field(default_factory=dict)
    """Each shape that may be a length of time, with a cell that has it."""
    passes_midnight: bool = False
    passes_sixty: bool = False
    may_be_serial: bool = True
    guarded: str | None = None
    trimmed: bool = False
    composed: bool = False
    is_prose: bool = False

    def observe(self, cells: Cells, asked: str | None) -> None:
        self.trimmed |= cells.is_trimmed
        self.guarded = self.guarded or cells.guarded
        if not self.is_prose or asked:
            self._examine(cells, self._sort(cells, asked), asked)
        if self.counts["stray"] and cells.composed is not cells.text:
            plain = pc.replace_substring(cells.text, TRUE_POINT, ".")
            self.composed |= not cells.composed.equals(plain)

    def _sort(self, cells: Cells, asked: str | None) -> Counter[str]:
        sorts: Counter[str] = Counter()
        stray_shapes = 0
        tally = np.bincount(cells.shapes.indices.to_numpy()).tolist()
        for index, shape in enumerate(cells.shapes.dictionary.to_pylist()):
            if not shape:
                continue
            sort = self._sort_of(shape, cells, index)
            sorts[sort] += tally[index]
            if sort not in self.examples:
                self.examples[sort] = cells.example(index)
            stray_shapes += sort == "stray"
            if stray_shapes > MAX_STRAY_SHAPES and not asked:
                break
        self.counts += sorts
        self.is_prose = stray_shapes > MAX_STRAY_SHAPES or sorts["stray"] > len(cells.text) / 2
        return sorts

    def _sort_of(self, shape: str, cells: Cells, index: int) -> str:
        if form := numeral(shape):
            if form not in self.numerals:
                self.numerals[form] = cells.example(index)
            if not (form.side or self.unsided):
                self.unsided = first(matching(cells.of_shape(index), "[1-9]"))
            return "number"
        if date_parts(shape):
            self.dates.shapes.add(shape)
            return "date"
        if month_parts(shape):
            return "month"
        if duration_parts(shape):
            if shape not in self.durations:
                self.durations[shape] = cells.example(index)
            return "duration"
        if shape.lower() in BOOLEANS:
            return "boolean"
        if shape.lower() in ERRORS:
            self.error = self.error or shape
        return "marker" if shape.lower() in MISSING or is_blank_amount(shape) else "stray"

    def _examine(self, cells: Cells, sorts: Counter[str], asked: str | None) -> None:
        """Look at the cells themselves, for what their shapes hide."""
        if sorts["date"]:
            self.dates.observe(cells, sorts["date"])
        if sorts["month"] and not self.is_prose:
            self.dates.observe_months(cells)
        if sorts["duration"]:
            late = r"^(24:([1-9]|0[1-9])|2[5-9]:|[3-9]\d:|\d{3,}:)"
            self.passes_midnight |= bool(first(matching(cells.distinct.dictionary, late)))
            self.passes_sixty |= bool(first(matching(cells.distinct.dictionary, ":[6-9]")))
        if sorts["number"]:
            self._check_zeros(cells.text)
        self.may_be_serial &= asked == "date" or names_date(self.name) or names_moment(self.name)
        if self.may_be_serial and sorts["number"]:
            moments = cells.moments(None)
            self.may_be_serial = len(moments) - moments.null_count == sorts["number"]
            self.dates.check_time(moments)

    def _check_zeros(self, text: pa.Array) -> None:
        places = {len(form.digits.partition(".")[2]) for form in self.numerals} - {0}
        if self.twin or not places or (self.padded and len(places) == 1):
            return
        padded = matching(text.filter(pc.ends_with(text, "0")), r"\.\d+0$")
        self.padded = self.padded or first(padded)
        if len(padded) and len(places) > 1:
            self.twin = first(padded.filter(pc.is_in(pc.utf8_rtrim(padded, "0"), text)))
