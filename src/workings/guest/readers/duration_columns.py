"""Telling lengths of time from times of day."""

from .durations import duration_parts, has_two_fields, is_plainly_duration
from .evidence import Evidence
from .names import names_clock, names_duration, names_hours, names_minutes, names_ratio
from .notes import Doubt, cited
from .reading import Reading, missing_notes


def holds_durations(column: Evidence) -> bool:
    name, shapes = column.name, column.durations
    has_others = set(column.counts) - {"duration", "number", "marker"}
    if has_others or not _has_only_timed_numbers(column) or column.passes_sixty:
        return False
    if any(map(is_plainly_duration, shapes)):
        return True
    if not any(":" in shape for shape in shapes):
        return names_hours(name) or names_duration(name)
    is_named = names_hours(name) or names_minutes(name) or names_duration(name)
    return (is_named and not names_clock(name)) or (
        column.passes_midnight and not names_ratio(name)
    )


def as_duration(column: Evidence, is_asked: bool) -> Reading:
    name = column.name
    notes = missing_notes(column, "duration", *["number"] * _has_only_timed_numbers(column))
    first_field = "minutes" if names_minutes(name) and not names_hours(name) else "hours"
    short = next(filter(has_two_fields, column.durations.values()), None)
    # Beside 1:02:10, a 3:45 has lost either its hours or its seconds.
    if short and not (names_hours(name) or names_minutes(name)):
        notes.append(
            Doubt(
                f"Read {cited(short)} in {{}} as hours and minutes, though it may be minutes and "
                "seconds; to settle it, put hours or minutes in the column's name."
            )
        )
    elif not is_asked:
        cell = cited(column.examples["duration"])
        notes.append(f"Read cells such as {cell} in {{}} as durations (--column-type NAME=text).")
    return Reading("duration", first_field=first_field, notes=notes)


def _has_only_timed_numbers(column: Evidence) -> bool:
    """As "45 min" is, beside "1 h 30 min"."""
    return all(cell == "0" or duration_parts(cell) for cell in column.numerals.values())
