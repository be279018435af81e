"""One batch of one column, and the views of it that typing needs, each made once."""

import re
import unicodedata
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import GUARD, TRUE_POINT, bytes_of, shown, trimmed
from .dates import DateStyle, from_digits, to_datetime
from .numerals import shapes_of
from .rules import Options

_ISO_SHAPE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")


class Cells:
    def __init__(self, written: pa.Array, options: Options) -> None:
        self._written = written
        bare = trimmed(written)
        self.is_trimmed = bare is not written and not bare.equals(written)
        self.text = _unguarded(bare)
        self.guarded = None if self.text is bare else _first_changed(bare, self.text)
        """A cell that was written so that a spreadsheet would leave it alone."""
        if options.missing:
            is_marker = pc.is_in(self.text, pa.array(options.missing, pa.string()))
            self.text = pc.if_else(is_marker, "", self.text)
        self._moments: dict[DateStyle | None, pa.Array] = {}

    @property
    def verbatim(self) -> pa.Array:
        return pc.replace_substring(self._written, TRUE_POINT, ".")

    @cached_property
    def shapes(self) -> pa.DictionaryArray:
        return _encoded(shapes_of(self.text))

    @cached_property
    def distinct(self) -> pa.DictionaryArray:
        return self.text.dictionary_encode()

    @cached_property
    def composed(self) -> pa.Array:
        """The text with each accent joined to its letter, so that equal words compare equal."""
        if bytes_of(self.text)[0].max(initial=0) < 128:
            return self.text
        return self.mapped(lambda word: unicodedata.normalize("NFC", word), pa.string())

    def mapped(self, read: Callable[[str], Any], kind: pa.DataType) -> pa.Array:
        values = [read(shown(text)) for text in self.distinct.dictionary.to_pylist()]
        return pa.array(values, kind).take(self.distinct.indices)

    def moments(self, style: DateStyle | None) -> pa.Array:
        """The cells as timestamps, or null. With no style, numbers are read as dates."""
        if style not in self._moments:
            self._moments[style] = self._read_moments(style)
        return self._moments[style]

    def example(self, shape: int) -> str:
        return str(self.text[pc.index(self.shapes.indices, shape).as_py()].as_py())

    def of_shape(self, shape: int) -> pa.Array:
        return self.text.filter(pc.equal(self.shapes.indices, shape))

    def _read_moments(self, style: DateStyle | None) -> pa.Array:
        shapes = self.shapes.dictionary.to_pylist()
        if all(not shape or _ISO_SHAPE.fullmatch(shape) for shape in shapes):
            try:
                return without_empty(self.text).cast(pa.timestamp("us"))
            except pa.ArrowInvalid:
                pass
        read = (lambda text: to_datetime(text, style)) if style else from_digits
        return self.mapped(read, pa.timestamp("us"))


def without_empty(text: pa.Array) -> pa.Array:
    is_empty = np.diff(bytes_of(text)[1]) == 0
    return pc.if_else(is_empty, None, text) if is_empty.any() else text


def matching(cells: pa.Array, pattern: str) -> pa.Array:
    return cells.filter(pc.match_substring_regex(cells, pattern))


def first(cells: pa.Array) -> str | None:
    return str(cells[0].as_py()) if len(cells) else None


def _encoded(shapes: pa.Array) -> pa.DictionaryArray:
    """Dates and ids are mostly of one shape, which is far quicker to see than to hash."""
    text, starts = bytes_of(shapes)
    width = len(text) // max(len(shapes), 1)
    if width and np.array_equal(text[width:], text[:-width]) and (np.diff(starts) == width).all():
        return pa.DictionaryArray.from_arrays(np.zeros(len(shapes), np.int32), shapes[:1])
    return shapes.dictionary_encode()


def _unguarded(cells: pa.Array) -> pa.Array:
    text, starts = bytes_of(cells)
    # No guard lies between these, as figures and dates do.
    if text.min(initial=255) > ord("'") and text.max(initial=0) < ord("="):
        return cells
    heads = text.take(starts, mode="clip").tobytes()
    if not any(guard in heads for guard in b"='`"):
        return cells
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, GUARD, r"\1\2"))


def _first_changed(before: pa.Array, after: pa.Array) -> str | None:
    return first(before.filter(pc.not_equal(before, after)))
