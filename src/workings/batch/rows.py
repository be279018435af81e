"""A file of questions, as people save it: JSON Lines, CSV or a workbook."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from workings.batch.lines import NOT_TEXT, json_lines, text_lines
from workings.core.errors import InputError
from workings.core.events import Emit, Notice
from workings.guest.readers.rules import DELIMITERS, Options, ReadError, format_of
from workings.guest.readers.signatures import check_signature

# How far down a header is looked for, below titles and notes.
HEAD_ROWS = 50
# In a file of one column, a comma is part of the question.
NO_DELIMITER = "\x1f"


@dataclass(frozen=True)
class Row:
    id: str | int
    question: str | None
    fault: str | None = None
    """Why it cannot be asked."""


@dataclass(frozen=True)
class _Entry:
    where: str
    fields: Mapping[str, Any]
    fault: str | None = None


_Cells: TypeAlias = tuple[str, Sequence[str] | csv.Error]


def read_rows(path: Path, encoding: str | None, emit: Emit) -> Iterator[Row]:
    """A row with no id gets its place among the rows, from 1."""
    try:
        check_signature(path, form := format_of(path.name) or "json-lines")
        match form:
            case "delimited":
                entries = _delimited(path, encoding or _guessed_encoding(path, emit))
            case "workbook":
                entries = _workbook(path, emit)
            case _:
                entries = _json_lines(path)
        for place, entry in enumerate(entries, 1):
            yield _row(place, entry)
    except ReadError as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _row(place: int, entry: _Entry) -> Row:
    given, question = entry.fields.get("id"), entry.fields.get("question")
    row_id = place if given in (None, "") else given if type(given) is int else str(given)
    if entry.fault:
        return Row(row_id, None, entry.fault)
    if not isinstance(question, str) or not question.strip():
        return Row(row_id, None, f'{entry.where} has no question. Give it as text in "question".')
    if NOT_TEXT.search(question):
        return Row(row_id, None, f"{entry.where} is not valid text. Save the file as UTF-8.")
    return Row(row_id, question.strip())


def _json_lines(path: Path) -> Iterator[_Entry]:
    for number, fields in json_lines(path):
        where = f"Line {number} of {path.name}"
        if isinstance(fields, InputError):
            yield _Entry(where, {}, str(fields))
        else:
            yield _Entry(where, {_name(key): value for key, value in fields.items()} | fields)


def _guessed_encoding(path: Path, emit: Emit) -> str:
    from workings.guest.readers.delimited import detect_encoding

    encoding = detect_encoding(path)
    if not encoding.startswith(("utf", "ascii")):
        remedy = "If its accents come out wrong, name its --encoding."
        emit(Notice(message=f"{path.name} is not UTF-8, and was read as {encoding}. {remedy}"))
    return encoding


def _delimited(path: Path, encoding: str) -> Iterator[_Entry]:
    lines = text_lines(path, encoding)
    # The header is known by its word, and so shows the delimiter too.
    for number, line in enumerate(islice(lines, HEAD_ROWS), 1):
        for delimiter in (NO_DELIMITER, *DELIMITERS):
            header = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])
            if _is_header(header):
                is_padded = any(cell.startswith(" ") for cell in header[1:])
                records = _records(path, lines, number, delimiter, is_padded=is_padded)
                return _under(header, records)
    raise _no_header(path)


def _records(
    path: Path, lines: Iterator[str], above: int, delimiter: str, *, is_padded: bool
) -> Iterator[_Cells]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_padded, strict=True)
    while True:
        first = reader.line_num + 1
        where = f"Line {above + first} of {path.name}"
        try:
            yield where, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if reader.line_num > first:
                # It has swallowed the rows after it, so it cannot fail alone.
                raise InputError(f"{where} opens a quote and does not close it. Fix it.") from None
            yield where, error


def _workbook(path: Path, emit: Emit) -> Iterator[_Entry]:
    from workings.guest.readers.cells import shown
    from workings.guest.readers.workbooks import read_workbook

    try:
        sheets = read_workbook(path, Options(), is_confined=False)
    except (ReadError, OSError):
        raise
    except Exception:  # Each parser has its own exceptions for a damaged file.
        raise InputError(f"{path} is damaged or not a workbook. Save it again.") from None
    found = False
    for sheet in sheets:
        rows = enumerate(sheet.rows, 1)
        if header := next((row for _, row in islice(rows, HEAD_ROWS) if _is_header(row)), None):
            found = True
            for note in sheet.notes:
                emit(Notice(message=f"{path.name}: {note}"))
            cells = ((f"Row {n} of {sheet.name}", list(map(shown, row))) for n, row in rows)
            yield from _under(header, cells)
    if not found:
        raise _no_header(path)


def _under(header: Sequence[str], records: Iterable[_Cells]) -> Iterator[_Entry]:
    names = list(map(_name, header))
    if max(names.count("question"), names.count("id")) > 1:
        raise InputError('Two columns are both named "question", or both "id". Rename one.')
    for where, cells in records:
        if isinstance(cells, csv.Error):
            yield _Entry(where, {}, f"{where} is not valid CSV: {cells}. Check its quotes.")
            continue
        cells = [cell.strip() for cell in cells]
        fields = dict(zip(names, cells, strict=False))
        if any(cells[len(names) :]):
            yield _Entry(where, fields, f"{where} has more cells than the header. Quote its text.")
        elif any(cells) and list(map(_name, cells)) != names:
            yield _Entry(where, fields)


def _is_header(cells: Sequence[str]) -> bool:
    return "question" in map(_name, cells)


def _name(heading: str) -> str:
    return heading.strip().strip('"').casefold()


def _no_header(path: Path) -> InputError:
    return InputError(
        f'{path} has no column named "question" in its first {HEAD_ROWS} rows. Add that heading.'
    )
