"""Ways to turn a question into one candidate answer."""

from importlib.metadata import entry_points

from workings.core.errors import InputError
from workings.strategies.agent import Agent
from workings.strategies.context import Strategy, StrategyContext
from workings.strategies.hosted import Hosted
from workings.strategies.least_to_most import LeastToMost
from workings.strategies.programs import Expression, Program, Sql
from workings.strategies.prose import Baseline, Lifted
from workings.strategies.question import Question

__all__ = ["BUILT_IN", "Question", "Strategy", "StrategyContext", "Workbench", "find_strategy"]

# The name under which released strategies import it.
Workbench = StrategyContext

BUILT_IN: tuple[Strategy, ...] = (
    Expression(),
    Program(),
    Lifted(),
    Program("symbolic", pack="symbolic"),
    LeastToMost(),
    Agent(),
    Sql(),
    Hosted(),
    Baseline("cot", "prose"),
    Baseline("direct", "direct"),
)


def find_strategy(name: str) -> Strategy:
    """A built-in strategy, or one that a package adds to the group `workings.strategies`."""
    for strategy in BUILT_IN:
        if strategy.name == name:
            return strategy
    added = entry_points(group="workings.strategies")
    if name in added.names:
        plugin: Strategy = added[name].load()()
        return plugin
    names = ", ".join(["auto", *(strategy.name for strategy in BUILT_IN), *added.names])
    raise InputError(f"There is no strategy {name!r}. Use one of: {names}.")
