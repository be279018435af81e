"""Exact arithmetic over fractions. It reads an expression's tree and never runs it as Python."""

from workings.arithmetic.evaluator import as_python, evaluate

__all__ = ["as_python", "evaluate"]
