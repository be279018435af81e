"""What a sheet's markup means for one table in it: merged, hidden and unread cells, and units."""

from collections.abc import Iterable

from .cells import Row, counted, filled, quoted
from .currencies import is_currency, same_units
from .grids import Grid, Place, address
from .header import Sample
from .names import names_amount, names_code
from .notes import Doubt, Note, listed, note
from .rules import Options


def fill_merged(
    grid: Grid, rows: list[Row], header: range, sample: Sample, options: Options
) -> list[Note]:
    """Spread a merged heading across its columns, and a merged label down its rows."""
    labels = 0
    for first, last in grid.markup.merged:
        top, bottom = first[0] - grid.top, min(last[0] - grid.top, len(rows) - 1)
        left, right = first[1] - grid.left, last[1] - grid.left
        if not (header.start <= top <= bottom and 0 <= left < len(rows[top])):
            continue
        text, name = rows[top][left], rows[header[-1]][left] if header else ""
        # An account or an entry may be known by its number.
        is_code = (names_code(name) or (not left and text.isdigit())) and not names_amount(name)
        if top in header:
            _put(rows, top, left, [text] * len(rows[top][left : right + 1]))
        # A merged amount is one amount, and repeating it would count it twice.
        elif (
            bottom > top
            and options.merged != "leave"
            and (is_code or not sample.is_amount(text, left))
        ):
            labels += bool(text)
            for at in range(top, bottom + 1):
                _put(rows, at, left, [text])
    if not labels:
        return []
    return [f"Repeated {counted(labels, 'merged label')} in each row covered (--merged leave)."]


def _put(rows: list[Row], at: int, column: int, cells: Row) -> None:
    # Rows are shared with the grid, so none is changed in place.
    rows[at] = [*rows[at][:column], *cells, *rows[at][column + len(cells) :]]


class MarkedCells:
    """`rows` are a table's body, which starts at row `start` of the grid."""

    def __init__(self, grid: Grid, start: int, rows: list[Row], names: list[str]) -> None:
        self._markup, self._rows, self._names = grid.markup, rows, names
        self._top, self._left = grid.top + start, grid.left
        hidden = (row - self._top for row in sorted(self._markup.hidden_rows))
        self.hidden = [at for at in hidden if 0 <= at < len(rows) and filled(rows[at])]

    def hidden_notes(self, options: Options) -> list[Note]:
        notes: list[Note] = []
        if self.hidden:
            first = self._top + self.hidden[0] + 1
            rows = f"{counted(len(self.hidden), 'hidden row')}, from row {first} on"
            if options.hidden_rows == "drop":
                notes.append(f"Left out {rows}.")
            else:
                kept = f"Kept {rows}; --hidden-rows keep or drop says whether they count."
                notes.append(note(kept, is_doubt=not options.hidden_rows))
        hidden = self._markup.hidden_columns
        if names := [
            name for at, name in enumerate(self._names, self._left) if name and at in hidden
        ]:
            notes.append(f"Kept {counted(len(names), 'hidden column')}: {listed(names)}.")
        return notes

    def formula_notes(self) -> list[Note]:
        notes: list[Note] = []
        if places := self._within(self._markup.calculated):
            count, cell = counted(len(places), "formula"), address(places[0])
            notes.append(f"Calculated {count} saved with no value, from {cell} on.")
        unread = [
            (self._markup.errors, "error cell", ""),
            (self._markup.uncalculated, "formula", " that could not be calculated"),
        ]
        for cells, noun, why in unread:
            if places := self._within(cells):
                message = (
                    f"Read {counted(len(places), noun)}{why} as missing, from {address(places[0])} "
                    "on; mend or recalculate the workbook, and save it."
                )
                notes.append(Doubt(message, tuple({column - self._left for _, column in places})))
        return notes

    def units(self) -> tuple[dict[int, str], dict[int, Row]]:
        """The unit of each column that has one, and each row's currency where a column has more."""
        single, mixed = {}, {}
        for at in range(len(self._names)):
            if not (formats := self._markup.units.get(self._left + at)):
                continue
            cells = [formats.get(self._top + row, "") for row in range(len(self._rows))]
            units = same_units(filter(None, cells))
            if sum(map(is_currency, units)) > 1:
                mixed[at] = cells
            # A statement shows its currency on the first and last lines only.
            elif len(units) == 1 and (units != ["%"] or self._covers(at, cells)):
                single[at] = units[0]
        return single, mixed

    def _covers(self, column: int, units: Row) -> bool:
        return all(unit or not row[column] for unit, row in zip(units, self._rows, strict=True))

    def _within(self, places: Iterable[Place]) -> list[Place]:
        rows = range(self._top, self._top + len(self._rows))
        columns = range(self._left, self._left + len(self._names))
        return sorted(place for place in places if place[0] in rows and place[1] in columns)


def mixed_currencies(column: int, name: str, currencies: Row, beside: str) -> Doubt:
    units = " and ".join(same_units(filter(None, currencies))[:4])
    message = (
        f"The cells of {quoted(name)} are formatted in {units}; {quoted(beside)} gives each row's."
    )
    return Doubt(message, (column,))
