"""A query's syntax tree, for the host and the sandbox alike. Nothing is run."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import sqlglot
from sqlglot import Token, TokenType, exp
from sqlglot.errors import SqlglotError

DIALECT = "duckdb"
MAX_QUERY_CHARACTERS = 50_000

_RELATIONS = {exp.EQ: "==", exp.NEQ: "!=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_OF_INSTANTS = (exp.AtTimeZone, exp.TimeToUnix, exp.Count, exp.Is, exp.Ordered)
_SEARCHES = (exp.Like, exp.ILike, exp.Contains, exp.StartsWith, exp.EndsWith, exp.RegexpLike)
_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)
_SIGNS = {TokenType.PLUS, TokenType.DASH, TokenType.STAR, TokenType.SLASH, TokenType.MOD}
_PIVOT_MARKS = {TokenType[n] for n in ("ON", "USING", "GROUP_BY", "ORDER_BY", "LIMIT", "COMMA")}

# It would tell users of each statement that it cannot read, which DuckDB may run all the same.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


class Comparison(NamedTuple):
    """A test of each row against constants."""

    node: exp.Expr
    subject: exp.Expr
    relation: str
    constants: list[exp.Expr]


class Pivot(NamedTuple):
    """Places in a query's text."""

    whole: slice
    subquery: slice | None
    keys: list[slice]
    figures: list[slice]


@lru_cache(maxsize=16)
def parse_query(query: str) -> exp.Expr | None:
    """The tree of one statement, or None. It is shared, so copy it before changing it."""
    if len(query) > MAX_QUERY_CHARACTERS:
        return None
    try:
        trees = sqlglot.parse(query, read=DIALECT)
    except (SqlglotError, RecursionError):
        return None
    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    for select in [one for tree in statements for one in tree.find_all(exp.Select)]:
        # In a query that starts with FROM, sqlglot hangs the joins on the first source.
        if (first := select.args.get("from_")) and (joins := first.this.args.pop("joins", None)):
            select.set("joins", [*joins, *(select.args.get("joins") or ())])
    return statements[0] if len(statements) == 1 else None


def only_reads(query: str) -> bool:
    return isinstance(parse_query(query), exp.Query | exp.Pivot)


def first_pivot(query: str) -> Pivot | None:
    """Where its first `PIVOT … ON` stands."""
    try:
        # The parser cannot read one that has an ORDER BY.
        tokens = sqlglot.tokenize(query, read=DIALECT) if "pivot" in query.lower() else []
    except SqlglotError:
        return None
    kinds = [token.token_type for token in tokens]
    steps = ((kind in _OPENING) - (kind in _CLOSING) for kind in kinds)
    depths = list(accumulate(steps))
    for start in (at for at, kind in enumerate(kinds) if kind == TokenType.PIVOT):
        own = [start]
        for at in range(start + 1, len(tokens)):
            if depths[at] < depths[start] or kinds[at] == TokenType.SEMICOLON:
                break
            own += [at] * (depths[at] == depths[start])
        # The other form, `FROM t PIVOT (… FOR …)`, lists its values.
        inside = kinds[start : own[1]] if len(own) > 1 else []
        if TokenType.FOR not in inside and TokenType.ON in (kinds[at] for at in own):
            source = slice(tokens[start + 1].end + 1, tokens[own[1]].start)
            is_query = kinds[start + 1] == TokenType.L_PAREN and only_reads(query[source])
            # An earlier ON is a join's.
            on = max(at for at in own if kinds[at] == TokenType.ON)
            keys, figures = _pivot_lists([tokens[at] for at in own if at >= on])
            whole = slice(tokens[start].start, tokens[own[-1]].end + 1)
            return Pivot(whole, source if is_query else None, keys, figures)
    return None


def _pivot_lists(tokens: list[Token]) -> tuple[list[slice], list[slice]]:
    """The items after ON and after USING. A key is given without any values that it lists."""
    lists: dict[TokenType, list[slice]] = defaultdict(list)
    marks = [at for at, one in enumerate(tokens) if one.token_type in _PIVOT_MARKS]
    for at, end in pairwise([*marks, len(tokens)]):
        if tokens[at].token_type != TokenType.COMMA:
            clause = tokens[at].token_type
        kinds = [one.token_type for one in tokens[at:end]]
        # After arithmetic with no brackets round it, DuckDB takes IN for a test.
        is_listed = clause == TokenType.ON and TokenType.IN in kinds and not _SIGNS & set(kinds)
        last = at + kinds.index(TokenType.IN) if is_listed else end
        lists[clause].append(slice(tokens[at].end + 1, tokens[last - 1].end + 1))
    return lists[TokenType.ON], lists[TokenType.USING]


def read_locally(query: str, zoned: Sequence[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Of each `(table, column, zone)`, those from which the query may take a day or an hour."""
    if not (tree := parse_query(query)):
        return list(zoned)
    tables = {table.name.lower() for table in tree.find_all(exp.Table)}
    read = [one for one in zoned if one[0].lower() in tables]
    if any(map(_hides_names, tree.walk())):
        return read
    names = {name.lower() for _, name, _ in read}

    def is_zoned(node: exp.Expr) -> bool:
        return isinstance(node, exp.Column) and node.name.lower() in names

    def is_instant(column: exp.Column) -> bool:
        user = column.parent
        if user and isinstance(user, (exp.Sub, *_RELATIONS)):
            return all(map(is_zoned, user.iter_expressions()))
        return isinstance(user, _OF_INSTANTS) or (user is tree and column.arg_key == "expressions")

    local = {one.name.lower() for one in tree.find_all(exp.Column) if not is_instant(one)}
    return [one for one in read if one[1].lower() in local]


def _hides_names(node: exp.Expr) -> bool:
    """Whether it lets a query use a column without writing its name."""
    if isinstance(node, exp.Table | exp.Subquery | exp.CTE) and node.alias_column_names:
        return isinstance(node.this, exp.Identifier) or node.this.is_star
    if isinstance(node, exp.SetOperation):
        return node.is_star
    return isinstance(node, exp.Columns | exp.PositionalColumn) or bool(node.args.get("rename"))


def line_of(node: exp.Expr) -> int:
    """The line of the first name or constant in or around a node, since only those have one."""
    lines = [line for part in node.walk() if (line := part.meta.get("line"))]
    return min(lines) if lines else line_of(node.parent) if node.parent else 1


def own_nodes(node: exp.Expr) -> Iterator[exp.Expr]:
    """The parts of an expression or a SELECT, without those of the queries inside it."""
    return node.dfs(prune=lambda part: part is not node and isinstance(part, exp.Query))


def comparisons(select: exp.Expr) -> Iterator[Comparison]:
    for node in own_nodes(select):
        if isinstance(node, exp.In):
            found = Comparison(node, node.this, "==", node.expressions)
        elif isinstance(node, exp.Between):
            found = Comparison(node, node.this, "<=", [node.args["low"], node.args["high"]])
        elif isinstance(node, _SEARCHES):
            found = Comparison(node, node.this, "contains", [node.expression])
        elif relation := _RELATIONS.get(type(node)):  # type: ignore[arg-type]
            found = Comparison(node, node.this, relation, [node.expression])
            if not node.this.find(exp.Column):
                found = Comparison(
                    node, node.expression, _MIRRORED.get(relation, relation), [node.this]
                )
        else:
            continue
        is_of_rows = found.subject.find(exp.Column) and not node.find(
            exp.AggFunc, exp.Window, exp.Query
        )
        if is_of_rows and found.constants and not any(c.find(exp.Column) for c in found.constants):
            yield found


def is_aggregate(node: exp.Expr) -> bool:
    call = node.parent if isinstance(node.parent, exp.Filter | exp.IgnoreNulls) else node
    is_window = isinstance(call.parent, exp.Window) and call.arg_key == "this"
    return isinstance(node, exp.AggFunc) and not is_window


def is_open(join: exp.Join) -> bool:
    """A join by a comma has its condition in WHERE, so alone it pairs every row with every row."""
    return not (join.args.get("on") or join.args.get("using") or join.method)
