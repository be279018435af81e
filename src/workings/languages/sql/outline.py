"""What a query's syntax tree shows. The parser is loaded only when there is a query to read."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sqlglot.expressions import Expr

MAX_ATTEMPTS = 40
_OPENINGS = ("select", "with", "from", "pivot", "unpivot")
_CLOCKS = {
    "currentdate",
    "currenttimestamp",
    "localtimestamp",
    "today",
    "now",
    "get_current_timestamp",
    "transaction_timestamp",
}

KINDS = ("bar", "line", "scatter")
ANY_KIND = "auto"

_LINE = re.compile(r"(?im)^[ \t]*--[ \t]*chart:[ \t]*(\w+)")


class Constant(NamedTuple):
    text: str
    line: int
    is_number: bool
    is_factor: bool
    """It multiplies or divides."""
    is_listed: bool
    """It is a cell of a VALUES clause or an item of a list."""


class Query:
    """A query that the parser cannot read shows nothing."""

    def __init__(self, text: str) -> None:
        from workings.languages.sql.syntax import parse_query

        self.tree = parse_query(text)
        self._nodes = list(self.tree.dfs()) if self.tree else []

    @property
    def tables(self) -> set[str]:
        """In lower case, and without the names that a WITH clause gives to constants."""
        made = {
            node.alias.lower()
            for node in self._of("cte")
            if not any(n.key == "table" for n in node.walk())
        }
        return {node.name.lower() for node in self._of("table")} - made

    @property
    def names(self) -> set[str]:
        """Its columns, tables and functions."""
        functions = (
            node.key
            for node in self._nodes
            if node.key in ("lower", "upper", "trim", "ilike", "replace")
        )
        return {*(node.name for node in self._of("identifier", "anonymous")), *functions}

    @property
    def takes_every_column(self) -> bool:
        shown = self.tree.selects if self.tree and hasattr(self.tree, "selects") else None
        return not shown or any(one.is_star for one in shown) or bool(self._of("columns", "pivot"))

    @property
    def has_union(self) -> bool:
        """With ALL, which keeps the rows that its parts share."""
        return any(not node.args.get("distinct") for node in self._of("union"))

    @property
    def calculates(self) -> bool:
        return bool(self._of("mul", "div"))

    @property
    def constants(self) -> list[Constant]:
        return [
            Constant(
                node.name,
                _line(node),
                not node.is_string,
                not node.is_string and _is_factor(node),
                any(one.key in ("values", "array") for one in _ancestors(node)),
            )
            for node in self._of("literal")
        ]

    @property
    def clock_line(self) -> int | None:
        return min(map(_line, filter(_reads_clock, self._nodes)), default=None)

    def _of(self, *kinds: str) -> "list[Expr]":
        return [node for node in self._nodes if node.key in kinds]


def query_in(text: str) -> str:
    """An unfenced query, without the prose before and after it."""
    from workings.languages.sql.syntax import only_reads

    lines = text.split("\n")
    starts = ["\n".join(lines[at:]) for at, line in enumerate(lines) if _opens_a_query(line)][:1]
    for rest in starts:
        whole = (part for part in _possible_queries(rest) if only_reads(part))
        # DuckDB has the last word on what the parser cannot read.
        return next(whole, rest).strip()
    return ""


def _opens_a_query(line: str) -> bool:
    first = line.lstrip(" \t(").partition(" ")[0]
    return first.lower() in _OPENINGS and not _is_sentence(line)


def _is_sentence(line: str) -> bool:
    first, *others = line.strip("*_ ").split() or [""]
    is_capitalised = first[:1].isupper() and not first.isupper()
    return is_capitalised and bool(others) and line.rstrip("*_ ").endswith((".", ":", "!"))


def _possible_queries(text: str) -> Iterator[str]:
    """The text up to each place where a query could end: a semicolon of its own, or a sentence."""
    from sqlglot import TokenType, tokenize
    from sqlglot.errors import TokenError

    ends = [at for at, character in enumerate(text) if character in ";\n"]
    ends = [
        at
        for at in ends
        if text[at] == ";" or _is_sentence(text[at + 1 : at + 1000].partition("\n")[0])
    ]
    for at in ends[:MAX_ATTEMPTS]:
        with suppress(TokenError):
            last = tokenize(text[: at + 1], read="duckdb")[-1]
            if text[at] == "\n" or (last.token_type == TokenType.SEMICOLON and last.start == at):
                yield text[: at + 1]


def _is_factor(node: "Expr") -> bool:
    """As in `x * 1.2`, `x * (1 - 0.2)` and `x * CASE WHEN ... THEN 1.2 END`."""
    passing = ("paren", "neg", "add", "sub", "if", "case", "cast")
    for one in _ancestors(node):
        # In `(x - 500) * 0.02`, 500 is a threshold.
        is_offset = one.key in ("add", "sub") and any(n.key == "column" for n in one.walk())
        if is_offset or one.key not in passing:
            return one.key in ("mul", "div")
    return False


def _ancestors(node: "Expr") -> "Iterator[Expr]":
    while node.parent:
        yield (node := node.parent)


def _line(node: "Expr") -> int:
    from workings.languages.sql.syntax import line_of

    return line_of(node)


def chart_line(kind: str) -> str:
    return f"-- chart: {kind}"


def chart_in(query: str) -> str | None:
    """The kind that a query asks for. One that we do not draw is left to the result's shape."""
    if not (found := _LINE.search(query)):
        return None
    return kind if (kind := found[1].lower()) in KINDS else ANY_KIND


def _reads_clock(node: "Expr") -> bool:
    name = node.name.lower() if node.key == "anonymous" else node.key
    return name in _CLOCKS or (name == "age" and len(node.expressions) == 1)
