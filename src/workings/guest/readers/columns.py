"""Choosing each column's type from the evidence, and saying why."""

from collections.abc import Sequence
from dataclasses import replace

from .date_columns import as_date, as_months, shown_order
from .duration_columns import as_duration, holds_durations
from .evidence import Evidence
from .names import names_date
from .notes import cited
from .number_columns import as_number, shown_mark
from .reading import Reading, as_text, missing_notes
from .rules import Options
from .setting import Setting


def setting_of(columns: Sequence[Evidence], options: Options, delimiter: str | None) -> Setting:
    """A column that could go either way follows the columns beside it that cannot."""
    typed = [column for column in columns if not column.counts["stray"]]
    offsets = frozenset(offset for column in typed for offset in column.dates.offsets)
    return Setting(options, delimiter, shown_mark(typed), shown_order(typed), offsets)


def choose_reading(column: Evidence, setting: Setting) -> Reading:
    asked = setting.options.types.get(column.name)
    match asked or _sort(column):
        case "number":
            reading = as_number(column, setting, bool(asked))
        case "month" | "date" if column.dates.months and not column.dates.shapes:
            reading = as_months(column, setting, bool(asked))
        case "date":
            reading = as_date(column, setting, bool(asked))
        case "duration":
            reading = as_duration(column, bool(asked))
        case "boolean":
            reading = Reading("boolean", notes=missing_notes(column, "boolean"))
        case _ if asked:
            return Reading("verbatim")
        case _:
            reading = _as_mixed(column)
    if not column.guarded:
        return reading
    unwrapped = (
        f"Unwrapped cells such as {cited(column.guarded)} in {{}} (--column-type NAME=text)."
    )
    return replace(reading, notes=[*reading.notes, unwrapped])


def _sort(column: Evidence) -> str:
    sorts = set(column.counts) - {"marker"}
    if sorts == {"number"} and column.may_be_serial and names_date(column.name):
        return "date"
    if "duration" in sorts:
        return "duration" if holds_durations(column) else "text"
    return sorts.pop() if len(sorts) == 1 else "text"


def _as_mixed(column: Evidence) -> Reading:
    """Text, with a warning where a few cells are all that keep it from being something else."""
    counts = column.counts
    for sort in ("number", "date"):
        others = sorted(set(counts) - {sort, "marker"})
        if counts[sort] >= sum(counts[other] for other in others) > 0:
            text = as_text(
                column,
                f"Kept {{}} as text: {cited(column.examples[others[-1]])} is not a {sort}. To read "
                f"such cells as missing, pass --missing TEXT or --column-type NAME={sort}.",
            )
            return replace(text, remark=f"mostly {sort}s, stored as text")
    return as_text(column)
