"""The caller's types: as Pydantic can validate them, and as a model is shown them."""

import dataclasses
import inspect
import sys
from collections.abc import Iterable, Iterator
from enum import Enum
from types import UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import typing_extensions
from pydantic import BaseModel, Field
from pydantic.fields import FieldInfo

_BOUNDS = {
    "gt": ">",
    "ge": ">=",
    "lt": "<",
    "le": "<=",
    "multiple_of": "a multiple of",
    "min_length": "length >=",
    "max_length": "length <=",
    "pattern": "matches",
}


def validatable(hint: Any, twins: dict[type, type] | None = None) -> Any:
    """The hint with a twin for each `typing.TypedDict`, which Pydantic refuses on Python 3.11."""
    twins = {} if twins is None else twins
    if is_typeddict(hint) and sys.version_info < (3, 12):
        if hint not in twins:
            make: Any = typing_extensions.TypedDict
            twins[hint] = twin = make(hint.__name__, {})
            fields = get_type_hints(hint, include_extras=True)
            twin.__annotations__ = {name: validatable(one, twins) for name, one in fields.items()}
            twin.__required_keys__, twin.__doc__ = hint.__required_keys__, hint.__doc__
        return twins[hint]
    parts = tuple(validatable(part, twins) for part in get_args(hint))
    if parts == get_args(hint):
        return hint
    origin: Any = Union if get_origin(hint) is UnionType else get_origin(hint)
    return origin[parts if len(parts) > 1 else parts[0]]


def with_field(hint: Any, field: FieldInfo) -> Any:
    """The hint with the description and the bounds of a `Field` that was written as a default."""
    return Annotated[hint, *field.metadata, Field(description=field.description)]


def shapes_in(hints: Iterable[Any]) -> Iterator[type]:
    """The models, data classes and typed dicts in these hints, which a program sees as dicts."""
    seen, waiting = set[type](), list(hints)
    for hint in waiting:
        waiting += get_args(hint)
        if (fields := _fields(hint)) and hint not in seen:
            seen.add(hint)
            waiting += fields.values()
            yield hint


def shape_stub(shape: type) -> str:
    # A data class with no docstring is given its signature as one.
    is_written = shape.__doc__ and not shape.__doc__.startswith(f"{shape.__name__}(")
    lines = [f'"""{" ".join(str(shape.__doc__).split())}"""'] if is_written else []
    lines += (
        "  # ".join(filter(None, [f"{name}: {type_text(hint)}", remarks(hint)]))
        for name, hint in _fields(shape).items()
    )
    return "\n    ".join([f"class {shape.__name__}(TypedDict):", *lines])


def remarks(hint: Any) -> str:
    """What a hint says in words, and its bounds, on one line."""
    return " ".join(word for text in _remarks(hint) for word in text.split())


def type_text(hint: Any) -> str:
    origin, parts = get_origin(hint), get_args(hint)
    if hint is None or hint is type(None):
        return "None"
    if isinstance(hint, type) and issubclass(hint, Enum):
        return f"Literal{[member.value for member in hint]}"
    if origin is Literal:
        return f"Literal{list(parts)}"
    if origin in (Annotated, Required):
        return type_text(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(map(type_text, parts))
    name = getattr(origin or hint, "__name__", "..." if hint is ... else str(hint))
    return f"{name}[{', '.join(map(type_text, parts))}]" if parts else name


def _remarks(hint: Any) -> Iterator[str]:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Required, NotRequired, Union, UnionType):
        yield from (text for part in parts for text in _remarks(part))
    elif origin is Annotated:
        yield from _remarks(parts[0])
        fields = [note for note in parts[1:] if isinstance(note, FieldInfo)]
        yield from (note for note in parts[1:] if isinstance(note, str))
        yield from (field.description for field in fields if field.description)
        for note in (*parts[1:], *(bound for field in fields for bound in field.metadata)):
            given = ((words, getattr(note, name, None)) for name, words in _BOUNDS.items())
            yield from (f"({words} {limit})" for words, limit in given if limit is not None)


def _fields(hint: Any) -> dict[str, Any]:
    if not inspect.isclass(hint) or get_origin(hint):
        return {}
    if issubclass(hint, BaseModel):
        return {name: with_field(one.annotation, one) for name, one in hint.model_fields.items()}
    if dataclasses.is_dataclass(hint):
        hints = get_type_hints(hint, include_extras=True)
        for one in dataclasses.fields(hint):
            if isinstance(one.default, FieldInfo):
                hints[one.name] = with_field(hints[one.name], one.default)
        return {one.name: hints[one.name] for one in dataclasses.fields(hint)}
    if typing_extensions.is_typeddict(hint):
        optional: Any = NotRequired
        return {
            name: optional[one] if _is_left_optional(hint, name, one) else one
            for name, one in get_type_hints(hint, include_extras=True).items()
        }
    return {}


def _is_left_optional(typed_dict: Any, name: str, hint: Any) -> bool:
    """By `total=False`, with nothing in the hint to show it."""
    return name in typed_dict.__optional_keys__ and get_origin(hint) not in (Required, NotRequired)
