"""What a rewritten program calls in place of its operators and of some functions."""

import ast
import builtins
import decimal
import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial, wraps
from importlib import import_module
from typing import Any

from workings.languages.python.noise import scalars
from workings.languages.python.noise.rewriting import (
    COLLECTING,
    GROWING,
    RELATIONS,
    Noiseless,
    Rounding,
)
from workings.languages.python.noise.scalars import among, compared, formatted, half_away, noted
from workings.languages.python.patches import Patches
from workings.languages.python.trees import walk

Function = Callable[..., Any]

ROUNDS = 1000
"""An operator that has had nothing to treat so many times is left to run by itself."""

_BUILTINS, _REAL, _sites = vars(builtins), {float, int}, itertools.count()
# Loaded only once a program has made an array, since it imports numpy.
_arrays: Callable[[], Any] = cache(lambda: import_module(".arrays", __package__))


@contextmanager
def decimal_arithmetic(tree: ast.Module, *, has_exact_run: bool) -> Iterator[type[Rounding]]:
    """Gives the rewriter for a program. Where a run over fractions follows, that ends the noise."""
    scalars.keys.clear()
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP), ExitStack() as stack:
        imports = (ast.dump(n) for n in walk(tree) if isinstance(n, ast.Import | ast.ImportFrom))
        if not has_exact_run and ("pandas" in sys.modules or "'pandas" in "".join(imports)):
            stack.enter_context(Patches(import_module(".frames", __package__).HOOKS))
            # numexpr would take `query` and `eval` past the stand-ins.
            stack.enter_context(sys.modules["pandas"].option_context("compute.use_numexpr", False))
        yield Rounding if has_exact_run else _Watching


class _Watching(Noiseless):
    def site(self, operation: str) -> str:
        name = f"__decimal_{operation}_{next(_sites)}__"
        make = _comparing if operation in RELATIONS.values() else _calculating
        _BUILTINS[name] = among if operation == "among" else make(operation, name)
        return name


def meant(value: Any) -> Any:
    return _arrays().meant(value) if hasattr(type(value), "ndim") else scalars.meant(value)


def _is_numpys(value: Any) -> bool:
    return type(value).__module__ == "numpy"


def _any_array(*values: Any) -> bool:
    return any(_is_numpys(value) and hasattr(value, "__len__") for value in values)


def _comparing(name: str, site: str) -> Function:
    relation, rounds = getattr(operator, name), itertools.count(1)

    def compare(a: Any, b: Any) -> Any:
        # A loop spends its time on numbers that are far apart.
        if isinstance(a, float) and type(b) in _REAL and not a - 1e-3 < b < a + 1e-3:
            return relation(a, b)
        if type(a) in (int, str) and type(b) in (int, str) and next(rounds) == ROUNDS:
            _BUILTINS[site] = relation
        return (
            relation(*_arrays().comparable(a, b)) if _any_array(a, b) else compared(relation, a, b)
        )

    return compare


def _calculating(name: str, site: str = "__unused__") -> Function:
    operation, rounds, kind = getattr(operator, name), itertools.count(1), name.removeprefix("i")
    is_sum, is_division = kind in ("add", "sub", "mod"), kind in ("floordiv", "mod")

    def calculate(a: Any, b: Any) -> Any:
        if hasattr(type(a), "iloc") or hasattr(type(b), "iloc"):
            return operation(a, b)
        if _any_array(a, b):
            return (_arrays().divide if is_division else _arrays().watched)(operation, a, b)
        result = scalars.divided(operation, a, b) if is_division else operation(a, b)
        if _is_numpys(result) and result.dtype.kind in "iu":
            if kind == "pow" or (not is_division and operation(int(a), int(b)) != result):
                _arrays().watched(operation, a, b)
        elif (not is_division or type(result) is int) and next(rounds) == ROUNDS:
            _BUILTINS[site] = operation
            # A long loop goes on to add up more than has been seen.
            noted(result, [64 * result] if is_sum and isinstance(result, float) else [], True)
        return noted(result, (a, b), is_sum)

    return calculate


@wraps(round)
def _round(number: Any, ndigits: Any = None) -> Any:
    """The builtin leaves a series or a frame to its own method, which has a stand-in."""
    return round(number, ndigits or 0) if hasattr(number, "iloc") else half_away(number, ndigits)


def _numpy_round(usual: Function, a: Any, decimals: int = 0, out: Any = None) -> Any:
    if not _is_numpys(result := usual(a, decimals, out)) or out is not None:
        return result
    return _arrays().round_like(result, sys.modules["numpy"].asarray(a)[()], decimals)


def _on_meant(usual: Function, /, *args: Any, **options: Any) -> Any:
    return usual(*map(meant, args), **options)


def _truncate(usual: Function, x: Any = 0, /, *args: Any, **options: Any) -> Any:
    return usual(x if type(x) is float and 0.01 < x % 1 < 0.99 else meant(x), *args, **options)


def _collect(usual: Function, items: Any = (), /, *args: Any, **options: Any) -> Any:
    unite = _arrays().merged_keys if hasattr(items, "ndim") else scalars.merged_keys
    return usual(items if isinstance(items, dict | None) else unite(items), *args, **options)


def _over_arrays(usual: Function, /, *args: Any, **options: Any) -> Any:
    if len(args) == 1 and hasattr(args[0], "iloc") and hasattr(type(args[0]), usual.__name__):
        return usual(*args, **options)
    arrays = (sys.modules["numpy"].asarray(a) if isinstance(a, list | range) else a for a in args)
    return _arrays().watched(usual, *arrays, **options)


def _total(usual: Function, items: Any, /, *args: Any, **options: Any) -> Any:
    result = usual(terms := list(items), *args, **options)
    if _is_numpys(result) and result.dtype.kind in "iu" and not args:
        _arrays().refuse_overflow(result, usual((term * 1.0 for term in terms), **options), result)
    elif isinstance(result, float) and usual is not math.prod:
        noted(result, [sum(map(abs, terms)) * (1 + len(terms) // 100) ** 0.5], True)
    return result


def _counterpart(usual: Any) -> Any:
    """Our version of a function of Python's or numpy's. Anything else is itself."""
    if known := _known.get(id(usual)):
        return known
    owner, name = getattr(usual, "__self__", None), str(getattr(usual, "__name__", ""))
    if type(owner) is str and name == "format":
        return partial(scalars.filled, owner)
    if type(owner) is str and name == "format_map":
        return lambda named: scalars.filled(owner, **named) if type(named) is dict else usual(named)
    if isinstance(owner, float) and name == "is_integer":
        return meant(owner).is_integer
    if _is_numpys(owner) and name == "astype":
        return partial(_arrays().converted, getattr(type(owner), name), owner)
    if _is_numpys(owner) and hasattr(owner, "ndim") and hasattr(sys.modules["numpy"], name):
        return partial(_counterpart(getattr(sys.modules["numpy"], name)), owner)
    homes = map(sys.modules.get, ("builtins", "collections", "numpy", "numpy.linalg"))
    if not any(vars(home).get(name, home) is usual for home in homes if home):
        return usual
    wrapper = _over_arrays if name in GROWING else _collect if name in COLLECTING else _on_meant
    return _known.setdefault(id(usual), _named(_numpy_round if "round" in name else wrapper, usual))


def _named(wrapper: Function, usual: Function) -> Function:
    """pandas names a column after the function that made it."""
    return wraps(usual, updated=())(partial(wrapper, usual))


_floordiv, _mod = _calculating("floordiv"), _calculating("mod")
_known: dict[int, Function] = {
    id(round): _round,
    id(format): formatted,
    id(divmod): lambda a, b: (_floordiv(a, b), _mod(a, b)),
    **{id(f): _named(_truncate, f) for f in (int, math.floor, math.ceil, math.trunc)},
    **{id(f): _named(_total, f) for f in (sum, math.fsum, math.prod)},
}
# Among the builtins, these stay out of the program's globals() and dir().
_BUILTINS.update(__counterpart__=_counterpart, __formatted__=formatted, __decimal_mod__=_mod)
_BUILTINS.update(__as_key__=scalars.as_key, __count__=scalars.count)
_BUILTINS.update(__meant__=meant, __truth__=lambda x: meant(x) if isinstance(x, float) else x)
