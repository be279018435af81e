"""A user's file, turned once into a Parquet file for each table and a report on how it was read."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from .body import Body
from .cells import Grid, TextTable, TypedTable, one_array, quoted, read_ahead
from .columns import Reading, choose_readings
from .evidence import Cells, Evidence
from .layout import find_tables
from .profile import CATEGORY_BUDGET, ColumnProfile
from .rules import MAX_TABLES, Options, ReadError, check_width, unused_name
from .totals import Totals

_READERS = {
    "delimited": ("delimited", "read_delimited"),
    "workbook": ("workbook", "read_workbook"),
    "json": ("records", "read_json"),
    "json-lines": ("records", "read_json_lines"),
    "parquet": ("databases", "read_parquet"),
    "database": ("databases", "read_database"),
}
NAMES_IN_A_NOTE = 4


def report_on(path: str, form: str, stem: str, options: dict[str, Any]) -> dict[str, Any]:
    """`convert`, with any failure as one line. This is what the host runs in the sandbox."""
    try:
        return {"tables": convert(Path(path), form, Path(stem), Options(**options))}
    except ReadError as error:
        return {"error": str(error)}
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "Unicode")
        return {"error": f"its text is not {encoding}; name its --encoding, such as cp1252"}
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # Each parser has its own exceptions for a damaged file.
        return {"error": f"it is damaged, or is not what its extension says ({error})"}


def convert(path: Path, form: str, stem: Path, options: Options) -> list[dict[str, Any]]:
    """Write the file's tables as `STEM-N.parquet`, and report on each."""
    module, function = _READERS[form]
    read = getattr(import_module(f".{module}", __package__), function)
    tables = [
        table
        for part in read(path, options)
        for table in (find_tables(part, options) if isinstance(part, Grid) else [part])
        if (table.columns if isinstance(table, TextTable) else table.schema.names)
    ]
    if not tables:
        remedy = "lower --skip-rows" if options.skip_rows else "check that it was saved in full"
        raise ReadError(f"it holds no table; {remedy}")
    if len(tables) > MAX_TABLES:
        raise ReadError(f"it has more than {MAX_TABLES} tables; choose some with --sheet")
    reports = []
    for number, table in enumerate(tables):
        output = Output(stem.with_name(f"{stem.name}-{number}.parquet"))
        if isinstance(table, TextTable):
            notes = _write_text(table, output, options)
        else:
            notes = _write_typed(table, output)
        reports.append(output.report(table.name, notes))
    return _data_first(reports, options) if form == "workbook" else reports


class Output:
    """A Parquet file and the profile of what went into it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.remarks: list[str] = []

    def write(self, batches: Iterator[pa.Table]) -> None:
        """Start afresh. There must be at least one batch, to give the types."""
        first = next(batches)
        self._columns = [ColumnProfile(field.name, field.type) for field in first.schema]
        self._rows = self._bytes = 0
        texts = [column.name for column in self._columns if column.type == "text"]
        with pyarrow.parquet.ParquetWriter(
            self.path, first.schema, use_dictionary=texts, write_statistics=False
        ) as writer:
            for batch in chain([first], batches):
                writer.write_table(batch)
                self._rows += len(batch)
                self._bytes += batch.nbytes
                for column, values in zip(self._columns, batch.columns, strict=True):
                    column.add(one_array(values))

    def report(self, part: str, notes: list[str]) -> dict[str, Any]:
        texts = sum(column.type == "text" for column in self._columns)
        columns = [column.report(CATEGORY_BUDGET // max(texts, 1)) for column in self._columns]
        for column, remark in zip(columns, self.remarks, strict=False):
            column["remark"] = remark
        spellings = chain.from_iterable(column.spelling_notes() for column in self._columns)
        return {
            "name": part,
            "file": self.path.name,
            "rows": self._rows,
            "bytes": self._bytes,
            "columns": columns,
            "notes": [*notes, *islice(spellings, 5)],
        }


def _write_text(table: TextTable, output: Output, options: Options) -> list[str]:
    """Write by what the first batch shows, and again if the whole table shows otherwise."""
    check_width(len(table.columns))
    names, notes = _distinct(table.columns)
    totals = Totals(options if table.laid_out else Options(totals="keep"))
    plan: dict[int, Reading] = {}

    def choose(evidence: list[Evidence]) -> dict[int, Reading]:
        readings = choose_readings(evidence, options, table.delimiter)
        used = [at for at, column in enumerate(evidence) if table.columns[at] or column.counts]
        return {at: readings[at] for at in used or [0]}

    def typed(body: Body, evidence: list[Evidence]) -> Iterator[pa.Table]:
        for batch, is_last in read_ahead(iter(body)):
            data = totals.hold_back(batch, is_last)
            cells = [Cells(one_array(column), options) for column in data.columns]
            for column, part in zip(evidence, cells, strict=True):
                column.observe(part, options.types.get(column.name))
            if not plan:
                plan.update(choose(evidence))
            yield pa.table({names[at]: how.convert(cells[at]) for at, how in plan.items()})

    while True:
        body, evidence = Body(table, options), [Evidence(name) for name in names]
        totals.start_pass()
        output.write(read_ahead(typed(body, evidence)))
        chosen = choose(evidence)
        if chosen == plan and totals.confirm(output.path, plan):
            break
        plan = chosen
    output.remarks = [
        "; ".join(filter(None, (table.remarks.get(at), reading.remark)))
        for at, reading in chosen.items()
    ]
    readings = [(names[at], reading) for at, reading in chosen.items()]
    return [*table.notes, *notes, *body.notes, *totals.notes, *_shared_notes(readings)]


def _write_typed(table: TypedTable, output: Output) -> list[str]:
    check_width(len(table.schema))
    names, notes = _distinct(table.schema.names)
    kinds = [_ordinary(kind) for kind in table.schema.types]
    schema = pa.schema(list(zip(names, kinds, strict=True)))
    batches = (batch.rename_columns(names).cast(schema) for batch in table.batches())
    output.write(chain([schema.empty_table()], batches))
    decimals = Reading("number", notes=["Programs see the decimals in {} as floats; SQL does not."])
    return notes + _shared_notes(
        [(f.name, decimals) for f in schema if pa.types.is_decimal(f.type)]
    )


def _ordinary(kind: pa.DataType) -> pa.DataType:
    """Categories and narrow numbers save space, and then surprise a program or overflow in it."""
    if pa.types.is_dictionary(kind):
        return _ordinary(kind.value_type)
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return pa.int64()
    if pa.types.is_floating(kind):
        return pa.float64()
    return pa.string() if pa.types.is_string_view(kind) or pa.types.is_null(kind) else kind


def _distinct(written: Sequence[str]) -> tuple[list[str], list[str]]:
    names: list[str] = []
    renamed = []
    for number, name in enumerate(written, 1):
        names.append(unused_name(name or f"column_{number}", names))
        if name and names[-1] != name:
            renamed.append(names[-1])
    return names, [f"Numbered repeated column names: {_listed(renamed)}."] if renamed else []


def _shared_notes(readings: list[tuple[str, Reading]]) -> list[str]:
    """One note for all the columns that were read in the same way."""
    columns: dict[str, list[str]] = {}
    for name, reading in readings:
        for note in reading.notes:
            columns.setdefault(note, []).append(name)
    return [note.replace("{}", _listed(names)) for note, names in columns.items()]


def _listed(names: list[str]) -> str:
    more = len(names) - NAMES_IN_A_NOTE
    return ", ".join(map(quoted, names[:NAMES_IN_A_NOTE])) + (f" and {more} more" * (more > 0))


def _data_first(reports: list[dict[str, Any]], options: Options) -> list[dict[str, Any]]:
    """Put a cover sheet after the data, since the first table is the one that programs get."""

    def is_cover(report: dict[str, Any]) -> bool:
        types = [column["type"] for column in report["columns"]]
        is_prose = set(types) == {"text"} and len(types) <= 2 and report["rows"] <= 20
        return not report["rows"] or (
            is_prose and (len(types) == 1 or "note" in report["name"].lower())
        )

    ordered = sorted(reports, key=is_cover)
    if ordered[0] is not reports[0] and not options.sheet:
        cover = quoted(reports[0]["name"])
        ordered[0]["notes"].append(
            f"Put this before the sheet {cover}, which holds notes (--sheet)."
        )
        return ordered
    return reports
