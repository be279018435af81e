"""Chooses how much of a program to rewrite, and sets the libraries to match while it runs."""

import ast
import decimal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from . import operations  # noqa: F401 (it installs what a rewritten program calls)
from .rewriting import Rounding, Settling

# Simulations and solvers hold no decimals to keep, and spend their time in the operators.
_NUMERICAL = frozenset({"random", "optimize", "integrate", "mpmath"})

Rewriter = type[Rounding]


@contextmanager
def decimal_arithmetic(tree: ast.Module, *, has_exact_run: bool) -> Iterator[Rewriter]:
    """Gives the rewriter for a program. Where a run over fractions follows, that ends the noise."""
    with ExitStack() as stack:
        stack.enter_context(decimal.localcontext(rounding=decimal.ROUND_HALF_UP))
        modules = set() if has_exact_run else _imported(tree)
        if not has_exact_run and ("pandas" in sys.modules or "pandas" in modules):
            from .frames import exact_frames

            stack.enter_context(exact_frames())
        yield Rounding if has_exact_run or modules & _NUMERICAL else Settling


def _imported(tree: ast.Module) -> set[str]:
    """Each part of each imported name."""
    names = [
        f"{getattr(node, 'module', '')}.{alias.name}"
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    return {part for name in names for part in name.split(".")}
