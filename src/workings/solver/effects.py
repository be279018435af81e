"""Makes the winning program's calls to tools with effects, once the run has its answer."""

from collections.abc import Iterator, Sequence

from workings.core.execution import Failure, ToolCall
from workings.core.run import Run
from workings.core.values import Value, is_number, plain_form, text_form
from workings.core.working import Answer
from workings.review import same_answer
from workings.sandbox import Toolbox
from workings.strategies.returns import Returns


async def carried_out(run: Run, toolbox: Toolbox, returns: Returns | None) -> Run:
    """The calls are made in order. One that fails stops the rest, and fails the run."""
    if run.answer is None:
        return run
    plans = [one.deferred_calls for one in run.voters if one.vote == "for"]
    if name := _disputed(run.deferred_calls, plans):
        reason = f"The programs agree on the answer, but not on the figures to give {name}."
        return run.but(status="abstained", answer=None, explanation=None, reason=reason)
    made = {call.name for call in run.deferred_calls}
    for name in sorted({call.name for plan in plans for call in plan} - made):
        note = f"{name} was not called. Another program would have called it, but not the winner."
        run = run.but(notes=(*run.notes, note))
    for call in run.deferred_calls:
        effect = await toolbox.carry_out(call.name, filled(call.arguments, run))
        run = run.but(effects=(*run.effects, effect))
        if effect.error:
            done = f"Calls made before it: {len(run.effects) - 1}. None was made after it."
            failure = Failure(kind="runtime", message=f"{effect.error.rstrip('.')}. {done}")
            return run.but(status="failed", answer=None, explanation=None, error=failure)
    return _with_results(run, returns)


def awaits_effects(run: Run) -> bool:
    """Whether the answer still holds a placeholder."""
    placeholders = [call.result for call in run.deferred_calls if call.result]
    return run.answer is not None and any(one in run.answer.text for one in placeholders)


def filled(value: Value, run: Run) -> Value:
    """The value with the results of the run's effects in their placeholders' places."""
    match value:
        case dict():
            return {filled(key, run): filled(item, run) for key, item in value.items()}
        case list() | tuple():
            return type(value)(filled(item, run) for item in value)
        case str():
            for noted, effect in zip(run.deferred_calls, run.effects, strict=False):
                if value == noted.result:
                    return effect.result
                if noted.result:
                    value = value.replace(noted.result, text_form(effect.result))
    return value


def _with_results(run: Run, returns: Returns | None) -> Run:
    run = run.but(steps=tuple(step.but(value=filled(step.value, run)) for step in run.steps))
    if run.answer is None or not awaits_effects(run):
        return run
    value = filled(plain_form(run.answer.value), run)
    if returns:
        try:
            value = returns.validate(value)
        except ValueError as misfit:
            message = f"The calls were made, but the answer with their results is unfit: {misfit}"
            return run.but(
                status="failed", answer=None, error=Failure(kind="rejected", message=message)
            )
    return run.but(answer=Answer.of(value), explanation=filled(run.explanation, run))


def _disputed(chosen: Sequence[ToolCall], plans: Sequence[Sequence[ToolCall]]) -> str | None:
    """A tool that most of its callers do not give the winner's numbers. Wording may differ."""
    for name in dict.fromkeys(call.name for call in chosen):
        own = _figures(chosen, name)
        rivals = filter(None, (_figures(plan, name) for plan in plans))
        agreeing = [same_answer(own, figures) for figures in rivals]
        if own and agreeing and sum(agreeing) <= len(agreeing) / 2:
            return name
    return None


def _figures(plan: Sequence[ToolCall], name: str) -> list[Value]:
    return sorted(_numbers([call.arguments for call in plan if call.name == name]))


def _numbers(value: Value) -> Iterator[Value]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _numbers(item)
    elif is_number(value) and value == value:
        yield value
