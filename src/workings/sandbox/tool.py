"""One of the caller's functions: checking its arguments, and showing it to a model."""

import inspect
import keyword
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from enum import Enum
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from workings.core.errors import InputError, ToolError
from workings.core.values import Value


class Tool:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name: str = getattr(function, "__name__", repr(function))
        if not self.name.isidentifier() or keyword.iskeyword(self.name):
            raise InputError(f"The tool {self.name} needs a name. Define it with `def`.")
        try:
            self._signature = inspect.signature(function, eval_str=True)
            self._validators: dict[str, TypeAdapter[Any]] = {
                name: TypeAdapter(Any if part.annotation is part.empty else part.annotation)
                for name, part in self._signature.parameters.items()
            }
        except (NameError, TypeError, ValueError, PydanticUserError) as error:
            raise InputError(
                f"The types of the tool {self.name} cannot be read. "
                "Annotate its parameters with types that Pydantic can validate."
            ) from error
        parameters = self._signature.parameters.values()
        if any(part.kind in (part.VAR_POSITIONAL, part.VAR_KEYWORD) for part in parameters):
            raise InputError(f"The tool {self.name} takes * or ** arguments. Name each parameter.")

    def name_arguments(self, args: Sequence[Value], kwargs: Mapping[str, Value]) -> dict[str, Any]:
        try:
            return self._signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise ToolError(f"{self._heading()}: {error}") from error

    def validate(self, given: Mapping[str, Value]) -> inspect.BoundArguments:
        valid = self._signature.bind_partial()
        for name, value in given.items():
            try:
                valid.arguments[name] = self._validators[name].validate_python(value)
            except ValidationError as error:
                fault = error.errors()[0]
                place = ".".join(map(str, (name, *fault["loc"])))
                raise ToolError(f"{self._heading()}: {place}: {fault['msg']}") from error
            except Exception as error:
                raise ToolError(f"{self._heading()}: {name}: {error}") from error
        valid.apply_defaults()
        return valid

    def stub(self) -> str:
        description = inspect.getdoc(self.function)
        body = f'"""{description}"""' if description else "..."
        return f"def {self._heading()}:\n{textwrap.indent(body, '    ')}"

    def shapes(self) -> Iterator[type]:
        """The models and data classes in its signature, which a program sees as dicts."""
        seen: set[type] = set()
        hints = [part.annotation for part in self._signature.parameters.values()]
        hints.append(self._signature.return_annotation)
        for hint in hints:
            hints += get_args(hint)
            if (fields := _fields(hint)) and hint not in seen:
                seen.add(hint)
                hints += fields.values()
                yield hint

    def _heading(self) -> str:
        def shown(hint: Any) -> Any:
            return hint if hint is inspect.Signature.empty else _Bare(_type_text(hint))

        parameters = [
            part.replace(
                annotation=shown(part.annotation),
                default=part.default.value if isinstance(part.default, Enum) else part.default,
            )
            for part in self._signature.parameters.values()
        ]
        returns = shown(self._signature.return_annotation)
        return f"{self.name}{inspect.Signature(parameters, return_annotation=returns)}"


def shape_stub(shape: type) -> str:
    lines = [f"    {name}: {_type_text(hint)}" for name, hint in _fields(shape).items()]
    return "\n".join([f"class {shape.__name__}(TypedDict):", *lines])


class _Bare(str):
    def __repr__(self) -> str:
        return str(self)


def _fields(hint: Any) -> dict[str, Any]:
    if not isinstance(hint, type) or get_origin(hint):
        return {}
    if issubclass(hint, BaseModel):
        return {name: field.annotation for name, field in hint.model_fields.items()}
    return get_type_hints(hint) if is_dataclass(hint) or hasattr(hint, "__total__") else {}


def _type_text(hint: Any) -> str:
    origin, parts = get_origin(hint), get_args(hint)
    if hint is None or hint is type(None):
        return "None"
    if isinstance(hint, type) and issubclass(hint, Enum):
        return f"Literal{[member.value for member in hint]}"
    if origin is Literal:
        return f"Literal{list(parts)}"
    if origin is Annotated:
        return _type_text(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(map(_type_text, parts))
    name = getattr(origin or hint, "__name__", "..." if hint is ... else str(hint))
    return f"{name}[{', '.join(map(_type_text, parts))}]" if parts else name
