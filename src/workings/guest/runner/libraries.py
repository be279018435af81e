"""Imports the scientific libraries ahead of programs, and seeds and corrects them."""

import importlib
import random
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from workings.guest.runner.figures import watch_saving, watch_showing
from workings.languages.rates import correct_pyxirr

_STANDARD = ("calendar", "collections", "heapq", "itertools", "statistics", "_strptime")

# Each library, with work that makes it load what it otherwise loads on first use.
# No duckdb query may run here: it would start threads in the fork server.
WARM_UPS = {
    "numpy": "import numpy.random, numpy.linalg; str(numpy.arange(3.0))",
    "pandas": """
import pandas
frame = pandas.DataFrame({"key": ["a", "b"], "n": [1, 2], "x": [0.5, 1.5]})
str(frame.groupby("key").sum()), pandas.to_datetime(["2025-01-31"])
""",
    "pyarrow": "import pyarrow.compute, pyarrow.ipc, pyarrow.parquet",
    "readers": """
import workings.tables.readers.grids, workings.tables.readers.to_parquet
from workings.tables.readers.numerals import is_numeral
[*map(is_numeral, ["a", "1,200.50", "2025-01-31"])]
""",
    "delimited": "import chardet, workings.tables.readers.delimited; chardet.detect(b'a,b')",
    "workbooks": "import workings.tables.readers.workbooks",
    "duckdb": "import duckdb",
    "sqlglot": "import sqlglot.optimizer.scope; sqlglot.transpile('SELECT 1', read='duckdb')",
    "sympy": "import sympy; x = sympy.Symbol('x'); sympy.latex(sympy.solve(x**2 - 2, x))",
    "scipy.optimize": "import scipy.optimize",
    "scipy.stats": "import scipy.stats",
    "scipy.integrate": "import scipy.integrate",
    "matplotlib": """
import io, matplotlib.pyplot, matplotlib.backends.backend_agg, PIL.Image
PIL.Image.preinit()
""",
}

_seed = 0


@cache
def prepare(*, for_sandbox: bool = True) -> None:
    """Install the hooks on libraries. Outside the sandbox, charts are left to matplotlib."""
    for name in _STANDARD:
        importlib.import_module(name)
    sys.meta_path.insert(0, _AfterImport(HOOKS if for_sandbox else _FOR_RESULTS))


def preload(names: Iterable[str]) -> None:
    for name in names:
        # A program that needs a missing library gets the error from its own import.
        with suppress(ImportError):
            exec(WARM_UPS[name], {})


def reseed(seed: int) -> None:
    global _seed
    _seed = seed
    random.seed(seed)
    for name, seed_library in _SEEDERS.items():
        if name in sys.modules:
            seed_library(sys.modules[name])


def _seed_numpy(module: Any) -> None:
    module.seed(_seed % 2**32)
    # Where default_rng() gets its entropy.
    module.bit_generator.randbits = random.Random(_seed).getrandbits


_SEEDERS: dict[str, Callable[[Any], None]] = {
    "numpy.random": _seed_numpy,
    "sympy.core.random": lambda module: module.seed(_seed),
}
_FOR_RESULTS = {**_SEEDERS, "pyxirr": correct_pyxirr}
HOOKS: dict[str, Callable[[Any], None]] = {
    **_FOR_RESULTS,
    "matplotlib.figure": watch_saving,
    "matplotlib.pyplot": watch_showing,
}


class _AfterImport:
    """Runs a module's hook once it is imported, whether by the server or by a program."""

    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self._hooks = hooks

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if name not in self._hooks or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_hook(module: Any) -> None:
            execute(module)
            self._hooks[name](module)

        loader.exec_module = execute_and_hook
        return spec
