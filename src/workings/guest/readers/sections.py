"""Headings inside a table, such as an account's name over its transactions."""

from collections import Counter

from .cells import Row, filled, line_of
from .header import SAMPLE_ROWS
from .kinds import kind_of
from .regions import is_page_title
from .summary_rows import role_of


def find_sections(rows: list[Row], header: Row, titles: list[str]) -> tuple[set[int], Row]:
    """The rows that are headings, and the section that each row is in, if there are sections."""
    lone = [at for at, row in enumerate(rows) if row.count("") == len(row) - 1 > 0]
    if not lone:
        return set(), []
    headings = _headings(rows, set(lone), header, _date_columns(rows))
    names = {
        at: line_of(rows[at]) for at in headings if not is_page_title(line_of(rows[at]), titles)
    }
    if not names:
        return headings, []
    # Where each section repeats the header, the first one's name stands above the table.
    is_first_above = bool(titles) and header in rows[min(names) :]
    section, sections = titles[-1] if is_first_above else "", []
    for at, row in enumerate(rows):
        section = names.get(at, section)
        sections.append(section if len(filled(row)) > 1 and row != header else "")
    return headings, sections


def fill_outline(rows: list[Row]) -> set[int]:
    """Where the first column holds only headings, give each to its rows. Returns their places."""
    headings = set()
    for at, row in enumerate(rows):
        if row[0].strip() and len(filled(row)) == 1:
            headings.add(at)
        elif row[0].strip() and not role_of(row[0]):
            return set()
    records = [at for at, row in enumerate(rows) if headings and not row[0] and filled(row)]
    # A lone line under the last record is a footnote.
    headings = {at for at in headings if records and at < records[-1]}
    if not headings or min(headings) > records[0]:
        return set()
    heading = ""
    for at, row in enumerate(rows[: records[-1] + 1]):
        heading = row[0].strip() if at in headings else heading
        if not row[0] and filled(row):
            rows[at] = [heading, *row[1:]]
    return headings


def _date_columns(rows: list[Row]) -> set[int]:
    records = [row for row in rows[:SAMPLE_ROWS] if len(filled(row)) > 1]
    dates = Counter(at for row in records for at in filled(row) if kind_of(row[at]) == "date")
    return {at for at, count in dates.items() if 2 * count > len(records) - count}


def _headings(rows: list[Row], lone: set[int], header: Row, dates: set[int]) -> set[int]:
    """Words alone on their row, over the header again or where a record has its date."""
    headings: set[int] = set()
    below: Row = []
    for at in reversed(range(len(rows))):
        if not (cells := filled(rows[at])):
            continue
        if at not in lone:
            below = rows[at]
        elif below and kind_of(text := rows[at][cells[0]]) == "text":
            is_dated = cells[0] in dates and kind_of(below[cells[0]]) == "date"
            if below == header or (is_dated and not role_of(text)):
                headings.add(at)
    return headings
