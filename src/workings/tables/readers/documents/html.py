"""A web page's text and tables. Many banks' .xls files are such pages."""

import email
import email.policy
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lxml.html

from workings.tables.readers.delimited import detect_encoding
from workings.tables.readers.documents.blocks import RAISED, Block, Document, Table, one_line
from workings.tables.readers.rules import MAX_COLUMNS, Options, check_width

_UNSHOWN = {"title", "script", "style", "template", "noscript", "svg", "select", "xml"}
_UNSHOWN |= {"del", "s", "strike"}  # A struck-out figure would be joined to the live one.
_INLINE = set(lxml.html.defs.font_style_tags | lxml.html.defs.phrase_tags) | {
    *("a", "font", "label", "mark", "nobr", "q", "span", "sub", "sup", "time", "wbr"),
}
_HIDDEN = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")


def read_html(path: Path, options: Options) -> Document:
    content = path.read_bytes()
    if content.lstrip().lower().startswith(b"mime-version:"):
        parts = email.message_from_bytes(content, policy=email.policy.default).walk()
        text = "".join(one.get_content() for one in parts if one.get_content_type() == "text/html")
    else:
        text = content.decode(options.encoding or detect_encoding(path)).lstrip("\ufeff")
    # The parser drops whatever follows these, and some exports are several pages end to end.
    text = re.sub(r"(?i)</(body|html)\s*>", "", text)
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    root = lxml.html.document_fromstring(f"{text}<p>".encode(), parser)
    return Document("a web page (HTML)", [_blocks(root)])


def _blocks(element: Any) -> list[Block]:
    blocks: list[Block] = []
    words: list[str] = []
    for piece in [*_pieces(element), None]:
        if isinstance(piece, str):
            words.append(piece)
        else:
            blocks += filter(None, [one_line("".join(words)), piece])
            words = []
    return blocks


def _pieces(element: Any, *, in_cell: bool = False) -> Iterator[str | Table | None]:
    """Text and tables in their order, with None wherever a line ends."""
    tag = element.tag
    is_inline = tag in _INLINE or ":" in str(tag)
    # A hidden block may be a tab that a click shows. Hidden words are keys for sorting.
    if not isinstance(tag, str) or tag in _UNSHOWN or (is_inline and _is_hidden(element)):
        return
    if tag == "table" and not in_cell and not _is_layout(element):
        for caption in element.findall("caption"):
            yield from _pieces(caption)
        yield _table(element)
    elif tag == "pre":
        for line in element.text_content().splitlines():
            yield from (None, line, None)
    elif tag == "sup":
        # Otherwise 120 with footnote 1 would be 1201.
        yield element.text_content().translate(RAISED)
    else:
        yield "" if is_inline else None
        yield element.text or ""
        for child in element:
            yield from _pieces(child, in_cell=in_cell)
            yield child.tail or ""
        yield "" if is_inline else None


def _is_hidden(element: Any) -> bool:
    return "hidden" in element.attrib or bool(_HIDDEN.search(element.get("style", "")))


def _rows(table: Any) -> list[Any]:
    own = [row for row in table.iter("tr") if next(row.iterancestors("table")) is table]
    return sorted(own, key=lambda row: row.getparent().tag == "tfoot")


def _is_layout(table: Any) -> bool:
    """Whether it only arranges the page: it has one cell, or is a frame around a longer table."""
    rows = _rows(table)
    if len(rows) == 1 and len(rows[0]) == 1:
        return True
    records = sum(len(row) > 1 and row.find(".//table") is None for row in rows)
    return any(len(_rows(inner)) > records for inner in table.iterdescendants("table"))


def _table(element: Any) -> Table:
    table, rows = Table([]), _rows(element)
    covered_until: dict[int, int] = {}
    for at, row in enumerate(rows):
        cells: list[str] = []
        for cell in row.iter("td", "th"):
            if next(cell.iterancestors("tr")) is not row:
                continue
            while covered_until.get(len(cells), -1) >= at:
                cells.append("")
            width, height = _span(cell, "colspan"), min(_span(cell, "rowspan"), len(rows) - at)
            left, bottom = len(cells), at + height - 1
            if width * height > 1:
                table.merged.append(((at, left), (bottom, left + width - 1)))
                covered_until |= dict.fromkeys(range(left, left + width), bottom)
            pieces = _pieces(cell, in_cell=True)
            cells.append(one_line("".join(p if isinstance(p, str) else "\n" for p in pieces)))
            cells += [""] * (width - 1)
            check_width(len(cells))
        table.rows.append(cells)
        if _is_hidden(row):
            table.hidden.add(at)
    width = max(map(len, table.rows), default=0)
    table.rows = [row + [""] * (width - len(row)) for row in table.rows]
    return table


def _span(cell: Any, name: str) -> int:
    given = re.match(r"\s*([1-9]\d{0,5})", cell.get(name, ""))
    return min(int(given[1]), MAX_COLUMNS // 2) if given else 1
