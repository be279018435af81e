"""Exact arithmetic over fractions. It reads an expression's tree and never runs it as Python."""

from workings.arithmetic.evaluator import evaluate

__all__ = ["evaluate"]
