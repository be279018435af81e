"""The rows that one SELECT reads, counted one join at a time."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlglot import exp

from workings.languages.accounting import Joined, Ledger, Steps
from workings.languages.sql.quoting import identifier
from workings.languages.sql.syntax import DIALECT, is_open, line_of, own_nodes

Fetch = Callable[[str], list[tuple[Any, ...]]]


class ColumnLineage(NamedTuple):
    """The tables' columns that a value was calculated from, and the steps that made it."""

    columns: frozenset[str] = frozenset()
    steps: Steps = frozenset()


@dataclass
class Relation:
    """A table, or the result of an inner query."""

    table: str = ""
    steps: Steps = frozenset()
    origins: Mapping[str, ColumnLineage] = field(default_factory=dict)
    """For each column, by its name in lower case."""
    joined: tuple[Joined, ...] = ()
    numbered: str | None = None
    """The same query, with the row numbers of the tables that it joined."""


@dataclass
class Rows:
    """What a SELECT has read so far. Each clause that is counted adds to it."""

    run: Fetch
    select: exp.Select
    opening: str
    """The WITH clause that it can see."""
    sources: dict[str, Relation] = field(default_factory=dict)
    clauses: str = ""
    """From FROM on."""
    count: int = 0
    steps: Steps = frozenset()
    joined: tuple[Joined, ...] = ()

    def ask(self, *values: str, then: str = "") -> tuple[Any, ...]:
        return self.fetch(f"SELECT {', '.join(values)} {self.clauses} {then}")[0]

    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        return self.run(self.opening + query)

    def type_of(self, node: exp.Expr) -> str:
        return str(
            self.fetch(f"SELECT * FROM (DESCRIBE SELECT {self.sql(node)} {self.clauses})")[0][1]
        )

    def distinct(self, node: exp.Expr, limit: int, where: str = "true") -> list[Any]:
        inner = f"SELECT {self.sql(node)} AS cell, {where} AS chosen {self.clauses}"
        chosen = f"FROM ({inner}) WHERE chosen AND cell IS NOT NULL"
        return [cell for (cell,) in self.fetch(f"SELECT DISTINCT cell {chosen} LIMIT {limit}")]

    def sql(self, node: exp.Expr) -> str:
        return self.spelled_out(node).sql(DIALECT, comments=False)

    def spelled_out(self, node: exp.Expr) -> exp.Expr:
        """With the expression in place of each name that the SELECT itself gives to one."""
        named = {one.alias.lower(): one.this for one in self.select.expressions if one.alias}

        def expand(part: exp.Expr) -> exp.Expr:
            is_alias = isinstance(part, exp.Column) and not self._origin(part)
            is_own = part.find_ancestor(exp.Select) is None
            found = named.get(part.name.lower()) if is_alias and is_own else None
            return exp.paren(found) if found else part

        return node.transform(expand)

    def origin(self, nodes: Iterable[exp.Expr]) -> ColumnLineage:
        parts = (part for node in nodes for part in own_nodes(self.spelled_out(node)))
        found = [
            one for part in parts if isinstance(part, exp.Column) and (one := self._origin(part))
        ]
        return ColumnLineage(
            frozenset().union(*(one.columns for one in found)),
            self.steps.union(*(one.steps for one in found)),
        )

    def _origin(self, column: exp.Column) -> ColumnLineage | None:
        for alias, source in self.sources.items():
            if column.table.lower() in ("", alias) and column.name.lower() in source.origins:
                return source.origins[column.name.lower()]
        return None


def count_sources(rows: Rows, ledger: Ledger, inner: Callable[[exp.Expr], Relation | None]) -> None:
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
    sides: tuple[Relation, Relation],
    left_numbers: list[str],
    right: tuple[str, str],
) -> None:
    (first, second), (number, text), line = sides, right, line_of(join)
    has_left = f"FILTER (coalesce({', '.join(left_numbers)}) IS NOT NULL)"
    where = rows.select.args.get("where") if is_open(join) else None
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

    def after_join(table: Joined, lost: int, repeats: int, other: Relation) -> Joined:
        lost = 0 if is_choice or ledger.narrowed(other.steps) else lost
        is_cause = lost or repeats or not table.line
        table = replace(table, dropped=table.dropped + lost, repeated=table.repeated + repeats)
        return replace(table, line=line, other=other.table) if is_cause else table

    is_cross = is_open(join) and not where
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
        "shared": max(left_kept - (after - right_paired) - right_kept, 0),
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
    rows: Rows, node: exp.Expr, inner: Relation | None, *, is_numbered: bool
) -> tuple[Relation, str, str]:
    """Adds a source to the rows. Gives it, its SQL, and the column that numbers its rows."""
    source, written = inner or Relation(node.name), node.sql(DIALECT, comments=False)
    alias = node.alias_or_name or f"source {len(rows.sources)}"
    names = [row[0] for row in rows.fetch(f"SELECT * FROM (DESCRIBE SELECT * FROM {written})")]
    origins = {
        n.lower(): source.origins.get(n.lower()) or ColumnLineage(frozenset([n])) for n in names
    }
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


def _as_joined(source: Relation, number: str, *, is_first: bool) -> Joined:
    columns = frozenset().union(*(origin.columns for origin in source.origins.values()))
    return Joined(source.table, 0, columns, number, is_first=is_first)
