"""The `inspect` command."""

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer

import workings
from workings.cli.flags import Json, flags_of, takes
from workings.core.setting_groups import Backend, Databases, ProgramLimits, Reading

if TYPE_CHECKING:
    from workings.tables.dataset import Dataset
    from workings.tables.profile import TableInfo

PAGE_CELLS = 100_000


@takes(flags_of(Reading, Databases, Backend, ProgramLimits))
def inspect(
    file: Annotated[str, typer.Argument(help="A data file, or a postgresql:// address.")],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print its first table as read.")] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show how a data file is read."""
    from workings.cli.terminal import print_json

    if as_csv and as_json:
        raise workings.InputError("--csv and --json both print the result. Choose one.")
    with workings.Solver(store=False, **options) as solver, closing(solver.load(file)) as dataset:
        if as_json:
            print_json({"tables": [table.to_json() for table in dataset.tables]})
        elif as_csv:
            _print_csv(solver, dataset)
        else:
            for table in dataset.tables:
                _show(table)


def _show(table: "TableInfo") -> None:
    from rich.padding import Padding
    from rich.table import Table

    from workings.cli.terminal import out, styled

    size = f": {table.rows:,} × {len(table.columns):,} (rows × columns)"
    out.print(styled(table.name, "bold") + size)
    grid = Table.grid(padding=(0, 2))
    grid.add_column(overflow="fold")
    for column in table.columns:
        grid.add_row(styled(column.name), styled(column.type, "cyan"))
    out.print(Padding(grid, (0, 0, 1, 2), expand=False))
    for note in table.notes:
        out.print(styled(f"- {note}"), soft_wrap=True)


def _print_csv(solver: "workings.Solver", dataset: "Dataset") -> None:
    from workings.cli.terminal import say
    from workings.languages.sql.quoting import identifier
    from workings.render.spreadsheets import csv_text
    from workings.render.wording import printable

    table = dataset.tables[0]
    name, page = identifier(table.name), max(PAGE_CELLS // len(table.columns), 1)
    for start in range(0, table.rows or 1, page):
        query = f"SELECT * FROM {name} LIMIT {page} OFFSET {start}"
        run = solver.execute(query, language="sql", data=dataset)
        if run.error:
            raise workings.InputError(f"Cannot print {table.name}: {run.error.message}")
        rows = run.answer.value if run.answer else None
        if not isinstance(rows, workings.Table):
            rows = workings.Table((table.columns[0].name,), ((rows,),))
        text = csv_text(rows, header=start == 0)
        # A terminal must not obey what is in the cells.
        text = printable(text.replace("\r\n", "\n")) if sys.stdout.isatty() else text
        sys.stdout.buffer.write(text.encode())
    for note in table.notes:
        say(note)
