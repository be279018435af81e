"""Sends the places where a program's noise could show to `operations`. Its lines stay put."""

import ast
import copy

from workings.languages.python.trees import LOAD, Rewriter, last_name, place_of, walk

ROUNDING = frozenset({"round", "around", "format", "format_map"})
TRUNCATING = frozenset({"floor", "ceil", "trunc", "fix", "sign", "digitize", "array_equal"})
# These count only where they are called: pandas knows the `sum` of `agg(sum)` by its identity.
SHOWING = frozenset({"int", "int64", "int32", "str", "print", "bool", "isin"})
COLLECTING = frozenset({"set", "Counter", "unique"})
_GROWING = "sum nansum fsum cumsum diff mean average dot matmul inner outer prod nanprod cumprod"
GROWING = frozenset(f"{_GROWING} add subtract multiply power square matrix_power".split())
_BY_KEY = frozenset({"get", "setdefault", "pop", "add", "discard"})
_MAKING_DICTS = frozenset({"dict", "fromkeys", "OrderedDict"})
# In these, looking a key up may add it.
_WITH_DEFAULTS = frozenset({"defaultdict", "Counter"})
_CALLED = SHOWING | COLLECTING | GROWING | {"astype", "divmod", "is_integer"}
RELATIONS: dict[type, str] = {kind: kind.__name__.lower() for kind in (ast.Eq, ast.Lt, ast.Gt)}
RELATIONS |= {ast.NotEq: "ne", ast.LtE: "le", ast.GtE: "ge"}
_OPERATORS: dict[type, str] = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv"}
_OPERATORS |= {ast.Pow: "pow", ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.MatMult: "matmul"}


class Rounding(Rewriter):
    """Halves go away from zero. It adds nothing to a loop that does not round."""

    names = ROUNDING

    def __init__(self, tree: ast.AST) -> None:
        super().__init__(tree)
        texts = (n for n in walk(tree) if isinstance(n, ast.Assign) and _is_text(n.value))
        self._templates = {getattr(node.targets[0], "id", None) for node in texts}

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.expr:
        """Only the run can tell whether `round` is still the builtin, or `x.round` is numpy's."""
        is_ours = last_name(node) in self.names and isinstance(node.ctx, ast.Load)
        return self.call("__counterpart__", node, at=node) if is_ours else node

    visit_Attribute = visit_Name

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        if node.conversion == -1 and (node.format_spec or self.names != ROUNDING):
            parts = filter(None, (node.value, node.format_spec))
            node.value, node.format_spec = self.call("__formatted__", *parts, at=node.value), None
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        is_text = _is_text(node.left) or last_name(node.left) in self._templates
        if is_text and isinstance(node.op, ast.Mod):
            return self.call("__decimal_mod__", node.left, node.right, at=node)
        return node


class Noiseless(Rounding):
    """Comparing and truncating pass over noise too. Other operators are only watched."""

    names = ROUNDING | TRUNCATING

    def __init__(self, tree: ast.AST) -> None:
        super().__init__(tree)
        nodes = walk(tree)
        self._has_defaults = any(last_name(node) in _WITH_DEFAULTS for node in nodes)
        # A loop over lists is spared a call for each item.
        self._has_dicts = any(
            isinstance(node, ast.Dict | ast.DictComp) or last_name(node) in _MAKING_DICTS
            for node in nodes
        )

    def site(self, operation: str) -> str:
        """The name of the function for one use of an operator."""
        return f"__decimal_{operation}__"

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if (name := last_name(node.func)) in _CALLED:
            node.func = self.call("__counterpart__", node.func, at=node.func)
        elif name in ("map", "apply") and [*map(last_name, node.args[:1])] == ["int"]:
            node.args[0] = self.call("__counterpart__", node.args[0], at=node)
        return self.with_keys_watched(node, name)

    def with_keys_watched(self, node: ast.Call, name: str) -> ast.expr:
        match node:
            case ast.Call(ast.Attribute(items, "count"), [item], []) if not _is_text(item):
                return self.call("__count__", items, item, at=node)
        if name in _BY_KEY and node.args:
            node.args[0] = self._as_key(node.args[0])
        return self._as_key(node) if name in _MAKING_DICTS else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if self._has_defaults or (self._has_dicts and isinstance(node.ctx, ast.Store)):
            node.slice = self._as_key(node.slice)
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        node.keys = [key and self._as_key(key) for key in node.keys]
        return node

    def visit_DictComp(self, node: ast.DictComp) -> ast.expr:
        node.key = self._as_key(node.key)
        return node

    def _as_key(self, key: ast.expr) -> ast.expr:
        parts = getattr(key, "elts", [key])
        if _is_text(key) or any(isinstance(part, ast.Slice | ast.Starred) for part in parts):
            return key
        return self.call("__as_key__", key, at=key)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        name = _OPERATORS.get(type(node.op))
        return self.call(self.site(name), node.left, node.right, at=node) if name else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        # The target is worked out twice, so it must do nothing itself.
        acts = (n for n in walk(node.target) if isinstance(n, ast.NamedExpr | ast.Call))
        has_effects = any(last_name(getattr(act, "func", act)) != "__as_key__" for act in acts)
        if has_effects or not (name := _OPERATORS.get(type(node.op))):
            return node
        before = copy.copy(node.target)
        before.ctx = LOAD
        value = self.call(self.site(f"i{name}"), before, node.value, at=before)
        return ast.Assign([node.target], value, **place_of(node))

    def visit_SetComp(self, node: ast.SetComp) -> ast.expr:
        node.elt = self.call("__meant__", node.elt, at=node.elt)
        return node

    def visit_If(self, node: ast.If | ast.While | ast.IfExp) -> ast.AST:
        if isinstance(node.test, ast.Name):
            node.test = self.call("__truth__", node.test, at=node.test)
        return node

    visit_While = visit_IfExp = visit_If

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        left, right, kind = node.left, node.comparators[0], type(node.ops[0])
        if _is_text(left) or _is_text(right) or kind in (ast.Is, ast.IsNot):
            return node
        if len(node.ops) > 1:
            sides = [self.call("__meant__", side, at=side) for side in (left, *node.comparators)]
            node.left, *node.comparators = sides
            return node
        test = self.call(self.site(RELATIONS.get(kind, "among")), left, right, at=node)
        return ast.UnaryOp(ast.Not(), test, **place_of(node)) if kind is ast.NotIn else test


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)
