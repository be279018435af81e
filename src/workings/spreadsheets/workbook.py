"""Runs as one workbook: their tables, their charts and their workings."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

from workings.core.execution import Artifact
from workings.core.files import write_file
from workings.core.values import Table
from workings.spreadsheets.book import Book, unit_of
from workings.spreadsheets.entry import Entry
from workings.spreadsheets.formats import Formats
from workings.spreadsheets.layout import tables_in
from workings.spreadsheets.record import write_record


def write_workbook(
    path: Path, entries: Sequence[Entry], front: Mapping[str, Table] | None = None
) -> None:
    """Write, or replace, a workbook.

    The tables of `front` come first, and may hold whole answers, which keep their units. They
    are taken to show each run that has a single figure, which then gets no sheet of its own.
    """
    read = {
        name: (table, entry)
        for entry in entries
        for name, table in (entry.live.sheets if entry.live else {}).items()
    }
    book = Book(reserved=read)
    for name, table in (front or {}).items():
        book.table(book.sheet(name), table, Formats())
    written = []
    for entry in entries:
        sheets = list(_write_answer(book, entry, skip_figure=bool(front)))
        left_out = [one.name for one in entry.run.artifacts if not _write_chart(book, entry, one)]
        notes = [f"The program also made {name}, which is not in this file." for name in left_out]
        written.append(
            (replace(entry, run=entry.run.but(notes=(*entry.run.notes, *notes))), sheets)
        )
    for name, (table, entry) in read.items():
        book.table(book.sheet(name, reserved=True), table, Formats(units=_units(entry)))
    write_record(book, written)
    write_file(path, book.finished())


def _write_answer(book: Book, entry: Entry, *, skip_figure: bool) -> Iterator[str]:
    if (answer := entry.run.answer) is None:
        return
    formats = Formats(entry.run.program or "", _units(entry), unit_of(answer))
    for name, table in tables_in(entry.live.answer if entry.live else answer.value):
        if skip_figure and not entry.live and table == Table(("answer",), ((answer.value,),)):
            continue
        # A sheet's name is short, and what tells two apart must not be cut off.
        sheet = book.sheet(f"{entry.title[:14]} {name}" if name else entry.title or "Answer")
        book.table(sheet, table, formats)
        yield sheet.name


def _write_chart(book: Book, entry: Entry, artifact: Artifact) -> bool:
    content = artifact.content
    if not content and artifact.path:
        with suppress(OSError):
            content = artifact.path.read_bytes()
    return book.picture(f"{entry.title[:14]} {PurePath(artifact.name).stem}", content)


def _units(entry: Entry) -> dict[str, str]:
    """A column whose unit differs between the inputs has none."""
    pairs = {pair for source in entry.sources for pair in source.units.items()}
    names = [name for name, _ in pairs]
    return {name: unit for name, unit in pairs if names.count(name) == 1}
