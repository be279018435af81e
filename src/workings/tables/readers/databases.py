"""Parquet, SQLite and DuckDB files."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet

from workings.core.notes import advice
from workings.languages.sql.quoting import identifier, literal
from workings.languages.tables import open_duckdb
from workings.tables.readers.cells import BATCH_CELLS, Batch, cell_text, in_batches, numbered
from workings.tables.readers.grids import TextTable, TypedTable
from workings.tables.readers.rules import Options, ReadError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def read_parquet(path: Path, options: Options) -> list[TypedTable]:
    file = pyarrow.parquet.ParquetFile(path, pre_buffer=False)
    # pyarrow reads an interval as twelve bytes.
    if any(column.converted_type == "INTERVAL" for column in file.schema):
        return [_queried("", open_duckdb(), f"read_parquet({literal(str(path))})")]

    def batches() -> Iterator[pa.Table]:
        size = BATCH_CELLS // max(len(file.schema_arrow), 1)
        return map(pa.table, file.iter_batches(size, use_threads=False))

    return [TypedTable("", file.schema_arrow, batches)]


def read_database(path: Path, options: Options) -> Sequence[TextTable | TypedTable]:
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(b"SQLite format 3"):
        return _read_sqlite(path, options)
    if start[8:12] == b"DUCK":
        return _read_duckdb(path, options)
    raise ReadError("it is neither a SQLite nor a DuckDB database; check its extension")


def _read_sqlite(path: Path, options: Options) -> list[TextTable]:
    """SQLite holds dates as text and lets a column mix types, so its cells are typed afresh."""
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False
    )
    listing = connection.execute(
        "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
        "AND name NOT GLOB 'sqlite_*' ORDER BY type, rowid"
    )

    def table(name: str) -> TextTable:
        query = f"SELECT * FROM {identifier(name)}"
        columns = [column[0] for column in connection.execute(f"{query} LIMIT 0").description]

        def batches() -> Iterator[Batch]:
            rows = (list(map(cell_text, row)) for row in connection.execute(query))
            return numbered(in_batches(rows))

        return TextTable(name, columns, batches)

    return [table(name) for name in _chosen([name for (name,) in listing], options)]


def _read_duckdb(path: Path, options: Options) -> list[TypedTable]:
    connection = open_duckdb(database=path)
    listing = connection.execute(
        "SELECT table_schema, table_name FROM information_schema.tables ORDER BY table_type, 1, 2"
    ).fetchall()
    places = {
        name if schema == "main" else f"{schema}_{name}": f"{identifier(schema)}.{identifier(name)}"
        for schema, name in listing
    }

    return [_queried(name, connection, places[name]) for name in _chosen(list(places), options)]


def _queried(name: str, connection: "DuckDBPyConnection", place: str) -> TypedTable:
    """Intervals become durations. Months have no fixed length, so a column with any is text."""
    whole, columns, durations = connection.sql(f"FROM {place}"), list[str](), []
    for column, kind in zip(map(identifier, whole.columns), map(str, whole.types), strict=True):
        with_months = f"FROM {place} WHERE year({column}) <> 0 OR month({column}) <> 0 LIMIT 1"
        if kind == "INTERVAL" and not connection.sql(with_months).fetchall():
            durations.append(len(columns))
            columns.append(f"epoch_us({column}) AS {column}")
        else:
            columns.append(f"{column}::VARCHAR AS {column}" if "INTERVAL" in kind else column)

    def reader() -> pa.RecordBatchReader:
        return connection.sql(f"SELECT {', '.join(columns)} FROM {place}").to_arrow_reader(50_000)

    schema = reader().schema
    for at in durations:
        schema = schema.set(at, schema.field(at).with_type(pa.duration("us")))
    return TypedTable(name, schema, lambda: (pa.table(batch).cast(schema) for batch in reader()))


def _chosen(names: list[str], options: Options) -> list[str]:
    chosen = [name for name in names if name in options.sheet or not options.sheet]
    if names and not chosen:
        raise ReadError(advice("{--sheet} names none of its tables: {}", ", ".join(names)))
    return chosen
