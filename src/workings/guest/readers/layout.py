"""Finding the tables in a grid: titles, headers of one or more rows, and tables under tables."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import pyarrow as pa

from .cells import Grid, Row, TextTable, counted, in_batches, quoted, shown
from .header import SAMPLE_ROWS, Sample, filled
from .rules import Options, ReadError

_UNIT = re.compile(r"[(\[].*[)\]]|\W{1,3}|[a-zµ°/%²³]{1,4}|[A-Z]{3}|°[CF]")


def find_tables(grid: Grid, options: Options) -> list[TextTable]:
    is_directed = options.skip_rows is not None or options.header_rows is not None
    cuts = [0] if is_directed or grid.rest else _table_starts(grid.rows)
    tables: list[TextTable] = []
    for start, end in pairwise([*cuts, len(grid.rows)]):
        if table := _table_in(grid, start + (options.skip_rows or 0), end, options):
            table.name = f"{grid.name}#{len(tables) + 1}" if tables else grid.name
            tables.append(table)
    for table in tables[:1]:
        table.notes[:0] = grid.notes
    if len(tables) > 1:
        tables[0].notes.append(
            f"Found {len(tables)} tables, one under another; --header-rows 1 reads them as one."
        )
    return tables


def _table_starts(rows: list[Row]) -> list[int]:
    """A new table starts after a blank row, with a header of its own and values under it."""
    is_blank = [not "".join(row).strip() for row in rows]
    gaps = [at for at in range(1, len(rows)) if is_blank[at - 1] and not is_blank[at]]
    starts, header = [0], None
    titles_start = None
    for start, end in pairwise([0, *gaps, len(rows)]):
        block = rows[start : min(end, start + SAMPLE_ROWS)]
        if all(len(filled(row)) <= 1 for row in block):
            titles_start = start if titles_start is None else titles_start
            continue
        if found := Sample(block).own_header():
            # The same header again, with no title between, is only a new page.
            is_titled = titles_start is not None or found != block[0]
            if header and (found != header or is_titled):
                starts.append(start if titles_start is None else titles_start)
            header = found
        titles_start = None
    return starts


def _table_in(grid: Grid, start: int, end: int, options: Options) -> TextTable | None:
    rows = grid.rows[start:end]
    if not any(map(filled, rows)):
        return None
    sample = Sample(rows[:SAMPLE_ROWS])
    top, body = sample.header_span(
        is_at_top=options.skip_rows is not None, height=options.header_rows
    )
    if body > len(rows):
        raise ReadError(f"it has fewer rows than --header-rows {options.header_rows}; lower that")
    width = _width(rows[top:])
    rows = [row + [""] * (width - len(row)) if len(row) < width else row for row in rows]
    notes = []
    if skipped := [row for row in rows[:top] if filled(row)]:
        notes.append(
            f"Skipped {counted(len(skipped), 'row')} above the table, starting with "
            f"{quoted(' '.join(skipped[0]))} (--skip-rows)."
        )
    notes += _fill_merged(grid, rows, start, range(top, body), sample, options)
    header = [[_tidy(cell) for cell in row[:width]] for row in rows[top:body]]
    names, remarks = _column_names(header, width)
    if options.header_rows is None:
        notes += _header_notes(sample, top, body)
    if header and grid.delimiter:
        notes += _overflow_notes(grid.rows[start + body - 1 : end], start + body, names)

    def batches() -> Iterator[pa.Table]:
        yield from in_batches(iter(rows[body:]), width)
        if grid.rest:
            yield from grid.rest(width)

    return TextTable("", names, batches, notes, remarks, laid_out=True, delimiter=grid.delimiter)


def _header_notes(sample: Sample, top: int, body: int) -> list[str]:
    if top == body:
        return ["Found no header, so the columns are numbered (--header-rows 1)."]
    if body - top > 1:
        return [f"Read {body - top} rows as the header (--header-rows, --skip-rows)."]
    if sample.may_be_header(body):
        return [
            f"Read {quoted(' '.join(sample.rows[body]))} as data, not a header (--header-rows 2)."
        ]
    if sample.may_be_data(top):
        return [f"Read {quoted(' '.join(sample.rows[top]))} as the header (--header-rows 0)."]
    return []


def _width(rows: list[Row]) -> int:
    width = 1
    for row in rows:
        if len(row) > width and (beyond := filled(row[width:])):
            width += beyond[-1] + 1
    return width


def _fill_merged(
    grid: Grid, rows: list[Row], start: int, header: range, sample: Sample, options: Options
) -> list[str]:
    """Spread a merged heading across its columns, and a merged label down its rows."""
    labels = 0
    for (top, left), (bottom, right) in grid.merged:
        top, bottom = top - start, min(bottom - start, len(rows) - 1)
        if not header.start <= top <= bottom or left >= len(rows[top]):
            continue
        text = rows[top][left]
        if top in header:
            rows[top][left : right + 1] = [text] * len(rows[top][left : right + 1])
        # A merged amount is one amount, and repeating it would count it twice.
        elif bottom > top and options.merged != "leave" and not sample.is_amount(text, left):
            labels += bool(text)
            for row in rows[top : bottom + 1]:
                row[left] = text
    if not labels:
        return []
    return [f"Repeated {counted(labels, 'merged label')} in each row covered (--merged leave)."]


def _column_names(header: list[Row], width: int) -> tuple[list[str], dict[int, str]]:
    if not header:
        return [""] * width, {}
    remarks: dict[int, str] = {}
    if len(header) > 1 and all(_UNIT.fullmatch(cell) for cell in header[-1] if cell):
        above = [cell for cell in header[-2] if cell]
        if len(above) == len(set(above)) and set(filled(header[-1])) <= set(filled(header[-2])):
            *header, units = header
            remarks = {at: units[at] for at in filled(units) if units[at] != "-"}
    *groups, names = header
    used = {at for row in header for at in filled(row)}
    groups = [_spread(row, names) for row in groups]
    # What stands over every column is a title.
    groups = [row for row in groups if len(set(row[1:])) > 1 or width < 10]
    parts = [[row[at] for row in groups if row[at]] for at in range(width)]
    own = [names[at] or " ".join(parts[at]) for at in range(width)]
    is_named = len(filled(names)) > len(used) / 2
    if is_named and max(Counter(own[at] for at in used).values()) == 1:
        groups_of = {at: " ".join(parts[at]) for at in filled(names) if parts[at]}
        return own, groups_of | remarks
    return [
        " ".join(dict.fromkeys([*parts[at], names[at]])).strip() for at in range(width)
    ], remarks


def _spread(groups: Row, names: Row) -> Row:
    """A group's name stands over the named columns to its right."""
    spread = list(groups)
    for at in range(1, len(spread)):
        if not spread[at] and names[at]:
            spread[at] = spread[at - 1]
    return spread


def _overflow_notes(rows: list[Row], first_number: int, names: list[str]) -> list[str]:
    """`rows` starts with the header's last row."""
    expected = max(len(rows[0]), len(filled(names)))
    for number, row in enumerate(rows, first_number):
        if len(row) > expected and filled(row[expected:]):
            return [
                f"Row {number} has more cells than the header, so its values may be in the wrong "
                "columns; put quotes around a cell that holds a separator, or name the --delimiter."
            ]
    return []


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", shown(" ".join(name.split())))
