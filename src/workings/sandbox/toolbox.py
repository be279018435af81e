"""The caller's functions, as one question's programs may call them."""

import asyncio
import inspect
import json
from collections import Counter
from collections.abc import (
    Awaitable,
    Callable,
    Coroutine,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from workings.core import codec
from workings.core.bulk import TO_COPY, in_thread, off_loop
from workings.core.codec import Opaque
from workings.core.errors import InputError, ToolError
from workings.core.events import Calling, Emit, ToolCalled, ignore
from workings.core.execution import ToolCall, Tools
from workings.core.loop import call_hook
from workings.core.setting_groups import Budgets
from workings.core.tracing import tool_span
from workings.core.values import Value, plain_form
from workings.languages.python.values import typed
from workings.sandbox.tool import Tool, shape_stub

_Answer = Callable[[Tool, ToolCall, inspect.BoundArguments], Awaitable[ToolCall]]


class Toolbox:
    """Validates, caps and records calls. Equal calls that only read are made once."""

    def __init__(
        self,
        functions: Iterable[Callable[..., Any]],
        *,
        max_calls: int = Budgets.max_tool_calls,
        timeout: float = 60,
        effects: bool = True,
        emit: Emit = ignore,
        commit: Callable[[Calling], Awaitable[None]] | None = None,
    ) -> None:
        """`timeout` is in seconds for each call, and does not count against a program's time.

        `commit` stores the intent to call a tool with effects, before that call is made.
        """
        self._tools: dict[str, Tool] = {}
        for tool in map(Tool, functions):
            if self._tools.setdefault(tool.name, tool) is not tool:
                raise InputError(f"Two tools are named {tool.name}. Rename one.")
        self._max_calls, self._timeout, self._emit, self._commit = max_calls, timeout, emit, commit
        self._effects = effects
        self._made: dict[str, asyncio.Task[ToolCall]] = {}
        self._recorded: dict[Hashable, asyncio.Task[ToolCall]] = {}

    @staticmethod
    def replaying(calls: Sequence[ToolCall]) -> Tools:
        """Tools that answer from a record, and call nothing."""
        return _Recording(calls)

    @property
    def names(self) -> Sequence[str]:
        return list(self._tools)

    @property
    def with_effects(self) -> set[str]:
        return {name for name, tool in self._tools.items() if tool.has_effects}

    @property
    def shapes(self) -> list[type]:
        return list(dict.fromkeys(shape for tool in self._tools.values() for shape in tool.shapes))

    def signatures(self) -> str:
        stubs = [*map(shape_stub, self.shapes), *(tool.stub() for tool in self._tools.values())]
        return "\n\n".join(stubs)

    async def call(self, name: str, args: Sequence[Value], kwargs: Mapping[str, Value]) -> Value:
        """A call by the caller's own program, which is made at once."""
        tool, given = self._bound(name, args, kwargs)
        if tool.has_effects and not self._effects:
            raise ToolError(f"{name} has effects, which are turned off.")
        if not self.with_effects:
            return _result(await self._read(tool, given))
        # An effect may change what any tool gives, so no result is used twice.
        return _result(await self._counted(object(), lambda: self._record(tool, given, self._make)))

    async def rehearse(
        self, name: str, args: Sequence[Value], kwargs: Mapping[str, Value], noted: list[ToolCall]
    ) -> ToolCall:
        """A call by a model's program. One with effects is only checked, and joins `noted`."""
        tool, given = self._bound(name, args, kwargs)
        if not tool.has_effects:
            return await self._read(tool, given)
        # Numbered within the program, so that programs which word a call differently still agree.
        earlier = [call.arguments for call in noted if call.name == name]
        placeholder = f"<result of {name}{f' #{len(earlier) + 1}' if earlier else ''}>"
        result = None if tool.returns_nothing else placeholder

        async def note(tool: Tool, call: ToolCall, valid: inspect.BoundArguments) -> ToolCall:
            return call.but(result=result, deferred=True)

        key = await off_loop(_identity, name, given, above=TO_COPY), earlier.count(given)
        call = await self._counted(key, lambda: self._record(tool, given, note))
        if call.deferred:
            noted.append(call := call.but(arguments=given, result=result))
        return call

    async def carry_out(self, call: ToolCall) -> ToolCall:
        """Make a call that was deferred."""
        # Once it has begun, its result belongs in the trail, even if the run is cancelled.
        return await asyncio.shield(
            self._record(self._tools[call.name], call.arguments, self._make)
        )

    def received(self, call: ToolCall) -> dict[str, Value]:
        """What its tool would get: converted, and with defaults. Raises `ToolError` if unfit."""
        tool, given = self._bound(call.name, (), call.arguments)
        return {name: to_value(value) for name, value in tool.validate(given).arguments.items()}

    def _bound(
        self, name: str, args: Sequence[Value], kwargs: Mapping[str, Value]
    ) -> tuple[Tool, dict[str, Value]]:
        if (tool := self._tools.get(name)) is None:
            raise ToolError(f"There is no tool named {name!r}.")
        return tool, tool.name_arguments(args, kwargs)

    async def _read(self, tool: Tool, given: dict[str, Value]) -> ToolCall:
        key = await off_loop(_identity, tool.name, given, above=TO_COPY)
        return await self._counted(key, lambda: self._record(tool, given, self._once))

    async def _counted(
        self, key: Hashable, start: Callable[[], Coroutine[Any, Any, ToolCall]]
    ) -> ToolCall:
        if key not in self._recorded:
            if len(self._recorded) >= self._max_calls:
                raise ToolError(f"The limit of {self._max_calls} tool calls has been reached.")
            self._recorded[key] = asyncio.create_task(start())
        # Other samples may be waiting for the same call.
        return await asyncio.shield(self._recorded[key])

    async def _record(self, tool: Tool, given: dict[str, Value], answer: _Answer) -> ToolCall:
        """A replay has no signatures, so the record holds arguments as the program gave them."""
        call = ToolCall(name=tool.name, arguments=given)
        try:
            valid = await off_loop(tool.validate, given, above=TO_COPY)
        except ToolError as refusal:
            call = call.but(error=str(refusal))
        else:
            call = await answer(tool, call, valid)
        self._emit(ToolCalled(call=call))
        return call

    async def _once(self, tool: Tool, call: ToolCall, valid: inspect.BoundArguments) -> ToolCall:
        arguments = await off_loop(to_value, valid.arguments, above=TO_COPY)
        if (
            key := await off_loop(_identity, tool.name, arguments, above=TO_COPY)
        ) not in self._made:
            self._made[key] = asyncio.create_task(self._make(tool, call, valid))
        return (await self._made[key]).but(arguments=call.arguments)

    async def _make(self, tool: Tool, call: ToolCall, valid: inspect.BoundArguments) -> ToolCall:
        if tool.has_effects and self._commit:
            await self._commit(Calling(call=call))
        arguments = await off_loop(to_value, valid.arguments, above=TO_COPY)
        clock, has_returned = asyncio.timeout(self._timeout), False
        with tool_span(tool.name, arguments) as conclude:
            try:
                async with clock:
                    returned = await call_hook(tool.function, *valid.args, **valid.kwargs)
                has_returned = True
                # Whatever its size, since that of a frame or an array is not seen from here.
                call = call.but(result=await in_thread(_sendable, returned))
            except Exception as error:
                late = f"no reply in {self._timeout:g} s"
                cause = late if clock.expired() else f"{type(error).__name__}: {error}"
                in_doubt = tool.has_effects and (has_returned or isinstance(error, TimeoutError))
                call = call.but(error=f"{tool.name} failed: {cause}", in_doubt=in_doubt)
            conclude(call)
        return call


@dataclass
class Rehearsal:
    """The tools as a model's programs get them: a call that has effects is noted, and not made."""

    toolbox: Toolbox
    made: Sequence[ToolCall] = ()
    """For a program that runs again, as in a session: its calls, whose results it now gets."""
    _noted: list[ToolCall] = field(default_factory=list)
    _turns: Iterator[int] = field(default_factory=count)

    @property
    def deferred(self) -> tuple[ToolCall, ...]:
        return tuple(self._noted)

    @property
    def names(self) -> Sequence[str]:
        return self.toolbox.names

    def signatures(self) -> str:
        return self.toolbox.signatures()

    async def call(self, name: str, args: Sequence[Value], kwargs: Mapping[str, Value]) -> Value:
        call = await self.toolbox.rehearse(name, args, kwargs, [] if self.made else self._noted)
        if call.deferred and self.made:
            call = self.made[next(self._turns) % len(self.made)]
        return _result(call)


class _Recording:
    """Equal calls get their recorded results in turn, and the program may run more than once."""

    def __init__(self, calls: Sequence[ToolCall]) -> None:
        self._calls, self._turns = calls, Counter[str]()

    @property
    def names(self) -> Sequence[str]:
        return list(dict.fromkeys(call.name for call in self._calls))

    def signatures(self) -> str:
        return ""

    async def call(self, name: str, args: Sequence[Value], kwargs: Mapping[str, Value]) -> Value:
        def fits(call: ToolCall) -> bool:
            # Recorded arguments are in the order of the tool's parameters.
            given = {**dict(zip(call.arguments, args, strict=False)), **kwargs}
            is_whole = len(given) == len(args) + len(kwargs)
            return is_whole and _identity(name, given) == _identity(call.name, call.arguments)

        if not (equal := list(filter(fits, self._calls))):
            raise ToolError(f"The recorded run made no such call to {name}.")
        equal = [call for call in equal if not call.deferred] or equal
        self._turns[key := _identity(name, equal[0].arguments)] += 1
        return _result(equal[(self._turns[key] - 1) % len(equal)])


def to_value(thing: Any) -> Value:
    """A caller's object as a value: arrays and frames as a program's would be, models as dicts."""
    if isinstance(thing, dict):
        return {to_value(key): to_value(item) for key, item in thing.items()}
    if isinstance(thing, list | tuple):
        return (list if isinstance(thing, list) else tuple)(map(to_value, thing))
    value = typed(thing)
    return plain_form(thing) if isinstance(value, Opaque) else value


def _sendable(thing: Any) -> Value:
    codec.encode(value := to_value(thing))
    return value


def _identity(name: str, arguments: Mapping[str, Value]) -> str:
    return json.dumps([name, codec.encode(_in_order(dict(arguments)))])


def _in_order(value: Value) -> Value:
    match value:
        case dict():
            return {key: _in_order(value[key]) for key in sorted(value, key=_text)}
        case set() | frozenset():
            return ("set", *sorted(value, key=_text))
        case list() | tuple():
            return [_in_order(item) for item in value]
    return value


def _text(value: Value) -> str:
    return json.dumps(codec.encode(value))


def _result(call: ToolCall) -> Value:
    if call.error is not None:
        raise ToolError(call.error)
    return call.result
