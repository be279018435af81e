"""An approved answer as a typed function: a recipe of one question, called with no model.

`Solver.function` makes one, and `Solver.functions(folder)` loads those that were saved. To offer
one to a client, show its `name`, `description`, `parameters_schema` and `result_schema`, and reply
with `function.to_json(await function.call_async(**arguments))`. A client's JSON is safe to pass
as it is, since text is never taken for a file's path. A function is also a tool for `ask`.
"""

import inspect
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import TypeAdapter

from workings.core.bulk import TO_COPY, off_loop
from workings.core.errors import FunctionError, InputError
from workings.core.events import Event, ToolCalled
from workings.core.execution import ToolCall, Tools
from workings.core.files import write_file
from workings.core.loop import ask_caller, for_each, run_async, run_blocking
from workings.core.notes import sentences
from workings.core.run import Run
from workings.core.values import Table, Value, json_form, simplified
from workings.languages.python.syntax import free_names, parses
from workings.languages.python.values import typed
from workings.recipes import Recipe, RecipeRun
from workings.recipes.parameters import as_template, check_use, identifier
from workings.recipes.recipe import VERSION, Example, Input
from workings.recipes.schemas import Schema, hint_of, rows_schema
from workings.sandbox import Toolbox
from workings.sandbox.tool import EFFECTS_MARK, any_has_effects, validatable
from workings.sandbox.toolbox import to_value
from workings.solver.call import Call, Parts
from workings.solver.recipe_running import Choices, run_recipe
from workings.solver.recipe_saving import new_path
from workings.solver.recipe_terms import SavedReturns, Terms, returns_of
from workings.solver.repeating import Repeater

Arguments = Mapping[str, Any]
ROWS_IN_A_BATCH, ROWS_AT_ONCE = 250, 4

_UNANSWERED = object()


class Tested(NamedTuple):
    example: Example
    fault: str | None
    """What went wrong, or None if it gave what it must."""


class Function:
    """Call it with keywords, for the validated, exact value. Threads may share it.

    Arguments that do not fit raise `InputError`. A program that fails, a failed check, or drift
    that stops it raises `FunctionError`. Both are kinds of `WorkingsError`.
    """

    def __init__(
        self,
        name: str,
        recipe: Recipe,
        folder: Path,
        call: Call,
        parts: Parts,
        recorded: Tools | None = None,
    ) -> None:
        """The recipe's files are counted from `folder`. `recorded` stands in for its tools."""
        asked = [one for one in recipe.questions if not one.hidden]
        if len(asked) != 1:
            raise InputError(f"A function has one question, and {name} has {len(asked)}.")
        check_use(recipe, recipe.parameters.keys())
        self.name = self.__name__ = name
        self.description = self.__doc__ = as_template(asked[0].question or asked[0].program)
        self.recipe, self._folder, self._recorded = recipe, folder, recorded
        wanted = (asked[0].returns or {}) if call.returns is None else call.returns
        self._returns = returns_of(wanted, name)
        self._hint = self._returns.hint if isinstance(self._returns, SavedReturns) else wanted
        self._call = replace(call, returns=self._returns)
        self._terms = Terms(recipe, self._call, recorded)
        self._tables = {identifier(one.key): one for one in recipe.inputs if not one.same_file_as}
        if shared := self._tables.keys() & recipe.parameters.keys():
            raise InputError(f"{min(shared)} names both a file and a value of {name}. Rename one.")
        tools = self._terms.tools_of(asked[0])
        if any_has_effects(tools):
            setattr(self, EFFECTS_MARK, True)
        # A program keeps its place in the sandbox while it waits for a function that it called.
        self._level: int = 1 + max((t._level for t in tools if isinstance(t, Function)), default=0)
        self._parts = parts.at_level(self._level)
        self._repeater = Repeater.of(recipe, call, self._parts)
        self.__signature__ = self._signature()

    def __repr__(self) -> str:
        return f"<function {self.name}{self.__signature__}>"

    @cached_property
    def parameters_schema(self) -> Schema:
        """The JSON Schema of the keywords, as an object. A table is a list of its rows."""
        recipe, tables = self.recipe, self._tables
        properties = {name: dict(schema) for name, schema in self._terms.schemas.items()}
        for name in properties.keys() - recipe.required:
            properties[name]["default"] = recipe.parameters[name]
        return {
            "type": "object",
            "properties": properties | {name: _table_schema(tables[name]) for name in tables},
            "required": [*recipe.required, *(name for name in tables if not tables[name].default)],
            "additionalProperties": False,
        }

    @cached_property
    def result_schema(self) -> Schema:
        """The JSON Schema of what `to_json` gives, which need not be an object."""
        return self._adapter.json_schema(mode="serialization")

    def to_json(self, value: Any) -> Any:
        """A call's value in JSON's types. A `Decimal` becomes a string, so no digit is lost."""
        return self._adapter.dump_python(value, mode="json", by_alias=True, fallback=json_form)

    def __call__(self, /, **arguments: Any) -> Any:
        return run_blocking(self._once(arguments))

    async def call_async(self, /, **arguments: Any) -> Any:
        return await run_async(self._once(arguments))

    def map(self, rows: Iterable[Arguments] | Any, *, keep_errors: bool = False) -> list[Any]:
        """The value for each row of a frame, or for each dict of arguments, in order.

        An error names its row. With `keep_errors` it is not raised, and takes the value's place.
        """
        return run_blocking(self._each(_records(rows), keep_errors))

    async def map_async(
        self, rows: Iterable[Arguments] | Any, *, keep_errors: bool = False
    ) -> list[Any]:
        return await run_async(self._each(_records(rows), keep_errors))

    def run(self, /, **arguments: Any) -> RecipeRun:
        """One call with its workings and any drift. Here a failure is a result, as in a recipe."""
        return run_blocking(self._run(arguments))

    async def run_async(self, /, **arguments: Any) -> RecipeRun:
        return await run_async(self._run(arguments))

    def save(self, path: str | PathLike[str], *, examples: Iterable[Arguments] = ()) -> Recipe:
        """Write it to a new .toml file, which names it, with its schemas and worked examples.

        The approved run is the first example. Each of `examples` is called now, and joins it.
        """
        return run_blocking(self._save(new_path(path), _records(examples)))

    async def save_async(
        self, path: str | PathLike[str], *, examples: Iterable[Arguments] = ()
    ) -> Recipe:
        return await run_async(self._save(new_path(path), _records(examples)))

    def test(self) -> list[Tested]:
        """Run its worked examples, as its file alone would. No tool is called."""
        return run_blocking(self._test())

    async def _once(self, arguments: Arguments) -> Any:
        (value,) = await self._quickly([arguments])
        return await self._thoroughly(arguments) if value is _UNANSWERED else value

    async def _each(self, rows: list[Arguments], keep_errors: bool) -> list[Any]:
        values = [_UNANSWERED] * len(rows)

        async def answer_batch(at: int) -> None:
            values[at : at + ROWS_IN_A_BATCH] = await self._quickly(rows[at : at + ROWS_IN_A_BATCH])

        async def answer(at: int) -> None:
            try:
                values[at] = await self._thoroughly(rows[at])
            except (InputError, FunctionError) as error:
                if not keep_errors:
                    error.args = (sentences(f"Row {at + 1}:", error.args[0]),)
                    raise
                values[at] = error

        # The sandbox works on one batch while the host works on others.
        await for_each(range(0, len(rows), ROWS_IN_A_BATCH), answer_batch, 3)
        rest = [at for at, value in enumerate(values) if value is _UNANSWERED]
        # Effects come in the order of the rows, and stop at the first error.
        await for_each(rest, answer, 1 if any_has_effects([self]) else ROWS_AT_ONCE)
        return values

    async def _quickly(self, rows: Sequence[Arguments]) -> list[Any]:
        """The value of each call that goes well in the warm process. The rest have none yet."""
        values = [_UNANSWERED] * len(rows)
        if self._repeater:
            fitting = await off_loop(self._fitting, self._repeater, rows, above=TO_COPY)
            gave = await self._repeater.values(fitting)
            if self._call.check:
                accepted = await ask_caller(self._accepted, gave)
            else:
                accepted = await off_loop(self._accepted, gave, above=TO_COPY)
            values = [accepted.get(at, _UNANSWERED) for at in range(len(rows))]
        return values

    def _fitting(self, repeater: Repeater, rows: Sequence[Arguments]) -> dict[int, list[Any]]:
        fitting = {}
        for at, row in enumerate(rows):
            with suppress(InputError):
                fitting[at] = repeater.row(self._terms.values(row))
        return fitting

    def _accepted(self, gave: Mapping[int, Value]) -> dict[int, Any]:
        accepted, check = {}, self._call.check
        for at, plain in gave.items():
            with suppress(ValueError, AssertionError, TypeError):
                value = self._returns.validate(simplified(plain))
                if not check or check(value) in (None, True):
                    accepted[at] = value
        return accepted

    async def _thoroughly(self, arguments: Arguments) -> Any:
        result = await self._run(arguments)
        if result.runs and (answer := result.runs[0].answer):
            return answer.value
        run = (*result.checks, *result.runs)[-1] if result.checks or result.runs else None
        causes = [one.message for one in result.drift if one.stops]
        causes = causes or [run.error.message if run and run.error else (run and run.reason) or ""]
        error = FunctionError(sentences(f"{self.name} has no value.", *causes))
        error.run = run
        raise error

    async def _run(self, arguments: Arguments) -> RecipeRun:
        values = {name: value for name, value in arguments.items() if name not in self._tables}
        data = {
            one.key: self._table(name, arguments.get(name)) for name, one in self._tables.items()
        }
        call = replace(self._call, data=data)
        return await run_recipe(self.recipe, Choices(values), call, self._parts, self._recorded)

    def _table(self, name: str, given: Any) -> Any:
        if given is None:
            if not (default := self._tables[name].default):
                raise InputError(f"Give the table {name}.")
            return self._folder / default
        if isinstance(given, str | dict):
            raise InputError(f"Give the table {name} as a list of rows, a frame or a `Path`.")
        if not isinstance(given, list | tuple | Table):
            return given
        import pandas

        rows, tables = _records(given), self._tables[name].tables
        columns = list(tables[0].columns) if tables and not rows else None
        return _with_types(pandas.DataFrame(rows, columns=columns), self._tables[name])

    async def _save(self, path: Path, examples: list[Arguments]) -> Recipe:
        if self._call.check:
            raise InputError(
                "A file cannot hold `check`, and would give values that fail it. State the rule "
                'as a bound in `returns`, or on the arguments, as in require=["quantity > 0"].'
            )
        if examples and any_has_effects([self]):
            raise InputError(f"{self.name} has effects, so no example is called for. Give none.")
        returns = self._returns.schema or None
        asked = (one if one.hidden else one.but(returns=returns) for one in self.recipe.questions)
        recipe = self.recipe.but(
            version=VERSION,
            takes=self._terms.schemas,
            questions=tuple(asked),
            inputs=tuple(self._moved(one, path.parent) for one in self.recipe.inputs),
        )
        saved = self._as_filed(recipe, path.parent)
        for tested in await saved._test():
            if tested.fault:
                raise InputError(f"{self.name} no longer gives what was approved. {tested.fault}")
        worked = [await saved._example(arguments) for arguments in examples]
        text = recipe.but(examples=(*recipe.examples, *worked)).to_toml()
        recipe = Recipe.from_toml(text)
        write_file(path, text.encode())
        return recipe

    def _moved(self, one: Input, folder: Path) -> Input:
        if one.default is None:
            return one
        path = (self._folder / one.default).resolve()
        # On Windows, no relative path leads to another drive.
        with suppress(ValueError):
            path = Path(os.path.relpath(path, folder.resolve()))
        return one.but(default=path.as_posix())

    async def _example(self, arguments: Arguments) -> Example:
        if any(isinstance(value, PathLike) for value in arguments.values()):
            raise InputError("An example keeps its table's rows. Give it a list or a frame.")
        events: list[Event] = []
        listening = self._as_filed(self.recipe, self._folder, on_event=events.append)
        value = await listening._thoroughly(arguments)
        tables = {n: _records(arguments[n]) for n in arguments.keys() & self._tables.keys()}
        calls = (event.call for event in events if isinstance(event, ToolCalled))
        today = self._call.settings.today or date.today()
        return example_of(self.recipe, {**arguments, **tables}, value, calls, today)

    async def _test(self) -> list[Tested]:
        return [Tested(one, await self._fault_in(one)) for one in self.recipe.examples]

    async def _fault_in(self, example: Example) -> str | None:
        try:
            tools = Toolbox.replaying([ToolCall.from_stored(call) for call in example.calls])
            filed = self._as_filed(self.recipe, self._folder, tools, today=example.today)
            value = await filed._thoroughly(example.arguments)
        except (InputError, FunctionError, ValueError) as error:
            return str(error)
        with suppress(ValueError):
            if json_form(value) == example.gives or filed._returns.validate(example.gives) == value:
                return None
        gave, wanted = (json.dumps(one)[:300] for one in (json_form(value), example.gives))
        return f"It gave {gave}, and must give {wanted}."

    def _as_filed(
        self, recipe: Recipe, folder: Path, recorded: Tools | None = None, **options: Any
    ) -> "Function":
        """With none of the types and checks that only this program knows."""
        call = replace(self._call, returns=None, check=None).updated(options | {"store": False})
        return Function(self.name, recipe, folder, call, self._parts, recorded)

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(validatable(self._hint))

    def _signature(self) -> inspect.Signature:
        schema, keyword = self.parameters_schema, inspect.Parameter.KEYWORD_ONLY
        parameters = []
        for name, one in schema["properties"].items():
            default = inspect.Parameter.empty if name in schema["required"] else one.get("default")
            hint = (
                Annotated[Any, one["description"]] if name in self._tables else hint_of(one, name)
            )
            parameters.append(inspect.Parameter(name, keyword, default=default, annotation=hint))
        return inspect.Signature(parameters, return_annotation=self._hint)


def functions_used(run: Run, tools: Iterable[object]) -> tuple[str, ...]:
    offered = [tool.name for tool in tools if isinstance(tool, Function)]
    is_read = offered and run.language == "python" and run.program and parses(run.program)
    return tuple(sorted(free_names(run.program or "").intersection(offered))) if is_read else ()


def example_of(
    recipe: Recipe,
    arguments: Arguments,
    value: Value,
    calls: Iterable[ToolCall],
    today: date | None,
) -> Example:
    """It states every value, so that it still holds once a default is edited."""
    is_dated = any("today" in one.program or one.language == "sql" for one in recipe.questions)
    return Example.model_construct(
        arguments=recipe.parameters | json_form(to_value(dict(arguments))),
        today=today if is_dated else None,
        calls=tuple(call.to_stored() for call in calls),
        gives=json_form(value),
    )


def _records(rows: Any) -> list[Arguments]:
    """A frame's rows, or those of any iterable, each as a dict."""
    if hasattr(rows, "to_dicts"):
        return rows.to_dicts()  # type: ignore[no-any-return]
    if isinstance(table := typed(rows) if hasattr(rows, "columns") else None, Table):
        return [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    records = [row if isinstance(row, Mapping) else to_value(row) for row in rows]
    if not all(isinstance(row, Mapping) for row in records):
        raise InputError("Give rows as a frame, or as one dict for each.")
    return records


def _table_schema(one: Input) -> Schema:
    columns = one.tables[0].columns if one.tables else {}
    return rows_schema({name: column.type for name, column in columns.items()})


def _with_types(frame: Any, one: Input) -> Any:
    """JSON has no dates, and writes an exact number as text. What does not convert is drift."""
    import pandas

    for name, column in one.tables[0].columns.items() if one.tables else ():
        with suppress(KeyError, ValueError, TypeError):
            if column.type in ("date", "datetime"):
                frame[name] = pandas.to_datetime(frame[name], format="ISO8601")
            elif column.type in ("number", "integer"):
                frame[name] = pandas.to_numeric(frame[name])
    return frame
