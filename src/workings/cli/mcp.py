"""The `mcp` command."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

import workings
from workings.cli.flags import ASKING_FLAGS, takes
from workings.core.errors import InputError


@takes(ASKING_FLAGS)
def mcp(
    folder: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Let tools read files here. Repeatable."),
    ] = None,
    **options: Any,
) -> None:
    """Serve tools to an agent over MCP, on standard input and output."""
    if find_spec("mcp") is None:
        raise InputError("This needs the mcp extra. Run: pip install 'workings[mcp]'")
    from workings.mcp import create_server

    with workings.Solver(**options) as solver:
        create_server(solver, folder or ()).run()
