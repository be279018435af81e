"""The columns whose own figures a program's answer is: their sum, mean, least or greatest.

Each function gives none wherever the answer could be anything else, such as a count or a share.
"""

import ast
from typing import TYPE_CHECKING

from workings.languages.python.flow import Flow, called_name, terms
from workings.languages.sql.outline import Query

if TYPE_CHECKING:
    from sqlglot.expressions import Expr

_KEEP_A_UNIT = frozenset({"sum", "mean", "avg", "median", "min", "max"})
# These choose rows or tidy them, and change no figure's unit.
_HARMLESS = _KEEP_A_UNIT | frozenset(
    """
    query isin between eq ne notna contains startswith endswith lower upper casefold title strip
    groupby merge dropna drop_duplicates fillna sort_values nlargest nsmallest head tail copy
    to_datetime Timestamp date normalize reset_index round float print
    """.split()  # noqa: SIM905
)
_SQL_WRAPPERS = ("alias", "paren", "round", "cast", "coalesce", "filter")


def python_totals(flow: Flow) -> set[str]:
    for node in flow.live_nodes:
        is_other_call = isinstance(node, ast.Call) and called_name(node) not in _HARMLESS
        if is_other_call or isinstance(node, ast.Mult | ast.Div | ast.FloorDiv | ast.Pow | ast.Mod):
            return set()
    added = terms(flow.answer, flow) if flow.answer else []
    columns = {_aggregated(term, flow) for term, _ in added}
    return set() if "" in columns or columns & _remade_columns(flow.tree) else columns


def _aggregated(node: ast.expr, flow: Flow) -> str:
    """The column of `rows["net"].sum()`, or of `groups["net"].sum().max()`."""
    seen = []
    while isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if node.func.attr not in _KEEP_A_UNIT | {"round", "fillna", "dropna"} or node in seen:
            return ""
        seen.append(node)
        node = flow.resolve(node.func.value)
    match node:
        case (
            ast.Subscript(slice=ast.Constant(str(name)) | ast.Tuple([_, ast.Constant(str(name))]))
            | ast.Attribute(attr=name)
        ) if seen:
            return name
    return ""


def sql_totals(query: Query) -> set[str]:
    tree = query.tree
    if tree is None or tree.key != "select" or len(tree.expressions) != 1:
        return set()
    total = _unwrapped(tree.expressions[0])
    if total.key not in _KEEP_A_UNIT or (column := _unwrapped(total.this)).key != "column":
        return set()
    # An inner query may give a column's name to something else.
    inner = (node for node in tree.walk() if node is not tree.expressions[0])
    is_renamed = any(
        (node.key == "alias" and node.alias.casefold() == column.name.casefold())
        or (node.key == "tablealias" and node.args.get("columns"))
        for node in inner
    )
    return set() if is_renamed else {column.name}


def _unwrapped(node: "Expr") -> "Expr":
    while node.key in _SQL_WRAPPERS:
        node = node.this
    return node


def _remade_columns(tree: ast.Module) -> set[str]:
    """Names that the program assigns or renames to."""
    remade = set()
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(ctx=ast.Store(), slice=ast.Tuple(elts=[_, target]) | target):
                texts = (part for part in ast.walk(target) if isinstance(part, ast.Constant))
                remade |= {str(text.value) for text in texts}
            case ast.keyword(arg=str(name)) | ast.Attribute(ctx=ast.Store(), attr=name):
                remade.add(name)
    return remade
