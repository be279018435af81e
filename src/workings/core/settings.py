"""Settings, from arguments, then `WORKINGS_*` variables, then a TOML file."""

import os
import re
import tomllib
from collections.abc import Mapping
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, field_serializer
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from workings.core.dataset import ReadOptions
from workings.core.errors import InputError
from workings.core.execution import DEFAULT_MEMORY_MB, DEFAULT_TIMEOUT, DEFAULT_TOOL_CALLS, Limits
from workings.core.files import read_text
from workings.core.folders import config_folder
from workings.core.model import DEFAULT_CONCURRENCY

Names = Annotated[
    tuple[str, ...],
    NoDecode,
    BeforeValidator(lambda names: names.replace(",", " ").split() if type(names) is str else names),
]
_ADDRESSES = {"model": "base_url", "fallback_model": "fallback_base_url"}


class Settings(ReadOptions):
    """Every setting. docs/commands.md says what each one means."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: str = "local"
    base_url: str | None = None
    fallback_model: str | None = None
    fallback_base_url: str | None = None
    concurrency: int = Field(DEFAULT_CONCURRENCY, ge=1, le=1024)
    temperature: float | None = Field(None, ge=0, le=2)
    seed: int | None = Field(None, ge=0, lt=2**31)
    max_tokens: int | None = Field(None, ge=1)

    strategy: str = "auto"
    pack: str | None = None
    samples: int | None = Field(None, ge=1, le=100)
    early_stop: bool = True
    repairs: int = Field(2, ge=0, le=20)
    max_steps: int = Field(6, ge=1, le=50)
    min_confidence: float = Field(0, ge=0, le=1)
    judge: bool = False
    explain: bool = False
    schema_only: bool = False
    today: date | None = None

    max_calls: int | None = Field(None, ge=0)
    max_total_tokens: int | None = Field(None, ge=0)
    max_seconds: float | None = Field(None, ge=0)
    max_cost: float | None = Field(None, ge=0)
    max_tool_calls: int = Field(DEFAULT_TOOL_CALLS, ge=0)

    sandbox: str | None = None
    sandbox_runtime: str | None = None
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0, le=86_400)
    memory: int = Field(DEFAULT_MEMORY_MB, gt=0, le=2**24)
    allow_import: Names = ()
    deny_import: Names = ()

    store: bool = True
    cache: bool = False
    artifacts_dir: Path | None = None

    @classmethod
    def load(cls, **given: Any) -> "Settings":
        """`given`, over the environment, over the settings file. None means not given."""
        try:
            from_environment = _Environment().model_dump(exclude_unset=True)
        except ValidationError as error:
            raise InputError(f"In the WORKINGS_* variables, {_first_fault(error)}") from None
        except SettingsError as error:
            raise InputError(f"In the WORKINGS_* variables: {error}.") from None
        return cls().updated(_from_file()).updated(from_environment).updated(given)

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
        try:
            return self.model_validate(kept | given)
        except ValidationError as error:
            raise InputError(f"Check your settings: {_first_fault(error)}") from None

    @property
    def limits(self) -> Limits:
        return Limits(timeout=self.timeout, memory_mb=self.memory)

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**{name: getattr(self, name) for name in ReadOptions.model_fields})

    @field_serializer("base_url", "fallback_base_url", when_used="json-unless-none")
    def _without_credentials(self, url: str) -> str:
        # Some gateways take their key in the address, and the trail never holds a key.
        origin = re.match(r"(\w+://)(?:[^/?#]*@)?([^/?#]*)", url)
        return origin[1] + origin[2] if origin else ""


class _Environment(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix="WORKINGS_", env_ignore_empty=True)


def settings_file() -> Path:
    # Never the working folder's: a downloaded project could then send questions elsewhere.
    return Path(os.environ.get("WORKINGS_CONFIG") or config_folder() / "config.toml")


def _provider(model: object) -> str:
    # `openai-chat` is another API at the same address as `openai`, with the same key.
    return str(model).partition(":")[0].removesuffix("-chat")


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
        return f"{name} cannot be {fault['input']!r}. {fault['msg']}."
    near = get_close_matches(name, Settings.model_fields, n=1)
    return f"there is no setting {name!r}." + (f" Did you mean {near[0]!r}?" if near else "")
