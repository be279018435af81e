"""Making a function of a stored run or of a file, and loading a folder of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from pathlib import Path
from typing import Any

from workings.core.bulk import in_thread
from workings.core.errors import InputError
from workings.core.execution import Tools
from workings.recipes import Recipe
from workings.recipes.parameters import identifier
from workings.recipes.recipe import Check
from workings.recipes.schemas import schema_of, with_decimals
from workings.solver.call import Call, Parts
from workings.solver.functions import Function, example_of
from workings.solver.recipe_saving import recipe_of
from workings.solver.recording import Original, Recording


async def function_of(
    source: Recipe | str | PathLike[str],
    name: str | None,
    parameters: Mapping[str, Any],
    require: Sequence[str],
    call: Call,
    parts: Parts,
) -> Function:
    folder = Path.cwd()
    if isinstance(source, str) and not source.lower().endswith(".toml"):
        recipe = await _of_run(source, parameters, call, parts)
        name = name or f"run_{recipe.questions[-1].run}"
    elif parameters:
        raise InputError("`parameters` names values in a run. A recipe has its own already.")
    elif isinstance(source, Recipe):
        recipe = source
    else:
        recipe, folder = await in_thread(Recipe.read, source), Path(source).absolute().parent
        name = name or Path(source).name
    rules = [require] if isinstance(require, str) else require
    checks = (Check(name=rule, program=rule, inputs=()) for rule in rules)
    recipe = recipe.but(checks=(*recipe.checks, *checks))
    return Function(identifier(name or "function"), recipe, folder, call, parts)


def function_in(path: Path, call: Call, parts: Parts, recorded: Tools | None = None) -> Function:
    folder = path.absolute().parent
    return Function(identifier(path.name), Recipe.read(path), folder, call, parts, recorded)


def files_in(folder: Path) -> list[Path]:
    if not (paths := sorted(folder.glob("*.toml"))):
        raise InputError(f"There are no functions in {folder}. Each is a file named NAME.toml.")
    return paths


def functions_in(folder: Path, call: Call, parts: Parts) -> dict[str, Function]:
    """Each may call the others, as it may call any tool."""
    paths: dict[str, Path] = {}
    for path in files_in(folder):
        if (other := paths.setdefault(identifier(path.name), path)) != path:
            raise InputError(f"{other.name} and {path.name} name the same function. Rename one.")
    called = {
        name: {tool for one in Recipe.read(path).questions for tool in one.tools} & paths.keys()
        for name, path in paths.items()
    }
    functions: dict[str, Function] = {}
    try:
        for name in TopologicalSorter(called).static_order():
            tools: list[Any] = [*call.tools, *functions.values()]
            functions[name] = function_in(paths[name], replace(call, tools=tools), parts)
    except CycleError as error:
        raise InputError(f"Functions call each other: {', '.join(error.args[1])}.") from None
    return {name: functions[name] for name in paths}


async def _of_run(run_id: str, parameters: Mapping[str, Any], call: Call, parts: Parts) -> Recipe:
    """With the run's files as defaults, and with the run as its first worked example."""
    recipe = await recipe_of([run_id], (), parameters, call.settings, parts, with_lists=True)
    recording = await in_thread(Recording.read, parts.store, run_id)
    value = (await in_thread(Original.read, parts.store, run_id, "replayed")).value
    if value is None and recording.run.answer:
        value = recording.run.answer.value
    *earlier, asked = recipe.questions
    asked = asked.but(returns=asked.returns or schema_of(value, is_result=True))
    paths = {one.label: one.source.path for one in recording.expected}
    files = {label: path for label, path in paths.items() if "://" not in (path or "")}
    inputs = tuple(one.but(default=files.get(one.key)) for one in recipe.inputs)
    recipe = recipe.but(questions=(*earlier, asked), inputs=inputs)
    if not all(one.default for one in inputs):
        return recipe
    calls = (event.call for event in recording.calls)
    example = example_of(recipe, {}, with_decimals(value), calls, recording.settings.today)
    return recipe.but(examples=(example,))
