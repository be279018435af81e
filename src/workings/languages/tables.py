"""Parsed tables as pandas frames or DuckDB views, and the checks that keep them read-only."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet

from workings.core.codec import Table, Value
from workings.languages.python.values import typed
from workings.languages.sql.quoting import identifier, literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from pandas import DataFrame

MAX_RESULT_CELLS = 1_000_000
_MICROSECONDS = {"s": 10**6, "ms": 1000, "us": 1, "ns": 0.001}
_WRITING = re.compile(rb"(?i)(copy|insert|update|delete|merge)\b")
_HALF_HOURS = {"+05:30": "Asia/Kolkata", "+05:45": "Asia/Kathmandu", "+09:30": "Australia/Darwin"}

_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_HARMLESS_TABLE_FUNCTIONS = {
    *("range", "generate_series", "repeat", "repeat_row", "unnest", "json_each", "json_tree"),
    *("histogram", "histogram_values", "summary"),
    *("duckdb_columns", "duckdb_tables", "duckdb_views", "pragma_table_info"),
}

_KEPT, _CHANGED = "__kept_tables__", "__changed_tables__"


class _Frames(dict[str, "DataFrame"]):
    """Totals and details answer to their names but are not listed, so no loop counts them twice."""

    look_ups: Mapping[str, str]

    def __missing__(self, name: str) -> "DataFrame":
        return _load_frame(self.look_ups[name])


def load_frames(files: Mapping[str, str]) -> dict[str, "DataFrame"]:
    frames = _Frames({name: _load_frame(path) for name, path in files.items()})
    frames.look_ups = _look_ups(files)
    return frames


def _look_ups(files: Mapping[str, str]) -> dict[str, str]:
    """The files of totals and of details that the reader left beside the tables' own."""
    taken = set(map(str.casefold, files))
    beside = {
        f"{name}_{kind}": path.absolute().with_name(f"{kind}-{path.name.removeprefix('table-')}")
        for name, path in zip(files, map(Path, files.values()), strict=True)
        for kind in ("totals", "details")
    }
    return {
        n: str(path) for n, path in beside.items() if n.casefold() not in taken and path.exists()
    }


def connect(
    files: Mapping[str, str],
    query: str = "",
    now: str | None = None,
    memory_mb: int | None = None,
    disk_mb: int | None = None,
) -> "DuckDBPyConnection":
    """A connection with a view for each table, and `df` for the first, that reads no other file.

    It has the time zone that `query` needs, and its clock stands at `now`.
    """
    paths = {name: str(Path(path).absolute()) for name, path in files.items()}
    connection = open_duckdb(memory_mb=memory_mb)
    if disk_mb:
        connection.execute(f"SET max_temp_directory_size = '{disk_mb}MiB'")
    if "df" not in map(str.casefold, paths):
        paths["df"] = next(iter(paths.values()))
    paths |= _look_ups(paths)
    for name, path in paths.items():
        connection.execute(f"CREATE VIEW {identifier(name)} AS {_selection(path)}")
    if zone := _zone_for(query, paths):
        connection.execute(f"SET TimeZone = {literal(zone)}")
    if now:
        moment = datetime.fromisoformat(now)
        _stop_clock(connection, moment if zone else moment.replace(tzinfo=None))
    connection.execute(f"SET allowed_paths = [{', '.join(map(literal, paths.values()))}]")
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    return connection


def open_duckdb(database: Path | None = None, memory_mb: int | None = None) -> "DuckDBPyConnection":
    import duckdb

    config: dict[str, Any] = {
        "threads": 2,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    if memory_mb:
        # DuckDB counts only its buffers, so the rest is left for its threads and its result.
        config["memory_limit"] = f"{memory_mb // 2}MB"
    if database:
        return duckdb.connect(database, True, config | {"enable_external_access": False})
    return duckdb.connect(config=config)


def run_query(connection: "DuckDBPyConnection", query: str, names: Sequence[str] = ()) -> Value:
    """One SELECT's result: a value where it has one cell, and otherwise a table."""
    import duckdb

    refuse_writes(connection, query)
    rows: list[tuple[Value, ...]] = []
    try:
        result: pa.RecordBatchReader = connection.sql(query).to_arrow_reader(10_000)
        for batch in result:
            rows += zip(*(map(_plain, column.to_pylist()) for column in batch.columns), strict=True)
            if len(rows) * batch.num_columns > MAX_RESULT_CELLS:
                raise ValueError(f"the result has over {MAX_RESULT_CELLS:,} cells; add a LIMIT")
    except duckdb.OutOfMemoryException as error:
        raise MemoryError from error
    names = tuple(names or result.schema.names)
    return rows[0][0] if len(rows) == len(names) == 1 else Table(names, tuple(rows))


def refuse_writes(connection: "DuckDBPyConnection", query: str) -> None:
    import duckdb

    kinds = [statement.type for statement in connection.extract_statements(query)]
    # DuckDB plans a PIVOT as several statements. One that only reads can stand as a subquery.
    if kinds == [duckdb.StatementType.MULTI]:
        text = query.encode()
        tokens = [(at, text[at:]) for at, _ in duckdb.tokenize(query)]
        end = next((at for at, rest in tokens if rest.startswith(b";")), None)
        if not any(_WRITING.match(rest) for _, rest in tokens):
            with suppress(duckdb.ParserException):
                connection.extract_statements(f"FROM ({text[:end].decode()}\n)")
                return
    if kinds != [duckdb.StatementType.SELECT]:
        raise PermissionError("the tables are read-only, so write exactly one SELECT statement")


def _zone_for(query: str, paths: Mapping[str, str]) -> str | None:
    """pandas takes a time's day from its own column's zone, and DuckDB has one for the query."""
    zoned = [
        (table, field.name, _zone_name(field.type.tz))
        for table, path in paths.items()
        for field in pyarrow.parquet.read_schema(path)
        if pa.types.is_timestamp(field.type) and field.type.tz
    ]
    if len({zone for *_, zone in zoned}) > 1 and query:
        from workings.languages.sql.syntax import read_locally

        local = read_locally(query, zoned)
        if len({zone for *_, zone in local}) > 1:
            ways = {f"{identifier(name)} AT TIME ZONE {literal(zone)}" for _, name, zone in local}
            raise ValueError(
                "these columns are in different time zones, and a query has only one; use them by "
                f"name: for a local day or hour write {' or '.join(sorted(ways))}, "
                "and for an instant epoch(column)"
            )
        zoned = local or zoned
    return zoned[0][2] if zoned else None


def _zone_name(zone: str) -> str:
    if not zone.startswith(("+", "-")):
        return zone
    # DuckDB takes no bare offset, and the names in Etc have the opposite sign.
    is_whole = zone.endswith(":00")
    return f"Etc/GMT{-int(zone[:3]):+}" if is_whole else _HALF_HOURS.get(zone, f"GMT{zone}")


def _stop_clock(connection: "DuckDBPyConnection", now: datetime) -> None:
    """Keywords such as `current_date` call these functions, and a macro comes before a function."""
    instant, day = f"TIMESTAMPTZ '{now}'", f"DATE '{now.date()}'"
    macros = {
        **dict.fromkeys(("now()", "get_current_timestamp()", "transaction_timestamp()"), instant),
        **dict.fromkeys(("today()", '"current_date"()'), day),
        "current_localtimestamp()": f"{instant}::TIMESTAMP",
        "current_localtime()": f"{instant}::TIMESTAMP::TIME",
        "get_current_time()": f"{instant}::TIMETZ",
        "age(a)": f"system.main.age({day}::TIMESTAMP, a), (a, b) AS system.main.age(a, b)",
    }
    connection.execute(";".join(f"CREATE TEMP MACRO {m} AS {body}" for m, body in macros.items()))


def _selection(path: str) -> str:
    # Parquet holds a duration as a bare count, which a query would take for a number.
    intervals = [
        f"to_microseconds(({name} * {_MICROSECONDS[field.type.unit]})::BIGINT) AS {name}"
        for field in pyarrow.parquet.read_schema(path)
        if pa.types.is_duration(field.type) and (name := identifier(field.name))
    ]
    replaced = f"REPLACE ({', '.join(intervals)})" if intervals else ""
    return f"SELECT * {replaced} FROM read_parquet({literal(path)})"


def _plain(cell: Any) -> Value:
    # A sum of integers arrives as a decimal.
    if isinstance(cell, Decimal) and cell.as_tuple().exponent == 0:
        return int(cell)
    if isinstance(cell, pa.MonthDayNano):
        return typed(cell)
    if isinstance(cell, list | tuple):
        return type(cell)(map(_plain, cell))
    if isinstance(cell, dict):
        return {key: _plain(item) for key, item in cell.items()}
    return cell


def _fits_floats(decimals: pa.ChunkedArray) -> bool:
    """Whether a float's 15 digits hold each value, to its last place or its sixth."""
    import pyarrow.compute

    ends = (end for end in pyarrow.compute.min_max(decimals).as_py().values() if end is not None)
    return all(abs(end) < 10 ** (15 - min(decimals.type.scale, 6)) for end in ends)


def _load_frame(path: str) -> "DataFrame":
    table = pyarrow.parquet.ParquetFile(path, pre_buffer=False).read(use_threads=False)
    for at, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type) and _fits_floats(table[at]):
            table = table.set_column(at, field.name, table[at].cast(pa.string()).cast(pa.float64()))
        elif pa.types.is_date(field.type):
            table = table.set_column(at, field.name, table[at].cast(pa.timestamp("us")))
    frame: DataFrame = table.to_pandas(use_threads=False, self_destruct=True)
    return frame


def refuse_side_effects(connection: "DuckDBPyConnection", query: str) -> None:
    """Judged by DuckDB's own syntax tree, so that what is checked is what will run."""
    # A syntax error is reported as one.
    connection.extract_statements(query)
    parts: list[dict[str, Any]] = []

    def noted(part: dict[str, Any]) -> dict[str, Any]:
        parts.append(part)
        return part

    # Written into the text, because binding a parameter would load pandas.
    serialise = f"SELECT json_serialize_sql({literal(query)})"
    tree = json.loads(connection.execute(serialise).fetchall()[0][0], object_hook=noted)
    refused = _refused_words(connection, query) if tree["error"] else set(map(_refused, parts))
    if names := sorted(filter(None, refused)):
        raise PermissionError(
            f"the tables are read-only, so write exactly one SELECT statement, without {names[0]}"
        )


def _refused(part: dict[str, Any]) -> str:
    kind = str(part.get("type"))
    if kind == "TABLE_FUNCTION":
        name = part["function"].get("function_name", "a table function").lower()
        return "" if name in _HARMLESS_TABLE_FUNCTIONS else name
    return kind.split("_")[0] if kind.endswith("_NODE") and kind not in _READING_NODES else ""


def _refused_words(connection: "DuckDBPyConnection", query: str) -> set[str]:
    """DuckDB gives no tree for a PIVOT, so there a name is refused wherever it stands."""
    listing = "SELECT function_name FROM duckdb_functions() WHERE function_type LIKE 'table%'"
    functions = {name for (name,) in connection.execute(listing).fetchall()}
    words = set(re.findall("[a-z_][a-z0-9_]*", query.lower()))
    return words & ({"copy"} | functions - _HARMLESS_TABLE_FUNCTIONS)


def keep_tables_whole(namespace: dict[str, Any]) -> list[str]:
    """Put back each table whose rows or values have changed since the last call, and name them.

    A column that was added to an unchanged table stays.
    """
    tables = namespace.get("tables")
    tables = namespace["tables"] = tables if isinstance(tables, dict) else {}
    before: dict[str, DataFrame] = namespace.get(_KEPT) or dict(tables)
    changed = []
    for at, (name, kept) in enumerate(before.items()):
        # The first table has two names, and a turn may have bound either to another frame.
        frames = [namespace.get("df"), tables.get(name)] if at == 0 else [tables.get(name)]
        intact = [one for frame in frames if (one := _extending(frame, kept)) is not None]
        changed += [name] * (len(intact) < len(frames))
        # pandas copies on writing, so these cost no memory until a turn changes a cell.
        before[name] = max([*intact, kept], key=lambda frame: frame.shape[1]).copy(deep=False)
        tables[name] = before[name].copy(deep=False)
    namespace.update({_KEPT: before, "df": tables[next(iter(before))]})
    return changed


def keep_rows(namespace: dict[str, Any]) -> None:
    """Put back only the tables that have lost rows or columns, as stored sessions may expect."""
    tables = namespace.get("tables")
    tables = namespace["tables"] = tables if isinstance(tables, dict) else {}
    now, read = {None: namespace.get("df"), **tables}, namespace.get(_KEPT) or tables
    before = namespace.get(_CHANGED) or {None: next(iter(read.values())), **read}
    for name, kept in before.items():
        frame = now.get(name)
        is_as_long = isinstance(frame, type(kept)) and len(frame) == len(kept)
        if not (is_as_long and set(kept.columns) <= set(frame.columns)):  # type: ignore[union-attr]
            now[name] = kept.copy(deep=False)
    namespace[_CHANGED] = {name: now[name].copy(deep=False) for name in before}
    namespace["df"] = now.pop(None)
    tables.update(now)


def _extending(frame: Any, kept: "DataFrame") -> "DataFrame | None":
    """The frame in the order of `kept`, if it differs only by that order and by new columns."""
    with suppress(KeyError, TypeError):
        if isinstance(frame, type(kept)) and (frame := frame.sort_index())[kept.columns].equals(
            kept
        ):
            return frame[[*kept.columns, *frame.columns.difference(kept.columns, sort=False)]]
    return None
