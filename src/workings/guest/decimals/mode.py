"""Chooses how much of a program to rewrite, and sets the libraries to match while it runs."""

import ast
import decimal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from ..trees import walk
from . import operations  # noqa: F401 (it installs what a rewritten program calls)
from .rewriting import Rounding, Settling

# Simulations and solvers hold no decimals to keep, and spend their time in the operators.
_NUMERICAL = frozenset({"random", "optimize", "integrate", "mpmath"})


@contextmanager
def decimal_arithmetic(tree: ast.Module, *, has_exact_run: bool) -> Iterator[type[Rounding]]:
    """Gives the rewriter for a program. Where a run over fractions follows, that ends the noise."""
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
        if has_exact_run:
            yield Rounding
            return
        modules = _imported(tree)
        with _exact_frames() if "pandas" in sys.modules or "pandas" in modules else nullcontext():
            yield Rounding if modules & _NUMERICAL else Settling


def _exact_frames() -> AbstractContextManager[None]:
    from .frames import exact_frames

    return exact_frames()


def _imported(tree: ast.Module) -> set[str]:
    """Each part of each imported name."""
    names = [
        f"{getattr(node, 'module', '')}.{alias.name}"
        for node in walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    return {part for name in names for part in name.split(".")}
