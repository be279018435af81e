"""The caller's functions, as one question's programs may call them."""

import asyncio
import inspect
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workings.core.bulk import TO_COPY, aside, in_thread
from workings.core.errors import InputError, ToolError
from workings.core.events import Emit, ToolCalled, ignore
from workings.core.execution import ToolCall, Tools
from workings.core.loop import call_hook
from workings.core.setting_groups import Budgets
from workings.core.tracing import tool_span
from workings.core.values import Value, plain_form
from workings.guest import codec
from workings.guest.plain_values import typed
from workings.guest.values import Opaque
from workings.sandbox.shapes import shape_stub
from workings.sandbox.tool import Tool


class Toolbox:
    """Validates, caps and records calls. An identical call is made only once."""

    def __init__(
        self,
        functions: Iterable[Callable[..., Any]],
        *,
        max_calls: int = Budgets.max_tool_calls,
        timeout: float = 60,
        emit: Emit = ignore,
    ) -> None:
        """`timeout` is in seconds for each call, and does not count against a program's time."""
        self._tools: dict[str, Tool] = {}
        for tool in map(Tool, functions):
            if self._tools.setdefault(tool.name, tool) is not tool:
                raise InputError(f"Two tools are named {tool.name}. Rename one.")
        self._max_calls, self._timeout, self._emit = max_calls, timeout, emit
        self._made: dict[str, asyncio.Task[ToolCall]] = {}
        self._recorded: dict[str, asyncio.Task[ToolCall]] = {}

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
        return _result(await self.record(name, args, kwargs))

    async def record(
        self, name: str, args: Sequence[Value], kwargs: Mapping[str, Value], placeholder: str = ""
    ) -> ToolCall:
        """Make a call. One that has effects is only checked, if it has a `placeholder`."""
        if (tool := self._tools.get(name)) is None:
            raise ToolError(f"There is no tool named {name!r}.")
        given = tool.name_arguments(args, kwargs)
        if (key := await aside(_identity, name, given, above=TO_COPY)) not in self._recorded:
            if len(self._recorded) >= self._max_calls:
                raise ToolError(f"The limit of {self._max_calls} tool calls has been reached.")
            recording = self._record(tool, given, placeholder * tool.has_effects)
            self._recorded[key] = asyncio.create_task(recording)
        # Other samples may be waiting for the same call.
        return await asyncio.shield(self._recorded[key])

    async def carry_out(self, name: str, given: dict[str, Value]) -> ToolCall:
        """Make a call that was deferred. Programs that make it again get this result."""
        making = asyncio.create_task(self._record(self._tools[name], given, ""))
        self._recorded[_identity(name, given)] = making
        # Once it has begun, it belongs in the trail, even if the run is cancelled.
        return await asyncio.shield(making)

    async def _record(self, tool: Tool, given: dict[str, Value], placeholder: str) -> ToolCall:
        """A replay has no signatures, so the record holds arguments as the program gave them."""
        try:
            valid = await aside(tool.validate, given, above=TO_COPY)
        except ToolError as refusal:
            call = ToolCall(name=tool.name, arguments=given, error=str(refusal))
        else:
            if placeholder:
                result = None if tool.returns_nothing else placeholder
                call = ToolCall(name=tool.name, arguments=given, result=result, deferred=True)
            else:
                call = (await self._once(tool, valid)).but(arguments=given)
        self._emit(ToolCalled(call=call))
        return call

    async def _once(self, tool: Tool, valid: inspect.BoundArguments) -> ToolCall:
        arguments = await aside(to_value, valid.arguments, above=TO_COPY)

        async def traced() -> ToolCall:
            with tool_span(tool.name, arguments) as conclude:
                conclude(call := await self._make(tool, valid))
            return call

        if (key := await aside(_identity, tool.name, arguments, above=TO_COPY)) not in self._made:
            self._made[key] = asyncio.create_task(traced())
        return await self._made[key]

    async def _make(self, tool: Tool, valid: inspect.BoundArguments) -> ToolCall:
        call = ToolCall(name=tool.name, arguments={})
        clock = asyncio.timeout(self._timeout)
        try:
            async with clock:
                returned = await call_hook(tool.function, *valid.args, **valid.kwargs)
            # Whatever its size, since that of a frame or an array is not seen from here.
            result = await in_thread(_sendable, returned)
        except Exception as error:
            late = f"no reply in {self._timeout:g} s"
            cause = late if clock.expired() else f"{type(error).__name__}: {error}"
            return call.but(error=f"{tool.name} failed: {cause}")
        return call.but(result=result)


@dataclass
class Rehearsal:
    """The tools as a model's programs get them: a call that has effects is noted, and not made."""

    toolbox: Toolbox
    _noted: dict[str, ToolCall] = field(default_factory=dict)

    @property
    def deferred(self) -> tuple[ToolCall, ...]:
        return tuple(self._noted.values())

    @property
    def names(self) -> Sequence[str]:
        return self.toolbox.names

    def signatures(self) -> str:
        return self.toolbox.signatures()

    async def call(self, name: str, args: Sequence[Value], kwargs: Mapping[str, Value]) -> Value:
        # Numbered within the program, so that programs which word a call differently still agree.
        earlier = sum(call.name == name for call in self._noted.values())
        placeholder = f"<result of {name}{f' #{earlier + 1}' if earlier else ''}>"
        call = await self.toolbox.record(name, args, kwargs, placeholder)
        if call.deferred:
            own = call.but(result=call.result and placeholder)
            call = self._noted.setdefault(_identity(name, call.arguments), own)
        return _result(call)


class _Recording:
    def __init__(self, calls: Sequence[ToolCall]) -> None:
        self._calls = sorted(calls, key=lambda call: call.deferred)

    @property
    def names(self) -> Sequence[str]:
        return list(dict.fromkeys(call.name for call in self._calls))

    def signatures(self) -> str:
        return ""

    async def call(self, name: str, args: Sequence[Value], kwargs: Mapping[str, Value]) -> Value:
        for call in self._calls:
            # Recorded arguments are in the order of the tool's parameters.
            given = {**dict(zip(call.arguments, args, strict=False)), **kwargs}
            is_whole = len(given) == len(args) + len(kwargs)
            if is_whole and _identity(name, given) == _identity(call.name, call.arguments):
                return _result(call)
        raise ToolError(f"The recorded run made no such call to {name}.")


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
