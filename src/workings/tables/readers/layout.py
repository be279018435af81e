"""Finding the tables in a grid, and in each the titles, the header and the body."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from workings.core.notes import Note, advice, flag
from workings.core.quoting import counted
from workings.tables.readers.aside import ABOUT_COLUMNS, HIDDEN, TITLE, TOTAL
from workings.tables.readers.cells import (
    Batch,
    Row,
    as_batch,
    filled,
    in_batches,
    line_of,
    numbered,
    shown,
    unguarded,
)
from workings.tables.readers.grids import Grid, RaggedRows, TableMarkup, TextTable
from workings.tables.readers.header import SAMPLE_ROWS, Sample, kind_of
from workings.tables.readers.names import names_amount, names_code
from workings.tables.readers.notes import Doubt, doubt_if, quoted
from workings.tables.readers.numerals import same_units
from workings.tables.readers.regions import Region, regions
from workings.tables.readers.rules import Options, ReadError, unused_name

_UNIT = re.compile(r"[(\[].*[)\]]|\W{1,3}|[a-zµ°/%²³]{1,4}|[A-Z]{3}|°[CF]")


def find_tables(grid: Grid, options: Options) -> list[TextTable]:
    if options.skip_rows is None and options.header_rows is None:
        parts = regions(grid)
    else:
        whole = Region(grid, grid.name, options.skip_rows or 0)
        skipped = (row for batch in whole.batches(0, whole.top) for row in batch.rows())
        parts = [replace(whole, above=dict(enumerate(skipped, 1)))]
    tables = [_table_in(part, options) for part in parts if part.survey.ends]
    for table in tables[:1]:
        table.notes[:0] = grid.notes
    if len(tables) > 1:
        text, hint = f"Found {len(tables)} tables.", "; {} reads them as one"
        tables[0].notes.append(Note("several-tables", text, "header_rows", "1", hint))
    return tables


def _table_in(region: Region, options: Options) -> TextTable:
    sample, grid = region.sample, region.grid
    top, start = sample.header_span(
        is_at_top=options.skip_rows is not None, height=options.header_rows
    )
    if start > len(region.head):
        given = flag("header_rows", str(options.header_rows))
        raise ReadError(advice("it has fewer rows than {}; lower that", given))
    ends = region.survey.ends
    width = max((at for at in ends if ends[at] > region.top + top), default=0) + 1
    bottom = max(ends.values())
    # Only a sheet has markup, and a sheet is in memory already.
    rows = _evened(_all_rows(region, bottom) if grid.markup else region.head, width)
    written = rows[top:start]
    notes = _fill_merged(region, rows, range(top, start), options)
    names, remarks = _column_names(
        [[_tidy(cell) for cell in row] for row in rows[top:start]], width
    )
    about = sample.rows_about_columns(start) if options.header_rows is None and written else 0
    first = region.top + start + about

    def batches() -> Iterator[Batch]:
        for batch in region.batches(first, bottom):
            if table.ragged:
                table.ragged.look_at(batch)
            yield batch.columns(0, width).widened(width)

    table = TextTable(
        region.name, names, batches, remarks=remarks, laid_out=True, delimiter=grid.delimiter
    )
    header = written if names in written else [*written, names[:]]
    table.header = [row for row in header if len(filled(row)) > 1]
    table.head = rows[start + about :][:SAMPLE_ROWS]
    _add_titles(table, region, top, options)
    table.notes += notes
    if options.header_rows is None:
        table.notes += _header_notes(sample, top, start)[: not about]
        table.may_lack_header = len(written) == 1 and sample.is_only_first(top)
    _add_rows_about_columns(table, dict(enumerate(rows[start : start + about], first - about + 1)))
    if written and grid.delimiter:
        table.ragged = RaggedRows(region.head[start - 1], region.head[start:], names)
    if totals := [row + 1 for row in grid.markup.totals if first <= row < bottom]:
        table.left_out[TOTAL] = totals
        text = f"Left out {counted(len(totals), 'row')} marked as a total."
        table.notes.append(Note("marked-totals", text))
    if grid.markup:
        _add_markup(table, region, first, rows[start + about :], options)
    _join_stairs(table)
    # What stands over every column is a title too.
    table.titles += [_tidy(r[-1]) for r in rows[top:start][:-1] if r[-1] and len(set(r[1:])) == 1]
    return table


def _all_rows(region: Region, bottom: int) -> list[Row]:
    rows = region.grid.rows
    assert isinstance(rows, list)
    is_whole = not region.left and region.right is None
    return [r if is_whole else r[region.left : region.right] for r in rows[region.top : bottom]]


def _add_titles(table: TextTable, region: Region, top: int, options: Options) -> None:
    own = dict(enumerate(region.head[:top], region.top + 1))
    table.aside.add(TITLE, (region.above | own).items())
    rows = own if options.skip_rows else region.above | own
    table.titles = [line_of(row) for row in rows.values() if filled(row)]
    if table.titles:
        skipped, first = counted(len(table.titles), "row"), quoted(table.titles[0])
        text = f"Skipped {skipped} above the table, starting with {first}."
        table.notes.append(Note("titles", text, "skip_rows"))


def _add_rows_about_columns(table: TextTable, rows: dict[int, Row]) -> None:
    if not (rows := {number: row for number, row in rows.items() if filled(row)}):
        return
    table.aside.add(ABOUT_COLUMNS, rows.items())
    first = quoted(line_of(next(iter(rows.values()))))
    text = f"Skipped {counted(len(rows), 'row')} about the columns, starting with {first}."
    table.notes.append(Note("about-columns", text, "header_rows", "1"))
    for row in rows.values():
        if re.match(r"(?i)\s*(units?\b|scale|multiplier|currency|magnitude)", row[0]):
            for at in filled(row)[1:]:
                table.remarks[at] = f"{table.remarks.get(at, '')} {_tidy(row[at])}".strip()


def _add_markup(
    table: TextTable, region: Region, first: int, rows: list[Row], options: Options
) -> None:
    """Give the table a sheet's units and hidden rows, and its rows with their merged labels."""
    markup = TableMarkup(region.grid.markup, (first, region.left), rows, table.columns[:])
    table.notes += [*markup.formula_notes(), *markup.hidden_notes(options)]
    table.hidden = [rows[at] for at in markup.hidden]
    if options.hidden_rows == "drop":
        table.left_out[HIDDEN] = [first + 1 + at for at in markup.hidden]
    table.units, mixed = markup.units()
    for at, currencies in mixed.items():
        name = table.columns[at]
        columns = zip(table.columns, zip(*rows, strict=True), strict=False)
        if not any(_tells_apart(other, cells, currencies) for other, cells in columns):
            table.columns.append(unused_name(f"{name} currency".strip(), table.columns))
            rows = [[*row, currency] for row, currency in zip(rows, currencies, strict=True)]
            units = " and ".join(same_units(filter(None, currencies))[:4])
            text = (
                f"The cells of {quoted(name)} are formatted in {units}; "
                f"{quoted(table.columns[-1])} gives each row's."
            )
            table.notes.append(Doubt("mixed-currencies", text, places=(at,)))
    table.head = rows[:SAMPLE_ROWS]
    if region.grid.markup.merged or mixed:
        table.batches = lambda: numbered(in_batches(rows), first + 1)


def _join_stairs(table: TextTable) -> None:
    """Where labels are indented by starting in a later column, make one column of them."""
    count = next((at for at, name in enumerate(table.columns) if name), 0)
    steps = [filled(row[:count]) for row in table.head]
    labels = (row[step[0]] for row, step in zip(table.head, steps, strict=True) if step)
    if len({step[0] for step in steps if step}) < 2 or max(map(len, steps)) > 1:
        return
    if any(kind_of(label) != "text" for label in labels):
        return

    def joined(batch: Batch) -> Batch:
        label = pc.binary_join_element_wise(*batch.cells.columns[:count], " ")
        blanks = dict.fromkeys(range(count), pa.repeat("", len(batch)))
        return batch.with_columns(blanks | {0: pc.utf8_rtrim_whitespace(label)})

    batches = table.batches
    table.batches = lambda: map(joined, batches())
    table.head = joined(Batch.of(as_batch(table.head, count), 1)).rows()
    table.notes.append(
        Note("indented", f"Joined the first {count} columns, which indent one label.")
    )


def _fill_merged(region: Region, rows: list[Row], header: range, options: Options) -> list[Note]:
    """Spread a merged heading across its columns, and a merged label down its rows."""
    labels = 0
    for first, last in region.grid.markup.merged:
        top, bottom = first[0] - region.top, min(last[0] - region.top, len(rows) - 1)
        left, right = first[1] - region.left, last[1] - region.left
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
            and (is_code or not region.sample.is_amount(text, left))
        ):
            labels += bool(text)
            for at in range(top, bottom + 1):
                _put(rows, at, left, [text])
    if not labels:
        return []
    repeated = f"Repeated {counted(labels, 'merged label')} in each row covered."
    return [Note("merged", repeated, "merged", "leave")]


def _put(rows: list[Row], at: int, column: int, cells: Row) -> None:
    # Rows are shared with the grid, so none is changed in place.
    rows[at] = [*rows[at][:column], *cells, *rows[at][column + len(cells) :]]


def _tells_apart(name: str, cells: Sequence[str], currencies: Row) -> bool:
    """Whether a column already gives each row's currency."""
    pairs = {pair for pair in zip(cells, currencies, strict=True) if all(pair)}
    is_named = re.search("(?i)curr|ccy|währung|devise|moneda|valuta", name)
    return bool(is_named) and len(pairs) == len({cell for cell, _ in pairs}) > 1


def _evened(rows: list[Row], width: int) -> list[Row]:
    blank = [""] * width
    return [row if len(row) == width else (row + blank)[:width] if row else blank for row in rows]


def _header_notes(sample: Sample, top: int, body: int) -> list[Note]:
    if top == body:
        return [Note("header", "Found no header, so the columns are numbered.", "header_rows", "1")]
    if body - top > 1:
        text = f"Read {body - top} rows as the header."
        return [Note("header", text, "header_rows", hint=" ({}, {--skip-rows})")]
    if sample.may_be_header(body):
        text = f"Read {quoted(' '.join(sample.rows[body]))} as data, not a header."
        return [Note("header", text, "header_rows", "2")]
    is_doubt = sample.is_like_the_rest(top) or sample.has_a_record_s_value(top)
    if sample.may_be_data(top) or is_doubt:
        text = f"Read {quoted(' '.join(sample.rows[top]))} as the header."
        return [doubt_if(is_doubt)("header", text, "header_rows", "0")]
    return []


def _column_names(header: list[Row], width: int) -> tuple[list[str], dict[int, str]]:
    """Each column's name, and remarks from the header's other rows, such as a unit."""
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
    """Repeat each group's name over the named columns to its right."""
    spread = list(groups)
    for at in range(1, len(spread)):
        if not spread[at] and names[at]:
            spread[at] = spread[at - 1]
    return spread


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", shown(unguarded(" ".join(name.split()))))
