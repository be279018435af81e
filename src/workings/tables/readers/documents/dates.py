"""Completing the dates that a statement prints in short: once for each day, or with no year."""

import re

from workings.core.notes import Note
from workings.core.quoting import counted
from workings.tables.readers.cells import Row, filled
from workings.tables.readers.dates import MONTH_NUMBERS
from workings.tables.readers.documents.blocks import is_date
from workings.tables.readers.header import kind_of
from workings.tables.readers.names import names_day, role_of
from workings.tables.readers.notes import quoted

_MONTH, _YEAR = r"[^\W\d]{3,}\.?", r"((?:19|20)\d\d)\b"
_FULL_DATE = re.compile(
    rf"(?:\b\d\d?(?:\w\w|\.)? {_MONTH},? |{_MONTH} \d\d?,? |\b\d\d?[-./]\d\d?[-./]){_YEAR}"
)


def fill_dates(rows: list[Row]) -> list[Note]:
    """Give each row with no date the one above it."""
    dated = [row[0] for row in rows[1:] if row[0] and not any(map(role_of, row))]
    if 2 * sum(map(is_date, dated)) <= len(dated):
        return []
    date, count = "", 0
    for row in rows[1:]:
        if row[0]:
            date = row[0] if is_date(row[0]) else ""
        elif date and len(filled(row)) > 1 and not any(map(role_of, row)):
            row[0], count = date, count + 1
    text = f"Gave {counted(count, 'row')} with no date the one above."
    return [Note("implied-dates", text, "merged", "leave")] * bool(count)


def add_years(rows: list[Row], first_page: str) -> list[Note]:
    """Take the year from the dates on the first page, where those leave no doubt of it."""
    years, notes = set(map(int, _FULL_DATE.findall(first_page))), []
    for at, name in enumerate(rows[0]):
        short = [row for row in rows[1:] if is_date(row[at]) and kind_of(row[at]) != "date"]
        if not (years and names_day(name) and 2 * len(short) > sum(bool(r[at]) for r in rows[1:])):
            continue
        late = _before_new_year([row[at] for row in short])
        if late is None or max(years) - min(years) > bool(late):
            continue
        for row in short:
            year = max(years) - (row[at] in late)
            mark = re.search(r"[-/]|\.(?=\d)|$", row[at])
            row[at] = f"{row[at].rstrip('.')}{(mark and mark[0]) or ' '}{year}"
        said = f"{max(years) - 1} or " * bool(late) + str(max(years))
        notes.append(Note("year", f"Gave {quoted(name)} the year {said}, from the first page."))
    return notes


def _before_new_year(days: list[str]) -> set[str] | None:
    """Those in the earlier of two years. None if that turns on whether the day comes first."""
    numbers = [list(map(int, re.findall(r"\d+", day))) for day in days]
    if all(len(pair) == 2 for pair in numbers):
        orders = [months for months in zip(*numbers, strict=True) if max(months) <= 12]
        # A statement's days vary more than its months do.
        fewest = min((len(set(months)) for months in orders), default=0)
        orders = [months for months in orders if len(set(months)) == fewest]
    else:
        orders = [tuple(map(_named_month, days))]
    found = {
        frozenset(day for day, month in zip(days, months, strict=True) if month > 7)
        if min(months) < 4 and max(months) > 9 and not set(months) & {6, 7}
        else frozenset()
        for months in orders
    }
    return set(found.pop()) if len(found) == 1 else None


def _named_month(day: str) -> int:
    """A name that is not known is put in the middle of the year, as `jui` belongs."""
    names = re.findall(r"[^\W\d]+", day.lower())
    return next((MONTH_NUMBERS[name] for name in names if name in MONTH_NUMBERS), 6)
