"""The type that each column of a PostgreSQL table is copied as, so that no value changes."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import psycopg
import pyarrow as pa
from psycopg.sql import SQL, Composable, Identifier

from workings.core.errors import InputError
from workings.core.quoting import literal

Connection = psycopg.Connection[tuple[Any, ...]]

DECIMAL_DIGITS, INTEGER_DIGITS = 38, 18

_PLAIN = {
    **dict.fromkeys(("int2", "int4", "int8"), pa.int64()),
    **dict.fromkeys(("float4", "float8"), pa.float64()),
    "bool": pa.bool_(),
    "time": pa.time64("us"),
}
_DATED = {"date": pa.date32(), "timestamp": pa.timestamp("us"), "timestamptz": pa.timestamp("us")}
# What must be known of a column's values before its type can be chosen.
_MEASURES = dict.fromkeys(
    ("numeric", "money"), SQL("ARRAY[max(abs({0}::numeric)), max(scale({0}::numeric))]")
) | dict.fromkeys(_DATED, SQL("bool_or({0} < '0001-01-01' OR {0} >= '10000-01-01')"))


@dataclass(frozen=True)
class CopiedColumn:
    name: str
    selection: Composable
    type: pa.DataType
    note: str = ""


def survey(db: Connection, table: Identifier, *, in_utc: bool) -> tuple[int, list[CopiedColumn]]:
    """The table's count of rows, and how to copy each column."""
    described = db.execute(SQL("SELECT * FROM {} LIMIT 0").format(table)).description
    if not described:
        raise InputError(f"{table.as_string()} has no columns. Name another table.")
    # An array's code finds the type of its items.
    infos = ((column, db.adapters.types.get(column.type_code)) for column in described)
    kinds = {c.name: info.name if info and info.oid == c.type_code else "" for c, info in infos}
    measured = [name for name in kinds if kinds[name] in _MEASURES]
    measures = [SQL("count(*)"), *(_MEASURES[kinds[n]].format(Identifier(n)) for n in measured)]
    query = SQL("SELECT {} FROM {}").format(SQL(", ").join(measures), table)
    ((count, *figures),) = db.execute(query)
    found = dict(zip(measured, figures, strict=True))
    zone = None if in_utc else db.info.parameter_status("TimeZone")
    return count, [_column(name, kind, found.get(name), zone) for name, kind in kinds.items()]


def _column(name: str, kind: str, measure: Any, zone: str | None) -> CopiedColumn:
    def copied(selection: str, as_type: pa.DataType, note: str = "") -> CopiedColumn:
        return CopiedColumn(name, SQL(selection).format(Identifier(name)), as_type, note)

    def as_text(why: str) -> CopiedColumn:
        return copied("{}::text", pa.string(), f"Kept {literal(name)} as text: {why}.")

    if kind in ("numeric", "money"):
        if number := _number_type(measure[0] or Decimal(0), int(measure[1] or 0)):
            return copied("{}::numeric", number)
        return as_text(f"it holds NaN or infinity, or needs over {DECIMAL_DIGITS} digits")
    if kind in _DATED and measure:
        return as_text("it holds infinity, or a year outside 1 to 9999")
    if kind == "timestamptz" and zone:
        note = f"Read the times in {literal(name)} in the server's zone, {zone} (--times utc)."
        return copied("{}::timestamp", _DATED[kind], note)
    if kind == "timestamptz":
        return copied("{} AT TIME ZONE 'UTC'", _DATED[kind])
    if kind == "interval":
        return copied("(extract(epoch FROM {}) * 1000000)::bigint", pa.duration("us"))
    plain = (_PLAIN | _DATED).get(kind)
    return copied("{}", plain) if plain else copied("{}::text", pa.string())


def _number_type(largest: Decimal, scale: int) -> pa.DataType | None:
    digits = max(largest.adjusted() + 1, 0) + scale
    if not largest.is_finite() or digits > DECIMAL_DIGITS:
        return None
    is_whole = scale == 0 and digits <= INTEGER_DIGITS
    return pa.int64() if is_whole else pa.decimal128(DECIMAL_DIGITS, scale)
