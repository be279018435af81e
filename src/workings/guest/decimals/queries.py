"""A query over columns of short decimals, run with DuckDB's exact DECIMAL in place of DOUBLE."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING

from ..tables.access import identifier
from ..values import Table, Value
from .scalars import MAX_UNITS, NOISE

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_PLACES_TRIED = (2, 4, 6)
# Over decimals these cut their result to the column's places.
_INTERPOLATES = re.compile(r"(?i)\b(median|mad|\w*quantile\w*|percentile_cont)\s*\(|\bsummarize\b")
# A double within noise of a half is that half. Other types are exact already.
_ROUND = f"""
CREATE OR REPLACE TEMP MACRO round(x, n := 0) AS system.main.round(
    CASE WHEN typeof(x) = 'DOUBLE' AND abs(x) * pow(10, n) < {MAX_UNITS}
    THEN cast_to_type(x * {1 + 2 * NOISE!r}::DOUBLE, coalesce(x, 0)) ELSE x END, n)
"""


def in_decimals(
    connection: "DuckDBPyConnection", query: str, run: Callable[["DuckDBPyConnection", str], Value]
) -> Value:
    """The result of `run`, with exact cents and with halves rounded away from zero."""
    import duckdb

    connection.execute(_ROUND)
    if views := [] if _INTERPOLATES.search(query) else _shadow_views(connection, query):
        try:
            return _as_floats(run(connection, query))
        except (duckdb.DataError, duckdb.NotSupportedError, duckdb.ProgrammingError):
            # A long product can outgrow a decimal. If the fault is the query's, it recurs below.
            pass
        finally:
            for view in views:
                connection.execute(f"DROP VIEW temp.main.{identifier(view)}")
    return run(connection, query)


def _shadow_views(connection: "DuckDBPyConnection", query: str) -> list[str]:
    """Hide each view that the query may read behind one with decimals, and name them."""
    listing = """
        SELECT table_name, list(column_name) FROM duckdb_columns()
        WHERE data_type = 'DOUBLE' AND database_name = 'memory' AND NOT internal GROUP BY ALL
    """
    # A quoted number or a default takes the column's type, which must not cut its places.
    written = max(map(len, re.findall(r"(?<=\d\.)\d+", query)), default=0)
    shadowed = []
    for view, doubles in connection.execute(listing).fetchall():
        source = f"memory.main.{identifier(view)}"
        columns = [identifier(name) for name in doubles if _mentions(query, name)]
        if _mentions(query, view) and (casts := _casts(connection, source, columns, written)):
            select = f"SELECT * REPLACE ({', '.join(casts)}) FROM {source}"
            connection.execute(f"CREATE TEMP VIEW {identifier(view)} AS {select}")
            shadowed.append(view)
    return shadowed


def _mentions(query: str, name: str) -> bool:
    """A wrong guess costs only time."""
    return name.replace('"', '""').casefold() in query.casefold()


def _casts(
    connection: "DuckDBPyConnection", source: str, columns: list[str], least: int
) -> list[str]:
    casts = []
    for column in columns:
        for places in (one for one in _PLACES_TRIED if one >= min(least, _PLACES_TRIED[-1])):
            units = f"{column} * 1e{places}"
            misfit = f"abs({units} - system.main.round({units})) > {NOISE} * abs({units})"
            search = f"SELECT 1 FROM {source} WHERE {misfit} OR abs({units}) > 1e15 LIMIT 1"
            if not connection.execute(search).fetchall():
                casts.append(f"{column}::DECIMAL(18, {places}) AS {column}")
                break
    return casts


def _as_floats(value: Value) -> Value:
    """The columns were floats, so 390.00 is given as 390, unless a float would lose a digit."""
    if isinstance(value, Table):
        return Table(value.columns, tuple(tuple(map(_as_floats, row)) for row in value.rows))
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        return float(value)
    return value
