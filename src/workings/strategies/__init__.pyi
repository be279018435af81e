from .context import StrategyContext as StrategyContext
from .question import Question as Question
from .registry import BUILT_IN as BUILT_IN
from .registry import all_strategies as all_strategies
from .registry import find_strategy as find_strategy
from .strategy import Strategy as Strategy
from .strategy import Traits as Traits
from .strategy import traits_of as traits_of
