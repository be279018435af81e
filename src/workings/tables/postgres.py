"""Copies a PostgreSQL server's tables to Parquet, in one transaction and losing no value."""

import asyncio
import io
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import psycopg
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Composable, Identifier

from workings.core.errors import InputError
from workings.core.events import Emit, Progress
from workings.core.notes import Note, advice
from workings.core.quoting import counted, listed, literal, nearest
from workings.tables.readers.rules import MAX_MB

Connection = psycopg.Connection[tuple[Any, ...]]

DECIMAL_DIGITS, INTEGER_DIGITS, FLOAT_DIGITS = 38, 18, 15

_PLAIN = {
    **dict.fromkeys(("int2", "int4", "int8"), pa.int64()),
    **dict.fromkeys(("float4", "float8"), pa.float64()),
    "bool": pa.bool_(),
    "time": pa.time64("us"),
}
_DATED = {"date": pa.date32(), "timestamp": pa.timestamp("us"), "timestamptz": pa.timestamp("us")}
# As text, since older servers have no infinite number to compare with.
_ENDLESS = "{0}::text IN ('Infinity', '-Infinity')"
_NUMBERS = f"""ARRAY[
    max(abs({{0}}::numeric)) FILTER (WHERE NOT ({_ENDLESS} OR {{0}}::text = 'NaN')),
    max(scale({{0}}::numeric)),
    count(*) FILTER (WHERE {{0}}::text = 'NaN'), count(*) FILTER (WHERE {_ENDLESS})]"""
_DATES = """ARRAY[
    bool_or(isfinite({0}) AND ({0} < '0001-01-01' OR {0} >= '10000-01-01')),
    bool_or(NOT isfinite({0}))]"""
# What must be known of a column's values before its type can be chosen.
_MEASURES = {
    **dict.fromkeys(("numeric", "money"), _NUMBERS),
    **dict.fromkeys(_DATED, _DATES),
    "time": "bool_or({0} = '24:00')",
    "interval": "bool_or(NOT isfinite({0}) OR date_trunc('month', {0}) <> '0')",
}

BATCH_BYTES = 8_000_000
CONNECT_SECONDS = 15

_RELATIONS = """
SELECT nspname, relname, pg_table_is_visible(c.oid)
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
ORDER BY 1, 2"""
_STYLES = """
SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3"""
_CELLS = {
    "null_values": [""],
    "strings_can_be_null": True,
    "quoted_strings_can_be_null": False,
    "true_values": ["t"],
    "false_values": ["f"],
}


@dataclass(frozen=True)
class CopyTask:
    table: str | None
    name: str
    """What programs will call it."""
    path: Path
    in_utc: bool
    notes: list[Note]
    """Gains the decisions that are made in copying."""


@dataclass(frozen=True)
class _CopiedColumn:
    name: str
    selection: Composable
    type: pa.DataType
    notes: Sequence[Note] = ()
    sent_as: pa.DataType | None = None
    """What the server's text is read as, where it must then be cast."""


async def copy_tables(address: str, copies: Sequence[CopyTask], emit: Emit) -> None:
    """Write tables of one server to Parquet files, all as they were at one moment."""
    loop = asyncio.get_running_loop()
    copier = _Copier(address, copies, lambda event: loop.call_soon_threadsafe(emit, event))
    copying = asyncio.ensure_future(asyncio.to_thread(copier.run))
    try:
        await asyncio.shield(copying)
    except asyncio.CancelledError:
        await asyncio.gather(asyncio.to_thread(copier.stop), copying, return_exceptions=True)
        raise


class _Copier:
    """The blocking part of `copy_tables`, which another thread can stop."""

    def __init__(
        self, address: str, copies: Sequence[CopyTask], emit: Callable[[Progress], object]
    ) -> None:
        self._address, self._copies, self._emit = address, copies, emit
        self._connection: Connection | None = None
        self._stopped = threading.Event()

    def run(self) -> None:
        try:
            given: dict[str, Any] = conninfo_to_dict(self._address)
        except (psycopg.Error, UnicodeError):
            # The driver's own message would quote the address.
            raise InputError(
                "The PostgreSQL address cannot be read. Write it as "
                "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with % as %25."
            ) from None
        given = {"connect_timeout": CONNECT_SECONDS, "application_name": "workings", **given}
        given["client_encoding"] = "utf8"
        try:
            with closing(psycopg.connect(**given)) as db:
                self._connection, db.read_only = db, True
                db.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
                db.execute(_STYLES)
                relations = db.execute(_RELATIONS).fetchall()
                tables = [_relation(copy.table, relations) for copy in self._copies]
                for copy, table in zip(self._copies, tables, strict=True):
                    self._copy(db, table, copy)
        except (psycopg.Error, pa.ArrowException, OSError, UnicodeError) as error:
            cause = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
            if password := given.get("password"):
                cause = cause.replace(password, "…")
            remedy = " Give it in the address, or set PGPASSWORD." * ("no password" in cause)
            raise InputError(f"Cannot read from PostgreSQL: {cause}.{remedy}") from None

    def stop(self) -> None:
        self._stopped.set()
        if self._connection:
            with suppress(psycopg.Error):
                self._connection.cancel_safe(timeout=2)

    def _copy(self, db: Connection, table: Identifier, copy: CopyTask) -> None:
        self._check_wanted()
        task, done = f"Copying {copy.name}", 0
        self._emit(Progress(task=task))
        total, columns = _survey(db, table, in_utc=copy.in_utc)
        for column in columns:
            copy.notes.extend(replace(note, columns=(column.name,)) for note in column.notes)
        schema = pa.schema([(column.name, column.type) for column in columns])
        selection = SQL(", ").join(column.selection for column in columns)
        statement = SQL("COPY (SELECT {} FROM {}) TO STDOUT (FORMAT csv)").format(selection, table)
        with (
            db.cursor().copy(statement) as rows,
            pyarrow.parquet.ParquetWriter(copy.path, schema) as writer,
        ):
            for text in self._batches(rows, copy.name):
                writer.write_table(batch := _parsed(text, columns).cast(schema))
                self._emit(Progress(task=task, done=(done := done + len(batch)), total=total))

    def _batches(self, rows: psycopg.Copy, name: str) -> Iterator[bytearray]:
        """Each is of whole rows, since the server sends one at a time."""
        batch, size = bytearray(), 0
        for row in rows:
            batch += row
            if (size := size + len(row)) > MAX_MB * 10**6:
                raise InputError(f"{name} is over the limit of {MAX_MB:,} MB. Name a smaller view.")
            if len(batch) >= BATCH_BYTES:
                self._check_wanted()
                yield batch
                batch = bytearray()
        if batch:
            yield batch

    def _check_wanted(self) -> None:
        if self._stopped.is_set():
            raise InputError("The copy was stopped.")


def _relation(wanted: str | None, relations: list[tuple[Any, ...]]) -> Identifier:
    """The table or view of this name."""
    names = {f"{schema}.{name}": (schema, name) for schema, name, _ in relations}
    usual = {
        name if seen else f"{schema}.{name}": (schema, name) for schema, name, seen in relations
    }
    if wanted is None:
        raise InputError(
            advice("Name the tables to copy with {--table}. It has: {}.", listed(usual, 400))
        )
    # SQL takes a name without quotes in lower case.
    for spelling in (wanted, wanted.replace('"', ""), wanted.lower()):
        if found := usual.get(spelling) or names.get(spelling):
            return Identifier(*found)
    near = f" The nearest are {listed(nearest(wanted, usual), 300)}." if usual else ""
    raise InputError(f"The database has no table or view {literal(wanted)}.{near}")


def _parsed(text: bytearray, columns: Sequence[_CopiedColumn]) -> pa.Table:
    types = {column.name: column.sent_as or column.type for column in columns}
    return pyarrow.csv.read_csv(
        io.BytesIO(text),
        pyarrow.csv.ReadOptions(column_names=list(types), block_size=len(text) + 1),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=types, **_CELLS),
    )


def _survey(db: Connection, table: Identifier, *, in_utc: bool) -> tuple[int, list[_CopiedColumn]]:
    """The table's count of rows, and how to copy each column."""
    described = db.execute(SQL("SELECT * FROM {} LIMIT 0").format(table)).description
    if not described:
        raise InputError(f"{table.as_string()} has no columns. Name another table.")
    # An array's code finds the type of its items.
    infos = ((column, db.adapters.types.get(column.type_code)) for column in described)
    kinds = {c.name: info.name if info and info.oid == c.type_code else "" for c, info in infos}
    measured = [name for name in kinds if kinds[name] in _MEASURES]
    measures = [SQL("count(*)"), *(_of(name, _MEASURES[kinds[name]]) for name in measured)]
    query = SQL("SELECT {} FROM {}").format(SQL(", ").join(measures), table)
    ((count, *figures),) = db.execute(query)
    found = dict(zip(measured, figures, strict=True))
    # A shift's start and end must stay of one type.
    times = [name for name in kinds if kinds[name] == "time"]
    found |= dict.fromkeys(times, any(map(found.get, times)))
    zone = None if in_utc else _zone(db)
    return count, [_column(name, kind, found.get(name), zone) for name, kind in kinds.items()]


def _zone(db: Connection) -> str:
    """The server's time zone, or its present offset if only the server knows its name."""
    name = db.info.parameter_status("TimeZone") or ""
    if name in available_timezones() - {"localtime", "Factory"}:
        return name
    ((offset,),) = db.execute("SELECT to_char(now(), 'TZH:TZM')")
    return str(offset)


def _column(name: str, kind: str, measure: Any, zone: str | None) -> _CopiedColumn:
    if kind in ("numeric", "money"):
        return _numbers(name, *measure)
    if kind in _DATED:
        return _dates(name, kind, zone, *measure)
    if kind == "interval" and measure:
        why = "it has months, whose length varies. In SQL, cast it to INTERVAL"
        # DuckDB reads no plus sign in one.
        return replace(_text(name, why), selection=_of(name, "replace({0}::text, '+', '')"))
    if kind == "interval" or (kind == "time" and measure):
        text = f"Read {literal(name)} as the time since midnight, since the table has 24:00."
        notes = [Note("durations", text)] * (kind == "time")
        microseconds = _of(name, "(extract(epoch FROM {0}) * 1000000)::bigint")
        return _CopiedColumn(name, microseconds, pa.duration("us"), notes, pa.int64())
    return _CopiedColumn(name, Identifier(name), _PLAIN[kind]) if kind in _PLAIN else _text(name)


def _numbers(
    name: str, largest: Decimal | None, scale: Decimal | None, nans: Decimal, infinities: Decimal
) -> _CopiedColumn:
    whole, places = max((largest or Decimal(0)).adjusted() + 1, 0), int(scale or 0)
    if infinities:
        # Only a float can be infinite.
        if whole + min(places, 6) > FLOAT_DIGITS:
            return _text(name, f"it holds infinity, and needs over {FLOAT_DIGITS} digits")
        as_type = pa.float64()
    elif whole + places > DECIMAL_DIGITS:
        return _text(name, f"it needs over {DECIMAL_DIGITS} digits")
    elif places == 0 and whole <= INTEGER_DIGITS:
        as_type = pa.int64()
    else:
        as_type = pa.decimal128(DECIMAL_DIGITS, places)
    text = f"Read NaN in {literal(name)} as missing, in {counted(int(nans))}."
    notes = [Note("missing", text)] if nans else []
    return _CopiedColumn(name, _of(name, "nullif({0}::numeric, 'NaN')"), as_type, notes)


def _dates(
    name: str, kind: str, zone: str | None, is_far: bool | None, is_endless: bool | None
) -> _CopiedColumn:
    if is_far:
        return _text(name, "it holds a year outside 1 to 9999")
    value, as_type, notes = "{0}", _DATED[kind], []
    if kind == "timestamptz":
        value = "({0} AT TIME ZONE 'UTC')"
        # With its zone, a time falls on the server's day and is still the same instant.
        as_type = pa.timestamp("us", zone)
        if zone:
            text = f"Read the times in {literal(name)} in the server's zone, {zone}."
            notes.append(Note("time-zones", text, "times", "utc"))
    if is_endless:
        # These compare as infinity does. A time leaves a day's room for its zone.
        first, last = (
            ("0001-01-01", "9999-12-31") if kind != "timestamptz" else ("0001-01-02", "9999-12-30")
        )
        value = (
            f"CASE {value} WHEN 'infinity' THEN '{last}' WHEN '-infinity' THEN '{first}' "
            f"ELSE {value} END"
        )
        text = (
            f"Read infinity in {literal(name)} as {last}, and -infinity as {first}. "
            "Leave those rows out of any length of time."
        )
        notes.append(Note("infinite-dates", text))
    return _CopiedColumn(name, _of(name, value), as_type, notes, _DATED[kind])


def _text(name: str, why: str = "") -> _CopiedColumn:
    notes = [Note("kept-as-text", f"Kept {literal(name)} as text: {why}.")] if why else []
    return _CopiedColumn(name, _of(name, "{0}::text"), pa.string(), notes)


def _of(name: str, expression: str) -> Composable:
    return SQL(expression).format(Identifier(name))
