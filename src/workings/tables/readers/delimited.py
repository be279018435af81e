"""Reading CSV and its relatives as a grid, with their encoding and dialect detected."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TextIO

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from workings.core.notes import Note, advice, sentences
from workings.tables.readers.cells import Row, bytes_of, in_batches, one_array
from workings.tables.readers.grids import Grid
from workings.tables.readers.header import value_kind
from workings.tables.readers.notes import Doubt, quoted
from workings.tables.readers.numerals import is_numeral
from workings.tables.readers.rules import DELIMITERS, MAX_COLUMNS, Options, ReadError, check_width

ENCODING_BYTES = 32_000_000
DIALECT_SAMPLE = 12_000
# The first block is short, since titles leave it to the slower parser.
FIRST_BLOCK, BLOCK = 100_000, 3_000_000
MAX_CELL = 2_000_000

_AS_TEXT = pyarrow.csv.ConvertOptions(
    column_types={f"f{at}": pa.string() for at in range(MAX_COLUMNS)}, check_utf8=False
)


@dataclass(frozen=True)
class Dialect:
    encoding: str
    delimiter: str
    quote: str | None = '"'
    escape: str | None = None
    padded: bool = False
    """A space follows each delimiter, even before a quote."""


def read_delimited(path: Path, options: Options) -> list[Grid]:
    encoding = options.encoding or detect_encoding(path)
    with open_text(path, encoding, "replace") as file:
        sample = file.read(DIALECT_SAMPLE)
        sample += file.readline(MAX_CELL)
    if sample.count("\0") > len(sample) / 10:
        raise ReadError(advice("it is not text; check its extension, or name its {--encoding}"))
    dialect = _detect_dialect(sample, encoding, options)
    grid = delimited_grid(path, dialect, trusts_quotes=bool(options.quote))
    if not (options.encoding or encoding.startswith("utf")):
        example = re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", sample)
        gives = f", which gives {quoted(example[0])}" if example else ""
        grid.notes.append(Note("encoding", f"Read the text as {encoding}{gives}.", "encoding"))
    if dialect.delimiter != "," and not options.delimiter:
        name = "tabs" if dialect.delimiter == "\t" else f'"{dialect.delimiter}"'
        grid.notes.append(Note("delimiter", f"Split the columns at {name}.", "delimiter"))
    if dialect.quote == "'" and not options.quote:
        grid.notes.append(Note("quote", "Read single quotes as enclosing a cell.", "quote"))
    if dialect.escape:
        text = 'Read \\" as a quote inside a cell, and \\\\ as one backslash.'
        grid.notes.append(Note("escapes", text))
    return [grid]


def delimited_grid(path: Path, dialect: Dialect, *, trusts_quotes: bool = False) -> Grid:
    """Its notes gain any doubt on its quotes once it has been read through."""
    notes: list[Note] = []

    def doubt(text: str) -> None:
        if not (trusts_quotes or any(note.code == "stray-quotes" for note in notes)):
            notes.append(Doubt("stray-quotes", text, "quote"))

    def batches() -> Iterator[pa.Table]:
        with open_text(path, dialect.encoding) as file:
            yield from _Parser(file, dialect, doubt)

    return Grid("", batches, notes=notes, delimiter=dialect.delimiter)


def detect_encoding(path: Path) -> str:
    with path.open("rb") as file:
        found = chardet.detect(
            file.read(ENCODING_BYTES + 1),
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            max_bytes=ENCODING_BYTES,
            exclude_encodings=["utf-16-be"],
        )
    name = codecs.lookup(found["encoding"] or "utf-8").name
    return "utf-8" if name == "ascii" else name


def open_text(path: Path, encoding: str, errors: str = "strict") -> TextIO:
    """Without its byte order mark, and with its line endings as they are."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    return path.open(encoding=codec, errors=errors, newline="")


def _detect_dialect(sample: str, encoding: str, options: Options) -> Dialect:
    named = re.match(r"sep=(.)[\r\n]", sample)
    # Eurostat's first column holds commas, as many on each line, and its columns part at tabs.
    tabs = {line.strip().count("\t") for line in sample.splitlines() if line.strip()}
    is_tabbed = len(tabs) == 1 and 0 not in tabs and '"' not in sample
    given = options.delimiter or (named[1] if named else "\t" if is_tabbed else None)
    found = None
    # It is slow even to import, and has nothing to decide among only commas and double quotes.
    if given or set(sample) & set(DELIMITERS + "'\\") - {","}:
        import clevercsv

        text, delimiters = sample.replace("\0", ""), list(given or DELIMITERS)
        if not (found := clevercsv.Detector().detect(text, delimiters=delimiters)) and not given:
            raise ReadError(advice("its separator is unclear; name it with {--delimiter}"))
    delimiter = given or (found and found.delimiter) or ","
    is_single = found and found.quotechar == "'" and _closes_single_quotes(sample, delimiter)
    quote = options.quote or ("'" if is_single else '"')
    escape = "\\" if found and found.escapechar == "\\" else None
    dialect = Dialect(encoding, delimiter, quote, escape, f"{delimiter} {quote}" in sample)
    if not given and _is_one_column_of_numbers(sample):
        return replace(dialect, delimiter=";")
    return replace(dialect, quote=None, escape=None) if quote == "none" else dialect


def _closes_single_quotes(sample: str, delimiter: str) -> bool:
    """The apostrophe of '-20.50 opens no quote, since none ever closes."""
    edge = re.escape(delimiter)
    closing = re.findall(rf"[^{edge}\r\n]'(?=[{edge}\r\n]|$)", sample)
    return 2 * len(closing) > len(re.findall(rf"(?:^|[{edge}\r\n]) ?'(?!')", sample))


def _is_one_column_of_numbers(sample: str) -> bool:
    """A lone heading over 1,5 and 2,25, whose commas are not separators."""
    heading, *lines = sample.strip().splitlines() or [""]
    has_commas = "," not in heading and any("," in line for line in lines)
    return has_commas and all(is_numeral(line) for line in lines if line)


def _without_equals(text: str, delimiter: str) -> str:
    """Drop the = of ="1,200.50", since quotes after it would not keep the cell together."""
    edge = re.escape(delimiter)
    return re.sub(rf'(?m)(^|{edge})=(?="[^"\n{edge}]*{edge}[^"\n]*"({edge}|\r?$))', r"\1", text)


def _keeping_backslashes(line: str, dialect: Dialect) -> str:
    r"""`\"` is an escape, but the backslashes of `C:\new` are text."""
    escapable = ("\\", dialect.quote, dialect.delimiter, "\r")
    return re.sub(r"\\(.)", lambda pair: pair[0] if pair[1] in escapable else f"\\{pair[0]}", line)


def _spans_rows(cell: str, delimiter: str, width: int) -> bool:
    """Whether a cell runs from a stray quote, such as a ditto mark, to one in a later row."""
    parts = re.split(rf"{re.escape(delimiter)}|\r\n?|\n", cell)
    breaks = len(re.findall(r"\r\n?|\n", cell))
    is_even = breaks > 0 and width > 1 and len(parts) - 1 == breaks * width
    # An inch mark that closes a ditto mark leaves the rows between them whole.
    if (
        breaks > 1
        and width > 1
        and "" in (parts[0], parts[-1])
        and abs(len(parts) - breaks * width) <= width
    ):
        return True
    # A ditto mark is alone in its cell, so a separator stands inside each of the two quotes.
    if breaks and width > 1 and parts[0] == parts[-1] == "":
        return is_even or delimiter in (cell[0], cell[-1])
    return is_even and any(map(value_kind, parts[1:-1]))


class _Parser:
    """A file's rows, a block at a time: by Arrow where they are regular, or else by `csv`."""

    def __init__(self, file: TextIO, dialect: Dialect, doubt: Callable[[str], None]) -> None:
        self._file, self._dialect, self._doubt = file, dialect, doubt
        self._rows = self._width = 0
        edge, quote = re.escape(dialect.delimiter), re.escape(dialect.quote or "\0")
        enclosed = rf"{quote}((?:[^{quote}]|{quote}{quote})*+){quote}"
        self._cell = re.compile(rf" *{enclosed}[^\S{edge}]*(?={edge}|\Z)|[^{edge}]*")

    def __iter__(self) -> Iterator[pa.Table]:
        size = FIRST_BLOCK
        while block := self._file.read(size) + self._file.readline():
            size, regular = BLOCK, self._regular(block)
            has_quotes = bool(self._dialect.quote and self._dialect.quote in block)
            is_sound = regular and not (has_quotes and self._swallowing_row(regular))
            for batch in [regular] if regular and is_sound else in_batches(self._records(block)):
                check_width(batch.num_columns)
                if has_quotes and not is_sound and (number := self._swallowing_row(batch)):
                    self._doubt(
                        f"A cell of row {number:,} seems to hold whole rows, between stray quotes."
                    )
                yield batch
                self._rows, self._width = self._rows + len(batch), batch.num_columns

    def _regular(self, block: str) -> pa.Table | None:
        """The block, if its rows are all of one length and its quotes only enclose cells."""
        dialect, quote = self._dialect, self._dialect.quote
        if dialect.padded or dialect.escape or not dialect.delimiter.isascii():
            return None
        data = block.encode() if block.endswith(("\n", "\r")) else f"{block}\n".encode()
        if quote and quote in block and not self._has_plain_quotes(data):
            return None
        try:
            batch = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, autogenerate_column_names=True
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=dialect.delimiter,
                    quote_char=quote or False,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                _AS_TEXT,
            )
        except pa.ArrowInvalid:
            return None
        return batch.rename_columns([str(at) for at in range(batch.num_columns)])

    def _has_plain_quotes(self, data: bytes) -> bool:
        edge, quote = (
            rf"\x{ord(c):02x}" for c in (self._dialect.delimiter, self._dialect.quote or '"')
        )
        cell = rf"(?:{quote}(?:[^{quote}]|{quote}{quote})*{quote}|[^{quote}{edge}\r\n]*)"
        text = pa.array([data], pa.binary())
        return bool(pc.match_substring_regex(text, rf"\A(?:{cell}[{edge}\r\n])*\z")[0].as_py())

    def _records(self, block: str) -> Iterator[Row]:
        """The block's rows. The last may end further on in the file."""
        dialect, text, taken = self._dialect, io.StringIO(block, newline=""), list[str]()

        def lines() -> Iterator[str]:
            for line in chain(text, iter(self._file.readline, "")):
                taken.append(line)
                line = _keeping_backslashes(line, dialect) if dialect.escape else line
                yield _without_equals(line, dialect.delimiter) if '="' in line else line

        csv.field_size_limit(MAX_CELL)
        records = csv.reader(
            lines(),
            delimiter=dialect.delimiter,
            quotechar=dialect.quote,
            quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
            escapechar=dialect.escape,
            skipinitialspace=dialect.padded,
            # Otherwise a quote that is never closed swallows the rows after it.
            strict=True,
        )
        number = self._rows
        while text.tell() < len(block):
            number += 1
            taken.clear()
            try:
                row = next(records)
            except csv.Error as error:
                row = self._loosely(taken, number, error)
            if taken[1:] and (rows := self._between_dittos(taken)):
                self._doubt(f"Kept the ditto mark in row {number:,} as text, and any after it.")
                number += len(rows) - 1
                yield from rows
            else:
                self._width = len(row) or self._width
                yield row

    def _loosely(self, lines: list[str], number: int, error: csv.Error) -> Row:
        """A row with more after a closing quote: white space, or the rest of `"Up" or down`."""
        text, quote = "".join(lines).rstrip("\r\n"), self._dialect.quote or '"'
        row, at = [], 0
        while at <= len(text) and (cell := self._cell.match(text, at)):
            row.append(cell[0] if cell[1] is None else cell[1].replace(quote * 2, quote))
            at = cell.end() + 1
            is_stray = cell[1] is None and cell[0].startswith(quote)
            if len(cell[0]) > MAX_CELL or (is_stray and (lines[1:] or cell[0].count(quote) % 2)):
                remedy = "mend that cell, or {pass --quote none} to read quotes as ordinary text"
                cause = f"its quotes do not pair up from row {number:,} on ({error});"
                raise ReadError(sentences(cause, advice(remedy)))
            if is_stray:
                self._doubt(f"Kept the quotes of {quoted(cell[0])} in row {number:,} as text.")
        return row

    def _between_dittos(self, lines: list[str]) -> list[Row]:
        """The lines as rows, if all are whole and a ditto mark seemed to open and close a cell."""
        rows = [line.rstrip("\r\n").split(self._dialect.delimiter) for line in lines]
        is_whole = all(len(row) == self._width > 1 for row in rows)
        quote = self._dialect.quote
        return rows if is_whole and quote in rows[0] and quote in rows[-1] else []

    def _swallowing_row(self, batch: pa.Table) -> int | None:
        """The number of a row that has a cell with other rows inside it."""
        for cells in map(one_array, batch.columns):
            if bytes_of(cells)[0].min(initial=127) > ord("\r"):
                continue
            broken = pc.match_substring_regex(cells, "[\r\n]").fill_null(False)
            for at, cell in zip(
                np.flatnonzero(broken), cells.filter(broken).to_pylist(), strict=True
            ):
                if _spans_rows(cell, self._dialect.delimiter, batch.num_columns):
                    return self._rows + int(at) + 1
        return None
