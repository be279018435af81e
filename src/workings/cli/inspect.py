"""The `inspect` command."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

import workings
from workings.cli.flag import Json, takes
from workings.cli.flags import SANDBOX_FLAGS
from workings.cli.read_options import READ_FLAGS


@takes(READ_FLAGS, SANDBOX_FLAGS)
def inspect(
    file: Annotated[Path, typer.Argument(help="A data file.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show how a data file is read."""
    from workings.cli.terminal import print_json

    with workings.Solver(**options) as solver, closing(solver.load(file)) as dataset:
        print_json({"tables": [table.to_json() for table in dataset.tables]})
