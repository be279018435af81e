"""The type or JSON Schema that an answer must fit."""

import json
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from workings.core.errors import InputError
from workings.core.values import Table, Value, json_form

FAULTS_SHOWN = 3


class Returns:
    """`wanted` is any type that Pydantic can validate, or a JSON Schema as a mapping."""

    def __init__(self, wanted: Any) -> None:
        self._adapter: TypeAdapter[Any] | None = None
        if isinstance(wanted, Mapping):
            schema = dict(wanted)
            self._validator = _schema_validator(schema)
        else:
            try:
                self._adapter = TypeAdapter(wanted)
                schema = self._adapter.json_schema()
            except (PydanticUserError, NameError) as error:
                cause = str(error).splitlines()[0]
                raise InputError(
                    f"returns= needs a type that Pydantic can validate. {cause}"
                ) from None
        self.schema_text = json.dumps(schema, ensure_ascii=False)

    def validate(self, value: Value) -> Any:
        """The value as the wanted type. Raises `ValueError` with what does not fit."""
        if self._adapter is None:
            return self._validate_json(json_form(_as_data(value, exact=False)))
        try:
            return self._adapter.validate_python(_as_data(value, exact=True))
        except ValidationError as error:
            raise _misfit([(fault["loc"], fault["msg"]) for fault in error.errors()]) from None

    def _validate_json(self, value: Any) -> Any:
        from referencing.exceptions import Unresolvable

        try:
            faults = [(fault.path, fault.message) for fault in self._validator.iter_errors(value)]
        except Unresolvable as error:
            raise InputError(
                f"The schema refers outside itself, to {error.ref}. Inline it."
            ) from None
        if faults:
            raise _misfit(faults)
        return value


def _schema_validator(schema: dict[str, Any]) -> Any:
    import jsonschema
    from referencing import Registry

    kind = jsonschema.validators.validator_for(schema)
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise InputError(f"That is not a valid JSON Schema: {error.message}.") from None
    # An empty registry, so that a reference is never fetched.
    return kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)


def _misfit(faults: list[tuple[Any, str]]) -> ValueError:
    described = (
        f"{'.'.join(map(str, ['result', *path]))}: {message}"
        for path, message in faults[:FAULTS_SHOWN]
    )
    return ValueError("; ".join(described))


def _as_data(value: Value, *, exact: bool) -> Value:
    """Tables as lists of records, and numbers in a form that validators take for numbers."""
    match value:
        case Table(columns, rows):
            return [_as_data(dict(zip(columns, row, strict=True)), exact=exact) for row in rows]
        case dict():
            return {key: _as_data(item, exact=exact) for key, item in value.items()}
        case list() | tuple():
            return [_as_data(item, exact=exact) for item in value]
        case Fraction() if exact:
            return Decimal(value.numerator) / value.denominator
        case Fraction() | Decimal() if not exact:
            return float(value)
    return value
