"""Reading xlsx and xlsb: values through calamine, and markup and formulas from the sheets."""

import html
import io
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import ZipFile

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from workings.languages.formula.syntax import column_number
from workings.tables.readers.grids import Place, address
from workings.tables.readers.rules import MAX_COLUMNS, Options
from workings.tables.readers.workbooks import xlsb
from workings.tables.readers.workbooks.sheet import (
    BUILT_IN,
    Book,
    Worksheet,
    has_gap,
    settle_zeros,
    unit_of,
)

# A cell that holds something, with its column, its row and all its attributes.
_CELL = rb'<c (?=[^>]*?\br="([A-Z]+)(\d+)")(%s[^>]*+)(?<!/)>'
_FORMULA = re.compile(
    _CELL % b"" + rb"\s*<f\b([^>]*?)(?:/>|>([^<]*)</f>)\s*(?:<v\b[^>/]*>([^<]*)</v>)?(?!\s*<is>)"
)
_HIDDEN = rb'<%s (?=[^>]*?\bhidden="(?:1|true)")([^>]*)>'

_REFERENCE = re.compile(
    r'"[^"]*"|(?P<table>[\w.]*)'
    r"\[(?:(?:\[#This Row\], ?|@)(?P<cell>\[[^][]+\]|[^][]+)|(?P<all>[^][#]+))\]"
)


def read_xlsx(path: Path, archive: ZipFile, options: Options) -> Book:
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    sheets = [
        Worksheet(about.name, about.visible != SheetVisibleEnum.Visible)
        for about in workbook.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet
    ]
    if "xl/workbook.bin" in archive.namelist():
        _read_binary(workbook, archive, [sheet for sheet in sheets if sheet.is_wanted(options)])
        return Book(sheets)
    settings = _part(archive, "xl/workbook.xml")
    members, formats = _members(archive, settings), _formats(archive)
    has_results = False
    for sheet in sheets:
        if sheet.is_wanted(options) and sheet.name not in members:
            _take(workbook.get_sheet_by_name(sheet.name), sheet)
        elif sheet.is_wanted(options):
            xml = _SheetXml(archive.read(members[sheet.name]), formats)
            has_results |= xml.survey(sheet)
            _read_values(workbook, archive, members[sheet.name], xml, sheet)
    flags = {name: value for part in settings for name, value in part.attrib.items()}
    is_stale = flags.get("fullCalcOnLoad") in ("1", "true") or flags.get("calcMode") == "manual"
    settle_zeros(sheets, are_placeholders=is_stale or not has_results)
    if any(sheet.pending for sheet in sheets):
        # The engine calculates the sheets that are not read too, and the others may rest on them.
        for sheet in sheets:
            if not sheet.is_wanted(options) and sheet.name in members:
                _SheetXml(archive.read(members[sheet.name]), formats).survey(sheet)
        _spell_out_tables(archive, members, sheets)
    return Book(sheets, flags.get("date1904") in ("1", "true"), path)


class _SheetXml:
    """A sheet's XML, searched for what calamine does not give."""

    def __init__(self, xml: bytes, formats: list[str]) -> None:
        if prefixed := re.search(rb"<(\w+:)worksheet\b", xml[:1000]):
            xml = xml.replace(b"<" + prefixed[1], b"<").replace(b"</" + prefixed[1], b"</")
        is_unaddressed = re.search(rb'<c(?:>| (?![^>]*?\br="))', xml)
        self._xml, self._formats = _addressed(xml) if is_unaddressed else xml, formats

    def used_lines(self) -> tuple[set[int], set[int]]:
        """The rows and the columns that hold a cell."""
        held = rb'<c [^>]*?\br="%s"[^>]*+(?<!/)>'
        rows = set(re.findall(held % rb"[A-Z]+(\d+)", self._xml))
        columns = set(re.findall(held % rb"([A-Z]+)\d+", self._xml))
        return {int(row) - 1 for row in rows}, set(map(_column, columns))

    def last_in_column(self, column: int) -> Place:
        return max(place for place in map(_place, self._cells(b"")) if place[1] == column)

    def without_gaps(self, rows: list[int], columns: list[int]) -> bytes:
        down, across = ({line: at for at, line in enumerate(lines)} for lines in (rows, columns))

        def moved(cell: re.Match[bytes]) -> bytes:
            row, column = _place(cell)
            place = address((down[row], across[column])).encode()
            return b"<c %s>" % re.sub(rb'\br="\w+"', b'r="%s"' % place, cell[3])

        return re.sub(_CELL % b"", moved, re.sub(rb"<(?:c|dimension) [^>]*/>", b"", self._xml))

    def survey(self, sheet: Worksheet) -> bool:
        """Fill in the sheet's markup and formulas, and say whether any formula has a result."""
        markup = sheet.markup
        if b"hidden=" in self._xml:
            for row in re.findall(_HIDDEN % b"row", self._xml):
                markup.hidden_rows.add(int(_attribute(row, b"r") or 0) - 1)
            for span in re.findall(_HIDDEN % b"col", self._xml):
                first, last = (int(_attribute(span, end) or 0) for end in (b"min", b"max"))
                markup.hidden_columns.update(range(first - 1, min(last, MAX_COLUMNS)))
        if b't="e"' in self._xml:
            markup.errors.update(map(_place, self._cells(rb'[^>]*?\bt="e"')))
        if styles := [b"%d" % at for at, code in enumerate(self._formats) if unit_of(code)]:
            for cell in self._cells(rb'(?![^>]*?\bt="[^n])[^>]*?\bs="(?:%s)"' % b"|".join(styles)):
                sheet.mark_unit(_place(cell), unit_of(self._format(cell[3])))
        return b"</f>" in self._xml and self._survey_formulas(sheet)

    def _survey_formulas(self, sheet: Worksheet) -> bool:
        has_results = False
        for cell in _FORMULA.finditer(self._xml):
            place, saved = _place(cell), cell[6]
            sheet.formulas[place] = html.unescape((cell[5] or b"").decode())
            is_zero = saved in (b"0", b"0.0") and b't="b"' not in cell[3]
            # Empty text is a result, as of IF(A1 > 0, A1, "").
            if not is_zero and (saved or b't="str"' in cell[3]):
                has_results |= bool(saved)
                continue
            places = [place]
            if b't="array"' in cell[4]:
                places = _places_in(_attribute(cell[4], b"ref") or cell[1] + cell[2])
                sheet.restated.add(place)
            sheet.pending |= dict.fromkeys(places, self._format(cell[3]))
            sheet.zeros.update(places if is_zero else ())
        return has_results

    def _cells(self, having: bytes) -> Iterator[re.Match[bytes]]:
        return re.finditer(_CELL % having, self._xml)

    def _format(self, attributes: bytes) -> str:
        style = int(_attribute(attributes, b"s") or 0)
        return self._formats[style] if style < len(self._formats) else ""


def _read_binary(workbook: CalamineWorkbook, archive: ZipFile, sheets: list[Worksheet]) -> None:
    targets = _targets(archive, "xl/_rels/workbook.bin.rels")
    links = xlsb.sheet_links(archive.read("xl/workbook.bin"))
    has_styles = "xl/styles.bin" in archive.namelist()
    formats = xlsb.number_formats(archive.read("xl/styles.bin")) if has_styles else []
    for sheet in sheets:
        _take(workbook.get_sheet_by_name(sheet.name), sheet)
        sheet.markup.merged = []
        xlsb.survey(archive.read(targets[links[sheet.name]]), formats, sheet)


def _read_values(
    workbook: CalamineWorkbook, archive: ZipFile, member: str, xml: _SheetXml, sheet: Worksheet
) -> None:
    rows, columns = xml.used_lines()
    if not (has_gap(rows, 0) or has_gap(columns, 1) or max(columns, default=0) >= MAX_COLUMNS):
        _take(workbook.get_sheet_by_name(sheet.name), sheet)
        return
    # calamine sets memory aside for the whole rectangle, so it gets the sheet with its gaps closed.
    down, across = sorted(rows), sorted(columns)
    if len(across) > MAX_COLUMNS:
        sheet.check_size(len(down), xml.last_in_column(across[-1]))
    copy = _with_only(archive, member, xml.without_gaps(down, across))
    packed = CalamineWorkbook.from_filelike(copy).get_sheet_by_name(sheet.name)
    cells: dict[Place, Any] = {}
    for row, values in zip(down, packed.to_python(skip_empty_area=False), strict=False):
        cells.update(((row, at), v) for at, v in zip(across, values, strict=False) if v != "")
    sheet.markup.merged = packed.merged_cell_ranges or []
    sheet.fill(cells)


def _take(source: CalamineSheet, sheet: Worksheet) -> None:
    if source.end:
        sheet.check_size(source.end[0], source.end)
    sheet.rows = source.to_python(skip_empty_area=False)
    sheet.markup.merged = source.merged_cell_ranges or []


def _with_only(archive: ZipFile, member: str, xml: bytes) -> IO[bytes]:
    """A workbook that has this for one sheet, and no other."""
    with ZipFile(copy := io.BytesIO(), "w") as target:
        for name in archive.namelist():
            if name != member and re.search(r"(?i)\.rels$|^(xl/)?[^/]*\.xml$", name):
                target.writestr(name, archive.read(name))
        target.writestr(member, xml)
    copy.seek(0)
    return copy


def _part(archive: ZipFile, name: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(name) if name in archive.namelist() else "<none/>")


def _targets(archive: ZipFile, links: str) -> dict[str | None, str]:
    return {
        link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:]
        for link in _part(archive, links)
    }


def _members(archive: ZipFile, settings: ElementTree.Element) -> dict[str, str]:
    """Each sheet's name in the archive."""
    targets = _targets(archive, "xl/_rels/workbook.xml.rels")
    return {
        sheet.get("name", ""): targets[value]
        for sheet in settings.iterfind(".//{*}sheet")
        for key, value in sheet.attrib.items()
        if key.endswith("}id") and targets.get(value) in archive.namelist()
    }


def _formats(archive: ZipFile) -> list[str]:
    """Each cell style's number format."""
    styles = _part(archive, "xl/styles.xml")
    codes = BUILT_IN | {
        int(one.get("numFmtId", 0)): one.get("formatCode", "")
        for one in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return [codes.get(int(xf.get("numFmtId", 0)), "") for xf in styles.iterfind("{*}cellXfs/{*}xf")]


def _attribute(attributes: bytes, name: bytes) -> bytes:
    found = re.search(rb'\b%s="([^"]*)"' % name, attributes)
    return found[1] if found else b""


@cache
def _column(letters: bytes) -> int:
    return column_number(letters.decode()) - 1


def _place(cell: re.Match[bytes]) -> Place:
    return int(cell[2]) - 1, _column(cell[1])


def _corners(span: bytes) -> tuple[Place, Place]:
    places = list(map(_place, re.finditer(rb"([A-Z]+)(\d+)", span)))
    return places[0], places[-1]


def _places_in(span: bytes) -> list[Place]:
    (top, left), (bottom, right) = _corners(span)
    return [(row, column) for row in range(top, bottom + 1) for column in range(left, right + 1)]


def _addressed(xml: bytes) -> bytes:
    """Give each row and cell its address, which some writers leave out."""
    row = column = -1

    def addressed(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        given = _attribute(tag[2], b"r")
        if tag[1] == b"row":
            row, column = int(given or row + 2) - 1, -1
            own = str(row + 1)
        else:
            column = _column(given.rstrip(b"0123456789")) if given else column + 1
            own = address((row, column))
        return tag[0] if given else b'<%s r="%s"%s>' % (tag[1], own.encode(), tag[2])

    return re.sub(rb"<(row|c)\b([^>]*)>", addressed, xml)


@dataclass(frozen=True)
class _Column:
    sheet: str
    at: int
    first_row: int
    last_row: int
    table_columns: range

    def is_beside(self, sheet: str, place: Place) -> bool:
        is_level = self.first_row <= place[0] <= self.last_row + 1
        return sheet == self.sheet and is_level and place[1] in self.table_columns


def _spell_out_tables(archive: ZipFile, members: dict[str, str], sheets: list[Worksheet]) -> None:
    """Turn references such as Sales[Amount] into plain ranges, for the formula engine."""
    columns: dict[tuple[str, str], _Column] = {}
    for name, member in members.items():
        for table in _tables(archive, member):
            (top, left), (bottom, right) = _corners(table.get("ref", "").encode())
            top += int(table.get("headerRowCount", 1))
            bottom -= int(table.get("totalsRowCount", 0))
            for at, column in enumerate(table.iterfind("{*}tableColumns/{*}tableColumn"), left):
                key = table.get("displayName", "").casefold(), column.get("name", "").casefold()
                columns[key] = _Column(name, at, top, bottom, range(left, right + 1))
    for sheet in sheets if columns else ():
        for place, formula in sheet.formulas.items():
            if (plain := _plain(formula, sheet.name, place, columns)) != formula:
                sheet.formulas[place] = plain
                sheet.restated.add(place)


def _plain(formula: str, home: str, place: Place, columns: dict[tuple[str, str], _Column]) -> str:
    def spelled(found: re.Match[str]) -> str:
        table = (found["table"] or "").casefold()
        name = (found["cell"] or found["all"] or "").strip("[]").casefold()
        # Inside a table, a formula may leave its name out.
        own = (c for (_, n), c in columns.items() if n == name and c.is_beside(home, place))
        if not (column := columns.get((table, name)) if table else next(own, None)):
            return found[0]
        rows = [place[0]] if found["cell"] else [column.first_row, column.last_row]
        sheet = column.sheet.replace("'", "''")
        return f"'{sheet}'!" + ":".join(address((at, column.at)) for at in rows)

    return _REFERENCE.sub(spelled, formula)


def _tables(archive: ZipFile, member: str) -> list[ElementTree.Element]:
    folder, name = posixpath.split(member)
    targets = [
        posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))[1:]
        for link in _part(archive, f"{folder}/_rels/{name}.rels")
        if link.get("Type", "").endswith("/table")
    ]
    return [ElementTree.fromstring(archive.read(t)) for t in targets if t in archive.namelist()]
