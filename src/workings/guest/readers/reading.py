"""How a column's cells become values, and the notes that all types of column share."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from .dates import DateStyle
from .durations import to_duration
from .evidence import BOOLEANS, Evidence
from .notes import Note, cited, note
from .numerals import to_numbers
from .views import Cells, without_empty


@dataclass(frozen=True)
class Reading:
    kind: str
    """text, verbatim, integer, number, date, datetime, duration or boolean."""
    mark: str = "."
    """The decimal mark."""
    negative_sides: frozenset[str] = frozenset()
    """Which of DR, CR and their like make an amount negative."""
    dates: DateStyle | None = None
    """Dates that were saved as numbers have none."""
    first_field: str = "hours"
    """What the 3 of a duration of 3:45 counts."""
    has_utc_copy: bool = False
    notes: Sequence[Note] = field(default=(), compare=False)
    """Each with `{}` for the column's name, so that columns can share one."""
    remark: str = field(default="", compare=False)
    """What a model should know about the values. It quotes none of them."""
    unit: str | None = field(default=None, compare=False)
    is_code: bool = field(default=False, compare=False)

    def convert(self, cells: Cells) -> pa.Array:
        match self.kind:
            case "integer" | "number":
                kind = pa.int64() if self.kind == "integer" else pa.float64()
                return to_numbers(cells.text, cells.shapes, self.mark, kind, self.negative_sides)
            case "date":
                return cells.moments(self.dates).cast(pa.date32(), safe=False)
            case "datetime":
                return cells.moments(self.dates)
            case "duration":
                return cells.mapped(
                    lambda text: to_duration(text, self.first_field), pa.duration("us")
                )
            case "boolean":
                index = pc.index_in(pc.utf8_lower(cells.text), pa.array(list(BOOLEANS)))
                return pa.array(list(BOOLEANS.values())).take(index)
            case "verbatim":
                return without_empty(cells.verbatim)
        return without_empty(cells.composed)


def as_text(column: Evidence, *notes: Note) -> Reading:
    if column.trimmed:
        notes += ("Trimmed the spaces around text in {} (--column-type NAME=text).",)
    if column.composed:
        notes += ("Joined separate accents to their letters in {} (--column-type NAME=text).",)
    return Reading("text", notes=notes)


def missing_notes(column: Evidence, *sorts: str, misfit: str | None = None) -> list[Note]:
    """Name each kind of cell that has no value in a column of these sorts."""
    others = (cell for sort, cell in column.examples.items() if sort not in sorts)
    return [
        note(
            f"Read cells such as {cited(cell)} in {{}} as missing (--column-type NAME=text).",
            is_doubt=cell == column.error,
        )
        for cell in dict.fromkeys([misfit, *others, column.error])
        if cell
    ]
