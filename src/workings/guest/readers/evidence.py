"""What a column's cells show about its type, gathered a batch at a time."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import MISSING, TRUE_POINT, bytes_of, shown, trimmed
from .dates import ORDERS, date_parts, from_digits, to_datetime
from .numerals import Numeral, is_blank_amount, numeral, shapes_of
from .rules import Options

# Past this many shapes that are neither numbers nor dates, a column is text for good.
MAX_STRAY_SHAPES = 200
BOOLEANS = {"true": True, "false": False}

# "Sales to date" holds amounts.
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(?<!to.)(date|datum|fecha)(?![a-z]))|[a-z](?<!To)Date\b")
_TIMELY_NAME = re.compile(
    r"(?i)(?<![a-z])(day|week|month|period|time|when|due|start|end|since|dob|[a-z]{3,}ed|at|on)$"
)
_ISO_SHAPE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")


class Cells:
    """One batch of one column, and the views of it that typing needs, each made once."""

    def __init__(self, written: pa.Array, options: Options) -> None:
        self._written = written
        self.text = trimmed(written)
        self.is_trimmed = self.text is not written and not self.text.equals(written)
        if options.missing:
            is_marker = pc.is_in(self.text, pa.array(options.missing, pa.string()))
            self.text = pc.if_else(is_marker, "", self.text)
        self._moments: dict[str | None, pa.Array] = {}

    @property
    def verbatim(self) -> pa.Array:
        return pc.replace_substring(self._written, TRUE_POINT, ".")

    @cached_property
    def shapes(self) -> pa.DictionaryArray:
        return shapes_of(self.text).dictionary_encode()

    @cached_property
    def distinct(self) -> pa.DictionaryArray:
        return self.text.dictionary_encode()

    @cached_property
    def composed(self) -> pa.Array:
        """The text with each accent joined to its letter, so that equal words compare equal."""
        if bytes_of(self.text)[0].max(initial=0) < 128:
            return self.text
        words = self.distinct.dictionary.to_pylist()
        words = [unicodedata.normalize("NFC", shown(word)) for word in words]
        return pa.array(words, pa.string()).take(self.distinct.indices)

    def moments(self, order: str | None) -> pa.Array:
        """The cells as timestamps, or null. With no order, numbers are read as dates."""
        if order not in self._moments:
            self._moments[order] = self._read_moments(order)
        return self._moments[order]

    def example(self, shape: int) -> str:
        return str(self.text[pc.index(self.shapes.indices, shape).as_py()].as_py())

    def _read_moments(self, order: str | None) -> pa.Array:
        shapes = self.shapes.dictionary.to_pylist()
        if all(not shape or _ISO_SHAPE.fullmatch(shape) for shape in shapes):
            try:
                return without_empty(self.text).cast(pa.timestamp("us"))
            except pa.ArrowInvalid:
                pass

        def moment(text: str) -> datetime | None:
            return to_datetime(shown(text), order) if order else from_digits(shown(text))

        values = list(map(moment, self.distinct.dictionary.to_pylist()))
        return pa.array(values, pa.timestamp("us")).take(self.distinct.indices)


def without_empty(text: pa.Array) -> pa.Array:
    is_empty = np.diff(bytes_of(text)[1]) == 0
    return pc.if_else(is_empty, None, text) if is_empty.any() else text


@dataclass
class Evidence:
    name: str
    counts: Counter[str] = field(default_factory=Counter)
    """Cells by sort: number, date, boolean, marker (such as n/a) or stray."""
    examples: dict[str, str] = field(default_factory=dict)
    """The first cell of each sort."""
    numerals: dict[Numeral, str] = field(default_factory=dict)
    """Each form of number, with a cell that has it."""
    date_shapes: set[str] = field(default_factory=set)
    misfits: dict[str, str] = field(default_factory=dict)
    """For each date order that is ruled out, the cell that did it."""
    order_matters: str | None = None
    """A cell that is a different date in each order."""
    may_be_serial: bool = True
    has_time: bool = False
    trimmed: bool = False
    composed: bool = False
    is_prose: bool = False

    @property
    def is_named_date(self) -> bool:
        return bool(_DATE_NAME.search(self.name))

    def observe(self, cells: Cells, asked: str | None) -> None:
        self.trimmed |= cells.is_trimmed
        if not self.is_prose or asked:
            self._sort(cells, asked)
        if self.counts["stray"] and cells.composed is not cells.text:
            plain = pc.replace_substring(cells.text, TRUE_POINT, ".")
            self.composed |= not cells.composed.equals(plain)

    def _sort(self, cells: Cells, asked: str | None) -> None:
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
        if sorts["date"]:
            self._check_dates(cells, sorts["date"])
        self.may_be_serial &= bool(
            asked == "date" or self.is_named_date or _TIMELY_NAME.search(self.name)
        )
        if self.may_be_serial and sorts["number"]:
            moments = cells.moments(None)
            self.may_be_serial = len(moments) - moments.null_count == sorts["number"]
            self._check_time(moments)

    def _sort_of(self, shape: str, cells: Cells, index: int) -> str:
        if form := numeral(shape):
            if form not in self.numerals:
                self.numerals[form] = cells.example(index)
            return "number"
        if date_parts(shape):
            self.date_shapes.add(shape)
            return "date"
        if shape.lower() in BOOLEANS:
            return "boolean"
        return "marker" if shape.lower() in MISSING or is_blank_amount(shape) else "stray"

    def _check_dates(self, cells: Cells, expected: int) -> None:
        has_order = any("first" in (date_parts(shape) or ()) for shape in self.date_shapes)
        readings = [cells.moments(order if has_order else ORDERS[0]) for order in ORDERS]
        for order, moments in zip(ORDERS, readings, strict=True):
            if len(moments) - moments.null_count < expected and order not in self.misfits:
                unread = cells.text.filter(moments.is_null()).to_pylist()
                self.misfits[order] = next(filter(date_parts, unread))
        for moments in readings if has_order else readings[:1]:
            self._check_time(moments)
        if has_order and not self.order_matters:
            differing = cells.text.filter(pc.not_equal(*readings))
            self.order_matters = differing[0].as_py() if len(differing) else None

    def _check_time(self, moments: pa.Array) -> None:
        if not self.has_time:
            days = moments.cast(pa.date32(), safe=False).cast(moments.type)
            self.has_time = pc.not_equal(moments, days).true_count > 0
