"""One run, as a workbook takes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from workings.core.dataset import Source
from workings.core.run import Run
from workings.core.values import Table, Value


@dataclass(frozen=True)
class Live:
    """An answer that a spreadsheet can work out again."""

    answer: Value
    """The run's, with a `Formula` in place of each value that has one."""
    sheets: Mapping[str, Table] = field(default_factory=dict)
    """Those that the formulas read, under exactly these names."""


@dataclass(frozen=True)
class Entry:
    run: Run
    sources: Sequence[Source] = ()
    title: str = ""
    """Names its sheets, where a workbook holds several runs."""
    live: Live | None = None
