"""Removes floating-point noise from a query where it would show, by the rules that Python has.

DuckDB gives the query's syntax tree as JSON. Whatever is compared, rounded, grouped or shown is
wrapped in a macro there, and DuckDB writes the query back.
"""

import json
import re
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workings.languages.python.noise import arrays, scalars
from workings.languages.sql.quoting import identifier, literal
from workings.languages.sql.syntax import first_pivot

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Node = dict[str, Any]

# Only a double has noise, and the planner drops the branch that is not taken.
_ON_DOUBLES = "CASE WHEN typeof(x) = 'DOUBLE' THEN cast_to_type({}, x) ELSE x END"
_MACROS = {
    "__meant(x)": _ON_DOUBLES.format("__meant_double(TRY_CAST(x AS DOUBLE))"),
    # Python is asked only about what is near a half, but not plainly one.
    "__halfway(x, n, units)": """CASE WHEN NOT abs(units % 1 - 0.5) < 2e-5 * 10 ** n + units * 1e-14
        THEN x WHEN abs(units % 1 - 0.5) < units * 1e-15 AND units < 1e13 THEN x * (1 + 4e-15)
        ELSE __rounded_double(x, n::DOUBLE) END""",
    "__rounded(x, n)": _ON_DOUBLES.format(
        "__halfway(TRY_CAST(x AS DOUBLE), n, abs(TRY_CAST(x AS DOUBLE)) * 10 ** n)"
    ),
    "round(x, n := 0)": "system.main.round(__rounded(coalesce(x, NULL::TINYINT), n), n)",
    "__remainder(x, y)": "CASE WHEN typeof(x % y) = 'DOUBLE' AND x % y <> 0 AND "
    "__meant(TRY_CAST(__meant(x) AS DOUBLE) / TRY_CAST(y AS DOUBLE)) % 1 = 0 THEN 0 ELSE x % y END",
}
_SHOWING = {"floor", "ceil", "ceiling", "trunc", "sign", "nullif", "printf", "format", "concat"}
_LISTS = ("select_list", "partitions", "pivot_expressions")
_EXACT_TYPE = re.compile(r"(?i)(dec|decimal|numeric)|\w*int(?:eger|\d*)")
_NOISY = re.compile(r'"function_name": "([-+*/%]|f?sum|f?avg|mean|product|pow|power|\*\*|\^)"')


def prepare(connection: "DuckDBPyConnection", query: str) -> None:
    """Define what `noiseless` calls, and find how large the query's sums can be."""
    for name, rule, count in (("meant", arrays.meant, 1), ("rounded", arrays.rounded, 2)):
        function, types = _over_arrow(rule), ["DOUBLE"] * count
        connection.create_function(f"__{name}_double", function, types, "DOUBLE", type="arrow")  # type: ignore[call-overload]
    for signature, body in _MACROS.items():
        connection.execute(f"CREATE TEMP MACRO {signature} AS {body}")
    listing = """SELECT table_name, column_name FROM duckdb_columns()
        WHERE data_type IN ('DOUBLE', 'BIGINT') AND database_name = 'memory' AND NOT internal"""
    sizes = [0.0]
    for table, column in connection.execute(listing).fetchall():
        if all(name.replace('"', '""').casefold() in query.casefold() for name in (table, column)):
            size = f"abs({identifier(column)}::DOUBLE)"
            search = f"SELECT sum({size}) FILTER (isfinite({size})) FROM {identifier(table)}"
            sizes.append(connection.execute(search).fetchall()[0][0] or 0)
    # A product of columns is larger than either.
    adds = re.search(r"(?i)[-+%]|sum|avg|mean", query)
    scalars.largest[0] = max(sizes) * (1000 if "*" in query else 1) if adds else 0


def noiseless(connection: "DuckDBPyConnection", query: str) -> str:
    """The query as it is to run. One that DuckDB cannot write back runs as it was written."""
    import duckdb

    # A key of groups can be treated only if the rest of the query uses it whole.
    for keys in ((*_LISTS, "group_expressions"), _LISTS):
        with suppress(duckdb.Error, RecursionError):
            treated = _written_back(connection, query, keys)
            ours, own = (connection.sql(one).types for one in (treated, query))
            # A PIVOT has fewer columns once its keys are made one.
            if ours == own or (len(ours) < len(own) and first_pivot(query)):
                return treated
    return query


def names_after(treated: list[str], own: list[str]) -> list[str]:
    """A PIVOT's columns: the keys as they were treated, and the rest as they were written."""
    if len(treated) == len(own) and "__" in "".join(treated):
        return own
    written = {re.sub(r"[()]", "", name): name for name in own}
    return [written.get(re.sub(r"__meant|[()]", "", name), name) for name in treated]


def _written_back(connection: "DuckDBPyConnection", query: str, keys: tuple[str, ...]) -> str:
    def ask(function: str, text: str) -> Any:
        return connection.execute(f"SELECT {function}({literal(text)})").fetchall()[0][0]

    tree = json.loads(ask("json_serialize_sql", query), object_hook=lambda n: _treated(n, keys))
    if not (tree["error"] and (pivot := first_pivot(query))):
        return str(ask("json_deserialize_sql", json.dumps(tree)))
    # A PIVOT that lists no values has no tree, so what is around and inside it is treated apart.
    own, name = query[: pivot.whole.stop], f"__pivot_{query.count('__pivot_')}__"
    parts = [(pivot.subquery, "", keys)] if pivot.subquery else []
    parts += [(key, "SELECT ", keys) for key in pivot.keys]
    # A macro around a figure would repeat its aggregate, and USING takes each only once.
    parts += [(figure, "SELECT ", ()) for figure in pivot.figures]
    for part, opening, lists in reversed(parts):
        treated = _written_back(connection, opening + query[part], lists).removeprefix(opening)
        own = f"{own[: part.start]} {treated}{own[part.stop :]}"
    around = f"{query[: pivot.whole.start]}FROM {name}{query[pivot.whole.stop :]}"
    return _written_back(connection, around, keys).replace(name, f"({own[pivot.whole.start :]})")


def _over_arrow(rule: Any) -> Any:
    @wraps(rule)
    def function(*columns: Any) -> Any:
        # pyarrow's own conversions would load pandas.
        whole = (column.combine_chunks() for column in columns)
        result = rule(*(np.frombuffer(c.buffers()[1], float, len(c), 8 * c.offset) for c in whole))
        return pa.Array.from_buffers(pa.float64(), len(result), [None, pa.py_buffer(result)])

    return function


def _treated(node: Node, keys: tuple[str, ...]) -> Node:
    kind, name = node.get("class"), node.get("function_name", "").lower()
    if kind in ("COMPARISON", "BETWEEN", "SUBQUERY"):
        sides = {"left", "right", "input", "lower", "upper", "child"} & node.keys()
        node |= {side: _meant(node[side]) for side in sides if node[side]}
        if node.get("child") and (select := node["subquery"]["node"]).get("select_list"):
            select["select_list"] = list(map(_meant, select["select_list"]))
    elif kind == "OPERATOR" and node["type"] in ("COMPARE_IN", "COMPARE_NOT_IN"):
        node["children"] = list(map(_meant, node["children"]))
    elif kind == "CAST" and (found := _EXACT_TYPE.fullmatch(node["type_expr"]["type_name"])):
        given = [one["literal"]["text"] for one in node["type_expr"]["children"]]
        text = [*given, "0"][1] if given else "3" if found[1] else "0"
        places = {"kind": "INTEGER", "text": text}
        constant = {"class": "CONSTANT", "type": "VALUE_CONSTANT", "literal": places}
        node["child"] = _meant(node["child"], "__rounded", constant)
    elif name in ("%", "mod"):
        return _call("__remainder", *(one["expression"] for one in node["arguments"]), like=node)
    elif name in _SHOWING or (name and node.get("distinct")):
        for one in node.get("arguments", ()):
            one["expression"] = _meant(one["expression"])
    elif "null_order" in node:
        node["expression"] = _if_noisy(node["expression"])
    return node | {key: list(map(_if_noisy, node[key])) for key in node.keys() & keys}


def _if_noisy(node: Node) -> Node:
    return _meant(node) if _NOISY.search(json.dumps(node)) else node


def _meant(node: Node, macro: str = "__meant", *more: Node) -> Node:
    if node.get("function_name") == "row":
        node["arguments"] = [a | {"expression": _meant(a["expression"])} for a in node["arguments"]]
    is_left = node["class"] in ("CONSTANT", "STAR", "COMPARISON", "CONJUNCTION")
    if is_left or node.get("function_name") in ("row", "unnest", macro):
        return node
    return _call(macro, node | {"alias": ""}, *more, like=node)


def _call(name: str, *arguments: Node, like: Node) -> Node:
    call = {"class": "FUNCTION", "type": "FUNCTION", "alias": like.get("alias", "")}
    call |= {"function_name": name, "qualified_name": {"path": [name]}}
    call |= {"order_bys": {"type": "ORDER_MODIFIER"}}
    return call | {"arguments": [{"expression": one} for one in arguments]}
