"""What declaring a setting takes. It loads no pydantic, so that `--help` stays quick."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from workings.core.metadata import as_mapping


@dataclass
class Setting:
    """One setting. Its flag, variable, request field, typed keyword and docs derive from this."""

    default: Any
    meaning: str
    metavar: str | None = None
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    check: Callable[[Any], Any] | None = None
    """Returns the value to keep, or raises `ValueError`."""
    request: Literal["any", "at most", "at least"] | None = None
    """What an HTTP request may choose, against the server's own value. By default, nothing."""
    words: bool = False
    """For a list: whether text is split at commas and spaces."""
    also: str | None = None
    """The type of an object that Python may give in its place, such as a `Model` for a name."""
    flag: bool = True

    def __set_name__(self, group: type, name: str) -> None:
        self.name, self._hint = name, get_type_hints(group)[name]
        is_optional = get_origin(self._hint) in (Union, UnionType)
        (self.type,) = set(get_args(self._hint)) - {NoneType} if is_optional else (self._hint,)
        self.is_list = get_origin(self.type) is tuple
        self.is_mapping = get_origin(self.type) is dict

    def __get__(self, instance: object, group: type) -> Any:
        return self.default

    def field(self) -> tuple[Any, Any]:
        """Its type and default, as pydantic validates it."""
        from pydantic import AfterValidator, BeforeValidator, Field

        before = [BeforeValidator(self._listed)] if self.is_list else []
        before += [BeforeValidator(as_mapping)] if self.is_mapping else []
        after = [AfterValidator(self.check)] if self.check else []
        bounds = Field(description=self.meaning, ge=self.ge, gt=self.gt, le=self.le)
        return Annotated[self._hint, bounds, *before, *after], self.default

    def _listed(self, given: object) -> object:
        if not isinstance(given, str):
            return given
        return given.replace(",", " ").split() if self.words else [given]


setting: Callable[..., Any] = Setting
"""Declares one in a group's class, whose attribute is then its default."""


def declared(*groups: type) -> Iterator[Setting]:
    """The settings of these groups, in order."""
    return (one for group in groups for one in vars(group).values() if isinstance(one, Setting))
