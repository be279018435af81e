"""What an xlsx sheet's XML holds beyond its values.

It is searched and not parsed, since most cells have nothing to add, and a parser in Python would
take several times as long as reading their values does.
"""

import html
import re
from collections.abc import Iterator
from functools import cache

from ...formulas.syntax import column_number
from ..grids import Place, address
from ..rules import MAX_COLUMNS
from .number_formats import unit_of
from .sheet import Sheet

# A cell that holds something, with its column, its row and all its attributes.
_CELL = rb'<c (?=[^>]*?\br="([A-Z]+)(\d+)")(%s[^>]*+)(?<!/)>'
_FORMULA = re.compile(
    _CELL % b"" + rb"\s*<f\b([^>]*?)(?:/>|>([^<]*)</f>)\s*(?:<v\b[^>/]*>([^<]*)</v>)?(?!\s*<is>)"
)
_HIDDEN = rb'<%s (?=[^>]*?\bhidden="(?:1|true)")([^>]*)>'


class SheetXml:
    def __init__(self, xml: bytes, formats: list[str]) -> None:
        if prefixed := re.search(rb"<(\w+:)worksheet\b", xml[:1000]):
            xml = xml.replace(b"<" + prefixed[1], b"<").replace(b"</" + prefixed[1], b"</")
        is_unaddressed = re.search(rb'<c(?:>| (?![^>]*?\br="))', xml)
        self._xml, self._formats = _addressed(xml) if is_unaddressed else xml, formats

    def used_lines(self) -> tuple[set[int], set[int]]:
        """The rows and the columns that hold a cell."""
        rows, columns = set(), set()
        for cell in re.finditer(_CELL % b"", self._xml):
            columns.add(cell[1])
            rows.add(cell[2])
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

    def survey(self, sheet: Sheet) -> bool:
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

    def _survey_formulas(self, sheet: Sheet) -> bool:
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


def _attribute(attributes: bytes, name: bytes) -> bytes:
    found = re.search(rb'\b%s="([^"]*)"' % name, attributes)
    return found[1] if found else b""


@cache
def _column(letters: bytes) -> int:
    return column_number(letters.decode()) - 1


def _place(cell: re.Match[bytes]) -> Place:
    return int(cell[2]) - 1, _column(cell[1])


def corners(span: bytes) -> tuple[Place, Place]:
    places = list(map(_place, re.finditer(rb"([A-Z]+)(\d+)", span)))
    return places[0], places[-1]


def _places_in(span: bytes) -> list[Place]:
    (top, left), (bottom, right) = corners(span)
    return [(row, column) for row in range(top, bottom + 1) for column in range(left, right + 1)]


def _addressed(xml: bytes) -> bytes:
    """Some writers leave out an address where it follows from the one before."""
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
