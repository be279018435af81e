"""Flags that are defined once and shared by commands."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

import typer

Command = TypeVar("Command", bound=Callable[..., None])

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, on failure too.")]


def flag(kind: Any, meaning: str, *names: str, metavar: str | None = None) -> Any:
    """A flag whose value is None when it is not given, so that other settings can supply it."""
    return Annotated[
        kind | None, typer.Option(*names, help=meaning, metavar=metavar, show_default=False)
    ]


def takes(*groups: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Adds these flags to a command, which receives them as `**options`."""

    def add_flags(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        shared = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
            for group in groups
            for name, annotation in group.items()
        ]
        command.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
        return command

    return add_flags
