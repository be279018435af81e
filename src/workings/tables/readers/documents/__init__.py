"""PDF, Word and HTML documents: as text for a prompt, or as grids for the table reader."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from workings.core.notes import Note, advice, with_terms
from workings.core.quoting import counted, in_ranges
from workings.tables.readers.cells import Row, filled, line_of
from workings.tables.readers.documents.balances import balance_notes
from workings.tables.readers.documents.blocks import CONTINUED, Document, Table, is_value
from workings.tables.readers.documents.dates import add_years, fill_dates
from workings.tables.readers.grids import Grid, Markup
from workings.tables.readers.header import kind_of
from workings.tables.readers.notes import Doubt
from workings.tables.readers.numerals import is_blank_amount, is_numeral
from workings.tables.readers.rules import Options, ReadError, is_web_page

__all__ = ["read_document", "report_text"]

MAX_TITLES = 30
MAX_DETAILS = 12

_FORWARD = re.compile(
    r"(?i)\b(brought|carried|balance) (forward|fwd)|\b[bc]/(f|fwd)\b|^(übertrag|à reporter|report)$"
)


def report_text(path: str) -> dict[str, Any]:
    """A document's text, or a failure as one line. This is what the host runs in the sandbox."""
    try:
        return {"text": _open(Path(path), Options(), joins=False).text()}
    except ReadError as error:
        return {"error": with_terms(str(error))}
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # Each parser has its own exceptions for a damaged file.
        return {"error": f"it is damaged, or is not what its extension says ({error})"}


def read_document(path: Path, options: Options) -> list[Grid]:
    """The largest table comes first, since that is the one that programs get."""
    document = _open(path, options, joins=True)
    found = [one for one in _joined(document) if len(one.table.rows) > 1]
    if not found:
        cause = "it is {} with no table; to ask about its text, {pass --context}"
        raise ReadError(advice(cause, document.kind))
    main = max(found, key=lambda one: sum(len(filled(row)) for row in one.table.rows))
    above = found[: found.index(main)] * (len(main.table.rows[0]) > 2)
    details = [one for one in above if _is_details(one.table)]
    # The reader keeps such lines above a table for programs to look up.
    main.titles[:0] = (line for one in details for line in [*one.titles, *_labelled(one.table)])
    found = [main, *(one for one in found if one is not main and one not in details)]
    grids = [
        _grid(one, f"#{number}" * (number > 1), options, document)
        for number, one in enumerate(found, 1)
        if not options.sheet or str(number) in options.sheet
    ]
    if not grids:
        raise ReadError(advice("{--sheet} takes a table's number, from 1 to {}", len(found)))
    if not options.sheet:
        grids[0].notes += _on_others(main, found[1:])
    if document.scanned:
        text = f"Read nothing from page {in_ranges(document.scanned)}, which may be scanned."
        for grid in grids:
            grid.notes.append(Doubt("scanned-pages", text))
    return grids


def _open(path: Path, options: Options, *, joins: bool) -> Document:
    with path.open("rb") as file:
        start = file.read(2048)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in path.read_bytes():
            raise ReadError("it needs a password; open it, and save a copy without one")
        raise ReadError("it is in an older Office format; save it as .docx or PDF")
    if start.startswith(b"PK"):
        from workings.tables.readers.documents.word import read_word

        document = read_word(path)
    elif b"%PDF-" in start:
        from workings.tables.readers.documents.pdf import read_pages
        from workings.tables.readers.documents.printed import lay_out

        document = lay_out(read_pages(path), joins=joins)
    elif is_web_page(start) or "htm" in path.suffix.lower():
        from workings.tables.readers.documents.html import read_html

        document = read_html(path, options)
    else:
        raise ReadError("it is damaged, or is not what its extension says")
    if not any(page and at not in document.scanned for at, page in enumerate(document.pages, 1)):
        if document.scanned:
            raise ReadError("it is a scan, with no text; run it through text recognition (OCR)")
        raise ReadError(f"it is {document.kind} with no text")
    return document


@dataclass(eq=False)
class _Found:
    table: Table
    titles: list[str]
    first_page: int
    last_page: int


def _joined(document: Document) -> list[_Found]:
    """Its tables, each with the lines above it, and with any parts that only start a new page."""
    found: list[_Found] = []
    above: list[str] = []
    lines = Counter(b for page in document.pages for b in page if isinstance(b, str))
    for number, page in enumerate(document.pages):
        for block in page:
            if isinstance(block, str):
                above.append(block)
                continue
            rows = [row for row in block.rows if filled(row)]
            if all(len(filled(row)) < 2 for row in rows) and len(rows) < 3:
                above += map(line_of, rows)
                continue
            last = found[-1] if found else None
            is_next = last and all(
                CONTINUED.search(line) or (lines[line] > 1 and line in last.titles)
                for line in above
            )
            start = _repeats(last.table, block) if last and is_next else None
            if last and start is not None and (start or number > last.last_page):
                last.table.extend(block, start)
            elif len(rows) == 1 and any(map(is_value, rows[0])):
                above.append(line_of(rows[0]))
                continue
            else:
                found.append(_Found(block, above, number, number))
            found[-1].last_page, above = block.last_page or number, []
    return found


def _on_others(main: _Found, others: list[_Found]) -> list[Note]:
    """The first table is easily taken for the whole, when it is one section or one page."""
    header, notes = main.table.rows[0], list[Note]()
    if alike := sum(one.table.rows[0] == header for one in others):
        text = f"The document has {counted(alike, 'other table')} with these columns."
        notes.append(Note("same-columns", text))
    for one in others:
        is_beside = one.first_page == main.last_page + 1 or one.last_page == main.first_page - 1
        later = max(one, main, key=lambda found: found.first_page).table.rows[0]
        if is_beside and sum(map(is_value, later)) > 1:
            text = (
                f"The table on page {one.first_page + 1} was kept apart, and may be part of this."
            )
            return [*notes, Doubt("split-table", text)]
    return notes


def _is_details(table: Table) -> bool:
    """Whether it is a few labels with their values and no header, as an account's details are."""
    pairs = [[row[at] for at in filled(row)] for row in table.rows if filled(row)]
    if len(pairs) > MAX_DETAILS or any(len(pair) != 2 or is_value(pair[0]) for pair in pairs):
        return False
    kinds = [kind_of(value) for _, value in pairs]
    return kinds[0] not in ("text", "year") or len(set(kinds[1:])) > 1 or pairs[0][0].endswith(":")


def _labelled(table: Table) -> list[str]:
    pairs = ([row[at] for at in filled(row)] for row in table.rows if filled(row))
    return [f"{label.rstrip(': ')}: {value}" for label, value in pairs]


def _repeats(table: Table, part: Table) -> int | None:
    """How many rows of its header a table's next part repeats. None if it is another table."""
    if max(map(len, table.rows)) != max(map(len, part.rows)):
        return None
    pairs = enumerate(zip(table.rows, part.rows, strict=False))
    same = next((at for at, (a, b) in pairs if a != b or any(map(is_value, a))), 1)
    # Printed parts with no header have been joined already, if their columns line up.
    is_bare = part.last_page is None and any(map(is_value, part.rows[0]))
    return same if same or is_bare or len(table.rows) == 1 else None


def _grid(found: _Found, name: str, options: Options, document: Document) -> Grid:
    table, notes = found.table, list[Note]()
    width = max(map(len, table.rows))
    rows = [row + [""] * (width - len(row)) for row in table.rows]
    if document.is_paged:
        pages = range(found.first_page + 1, found.last_page + 2)
        text = f"Read this table from page{'s' * (len(pages) > 1)} {in_ranges(pages)}."
        notes.append(Note("pages", text))
    rejoined = _rejoin_signs(rows)
    notes += balance_notes(rows)
    if table.last_page is not None:
        rows = _without_carrying(rows)
        notes += fill_dates(rows) if options.merged != "leave" else []
        first_page = next(filter(None, document.pages))
        notes += add_years(rows, replace(document, pages=[first_page]).text())
    # The user counts rows from the table's own first one.
    is_directed = options.skip_rows is not None or options.header_rows is not None
    titles = [[line] for line in found.titles[-MAX_TITLES:] if not is_directed and width > 1]
    top = len(titles := titles + [[]] * bool(titles))
    merged = [
        ((a + top, left), (b + top, right))
        for (a, left), (b, right) in table.merged
        if left not in rejoined
    ]
    markup = Markup(merged, {row + top for row in table.hidden})
    return Grid(name, titles + rows, markup=markup, notes=notes)


def _rejoin_signs(rows: list[Row]) -> set[int]:
    """Typesetters put $, ) and CR in cells of their own. Gives the columns that they joined."""
    top = next((at for at, row in enumerate(rows) if any(map(is_value, row))), 0)
    named = [at for at in range(len(rows[0])) if any(row[at] for row in rows[:top])]
    joined = set()
    for start, end in pairwise([*named, len(rows[0])]):
        parts = [[cell for cell in row[start:end] if cell] for row in rows[top:]]
        several = [" ".join(cells) for cells in parts if len(cells) > 1]
        has_one_figure = all(sum(map(_has_digit, cells)) < 2 for cells in parts)
        if several and has_one_figure and all(is_numeral(s) or is_blank_amount(s) for s in several):
            joined.add(start)
            for row, cells in zip(rows[top:], parts, strict=True):
                row[start:end] = [" ".join(cells), *[""] * (end - start - 1)]
    return joined


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _without_carrying(rows: list[Row]) -> list[Row]:
    """Without the balances that only pass from one page to the next."""
    carried = [any(map(_FORWARD.search, row)) and len(filled(row)) <= 4 for row in rows]
    own = [at for at, row in enumerate(rows) if not carried[at] and any(map(is_value, row))]
    inside = range(min(own, default=0), max(own, default=0))

    def is_passed_on(at: int) -> bool:
        figures = [cell for cell in rows[at] if is_value(cell)][-1:]
        return carried[at] and any(cell in rows[at - 1] or cell in rows[at + 1] for cell in figures)

    return [row for at, row in enumerate(rows) if not (at in inside and is_passed_on(at))]
