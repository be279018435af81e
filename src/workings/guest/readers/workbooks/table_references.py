"""References such as Sales[Amount] as plain ranges, since the engine loads no file's tables."""

import posixpath
import re
from dataclasses import dataclass
from xml.etree import ElementTree
from zipfile import ZipFile

from ..grids import Place, address
from .sheet import Sheet
from .sheet_xml import corners

_REFERENCE = re.compile(
    r'"[^"]*"|(?P<table>[\w.]*)'
    r"\[(?:(?:\[#This Row\], ?|@)(?P<cell>\[[^][]+\]|[^][]+)|(?P<all>[^][#]+))\]"
)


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


def spell_out_tables(archive: ZipFile, members: dict[str, str], sheets: list[Sheet]) -> None:
    columns: dict[tuple[str, str], _Column] = {}
    for name, member in members.items():
        for table in _tables(archive, member):
            (top, left), (bottom, right) = corners(table.get("ref", "").encode())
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
    if (links := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return []
    targets = [
        posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))[1:]
        for link in ElementTree.fromstring(archive.read(links))
        if link.get("Type", "").endswith("/table")
    ]
    return [ElementTree.fromstring(archive.read(t)) for t in targets if t in archive.namelist()]
