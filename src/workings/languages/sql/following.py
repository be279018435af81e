"""The source rows behind a query's result.

Each SELECT is run into a table of its own, innermost first, with further columns that say which
rows of its sources each of its rows has. Whatever is not known here loses the trail.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute
from sqlglot import exp

from workings.core.codec import Table, Value
from workings.languages import trails
from workings.languages.sql.quoting import identifier, literal
from workings.languages.sql.sources import conditions, pairs_rows
from workings.languages.sql.syntax import (
    DIALECT,
    is_aggregate,
    is_open,
    line_of,
    own_nodes,
    parse_query,
)
from workings.languages.trails import Grid, Link, Lost, Places, Trail

# In the order in which they apply, with their names in row accounting and in a reason.
_CLAUSES = {
    "where": ("filter", "WHERE"),
    "having": ("filter", "HAVING"),
    "qualify": ("filter", "QUALIFY"),
    "distinct": ("deduplicate", "DISTINCT"),
    "limit": ("take", "LIMIT"),
}
_KNOWN = {*_CLAUSES, "expressions", "from_", "joins", "group", "order", "offset", "windows"}
_RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile, exp.PercentRank, exp.CumeDist)
_GATES = (exp.Case, exp.If, exp.Predicate)
_HIDDEN = "workings rows "

Pairs = tuple[Places, Places]
"""Rows of a result, and the row of a source that each has."""


@dataclass(frozen=True)
class Relation:
    """A table in the database. The keys of its grid are its columns' names in lower case."""

    sql: str
    grid: Grid
    number: str = "rowid"
    """The hidden column that numbers its rows."""


class Follower:
    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        files: Mapping[str, str],
        treat: Callable[[str], str],
    ) -> None:
        self.connection, self.treat = connection, treat
        self.selects: list[_Select] = []
        self._files, self._serials = files, itertools.count()
        self._known: dict[str, Relation] = {}

    def follow(self, query: str) -> Relation:
        if not isinstance(tree := parse_query(query), exp.Query):
            raise Lost("a statement other than SELECT")
        named = [one.alias.lower() for one in tree.find_all(exp.CTE)]
        if len(set(named)) < len(named):
            raise Lost("two named queries with one name")
        return self.relation(tree.copy())

    def relation(self, query: exp.Expr) -> Relation:
        """A query that cannot be followed is still run, since it may only choose rows."""
        written = self._with_names_resolved(query)
        try:
            if isinstance(query, exp.Subquery) and _clauses(query) <= {"this", "alias"}:
                return self.relation(query.this)
            if isinstance(query, exp.SetOperation):
                return self.relation(self._as_select(query))
            if not isinstance(query, exp.Select):
                raise Lost(query.key.upper())
            self.selects.append(select := _Select(self, query))
            return select.run()
        except (Lost, duckdb.BinderException) as error:
            what = str(error) if isinstance(error, Lost) else "a query that it cannot take apart"
            table, names, count = self.store(written)
            lost = Trail(count, lost=f"{what} on line {line_of(query)}")
            return Relation(table, Grid.of(lost, names))

    def source(self, node: exp.Expr) -> Relation | None:
        """None for rows that the query itself makes up."""
        if unknown := _clauses(node) & {"pivots", "sample", "joins"}:
            raise Lost(min(unknown).upper().removesuffix("S"))
        if isinstance(node, exp.Subquery) and not isinstance(node.this, exp.Values):
            query = node.copy()
            query.set("alias", None)
            return self.relation(query)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            return self._known.get(node.name.lower()) or self._table(node.name)
        is_made = node.find(exp.Values, exp.Unnest, exp.GenerateSeries)
        if not is_made or node.find(exp.Select):
            raise Lost("a table function or a lateral query")
        return None

    def store(self, query: str) -> tuple[str, list[str], int]:
        """Run a query into a new table. Gives its name, its columns and its length."""
        table = identifier(f"workings {next(self._serials)}")
        self.connection.execute(f"CREATE TEMP TABLE {table} AS {self.treat(query)}")
        [(count,)] = self.connection.execute(f"SELECT count(*) FROM {table}").fetchall()
        names = [name.lower() for name in self.connection.sql(f"FROM {table}").columns]
        if "rowid" in names:
            raise Lost("a column named rowid")
        return table, names, count

    def _table(self, name: str) -> Relation:
        own = {one.lower(): one for one in self._files}
        if (table := ({"df": next(iter(self._files))} | own).get(name.lower())) is None:
            raise Lost(f"the table {name}")
        sql, number = f"read_parquet({literal(self._files[table])})", "file_row_number"
        view = self.connection.sql(f"FROM {identifier(table)}")
        names = [one.lower() for one in view.columns]
        if number in names or view.types != self.connection.sql(f"FROM {sql}").types:
            sql, number = self.store(f"FROM {identifier(table)}")[0], "rowid"
        [(count,)] = self.connection.execute(f"SELECT count(*) FROM {sql}").fetchall()
        found = Relation(sql, Grid.of(Trail(count, table=table), names), number)
        return self._known.setdefault(name.lower(), found)

    def _with_names_resolved(self, query: exp.Expr) -> str:
        """Put a table in the place of each named query, and give the SQL that is left."""
        if (clause := query.args.get("with_")) and clause.args.get("recursive"):
            raise Lost("a recursive query")
        while clause and clause.expressions:
            named = clause.expressions[0].pop()
            table = self.named(_renamed(self.relation(named.this), named.alias_column_names, self))
            for use in list(query.find_all(exp.Table)):
                if use.name.lower() == named.alias.lower() and not use.db:
                    use.set("alias", use.args.get("alias") or exp.TableAlias(this=use.this))
                    use.set("this", table.this.copy())
        query.set("with_", None)
        return query.sql(DIALECT, comments=False)

    def named(self, relation: Relation) -> exp.Table:
        self._known[name := relation.sql.strip('"')] = relation
        return exp.table_(name, quoted=True)

    def _as_select(self, query: exp.SetOperation) -> exp.Select:
        left, right = self.relation(query.this), self.relation(query.expression)
        is_distinct = query.args.get("distinct")
        if query.args.get("by_name") or not (is_distinct or isinstance(query, exp.Union)):
            raise Lost(f"this kind of {query.key.upper()}")
        if isinstance(query, exp.Union):
            table, names, _ = self.store(f"FROM {left.sql} UNION ALL FROM {right.sql}")
            sides = zip(names, left.grid.columns.values(), right.grid.columns.values(), strict=True)
            stack = cache(lambda *parts: trails.stacked(parts))
            columns: dict[Any, Trail] = {name: stack(a, b) for name, a, b in sides}
            both = Relation(table, Grid(stack(left.grid.own, right.grid.own), columns))
            select = exp.select("*").from_(self.named(both))
        else:
            same = " AND ".join(
                f"{left.sql}.{identifier(str(a))} IS NOT DISTINCT FROM {identifier(str(b))}"
                for a, b in zip(left.grid.columns, right.grid.columns, strict=True)
            )
            test = f"{'NOT' * isinstance(query, exp.Except)} EXISTS (FROM {right.sql} WHERE {same})"
            select = exp.select("*").from_(self.named(left)).where(exp.var(test))
        for name in ("order", "limit", "offset"):
            select.set(name, query.args.get(name))
        return select.distinct(distinct=bool(is_distinct))


class _Select:
    """One SELECT, over sources that are tables by now."""

    def __init__(self, follower: Follower, select: exp.Select) -> None:
        if unknown := _clauses(select) - _KNOWN:
            raise Lost(min(unknown).upper())
        self._follower, self._select = follower, select
        self._joins: list[exp.Join] = select.args.get("joins") or []
        self._lines = {id(join): line_of(join) for join in self._joins}
        self._sources: dict[str, Relation] = {}
        self._arrivals: dict[str, int] = {}
        """How many joins have been made once each source is there."""
        self._is_grouped = bool(select.args.get("group") or select.args.get("having")) or any(
            map(is_aggregate, own_nodes(select))
        )
        self._stage = cache(self._pairs_after)
        for at, part in enumerate(filter(None, [select.args.get("from_"), *self._joins])):
            is_test = isinstance(part, exp.Join) and part.kind in ("SEMI", "ANTI")
            if not is_test and (relation := follower.source(node := part.this)):
                alias = node.alias_or_name or f"source {at}"
                relation = _renamed(relation, node.alias_column_names, follower)
                part.set("this", exp.var(f"{relation.sql} AS {identifier(alias)}"))
                self._sources[alias.lower()], self._arrivals[alias.lower()] = relation, at

    def run(self) -> Relation:
        shown = [self._spelled_out(one) for one in self._select.expressions]
        tests = [self._test(one) for one in shown]
        wanted = [(alias, test) for test in dict.fromkeys(["", *tests]) for alias in self._sources]
        table, names, count, pairs = self._stored(self._select, wanted)

        @cache
        def reach(alias: str, test: str, trail: Trail) -> Trail:
            to, taken = pairs[alias, test]
            link = Link(trail, taken, to, partial(self._stages, alias))
            return Trail(count, (link,), is_gated=trail.is_gated and not self._is_grouped)

        @cache
        def made(test: str, used: tuple[tuple[str, Trail], ...]) -> Trail:
            unused = [name for name in self._sources if name not in dict(used)]
            partners = (reach(name, test, self._sources[name].grid.own) for name in unused)
            return trails.paired([reach(name, test, one) for name, one in used], partners, count)

        def column(node: exp.Expr, test: str) -> Trail:
            trail = made(test, tuple(dict.fromkeys(self._used(node))))
            trail = trails.together([trail, *self._beyond_the_row(node, trail)], count)
            return trail.gated() if node.find(*_GATES) and not self._is_grouped else trail

        if len(shown) == len(names) and not any(map(_is_many, shown)):
            columns = list(map(column, shown, tests))
        else:
            columns = [column(*self._behind(name, shown, tests)) for name in names]
        own = made("", ()) if self._sources else trails.together(columns, count)
        return Relation(table, Grid(own, dict(zip(names, columns, strict=True))))

    def _behind(self, name: str, shown: list[exp.Expr], tests: list[str]) -> tuple[exp.Expr, str]:
        """What gives a column, in a SELECT whose stars hide the columns' places."""
        stars = [one for one in shown if _is_many(one)]
        if any(one.find(exp.Columns, exp.Alias, exp.Unnest) for one in stars):
            raise Lost("a star that changes its columns")
        own = [pair for pair in zip(shown, tests, strict=True) if pair[0].alias.lower() == name]
        if any(self._used(plain := exp.column(name))):
            return plain, ""
        return own[0] if own else (exp.Tuple(expressions=[one.copy() for one in shown]), "")

    def _spelled_out(self, node: exp.Expr) -> exp.Expr:
        """With the expression in place of each name that an earlier column gives to one."""
        earlier = {one.alias.lower(): one for one in self._select.expressions[: node.index]}

        def expand(part: exp.Expr) -> exp.Expr:
            is_alias = isinstance(part, exp.Column) and not (part.table or any(self._used(part)))
            found = earlier.get(part.name.lower()) if is_alias else None
            return exp.paren(self._spelled_out(found).unalias()) if found else part

        return node.transform(expand)

    def _used(self, node: exp.Expr) -> Iterator[tuple[str, Trail]]:
        for part in own_nodes(node):
            for alias, source in self._sources.items() if isinstance(part, exp.Column) else ():
                columns, name, owner = source.grid.columns, part.name.lower(), part.text("table")
                if owner.lower() in ("", alias) and name in columns:
                    yield alias, columns[name]
                elif owner.lower() in columns and owner.lower() not in self._sources:
                    yield alias, columns[owner.lower()]

    def _test(self, node: exp.Expr) -> str:
        """Which of a group's rows count towards a column. Empty if all of them do."""
        tests = []
        for total in filter(is_aggregate, own_nodes(node)):
            term, parts = total.this, []
            if isinstance(total.parent, exp.Filter):
                parts.append(total.parent.expression.this.sql(DIALECT))
            if isinstance(term, exp.Distinct) and len(term.expressions) == 1:
                term = term.expressions[0]
            if isinstance(total, exp.CountIf):
                parts.append(term.sql(DIALECT))
            elif isinstance(total, exp.Sum | exp.Avg | exp.Count) and term and not term.is_star:
                parts.append(f"({term.sql(DIALECT)}) IS NOT NULL")
                is_gated = term.find(*_GATES) or any(one.is_gated for _, one in self._used(term))
                if isinstance(total, exp.Sum):
                    typed = "true" if is_gated else f"typeof({term.sql(DIALECT)}) = 'BOOLEAN'"
                    is_zero = f"TRY_CAST({term.sql(DIALECT)} AS DOUBLE) IS NOT DISTINCT FROM 0"
                    parts.append(f"NOT ({typed} AND {is_zero})")
            tests.append(" AND ".join(f"({part})" for part in parts))
        return " OR ".join(f"({test})" for test in dict.fromkeys(tests)) if all(tests) else ""

    def _beyond_the_row(self, node: exp.Expr, trail: Trail) -> Iterator[Trail]:
        """The other rows that a column draws on, through a subquery or a window."""
        is_cut = _clauses(self._select) & {"qualify", "distinct", "limit", "offset"}
        for part in own_nodes(node):
            if isinstance(part, exp.Window) and not isinstance(part.this, _RANKS):
                is_total = not is_cut and _clauses(part) <= {"this", "over"}
                lost = Trail(trail.count, lost=f"a window function on line {line_of(part)}")
                yield trail.shared(trail.count) if is_total else lost
            elif isinstance(part, exp.Query) and not part.find_ancestor(exp.In):
                try:
                    yield self._follower.relation(part.copy()).grid.across.shared(trail.count)
                except duckdb.BinderException:
                    yield Trail(trail.count, lost=f"a correlated subquery on line {line_of(part)}")

    def _number(self, alias: str) -> str:
        return f"coalesce({identifier(alias)}.{self._sources[alias].number}::BIGINT, -1)"

    def _stored(
        self, select: exp.Select, wanted: Sequence[tuple[str, str]], is_grouped: bool | None = None
    ) -> tuple[str, list[str], int, dict[tuple[str, str], Pairs]]:
        """Run it, and find for each source and test which rows its rows have."""
        select, connection = select.copy(), self._follower.connection
        is_grouped = self._is_grouped if is_grouped is None else is_grouped
        numbers = [self._number(alias) for alias, _ in wanted]
        if (distinct := select.args.get("distinct")) and not distinct.args.get("on"):
            if is_grouped or select.find(exp.Window):
                raise Lost("DISTINCT over groups or windows")
            # The first of the rows that are alike stands for them, so that a sum has it once.
            least = f"min([{', '.join(numbers)}])"
            numbers = [f"{least}[{at + 1}]" for at in range(len(numbers))]
            select.set("distinct", None)
            select.set("group", exp.Group(all=True))
        elif is_grouped:
            tests = (f" FILTER ({test})" * bool(test) for _, test in wanted)
            numbers = [f"list({one}){test}" for one, test in zip(numbers, tests, strict=True)]
        hidden = [identifier(f"{_HIDDEN}{at}") for at in range(len(wanted))]
        for number, name in zip(numbers, hidden, strict=True):
            select.append("expressions", exp.var(f"{number} AS {name}"))
        table, names, count = self._follower.store(select.sql(DIALECT, comments=False))
        pairs = {}
        for key, name in zip(wanted, hidden, strict=True):
            cells = connection.sql(f"SELECT {name} FROM {table}").to_arrow_table()[0]
            if pa.types.is_list(cells.type):
                to = _places(pyarrow.compute.list_parent_indices(cells))
                pairs[key] = to, _places(pyarrow.compute.list_flatten(cells))
            else:
                pairs[key] = None, _places(cells)
            connection.execute(f"ALTER TABLE {table} DROP COLUMN {name}")
        return table, names[: len(names) - len(hidden)], count, pairs

    def steps(self) -> Iterator[tuple[int | str, str, int, str]]:
        """Each stage that can leave rows out, with its operation, its line and its name."""
        for at, join in enumerate(self._joins, 1):
            operation = "filter" if join.kind in ("SEMI", "ANTI") else "join"
            yield at, operation, self._lines[id(join)], "the join"
        for name, (operation, word) in _CLAUSES.items():
            if clause := self._select.args.get(name):
                yield name, operation, line_of(clause), word

    def _stages(self, alias: str) -> Iterator[tuple[str, Places]]:
        for stage, _, line, name in self.steps():
            if isinstance(stage, str) or stage >= self._arrivals[alias]:
                with suppress(duckdb.BinderException):
                    yield f"Left out by {name} on line {line}", self._stage(stage)[1][alias][1]
        yield "An aggregate passed over it, for a blank or a condition", np.zeros(0, int)

    def _pairs_after(self, stage: int | str) -> tuple[int, dict[str, Pairs]]:
        """The count and the sources' rows after so many joins, or after a clause."""
        select, order = self._select.copy(), list(_CLAUSES)
        joins = stage if isinstance(stage, int) else len(self._joins)
        there = [alias for alias, at in self._arrivals.items() if at <= joins]
        later = order if isinstance(stage, int) else order[order.index(stage) + 1 :]
        is_early = "having" in later
        for name in later + ["order", "offset"] * bool(later) + ["group"] * is_early:
            select.set(name, None)
        if is_early:
            # WHERE may use a name that the SELECT gives.
            named = (one for one in select.expressions if one.alias and stage == "where")
            kept = [one for one in named if not one.find(exp.AggFunc, exp.Window)]
            select.set("expressions", [exp.null(), *kept])
            select.set("joins", (select.args.get("joins") or [])[:joins])
        if isinstance(stage, int) and any(map(is_open, self._joins[:stage])):
            # A join by a comma has its condition in WHERE.
            where, absent = self._select.args.get("where"), set(self._sources) - set(there)
            for test in filter(pairs_rows, conditions(where.this) if where else []):
                if absent.isdisjoint(alias for alias, _ in self._used(test)):
                    select = select.where(test.copy())
        wanted = [(alias, "") for alias in there]
        *_, count, pairs = self._stored(select, wanted, False if is_early else None)
        return count, {alias: found for (alias, _), found in pairs.items()}

    def step_marks(self, stage: int | str, step: Mapping[str, Any], left_out: bool) -> Any:
        """The marks of the stage, or None if it is not the step that was counted."""
        stages: list[int | str] = [0, *(one for one, *_ in self.steps())]
        count, after = self._stage(stage)
        earlier_count, before = self._stage(stages[stages.index(stage) - 1])
        if (earlier_count, count) != (step["before"], step["after"]):
            return None
        if any(to is not None for to, _ in before.values()):
            return self._marks_of_groups(before, after, step, left_out)
        own = {alias: self._sources[alias].grid.own for alias in after}
        # A row is known from one stage to the next by the rows of the sources that it has.
        old, new = (np.array([side[alias][1] for alias in before]).T for side in (before, after))
        _, kinds = np.unique(np.concatenate([old, new]), axis=0, return_inverse=True)
        places = np.full(len(kinds) + 1, -1)
        places[kinds[: len(old)]] = np.arange(len(old))
        kept, sides = places[kinds[len(old) :]], [(own[a], before[a][1]) for a in before]
        if step["operation"] != "join":
            rows = trails.paired([], (trail.take(taken) for trail, taken in sides), len(old))
            why = f"Left out on line {step['line']}"
            return trails.step_marks(rows, kept, why, left_out=left_out)
        if not (added := [alias for alias in after if alias not in before]):
            raise Lost("a join with rows that the query made up")
        is_left = isinstance(stage, int) and self._joins[stage - 1].side == "LEFT"
        right = own[added[0]], after[added[0]][1]
        return trails.join_marks(sides, right, kept, earlier_count, is_left_join=is_left)

    def _marks_of_groups(
        self,
        before: Mapping[str, Pairs],
        after: Mapping[str, Pairs],
        step: Mapping[str, Any],
        left_out: bool,
    ) -> Any:
        """A step that chose among groups kept or left out each row with its group."""
        alias = next(iter(before))
        own = self._sources[alias].grid.own
        had, has = (trails.occurrences(one[alias][1], own.count) > 0 for one in (before, after))
        rows, why = own.take(np.flatnonzero(had)), f"Left out on line {step['line']}"
        return trails.step_marks(rows, np.flatnonzero(has[had]), why, left_out=left_out)


def source_marks(
    follower: Follower, relation: Relation, answer: Value, wanted: Mapping[str, Any]
) -> dict[str, Any]:
    if step := wanted["step"]:
        found = (
            select.step_marks(stage, step, wanted["left_out"])
            for select in follower.selects
            for stage, operation, line, _ in select.steps()
            if (operation, line) == (step["operation"], step["line"])
        )
        for marks in itertools.islice(filter(None, found), step["earlier"], None):
            return dict(marks)
        raise Lost(f"the step on line {step['line']}")
    if any(wanted["paths"]):
        raise Lost("a list that the query made")
    grid, row = relation.grid, wanted["row"]
    if row is not None and isinstance(answer, Table):
        # A query with no ORDER BY may give its rows in another order each time.
        key = _likeness(wanted["cells"])
        alike = [at for at, cells in enumerate(answer.rows) if _likeness(cells) == key]
        if len(alike) <= wanted["earlier"]:
            raise Lost("a row that the query did not give again")
        row = alike[wanted["earlier"]]
    at = wanted["column"]
    trail = grid.across if at is None else list(grid.columns.values())[at]
    marks = trails.marks(trail, row, left_out=wanted["left_out"])
    return marks if row is None else marks | {"row": row}


def _likeness(cells: Sequence[Value]) -> list[Value]:
    return [f"{cell:.10g}" if isinstance(cell, float) else cell for cell in cells]


def _renamed(relation: Relation, names: Sequence[str], follower: Follower) -> Relation:
    if not names:
        return relation
    renamed = f"FROM {relation.sql} AS renamed({', '.join(map(identifier, names))})"
    table, columns, _ = follower.store(renamed)
    trails_by_name: dict[Any, Trail] = dict(
        zip(columns, relation.grid.columns.values(), strict=True)
    )
    return Relation(table, replace(relation.grid, columns=trails_by_name))


def _clauses(node: exp.Expr) -> set[str]:
    return {name for name, given in node.args.items() if given}


def _is_many(node: exp.Expr) -> bool:
    return bool((node.is_star and not isinstance(node, exp.Subquery)) or node.find(exp.Columns))


def _places(cells: Any) -> Places:
    # pyarrow's own conversion would load pandas.
    parts = (
        np.frombuffer(c.buffers()[1], np.int64, len(c), 8 * c.offset) for c in cells.chunks if c
    )
    return np.concatenate([np.zeros(0, np.int64), *parts])
