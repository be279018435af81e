"""The sheet that says where each figure came from."""

import textwrap
from collections.abc import Iterator, Sequence

from workings.core.dataset import Source
from workings.core.run import Run
from workings.core.values import Table, Value, text_form
from workings.spreadsheets.book import HEADER, MAX_TEXT, Book
from workings.spreadsheets.entry import Entry

WIDTHS = (14, 84, 66)
MAX_VALUE = 200

Row = tuple[Value, ...]


def write_record(book: Book, entries: Sequence[tuple[Entry, Sequence[str]]]) -> None:
    """Each entry comes with the names of its sheets."""
    sheet = book.sheet("Workings")
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    for column, width in enumerate(WIDTHS):
        sheet.set_column(column, column, width)
    row = 0
    for entry, sheets in entries:
        run = entry.run
        for column, text in enumerate(("Run", run.id, entry.title or " ")):
            book.cell(sheet, row, column, text[:MAX_TEXT], **HEADER)
        row += 1
        for label, rows in _sections(entry, sheets).items():
            looks = {"text_wrap": True, "valign": "top", "align": "left"}
            looks |= {"font_name": "Consolas"} if label == "Program" else {}
            for at, cells in enumerate(rows):
                book.cell(sheet, row, 0, "" if at else label, bold=True, valign="top")
                for column, cell in enumerate(cells, 1):
                    cell = cell[:MAX_TEXT] if isinstance(cell, str) else cell
                    book.cell(sheet, row, column, cell, "0%", **looks)
                row += 1
        row += 1


def _sections(entry: Entry, sheets: Sequence[str]) -> dict[str, list[Row]]:
    run = entry.run
    fit = "Calibrated" if run.calibrated else "Not calibrated for this model"
    return {
        "Question": _lines(run.question),
        run.status.capitalize() if run.answer is None else "Answer": [_outcome(run)],
        "Sheets": _lines(", ".join(sheets)),
        "Explanation": _lines(run.explanation),
        "Confidence": [
            ("None was estimated.",) if run.confidence is None else (run.confidence, fit)
        ],
        "Findings": [(_at(one.line, one.message), one.code) for one in run.findings] or [("None",)],
        "Assumptions": _lines(*run.assumptions),
        "Program": list(_listing(run)),
        "Row steps": _lines(*(_at(step.line, step.text) for step in run.row_steps)),
        "Inputs": [(_named(source), f"SHA-256 {source.sha256}") for source in entry.sources],
        "Notes": _lines(*run.notes),
        "Model": _lines(run.model),
        "Made": _lines(f"{run.created:%Y-%m-%d %H:%M %Z}"),
    }


def _named(source: Source) -> str:
    return source.own_name + f", read as {source.name}" * (source.own_name != source.name)


def _outcome(run: Run) -> Row:
    if (answer := run.answer) is None:
        return (run.error.message if run.error else run.reason,)
    if isinstance(answer.value, Table | dict | list | tuple | set | frozenset):
        return ("See the sheets.",)
    return answer, answer.in_full


def _listing(run: Run) -> Iterator[Row]:
    for number, line in enumerate((run.program or "").split("\n"), 1):
        values = [step.value for step in run.steps if step.line == number]
        texts = (text_form(value) for value in values if not isinstance(value, Table))
        yield line, textwrap.shorten(", ".join(texts)[: 10 * MAX_VALUE], MAX_VALUE, placeholder="…")


def _lines(*texts: str | None) -> list[Row]:
    return [(text,) for text in texts if text]


def _at(line: int | None, text: str) -> str:
    return f"Line {line}: {text}" if line else text
