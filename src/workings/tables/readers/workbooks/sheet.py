"""A sheet's values, markup and number formats, whatever the format that they came in."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from workings.core.notes import Note
from workings.core.quoting import counted
from workings.languages.formula.cells import EPOCH
from workings.languages.formula.corrections import tidied
from workings.tables.readers.cells import TRUE_POINT, cell_text
from workings.tables.readers.grids import Grid, Markup, Place, address
from workings.tables.readers.notes import quoted
from workings.tables.readers.numerals import is_currency
from workings.tables.readers.rules import MAX_COLUMNS, Options, ReadError

BUILT_IN = {
    **dict.fromkeys((5, 6, 7, 8, 42, 44), "$0"),
    **dict.fromkeys((9, 10), "0%"),
    **dict.fromkeys((14, 15, 16, 17, 22), "yyyy-mm-dd"),
    **dict.fromkeys((18, 19, 20, 21, 45, 47), "h:mm:ss"),
    46: "[h]:mm:ss",
}
# Several countries write the same sign, and then only the format's locale tells them apart.
_LOCAL_SIGNS = {
    ("$", 0x1009): "CA$", ("$", 0x0C0C): "CA$", ("$", 0x0C09): "A$", ("$", 0x1409): "NZ$",
    ("$", 0x080A): "MX$", ("$", 0x1004): "S$", ("$", 0x4809): "S$", ("$", 0x3C09): "HK$",
    ("$", 0x340A): "CLP", ("$", 0x240A): "COP", ("$", 0x2C0A): "ARS", ("¥", 0x0804): "CN¥",
    ("kr", 0x041D): "SEK", ("kr", 0x0414): "NOK", ("kr.", 0x0406): "DKK",
}  # fmt: skip
_LITERALS = r'"[^"]*"|\\.|[_*].|\[(?![hms]+\])[^\]]*\]'

# A few cells beyond this many empty rows or columns are strays, and no part of a table.
GAPS = (1_000, 100)
MAX_STRAYS = 10
MAX_CELLS = 100_000_000
PASSWORD = "it has a password; save a copy without one"


@lru_cache(maxsize=1_000)
def unit_of(code: str) -> str | None:
    """A currency, a percent sign, or the DR or CR that some ledgers put only in the format."""
    # Where the sections differ, the side follows from the number's sign.
    sections = re.sub(r'["\\]|\[[^\]]*\]', "", code).upper().split(";")[:2]
    sides = {"".join(re.findall(r"(?<![A-Z])[DC]R(?![A-Z])", section)) for section in sections}
    if sides in ({"DR"}, {"CR"}):
        return sides.pop()
    code = code.partition(";")[0]
    if tagged := re.search(r"\[\$([^\]-]+)(?:-([0-9A-Fa-f]+)\])?", code):
        sign = tagged[1].strip()
        return (
            _LOCAL_SIGNS.get((sign, int(tagged[2] or "0", 16)), sign) if is_currency(sign) else None
        )
    if "%" in re.sub(_LITERALS, "", code):
        return "%"
    text = re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", code)
    return next(filter(is_currency, re.split(r"[\s#?(),+-]|\.?0+\.?", text)), None)


def formatted(number: float, code: str, *, is_1904: bool) -> Any:
    """The number, or the date, time or duration that its format makes of it."""
    fields = re.sub(_LITERALS, "", code).lower().replace("general", "")
    if not re.search("[dmyhs]", fields) or abs(number) > 2_900_000:
        return number
    length = timedelta(milliseconds=round(number * 86_400_000))
    if "[" in fields or (not re.search("[dy]|mmm", fields) and not 0 <= number < 1):
        return length
    if number < 0:
        return number
    moment = (datetime(1904, 1, 1) if is_1904 else EPOCH) + length
    return moment.time() if number < 1 else moment.date() if number % 1 == 0 else moment


@dataclass
class Worksheet:
    name: str
    is_hidden: bool = False
    rows: list[list[Any]] = field(default_factory=list)
    markup: Markup = field(default_factory=Markup)
    formulas: dict[Place, str] = field(default_factory=dict)
    """Known only where the workbook has some to calculate."""
    pending: dict[Place, str] = field(default_factory=dict)
    """Each cell whose formula was saved with no value or a placeholder, and its number format."""
    zeros: set[Place] = field(default_factory=set)
    """Those of them that were saved as 0."""
    restated: set[Place] = field(default_factory=set)
    """Formulas that the engine must take from `formulas`, and not as it finds them in the file."""
    sides: dict[int, dict[int, str]] = field(default_factory=dict)
    """By column and row, the DR or CR that a number's format shows."""
    notes: list[Note] = field(default_factory=list)

    def is_wanted(self, options: Options) -> bool:
        return self.name in options.sheet if options.sheet else not self.is_hidden

    def fill(self, cells: dict[Place, Any]) -> None:
        """Lay out scattered cells as rows, at a cost that no stray cell can raise."""
        cells = {at: v for at, v in cells.items() if not isinstance(v, str) or v.strip()}
        for axis in (0, 1):
            if strays := _strays(cells, axis):
                text = (
                    f"Left out {counted(len(strays), 'cell')} far from the rest, starting with "
                    f"{quoted(cell_text(cells[strays[0]]))} in {address(strays[0])}."
                )
                self.notes.append(Note("stray-cells", text))
                cells = {place: value for place, value in cells.items() if place not in strays}
        places = [*cells, *self.pending]
        if not places:
            return
        lowest, farthest = max(places), max(places, key=lambda place: place[1])
        used = {row for row, _ in places}
        self.check_size(len(used), farthest)
        width, blank = farthest[1] + 1, list[Any]()
        self.rows = [[""] * width if at in used else blank for at in range(lowest[0] + 1)]
        for (row, column), value in cells.items():
            self.rows[row][column] = value

    def check_size(self, rows: int, farthest: Place) -> None:
        if farthest[1] >= MAX_COLUMNS or rows * farthest[1] > MAX_CELLS:
            raise ReadError(
                f'the sheet "{self.name}" reaches to cell {address(farthest)}, and the limit is '
                f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells; clear what you do not need"
            )

    def put(self, place: Place, value: Any) -> None:
        row, column = place
        self.rows += [[]] * (row + 1 - len(self.rows))
        cells = self.rows[row]
        if len(cells) <= column:
            cells = self.rows[row] = cells + [""] * (column + 1 - len(cells))
        cells[column] = value

    def mark_unit(self, place: Place, unit: str | None) -> None:
        if unit in ("DR", "CR"):
            self.sides.setdefault(place[1], {})[place[0]] = unit
        elif unit:
            self.markup.units.setdefault(place[1], {})[place[0]] = unit

    def give_up_pending(self) -> None:
        for place in self.pending:
            self.put(place, "")
        self.markup.uncalculated.update(self.pending)
        self.pending = {}

    def grid(self) -> Grid:
        rows = [
            [v if type(v) is str else _text(v) for v in row] if row else row for row in self.rows
        ]
        for column, sides in self.sides.items():
            # A column of only debits has no signs to tell apart.
            for at, side in sides.items() if len(set(sides.values())) > 1 else ():
                if at < len(rows) and "".join(rows[at][column : column + 1]):
                    rows[at][column] += f" {side}"
        return Grid(self.name, rows, markup=self.markup, notes=self.notes)


@dataclass
class Book:
    sheets: list[Worksheet]
    is_1904: bool = False
    """Whether its dates count from 1904, as those of early Macs did."""
    xlsx: Path | None = None
    """The file, if the formula engine can read it by itself."""


def settle_zeros(sheets: list[Worksheet], *, are_placeholders: bool) -> None:
    """A saved 0 is a result, unless the workbook asks to be recalculated or has no other result."""
    if not are_placeholders:
        for sheet in sheets:
            sheet.pending = {at: f for at, f in sheet.pending.items() if at not in sheet.zeros}


def has_gap(numbers: set[int], axis: int) -> bool:
    return any(b - a > GAPS[axis] for a, b in pairwise([0, *sorted(numbers)]))


def _strays(cells: dict[Place, Any], axis: int) -> list[Place]:
    lines = sorted({place[axis] for place in cells})
    for edge in [b for a, b in pairwise(lines) if b - a > GAPS[axis]][-MAX_STRAYS:]:
        beyond = [place for place in cells if place[axis] >= edge]
        if len(beyond) <= min(MAX_STRAYS, len(cells) // 2):
            return sorted(beyond)
    return []


def _text(value: Any) -> str:
    if type(value) is not float:
        return cell_text(value)
    if value and len(text := repr(value)) <= 16 and "e" not in text:
        # Nearly all are this short, and have no noise.
        return text.removesuffix(".0").replace(".", TRUE_POINT)
    # As 0.1 + 0.2 is 0.3 in a spreadsheet, which shows and compares 15 digits.
    value = tidied(value)
    # Stored as a number, it is no code however long it is.
    return f"{value:.0f}{TRUE_POINT}0" if 1e15 <= abs(value) < 1e16 else cell_text(value)
