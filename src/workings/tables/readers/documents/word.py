"""A Word document's text and tables, as they stand with every tracked change accepted."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from workings.tables.readers.documents.blocks import RAISED, Block, Document, Table, one_line
from workings.tables.readers.rules import MAX_UNPACKED_MB, ReadError, check_width

_SIGNS = {"tab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
# A text box is stored twice, the second time as a fallback.
_UNSHOWN = {"del", "moveFrom", "Fallback", "pPr", "rPr"}
_ROMAN = {"l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def read_word(path: Path) -> Document:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 10**6:
            raise ReadError(f"it unpacks to over the limit of {MAX_UNPACKED_MB} MB; split it")

        def part(name: str) -> Any:
            content = archive.read(f"{name}.xml") if f"{name}.xml" in names else b"<none/>"
            return etree.fromstring(content, etree.XMLParser(resolve_entities=False))

        body = part("word/document").find("{*}body")
        if body is None:
            raise ReadError("it is not a Word document, though its name says so")
        numbering = _Numbering(part("word/numbering"), part("word/styles"))
        reader = _Reader(body, numbering, [*part("word/footnotes"), *part("word/endnotes")])
        stated = int(part("docProps/app").findtext("{*}Pages") or 0)
    pages = reader.pages()
    # Where text flowed on to a page that the file does not mark, every later number would be wrong.
    is_paged = len(pages) > 1 and (reader.is_rendered or len(pages) >= stated)
    has_pictures = any(name.startswith("word/media/") for name in names)
    return Document("a Word document", pages, is_paged, [1] * (has_pictures and not any(pages)))


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _attribute(element: Any, name: str) -> str | None:
    return next((str(v) for key, v in element.attrib.items() if key.endswith(f"}}{name}")), None)


def _setting(element: Any, path: str) -> str | None:
    """A property's value, which is empty for one that is only switched on."""
    found = None if element is None else element.find(re.sub(r"(\w+)", r"{*}\1", path))
    value = None if found is None else _attribute(found, "val") or ""
    return None if value in ("false", "off") else value


def _children(element: Any, *names: str) -> Iterator[Any]:
    """Those of these names, through wrappers such as content controls."""
    for child in element:
        if _name(child) in names:
            yield child
        elif _name(child) not in _UNSHOWN:
            yield from _children(child, *names)


class _Numbering:
    """The numbers of clauses and lists, which the file leaves to be counted."""

    def __init__(self, numbering: Any, styles: Any) -> None:
        kinds = {_attribute(k, "abstractNumId"): k for k in numbering.findall("{*}abstractNum")}
        self._styles = {_attribute(one, "styleId"): one for one in styles.findall("{*}style")}
        self._levels = {
            _attribute(one, "numId"): kinds[kind].findall("{*}lvl")
            for one in numbering.findall("{*}num")
            if (kind := _setting(one, "abstractNumId")) in kinds
        }
        self._counts: dict[str | None, list[int]] = {}

    def label(self, paragraph: Any) -> str:
        source = paragraph
        if _setting(source, "pPr/numPr/numId") is None:
            source = self._styles.get(_setting(paragraph, "pPr/pStyle"))
        key = _setting(source, "pPr/numPr/numId")
        levels, depth = self._levels.get(key, []), int(_setting(source, "pPr/numPr/ilvl") or 0)
        if depth >= len(levels):
            return ""
        if _setting(levels[depth], "numFmt") == "bullet":
            return "• "
        counts = self._counts.setdefault(key, [0] * len(levels))
        counts[depth:] = [counts[depth] + 1] + [0] * (len(levels) - depth - 1)
        label = _setting(levels[depth], "lvlText") or ""
        for at, level in enumerate(levels[: depth + 1]):
            number = int(_setting(level, "start") or 1) + max(counts[at] - 1, 0)
            label = label.replace(f"%{at + 1}", _written(number, _setting(level, "numFmt") or ""))
        return f"{label} "


def _written(number: int, form: str) -> str:
    text = "" if form == "none" else str(number)
    if form.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman") and number < 90:
        text = ""
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if form.startswith("upper") else text


class _Reader:
    def __init__(self, body: Any, numbering: _Numbering, notes: list[Any]) -> None:
        self._body, self._numbering = body, numbering
        self._notes = {(f"{_name(one)}Reference", _attribute(one, "id")): one for one in notes}
        self._cited: list[Any] = []
        self._pages: list[list[Block]] = [[]]
        self.is_rendered = body.find(".//{*}lastRenderedPageBreak") is not None
        """Whether Word marked where its pages ended when it saved the file."""

    def pages(self) -> list[list[Block]]:
        for block in _children(self._body, "p", "tbl"):
            if _name(block) == "tbl":
                self._add_table(block)
            else:
                self._add_paragraph(block)
            cited, self._cited = self._cited, []
            self._pages[-1] += (f"Note: {one_line(self._text(note))}" for note in cited)
        return self._pages

    def _add_paragraph(self, paragraph: Any) -> None:
        for at, piece in enumerate(self._text(paragraph).split("\f")):
            if at:
                self._turn_page()
            self._pages[-1] += filter(None, [one_line(piece)])
        ends_section = paragraph.find("{*}pPr/{*}sectPr") is not None
        if ends_section and _setting(paragraph, "pPr/sectPr/type") != "continuous":
            self._turn_page()

    def _turn_page(self) -> None:
        # Word marks the page after a break of the author's too.
        if self._pages[-1]:
            self._pages.append([])

    def _add_table(self, element: Any) -> None:
        table, tops = Table([]), dict[int, int]()
        for row in _children(element, "tr"):
            if _setting(row, "trPr/del") is not None:
                continue
            texts = [(cell, self._text(cell)) for cell in _children(row, "tc")]
            if any("\f" in text for _, text in texts):
                self._pages[-1] += [table] * bool(table.rows)
                self._turn_page()
                table, tops = Table([]), {}
            at, cells = len(table.rows), [""] * int(_setting(row, "trPr/gridBefore") or 0)
            for cell, text in texts:
                left, width = len(cells), int(_setting(cell, "tcPr/gridSpan") or 1)
                check_width(left + width)
                if _setting(cell, "tcPr/vMerge") not in ("", "continue") or left not in tops:
                    tops[left] = at
                if width > 1 or tops[left] < at:
                    corner = tops[left], left
                    table.merged = [area for area in table.merged if area[0] != corner]
                    table.merged.append((corner, (at, left + width - 1)))
                cells += [one_line(text), *[""] * (width - 1)]
            table.rows.append(cells)
        self._pages[-1] += [table] * bool(table.rows)

    def _text(self, element: Any) -> str:
        """With a form feed where a page starts."""
        name = _name(element)
        if name in _UNSHOWN or _setting(element, "rPr/vanish") in ("", "1", "true"):
            return ""
        if name == "t":
            return element.text or ""
        if name == "lastRenderedPageBreak" or (name, _attribute(element, "type")) == ("br", "page"):
            return "\f"
        if (note := self._notes.pop((name, _attribute(element, "id")), None)) is not None:
            self._cited.append(note)
        text = _SIGNS.get(name) or "".join(map(self._text, element))
        if name == "p":
            is_new_page = _setting(element, "pPr/pageBreakBefore") not in (None, "0")
            start = "\f" * (is_new_page or text.startswith("\f"))
            return f" {start}{self._numbering.label(element)}{text.removeprefix(start)} "
        # Otherwise 120 with footnote 1 would be 1201.
        is_raised = _setting(element, "rPr/vertAlign") == "superscript"
        return text.translate(RAISED) if is_raised else text
