"""Asks the sandbox about expressions, because parsing one with sympy runs it as code."""

from collections.abc import Sequence
from importlib.resources import files

from workings.core.execution import Job, Limits, Runner
from workings.core.values import Value

_LIMITS = Limits(timeout=5)


async def equivalent_in(runner: Runner, text: str, others: Sequence[str]) -> int | None:
    """The place of the first of `others` that can be shown to equal `text`."""
    place = await _call(runner, "first_equivalent(text, others)", text=text, others=list(others))
    return place if isinstance(place, int) and 0 <= place < len(others) else None


async def evaluate_in(runner: Runner, texts: Sequence[str]) -> list[float | None]:
    """The value of each text that is a real number."""
    values = await _call(runner, "[real_value(text) for text in texts]", texts=list(texts))
    if not isinstance(values, list) or len(values) != len(texts):
        return [None] * len(texts)
    return [value if isinstance(value, float) else None for value in values]


async def _call(runner: Runner, expression: str, **variables: Value) -> Value:
    source = files("workings.guest").joinpath("symbolic.py").read_text(encoding="utf-8")
    job = Job(f"result = {expression}", _LIMITS, setup=source, variables=variables, keep=False)
    return (await runner.run(job)).value
