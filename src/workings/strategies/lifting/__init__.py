"""Compiles a chain of thought's equations into a program: the model's plan, with exact sums."""

from workings.strategies.lifting.compiler import lift
from workings.strategies.lifting.stated import stated_answer

__all__ = ["lift", "stated_answer"]
