"""Runs as one workbook: their tables, their charts and their workings."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

from workings.core.execution import Artifact
from workings.core.files import write_file
from workings.core.sources import Source
from workings.core.values import Table, Value, plain_form
from workings.render.formats import Formats, units_of
from workings.render.spreadsheets.book import HEADER, MAX_TEXT, Book, unit_of
from workings.render.spreadsheets.cells import Formula, WorkbookRun
from workings.render.spreadsheets.totals import Totals
from workings.render.tables import tables_in
from workings.render.view import InputView, RunView, run_view
from workings.render.wording import clipped

WIDTHS = (14, 84, 66)
MAX_VALUE = 200

Row = tuple[Value, ...]


def write_workbook(
    path: Path, entries: Sequence[WorkbookRun], front: Mapping[str, Table] | None = None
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
    written, source_rows = [], [_source_sheets(book, entry) for entry in entries]
    for entry, rows in zip(entries, source_rows, strict=True):
        sheets = list(_write_answer(book, entry, rows, skip_figure=bool(front)))
        left_out = [one.name for one in entry.run.artifacts if not _write_chart(book, entry, one)]
        notes = [f"The program also made {name}, which is not in this file." for name in left_out]
        written.append(
            (replace(entry, run=entry.run.but(notes=(*entry.run.notes, *notes))), sheets)
        )
    for name, (table, entry) in read.items():
        book.table(book.sheet(name, reserved=True), table, Formats(units=units_of(entry.sources)))
    _write_workings(book, written)
    for entry, rows in zip(entries, source_rows, strict=True):
        for name, table in rows.items():
            formats = Formats(units=units_of(entry.sources))
            book.table(book.sheet(name, reserved=True), table, formats)
    write_file(path, book.finished())


def _write_answer(
    book: Book, entry: WorkbookRun, source_rows: Mapping[str, Table], *, skip_figure: bool
) -> Iterator[str]:
    if (answer := entry.run.answer) is None:
        return
    formats = Formats(entry.run.program or "", units_of(entry.sources), unit_of(answer))
    titles, totals = _titles(entry), _totals(entry, source_rows)
    for name, table in tables_in(entry.live.answer if entry.live else answer.value, _plain):
        if skip_figure and not entry.live and table == Table(("answer",), ((answer.value,),)):
            continue
        # A sheet's name is short, and what tells two apart must not be cut off.
        sheet = book.sheet(f"{entry.title[:14]} {name}" if name else entry.title or "Answer")
        table, last = totals.added_to(table, len(titles) + 2) if titles else (table, ())
        book.table(sheet, table, formats, titles, last)
        yield sheet.name


def _titles(entry: WorkbookRun) -> list[str]:
    """For a question about tables. A formula's cells keep the places that it was evaluated in."""
    if entry.live or not (entry.sources and entry.run.question):
        return []
    return [entry.run.question, " ".join(map(_described, entry.sources)), ""]


def _described(source: Source) -> str:
    units = " and ".join(dict.fromkeys(unit for unit in source.units.values() if unit != "%"))
    amounts = f"{units} {source.scale}s".strip() if source.scale else units
    return f"From {source.own_name}{f', in {amounts}' * bool(amounts)}."


def _totals(entry: WorkbookRun, sheets: Mapping[str, Table]) -> Totals:
    found = entry.source_rows
    if found and len(sheets) == 1 and sum(row.times == 1 for row in found.rows) == found.total:
        return Totals(entry.run, *next(iter(sheets.items())))
    return Totals(entry.run, "", None)


def _source_sheets(book: Book, entry: WorkbookRun) -> dict[str, Table]:
    tables, sheets = entry.source_rows.by_table() if entry.source_rows else {}, {}
    for name, table in tables.items():
        rows = (tuple(c[:MAX_TEXT] if isinstance(c, str) else c for c in row) for row in table.rows)
        name = "Source rows" if len(tables) == 1 else f"Source rows {name}"
        sheets[book.reserve(name)] = Table(table.columns, tuple(rows))
    return sheets


def _plain(value: Value) -> Value:
    return value if isinstance(value, Formula) else plain_form(value)


def _write_chart(book: Book, entry: WorkbookRun, artifact: Artifact) -> bool:
    content = artifact.content
    if not content and artifact.path:
        with suppress(OSError):
            content = artifact.path.read_bytes()
    return book.picture(f"{entry.title[:14]} {PurePath(artifact.name).stem}", content)


def _write_workings(book: Book, entries: Sequence[tuple[WorkbookRun, Sequence[str]]]) -> None:
    """Each entry comes with the names of its sheets."""
    sheet = book.sheet("Workings")
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    for column, width in enumerate(WIDTHS):
        sheet.set_column(column, column, width)
    row = 0
    for entry, sheets in entries:
        for column, text in enumerate(("Run", entry.run.id, entry.title or " ")):
            book.cell(sheet, row, column, text[:MAX_TEXT], **HEADER)
        row += 1
        for label, rows in _sections(entry, sheets).items():
            looks = {"text_wrap": True, "valign": "top", "align": "left"}
            looks |= {"font_name": "Consolas"} if label == "Program" else {}
            for at, cells in enumerate(rows):
                book.cell(sheet, row, 0, "" if at else label, bold=True, valign="top")
                for column, cell in enumerate(cells, 1):
                    cell = cell[:MAX_TEXT] if isinstance(cell, str) else cell
                    book.cell(sheet, row, column, cell, "", **looks)
                row += 1
        row += 1


def _sections(entry: WorkbookRun, sheets: Sequence[str]) -> dict[str, list[Row]]:
    inputs = [InputView.of(one) for one in entry.sources]
    view = run_view(entry.run, inputs=inputs, review=entry.review, max_rows=0)
    return {
        "Question": _lines(view.question),
        view.outcome: [_outcome(entry, view)],
        "Review": _lines(view.review.text if view.review else None),
        "Standing": _lines(view.standing.text if view.standing else None),
        "Explanation": _lines(view.explanation),
        "What was done": _lines(view.summary),
        "Sheets": _lines(", ".join(sheets)),
        "Findings": [(one.text, one.code) for one in view.findings] or [("None",)],
        "Assumptions": _lines(*view.assumptions),
        "Earlier values": _lines(*(clipped(str(one), MAX_VALUE) for one in view.earlier_values)),
        "Program": [(line.code, clipped(line.brief, MAX_VALUE)) for line in view.lines],
        "Citations": _lines(*(one.text for line in view.lines for one in line.citations)),
        "Row steps": _lines(*view.row_steps),
        "Source rows": _lines(entry.source_rows.summary if entry.source_rows else None),
        "Calls": _lines(*view.calls),
        "Inputs": [(one.label, f"SHA-256 {one.source.sha256}") for one in view.inputs],
        "Notes": _lines(*view.notes),
        "Model": _lines(view.model),
        "Made": _lines(view.created),
    }


def _outcome(entry: WorkbookRun, view: RunView) -> Row:
    if (answer := entry.run.answer) is None:
        return (view.cause,)
    if isinstance(answer.value, Table | dict | list | tuple | set | frozenset):
        return ("See the sheets.",)
    # The answer itself, and not its text, so that the cell holds a number.
    return answer, answer.in_full


def _lines(*texts: str | None) -> list[Row]:
    return [(text,) for text in texts if text]
