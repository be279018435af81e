"""Telling the notes and the small print under a table from its last records."""

import re
from itertools import takewhile

from .cells import Row, filled, line_of, shown
from .kinds import kind_of
from .summary_rows import role_of

# This many words make a sentence.
SENTENCE = 6

_FOOTNOTE = re.compile(
    r"[*†‡#©]|`{3}|\(\d+ rows?|(notes?|sources?|quelle|generated|exported|printed|end of)\b",
    re.IGNORECASE,
)


def footer_length(rows: list[Row], follows_blank: list[bool]) -> int:
    """How many of a table's last rows are no part of it. Their cells still have their spaces."""
    starts = (at for at in range(1, len(rows)) if _starts_small_print(rows, at, follows_blank[at]))
    start = next(starts, len(rows))
    above = [[cell.strip() for cell in row] for row in rows[:start]]
    return len(rows) - start + _notes_length(above, follows_blank)


def _starts_small_print(rows: list[Row], start: int, follows_blank: bool) -> bool:
    """Whether all from here on is prose, whose commas may have cut it into cells."""
    first = rows[start]
    is_wordy = len(line_of(first).split()) >= SENTENCE
    if not (follows_blank or (is_wordy and _runs_on(first))):
        return False
    records = [row for row in rows[:start] if len(filled(row)) > 1]
    if not records:
        return False
    kinds = _value_kinds(records)
    is_prose_spaced = not any(map(_runs_on, records))

    def is_prose(row: Row) -> bool:
        fits = {at: _kind(row[at]) == kinds[at] for at in filled(row) if at in kinds}
        if is_prose_spaced and _runs_on(row) and len(line_of(row).split()) >= SENTENCE:
            return not fits or not all(fits.values())
        is_familiar = any(row[at] == record[at] for at in filled(row)[1:] for record in records)
        is_lone = len(filled(row)) == 1 and _kind(line_of(row)) == "text"
        return is_lone or (bool(fits) and not any(fits.values()) and not is_familiar)

    # A record that has "pending" for its one amount is short, and starts with no misplaced word.
    is_misplaced = kinds.get(filled(first)[0]) == "date" or len(filled(first)) == 1
    is_summary = any(map(role_of, first))
    return (
        (is_wordy or is_misplaced or _runs_on(first))
        and not is_summary
        and all(map(is_prose, rows[start:]))
    )


def _runs_on(row: Row) -> bool:
    """Whether a space follows each separator, as in a sentence."""
    cells = filled(row)[1:]
    return bool(cells) and all(row[at].startswith(" ") for at in cells)


def _kind(cell: str) -> str:
    return kind_of(cell).replace("year", "number")


def _value_kinds(records: list[Row]) -> dict[int, str]:
    kinds = {}
    for at in range(len(records[0])):
        found = [_kind(row[at]) for row in records if row[at].strip()]
        for kind in ("number", "date"):
            if 2 * found.count(kind) > len(found):
                kinds[at] = kind
    return kinds


def _notes_length(rows: list[Row], follows_blank: list[bool]) -> int:
    """How many of the last rows are notes. A name with no values beside it is still data."""
    start = len(rows)
    while start and _may_be_note(rows[start - 1]):
        start -= 1
    data = rows[:start]
    # In a sparse table, a row of two cells is nothing unusual.
    if any(len(filled(row)) > 1 and _may_be_note(row) for row in data):
        lone = takewhile(lambda row: len(filled(row)) == 1, reversed(rows[start:]))
        start = len(rows) - len(list(lone))
    for at in range(start, len(rows)) if data else ():
        column, *others = filled(rows[at])
        # A value that its column has had before marks a record, however its first cell looks.
        if any(rows[at][other] == row[other] for other in others for row in data):
            continue
        text = shown(rows[at][column])
        above = [row[column] for row in data if row[column]]
        is_text = kind_of(text) == "text"
        is_misplaced = is_text and bool(above) and "text" not in map(kind_of, above)
        words = max((len(cell.split()) for cell in above), default=0)
        is_sentence = len(text.split()) > max(words + 2, 3)
        is_marked = _FOOTNOTE.match(text) and not (above and all(map(_FOOTNOTE.match, above)))
        if (follows_blank[at] and is_text) or is_marked or is_misplaced or is_sentence:
            return len(rows) - at
    return 0


def _may_be_note(row: Row) -> bool:
    """One cell by itself, or a label and some words, as in `Prepared by,Ann`."""
    cells = filled(row)
    label = row[cells[0]]
    is_marked = bool(_FOOTNOTE.match(label))
    if len(cells) == 1:
        return len(row) > 1 or is_marked
    is_labelled = len(cells) == 2 < len(row) or (is_marked and ":" in label)
    return is_labelled and not {"number", "year"} & {kind_of(row[at]) for at in cells}
