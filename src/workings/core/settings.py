"""Settings, from arguments, then `WORKINGS_*` variables, then a TOML file."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
    field_serializer,
)

from workings.core.errors import InputError, fault_in_words
from workings.core.execution import Limits
from workings.core.files import config_folder, read_text
from workings.core.metadata import as_mapping, checked
from workings.core.record import Record
from workings.core.setting_groups import (
    GROUPS,
    Backend,
    Budgets,
    Databases,
    Models,
    ProgramLimits,
    Programs,
    Reading,
    Setting,
    Solving,
    Storing,
    declared,
)

_ADDRESSES = {"model": "base_url", "fallback_model": "fallback_base_url"}


def _field(setting: Setting) -> tuple[Any, Any]:
    """A setting's type and default, as pydantic validates it."""

    def listed(given: object) -> object:
        if not isinstance(given, str):
            return given
        return given.replace(",", " ").split() if setting.words else [given]

    bounds = Field(description=setting.meaning, ge=setting.ge, gt=setting.gt, le=setting.le)
    steps: list[Any] = [BeforeValidator(listed)] if setting.is_list else []
    # The only mapping is `metadata`.
    steps += [BeforeValidator(as_mapping), AfterValidator(checked)] if setting.is_mapping else []
    steps += [AfterValidator(setting.check)] if setting.check else []
    return Annotated[setting.hint, bounds, *steps], setting.default


if TYPE_CHECKING:

    class ReadOptions(Record, Reading): ...

    class _Fields(
        ReadOptions, Models, Solving, Budgets, Backend, ProgramLimits, Programs, Storing, Databases
    ): ...
else:

    def _validating(name, base, *groups):
        fields = {one.name: _field(one) for one in declared(*groups)}
        return create_model(name, __base__=base, __module__=__name__, **fields)

    ReadOptions = _validating("ReadOptions", Record, Reading)
    _Fields = _validating("_Fields", ReadOptions, *GROUPS)


class Settings(_Fields):
    """A validated value for each setting that `setting_groups` declares."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @classmethod
    def load(cls, **given: Any) -> "Settings":
        """`given`, over the environment, over the settings file. None means not given."""
        return cls().updated(_from_file()).updated(_from_environment()).updated(given)

    def updated(self, changes: Mapping[str, Any]) -> Self:
        given = {name: value for name, value in changes.items() if value is not None}
        if not given:
            return self
        kept = {name: getattr(self, name) for name in self.model_fields_set}
        for model, address in _ADDRESSES.items():
            # Left in place, one provider's address would be sent another's key.
            before = _provider(kept.get(model) or "local")
            if before not in ("local", _provider(given.get(model, before))):
                kept.pop(address, None)
        if isinstance(labels := as_mapping(given.get("metadata")), Mapping):
            given["metadata"] = {**self.metadata, **labels}
        try:
            return self.model_validate(kept | given)
        except ValidationError as error:
            raise InputError(f"Check your settings: {_first_fault(error)}") from None

    def address_for(self, model: str) -> str | None:
        """`base_url` is the main model's, so another provider must not send its key there."""
        provider, own = _provider(model), _provider(self.model)
        is_spare = own == "local" and provider == "openai-compatible"
        return self.base_url if provider == own or is_spare else None

    @property
    def limits(self) -> Limits:
        return Limits(timeout=self.timeout, memory_mb=self.memory)

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**{name: getattr(self, name) for name in ReadOptions.model_fields})

    def without_read_options(self) -> Self:
        return self.but(**dict(ReadOptions()))

    @field_serializer("base_url", "fallback_base_url", when_used="json-unless-none")
    def _without_credentials(self, url: str) -> str:
        # Some gateways take their key in the address, and the trail never holds a key.
        origin = re.match(r"(\w+://)(?:[^/?#]*@)?([^/?#]*)", url)
        return origin[1] + origin[2] if origin else ""


def settings_file() -> Path:
    # Never the working folder's: a downloaded project could then send questions elsewhere.
    return Path(os.environ.get("WORKINGS_CONFIG") or config_folder() / "config.toml")


def _provider(model: object) -> str:
    # `openai-chat` is another API at the same address as `openai`, with the same key.
    return str(model).partition(":")[0].removesuffix("-chat")


def _from_environment() -> dict[str, Any]:
    variables = {name.upper(): text for name, text in os.environ.items()}
    given = {}
    try:
        for one in declared(*GROUPS):
            if text := variables.get(f"WORKINGS_{one.name.upper()}"):
                is_json = one.is_mapping or (one.is_list and not one.words)
                given[one.name] = json.loads(text) if is_json else text
        Settings.model_validate(given)
    except ValidationError as error:
        raise InputError(f"In the WORKINGS_* variables, {_first_fault(error)}") from None
    except json.JSONDecodeError:
        form = "object" if one.is_mapping else "list"
        raise InputError(f"WORKINGS_{one.name.upper()} takes a JSON {form}.") from None
    return given


def _from_file() -> dict[str, Any]:
    path = settings_file()
    if not path.exists() and "WORKINGS_CONFIG" not in os.environ:
        return {}
    try:
        written = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    return {name.replace("-", "_"): value for name, value in written.items()}


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    name = str(fault["loc"][0]) if fault["loc"] else "a value"
    if fault["type"] != "extra_forbidden":
        return f"{name} cannot be {fault['input']!r}: {fault_in_words(fault)}."
    near = get_close_matches(name, Settings.model_fields, n=1)
    return f"there is no setting {name!r}." + (f" Did you mean {near[0]!r}?" if near else "")
