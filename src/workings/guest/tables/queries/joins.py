"""Counts a SELECT's FROM clause, one join at a time."""

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from ..access import identifier
from ..joined import Joined
from ..ledger import Ledger
from .sources import Origin, Rows, Source
from .syntax import DIALECT, line_of


def count_sources(rows: Rows, ledger: Ledger, inner: Callable[[exp.Expr], Source | None]) -> None:
    """`inner` gives what is known of a subquery or a named query, and None for a table."""
    node, joins = rows.select.args["from_"].this, rows.select.args.get("joins") or []
    first, text, number = _read(rows, node, inner(node), is_numbered=bool(joins))
    rows.clauses, rows.steps, rows.joined = f"FROM {text}", first.steps, first.joined
    [rows.count] = rows.ask("count(*)")
    numbers = [number]
    for join in joins:
        second, text, number = _read(rows, join.this, inner(join.this), is_numbered=True)
        clause = join.copy()
        clause.set("this", exp.var(text))
        rows.clauses += " " + clause.sql(DIALECT, comments=False)
        if join.kind in ("SEMI", "ANTI"):
            before, [rows.count] = rows.count, rows.ask("count(*)")
            rows.steps = ledger.add(line_of(join), "filter", before, rows.count, rows.steps)
            continue
        rows.joined = rows.joined or (_as_joined(first, numbers[0], is_first=True),)
        _count_join(rows, ledger, join, (first, second), numbers, (number, text))
        numbers.append(number)


def _count_join(
    rows: Rows,
    ledger: Ledger,
    join: exp.Join,
    sides: tuple[Source, Source],
    left_numbers: list[str],
    right: tuple[str, str],
) -> None:
    (first, second), (number, text), line = sides, right, line_of(join)
    has_left = f"FILTER (coalesce({', '.join(left_numbers)}) IS NOT NULL)"
    # A join by a comma has its condition in WHERE, so alone it would pair every row with every row.
    is_open = not (join.args.get("on") or join.args.get("using") or join.method)
    where = rows.select.args.get("where") if is_open else None
    after, left_paired, left_kept, right_paired, right_kept = rows.ask(
        "count(*)",
        f"count(*) {has_left}",
        f"count(DISTINCT row({', '.join(left_numbers)})) {has_left}",
        f"count({number})",
        f"count(DISTINCT {number})",
        then=_pairing(rows, where.this) if where else "",
    )
    [(right_rows,)] = rows.fetch(f"SELECT count(*) FROM {text}")
    dropped = rows.count - left_kept
    # A test against a constant in ON chooses rows, as a filter before the join would.
    is_choice = bool((on := join.args.get("on")) and on.find(exp.Literal, exp.Boolean))

    def after_join(table: Joined, lost: int, repeats: int, other: Source) -> Joined:
        lost = 0 if is_choice or ledger.narrowed(other.steps) else lost
        is_cause = lost or repeats or not table.line
        table = replace(table, dropped=table.dropped + lost, repeated=table.repeated + repeats)
        return replace(table, line=line, other=other.table) if is_cause else table

    is_cross = is_open and not where
    left_repeats = 0 if is_cross else left_paired - left_kept
    right_repeats = 0 if is_cross else right_paired - right_kept
    rows.joined = (
        *(after_join(table, dropped, left_repeats, second) for table in rows.joined),
        *(
            after_join(table, right_rows - right_kept, right_repeats, first)
            for table in second.joined or [_as_joined(second, number, is_first=False)]
        ),
    )
    keys = [exp.column(name) for name in join.args.get("using") or ()] + ([on] if on else [])
    facts = {
        "columns": rows.origin(keys).columns,
        "function": (join.side or join.kind or "inner").lower(),
        "repeated": left_paired - left_kept,
        "dropped": dropped,
        "blanks": after - right_paired,
    }
    rows.steps = ledger.add(line, "join", rows.count, after, rows.steps | second.steps, **facts)
    rows.count = after


def conditions(where: exp.Expr) -> list[exp.Expr]:
    return list(where.flatten()) if isinstance(where, exp.And) else [where]


def pairs_rows(condition: exp.Expr) -> bool:
    sides = (condition.this, condition.expression) if isinstance(condition, exp.EQ) else [None]
    return all(isinstance(side, exp.Column) for side in sides)


def _pairing(rows: Rows, where: exp.Expr) -> str:
    known = {"", *rows.sources}
    tests = [
        rows.sql(test)
        for test in conditions(where)
        if pairs_rows(test) and all(c.table.lower() in known for c in test.find_all(exp.Column))
    ]
    return f"WHERE {' AND '.join(tests)}" if tests else ""


def _read(
    rows: Rows, node: exp.Expr, inner: Source | None, *, is_numbered: bool
) -> tuple[Source, str, str]:
    """Adds a source to the rows. Gives it, its SQL, and the column that numbers its rows."""
    source, written = inner or Source(node.name), node.sql(DIALECT, comments=False)
    alias = node.alias_or_name or f"source {len(rows.sources)}"
    names = [row[0] for row in rows.fetch(f"SELECT * FROM (DESCRIBE SELECT * FROM {written})")]
    origins = {n.lower(): source.origins.get(n.lower()) or Origin(frozenset([n])) for n in names}
    source = rows.sources[alias.lower()] = replace(source, origins=origins)
    if source.numbered and not node.alias_column_names:
        written = f"({source.numbered}) AS {identifier(alias)}"
    elif not node.alias_or_name:
        written += f" AS {identifier(alias)}"
    number = identifier(f"row {id(node)}")
    if is_numbered:
        written = (
            f"(SELECT *, row_number() OVER () AS {number} FROM {written}) AS {identifier(alias)}"
        )
    return source, written, number


def _as_joined(source: Source, number: str, *, is_first: bool) -> Joined:
    columns = frozenset().union(*(origin.columns for origin in source.origins.values()))
    return Joined(source.table, 0, columns, number, is_first=is_first)
