"""The strategies by name: the built-in ones, and other packages'."""

from importlib.metadata import entry_points

from workings.core.errors import InputError
from workings.strategies.agent import Agent
from workings.strategies.hosted import Hosted
from workings.strategies.least_to_most import LeastToMost
from workings.strategies.programs import (
    Baseline,
    Lifted,
    OneExpression,
    OneFormula,
    OneProgram,
    OneQuery,
    Planned,
)
from workings.strategies.strategy import Strategy

_GROUP = "workings.strategies"
BUILT_IN: tuple[Strategy, ...] = (
    OneExpression(),
    OneProgram(),
    Planned(),
    Lifted(),
    OneProgram("symbolic", pack="symbolic"),
    LeastToMost(),
    Agent(),
    OneQuery(),
    OneFormula(),
    Hosted(),
    Baseline("cot", "prose"),
    Baseline("direct", "direct"),
)


def all_strategies() -> dict[str, Strategy]:
    names = [one.name for one in BUILT_IN] + sorted(entry_points(group=_GROUP).names)
    return {name: find_strategy(name) for name in names}


def find_strategy(name: str) -> Strategy:
    """A built-in strategy, or one that a package adds through an entry point."""
    for strategy in BUILT_IN:
        if strategy.name == name:
            return strategy
    added = entry_points(group=_GROUP)
    if name in added.names:
        plugin: Strategy = added[name].load()()
        return plugin
    names = ", ".join(["auto", *(strategy.name for strategy in BUILT_IN), *added.names])
    raise InputError(f"There is no strategy {name!r}. Use one of: {names}.")
