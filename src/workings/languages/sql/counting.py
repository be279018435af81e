"""Row accounting for SQL: once a query has run, further queries count each of its clauses."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from workings.languages.accounting import Ledger, Steps
from workings.languages.sql import sources, totals
from workings.languages.sql.sources import ColumnLineage, Fetch, Relation, Rows
from workings.languages.sql.syntax import (
    DIALECT,
    comparisons,
    is_aggregate,
    line_of,
    own_nodes,
    parse_query,
)

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_LATER_CLAUSES = ("having", "qualify", "distinct", "order", "limit", "offset")
MOST_RANKED = 1000


def count_rows(
    ledger: Ledger,
    connection: "DuckDBPyConnection",
    query: str,
    seconds: float,
    unit_columns: Sequence[str],
    treat: Callable[[str], str],
) -> None:
    """Enter a query's steps in the ledger, as far as `seconds` allows. It never raises.

    `treat` does to each counting query what was done to this one, so both keep the same rows.
    """

    def fetch(text: str) -> list[tuple[Any, ...]]:
        return connection.execute(treat(text)).fetchall()

    try:
        with _interrupted_after(connection, seconds) as is_late:
            tree, counter = parse_query(query), _Counter(ledger, fetch, unit_columns)
            scopes = traverse_scope(tree) if isinstance(tree, exp.Query) else []
            for scope in scopes:
                if not is_late.is_set():
                    counter.count(scope)
            if is_late.is_set() or not scopes:
                ledger.give_up(1)
    except Exception:
        ledger.give_up(1)


@contextmanager
def _interrupted_after(connection: "DuckDBPyConnection", seconds: float) -> Iterator[Event]:
    is_late, is_done = Event(), Event()

    def watch() -> None:
        while not is_done.wait(0.01 if is_late.is_set() else max(seconds, 0)):
            is_late.set()
            connection.interrupt()

    (watcher := Thread(target=watch, daemon=True)).start()
    try:
        yield is_late
    finally:
        is_done.set()
        watcher.join()


class _Counter:
    def __init__(self, ledger: Ledger, fetch: Fetch, unit_columns: Sequence[str]) -> None:
        self._ledger, self._fetch, self._unit_columns = ledger, fetch, unit_columns
        self._results: dict[int, Relation] = {}

    def count(self, scope: Scope) -> None:
        """Inner queries come first, so what is known of their results is there for outer ones."""
        select = scope.expression
        if not (isinstance(select, exp.Select) and select.args.get("from_")):
            return

        def inner(node: exp.Expr) -> Relation | None:
            found = scope.sources.get(node.alias_or_name)
            return self._results.get(id(found.expression)) if isinstance(found, Scope) else None

        rows = Rows(self._fetch, select, _with_clause(select))
        try:
            sources.count_sources(rows, self._ledger, inner)
            self._results[id(select)] = self._count_clauses(rows)
        except Exception:
            # A subquery that refers to the query around it cannot run alone.
            self._ledger.give_up(line_of(select))

    def _count_clauses(self, rows: Rows) -> Relation:
        select, ledger = rows.select, self._ledger
        for test in comparisons(select):
            if test.node.find_ancestor(exp.Having, exp.Qualify, exp.Select) is select:
                with suppress(Exception):
                    totals.count_match(rows, ledger, test)
        for node in own_nodes(select):
            if isinstance(node, exp.In) and node.args.get("query"):
                with suppress(Exception):
                    totals.count_partners(rows, ledger, node)
        if where := select.args.get("where"):
            self._count_filter(rows, where.this)
        for node in own_nodes(select):
            if isinstance(node, exp.TryCast) and node.find(exp.Column):
                totals.count_cast(rows, ledger, node)
        made = self._count_values(rows)
        is_row_for_row = not (select.args.get("group") or any(map(is_aggregate, own_nodes(select))))
        origins = self._origins(rows, made)
        rows.steps = self._count_endings(rows, origins)
        table = next(iter(rows.sources.values())).table
        if not (rows.joined and is_row_for_row) or any(map(select.args.get, ("distinct", "limit"))):
            return Relation(table, rows.steps, origins)
        shown = [*map(rows.sql, select.expressions), *(one.row_numbers for one in rows.joined)]
        qualify = rows.sql(select.args["qualify"]) if select.args.get("qualify") else ""
        numbered = f"{rows.opening}SELECT {', '.join(shown)} {rows.clauses} {qualify}"
        return Relation(table, rows.steps, origins, rows.joined, numbered)

    def _count_filter(self, rows: Rows, test: exp.Expr) -> None:
        condition = rows.sql(test)
        # `status <> 'void'` reads as if it kept the rows with no status, and does not.
        negated = [
            f"({rows.sql(one.subject)}) IS NULL"
            for one in comparisons(test)
            if one.relation == "!="
            or isinstance(one.node.parent, exp.Not)
            or one.node.args.get("negate")
        ]
        unknown = f"({condition}) IS NULL AND ({' OR '.join(negated) or 'false'})"
        kept, blanks = rows.ask(f"count(*) FILTER ({condition})", f"count(*) FILTER ({unknown})")
        columns, steps = rows.origin(
            one for one in sources.conditions(test) if not sources.pairs_rows(one)
        )
        rows.joined = tuple(table.filtered_by(columns) for table in rows.joined)
        rows.steps = self._ledger.add(
            line_of(test), "filter", rows.count, kept, steps, columns=columns, blanks=blanks
        )
        rows.clauses, rows.count = f"{rows.clauses} WHERE {condition}", kept

    def _count_values(self, rows: Rows) -> list[tuple[exp.Expr, Steps]]:
        """Each calculation and aggregate, with the steps that it came through."""
        select, ledger, nodes = rows.select, self._ledger, list(own_nodes(rows.select))
        made: list[tuple[exp.Expr, Steps]] = [
            (node, totals.count_sum_of_columns(rows, ledger, node))
            for node in nodes
            if isinstance(node, exp.Add | exp.Sub) and not node.find_ancestor(exp.Where, exp.Join)
        ]
        groups, before = 1, rows.count
        if group := select.args.get("group"):
            groups = _rows_without(rows, _LATER_CLAUSES)
            columns, steps = rows.origin(totals.group_keys(select))
            rows.steps = ledger.add(line_of(group), "group", before, groups, steps, columns=columns)
        for node in nodes:
            if is_aggregate(node):
                own, rows.steps = rows.steps, rows.steps.union(*_within(node, made))
                made.append(
                    (node, totals.count_aggregate(rows, ledger, node, groups, self._unit_columns))
                )
                rows.steps = own
        rows.count = groups if group or any(map(is_aggregate, own_nodes(select))) else before
        return made

    def _origins(self, rows: Rows, made: list[tuple[exp.Expr, Steps]]) -> dict[str, ColumnLineage]:
        origins: dict[str, ColumnLineage] = {}
        for shown in rows.select.expressions:
            if shown.is_star:
                origins |= {n: o for one in rows.sources.values() for n, o in one.origins.items()}
            else:
                columns, steps = rows.origin([shown])
                origins[shown.alias_or_name.lower()] = ColumnLineage(
                    columns, steps.union(*_within(shown, made))
                )
        return origins

    def _count_endings(self, rows: Rows, origins: dict[str, ColumnLineage]) -> Steps:
        operations = ("filter", "filter", "deduplicate", "sort", "take")
        steps = rows.steps
        for at, (name, operation) in enumerate(zip(_LATER_CLAUSES, operations, strict=False)):
            if not (clause := rows.select.args.get(name)):
                continue
            facts: dict[str, object] = {"columns": rows.origin([clause]).columns}
            after = rows.count if name == "order" else _rows_without(rows, _LATER_CLAUSES[at + 1 :])
            if name == "order":
                with suppress(Exception):
                    key = clause.expressions[0].this
                    named = {one.alias.lower(): one.this for one in rows.select.expressions}
                    facts["wrong_type"] = totals.sorts_as_text(
                        rows, named.get(key.name.lower() or "?", key)
                    )
            elif name == "distinct":
                facts["columns"] = frozenset().union(*(one.columns for one in origins.values()))
            steps = self._ledger.add(line_of(clause), operation, rows.count, after, steps, **facts)
            is_a_few = after < min(rows.count, MOST_RANKED)
            if name == "limit" and is_a_few and rows.select.args.get("order"):
                with suppress(Exception):
                    _count_tie(rows, self._ledger, line_of(clause))
            rows.count = after
        return steps


def _count_tie(rows: Rows, ledger: Ledger, line: int) -> None:
    """Whether a LIMIT gives other rows when its ties are broken the other way."""

    def taken(direction: str) -> list[tuple[Any, ...]]:
        keys = (f"{at + 1} {direction}" for at in range(width))
        return fetched(rows.select.order_by(*keys, dialect=DIALECT))

    def fetched(select: exp.Select) -> list[tuple[Any, ...]]:
        # It may open with a WITH of its own, and `fetch` puts one before it.
        return rows.fetch(f"SELECT * FROM ({select.sql(DIALECT, comments=False)})")

    width = len(fetched(rows.select)[0])
    one, other = taken("ASC"), taken("DESC")
    if first := [row for row in one if row not in other]:
        second = [row for row in other if row not in one]
        tied = [
            cell for a, b in zip(first[0], second[0], strict=True) if a != b for cell in ("", a, b)
        ]
        ledger.add(line, "tie", len(first) + len(second), len(first), frozenset(), tied=tied)


def _within(node: exp.Expr, made: list[tuple[exp.Expr, Steps]]) -> list[Steps]:
    inside = set(map(id, node.walk()))
    return [steps for part, steps in made if id(part) in inside]


def _rows_without(rows: Rows, clauses: Sequence[str]) -> int:
    select = rows.select.copy()
    for name in clauses:
        select.set(name, None)
    return int(rows.fetch(f"SELECT count(*) FROM ({select.sql(DIALECT, comments=False)})")[0][0])


def _with_clause(select: exp.Expr) -> str:
    """The named queries that a SELECT can see: those before it, at each level around it."""
    named: list[exp.Expr] = []
    is_recursive, child = False, None
    node: exp.Expr | None = select
    while node:
        clause = node if isinstance(node, exp.With) else node.args.get("with_")
        if clause and clause is not child:
            is_recursive |= bool(clause.args.get("recursive"))
            last = (child.index or 0) + is_recursive if clause is node and child else None
            named[:0] = clause.expressions[:last]
        child, node = node, node.parent
    written = ", ".join(one.sql(DIALECT, comments=False) for one in named)
    return f"WITH {'RECURSIVE ' * is_recursive}{written} " if named else ""
