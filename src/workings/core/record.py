"""The base of everything that is shown as JSON or stored."""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetJsonSchemaHandler,
    PlainSerializer,
    SerializationInfo,
    TypeAdapter,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)

from workings.core import codec
from workings.core.notes import Advice, Term, with_terms
from workings.core.values import Value, json_form, plain_form

_STORED = {"stored": True}


class Record(BaseModel):
    """Immutable data with two JSON forms: a plain one for users, and a typed one for storage."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        """Pydantic would read fields' docstrings on import, which is slow."""
        fields = handler.resolve_ref_schema(made := handler(schema)).get("properties", {})
        for base in cls.__mro__:
            if issubclass(base, Record):
                for name, text in _docstrings(base.__module__).get(base.__name__, {}).items():
                    fields.get(name, {}).setdefault("description", text)
        return made

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return self.model_copy(update=changes)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def to_stored(self) -> dict[str, Any]:
        # Computed fields are made again on reading, and would repeat a long answer's text.
        return self.model_dump(mode="json", context=_STORED, exclude_computed_fields=True)

    @classmethod
    def from_stored(cls, data: dict[str, Any]) -> Self:
        return cls.model_validate(data, context=_STORED)


@cache
def _docstrings(module: str) -> dict[str, dict[str, str]]:
    """By class and field."""
    found: dict[str, dict[str, str]] = {}
    for node in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(node, ast.ClassDef):
            for pair in pairwise(node.body):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found.setdefault(node.name, {})[name] = inspect.cleandoc(text)
    return found


def _write_value(value: Value, info: SerializationInfo) -> Any:
    return codec.encode(plain_form(value)) if info.context == _STORED else json_form(value)


def _read_value(data: Any, info: ValidationInfo) -> Value:
    return codec.decode(data) if info.context == _STORED else data


ShownValue = Annotated[Any, PlainSerializer(_write_value, when_used="json")]
"""A field that holds a program's value, in a record that is never stored."""
TypedValue = Annotated[ShownValue, BeforeValidator(_read_value)]
"""A record's field that holds a program's value, and keeps its type through storage."""


def _write_advice(text: str, info: SerializationInfo) -> Any:
    return with_terms(text) if info.context == _STORED else str.__str__(text)


def _read_advice(data: Any, as_text: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(data, list):
        return Advice(*_parts().validate_python(data))
    return data if isinstance(data, Advice) else as_text(data)


@cache
def _parts() -> TypeAdapter[list[str | Term]]:
    return TypeAdapter(list[str | Term])


Worded = Annotated[
    str,
    WrapValidator(_read_advice),
    PlainSerializer(_write_advice),
    WithJsonSchema({"type": "string"}),
]
"""A record's field that holds a message, and keeps the terms of any `Advice` through storage."""
