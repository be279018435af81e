"""Refuses a SELECT that could do more than read, where no kernel stands behind DuckDB's own lock.

DuckDB may write whatever path it may read, and a WITH clause can hold a COPY.
"""

import json
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_HARMLESS_TABLE_FUNCTIONS = {
    *("range", "generate_series", "repeat", "repeat_row", "unnest", "json_each", "json_tree"),
    *("histogram", "histogram_values", "summary"),
    *("duckdb_columns", "duckdb_tables", "duckdb_views", "pragma_table_info"),
}


def refuse_side_effects(connection: "DuckDBPyConnection", query: str) -> None:
    """Judged by DuckDB's own syntax tree, so that what is checked is what will run."""
    # A syntax error is reported as one.
    connection.extract_statements(query)
    parts: list[dict[str, Any]] = []

    def noted(part: dict[str, Any]) -> dict[str, Any]:
        parts.append(part)
        return part

    # Written into the text, because binding a parameter would load pandas.
    serialise = "SELECT json_serialize_sql('" + query.replace("'", "''") + "')"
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
