"""The `recipe` and `function` commands."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import workings
from workings.cli.flags import (
    ASKING_FLAGS,
    DATA_FLAGS,
    RERUN_FLAGS,
    RUNNING_FLAGS,
    Json,
    flag,
    flags_of,
    takes,
)
from workings.core.errors import InputError
from workings.core.setting_groups import Backend, ProgramLimits

if TYPE_CHECKING:
    from rich.text import Text

    from workings.recipes import Recipe, RecipeAnswer, RecipeRun
    from workings.render.tables import ColumnView, TableView

app = typer.Typer(help="Save runs as a recipe, and run it on new data with no model.")

function_app = typer.Typer(help="Save a run as a typed function, and test its worked examples.")

File = Annotated[Path, typer.Argument(metavar="FILE.toml", help="The recipe.")]

MoreData = Annotated[
    list[str] | None, typer.Argument(metavar="[MORE]...", help="More files, after that of --data.")
]

_SAVE_FLAGS = {
    "check": flag(
        list[str], "A run that answered true, and must each time. Repeatable.", metavar="RUN_ID"
    ),
    "parameter": flag(
        list[str], "Name a value that the programs compare with. Repeatable.", metavar="NAME=VALUE"
    ),
}
_RUN_FLAGS = {
    "set": flag(list[str], "A parameter's value. Repeatable.", metavar="NAME=VALUE"),
    "output": flag(list[Path], "A .xlsx, .html or .json file. Repeatable.", metavar="REPORT"),
    "against": flag(
        str,
        "Compare with this run, file or month, such as 2025-06. Default: the previous period.",
        metavar="EARLIER",
    ),
    "accept": flag(list[str], "Go on despite this kind of drift. Repeatable.", metavar="KIND"),
    "tools": ASKING_FLAGS["tools"],
}
_FUNCTION_FLAGS = {
    "parameter": flag(list[str], "Name a value in the program. Repeatable.", metavar="NAME=VALUE"),
    "require": flag(
        list[str], 'A rule on the arguments, such as "quantity > 0". Repeatable.', metavar="RULE"
    ),
    "example": flag(
        list[str],
        'Arguments to keep as a test, such as {"quantity": 1}. Repeatable.',
        metavar="JSON",
    ),
    "tools": ASKING_FLAGS["tools"],
}


@app.command()
@takes(_SAVE_FLAGS)
def save(
    file: File,
    run_ids: Annotated[list[str], typer.Argument(metavar="RUN_ID...")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Write runs' questions and programs, and what they expect of the data, to a new file."""
    from workings.cli.terminal import print_json, say
    from workings.core.quoting import counted

    with workings.Solver() as solver:
        recipe = solver.save_recipe(
            file, run_ids, checks=options["check"] or (), parameters=_values(options["parameter"])
        )
    if as_json:
        return print_json({"path": str(file), "recipe": recipe.to_toml()})
    questions, checks = (
        counted(len(recipe.questions), "question"),
        counted(len(recipe.checks), "check"),
    )
    say(f"Saved {file}: {questions}, {checks}.")
    for name, value in recipe.parameters.items():
        copied = f"--set {name}=… must be given, since a program copied {value} from the data."
        say(copied if name in recipe.required else f"--set {name}={value} is its default.")
    return _say_notes(recipe)


@app.command()
@takes(DATA_FLAGS, _RUN_FLAGS, RUNNING_FLAGS, RERUN_FLAGS)
def run(file: File, more: MoreData = None, as_json: Json = False, **options: Any) -> None:
    """Check new data for drift, then answer a recipe's questions. Exits with 3 if it stops."""
    from workings.cli.display import EXIT_CODES
    from workings.cli.progress import RunProgress
    from workings.cli.terminal import print_json, say

    options["data"] = [*(options["data"] or ()), *(more or ())]
    parameters, outputs = _values(options.pop("set")), options.pop("output") or []
    options["accept"] = options["accept"] or ()
    with workings.Solver() as solver, RunProgress() as progress:
        result = solver.run_recipe(
            file, parameters=parameters, output=outputs, on_event=progress.on_event, **options
        )
    print_json(result.to_json()) if as_json else _show(result)
    for drift in result.drift:
        if drift.stops:
            say(f"workings: stopped. {drift.message}")
    for path in outputs if result.runs else ():
        say(f"Saved {path}")
    raise typer.Exit(EXIT_CODES[result.status])


@function_app.command("save")
@takes(_FUNCTION_FLAGS)
def save_function(
    file: Annotated[Path, typer.Argument(metavar="NAME.toml", help="Its name is the function's.")],
    run_id: Annotated[str, typer.Argument(metavar="RUN_ID")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Write a run's program to a new file, with its schemas and worked examples."""
    from workings.cli.terminal import print_json, say
    from workings.core.quoting import counted

    try:
        examples = list(map(json.loads, options["example"] or ()))
    except ValueError:
        raise InputError('Write an example as JSON, as in {"quantity": 1}.') from None
    with workings.Solver() as solver:
        function = solver.function(
            run_id,
            name=file.name,
            parameters=_values(options["parameter"]),
            require=options["require"] or (),
            tools=options["tools"],
        )
        recipe = function.save(file, examples=examples)
    if as_json:
        return print_json({"path": str(file), "recipe": recipe.to_toml()})
    keywords = ", ".join(function.parameters_schema["properties"])
    worked = counted(len(recipe.examples), "example")
    say(f"Saved {file}: {function.name}({keywords}), with {worked}.")
    return _say_notes(recipe)


@function_app.command("test")
@takes(flags_of(Backend, ProgramLimits))
def test_functions(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE_OR_FOLDER...")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Run functions' worked examples, with no model or tool. Exits with 1 unless all pass."""
    from workings.cli.terminal import print_json
    from workings.solver.function_loading import files_in

    files = [file for path in paths for file in (files_in(path) if path.is_dir() else [path])]
    with workings.Solver(**options) as solver:
        tested = {file: [one.fault for one in solver.test_function(file)] for file in files}
    results = [
        {"file": str(file), "example": number, "fault": fault}
        for file, faults in tested.items()
        for number, fault in enumerate(faults or ["It has no examples to run."], bool(faults))
    ]
    failed = [one for one in results if one["fault"]]
    if as_json:
        print_json({"passed": not failed, "examples": results})
    else:
        for one in failed:
            place = f"{one['file']}, example {one['example']}" if one["example"] else one["file"]
            _line(f"{place}: {one['fault']}", "red")
        _line(f"{len(results) - len(failed)} passed, {len(failed)} failed.")
    raise typer.Exit(1 if failed else 0)


def _say_notes(recipe: "Recipe") -> None:
    from workings.cli.terminal import say

    for note in (note for one in (*recipe.questions, *recipe.checks) for note in one.notes):
        say(note)


def _values(entries: list[str] | None) -> dict[str, str]:
    pairs = [entry.partition("=") for entry in entries or ()]
    if not all(name.strip() and sign for name, sign, _ in pairs):
        raise InputError("Write a parameter as NAME=VALUE, as in month=7.")
    return {name.strip(): value for name, _, value in pairs}


def _line(text: str, style: str = "") -> None:
    from workings.cli.terminal import out, styled

    out.print(styled(text, style), soft_wrap=True)


def _show(result: "RecipeRun") -> None:
    for read in result.inputs:
        _line(f"Read {read.given}" + f" as {read.name}" * (read.given != read.name), "dim")
    for name, value in result.parameters.items():
        _line(f"{name} = {value}", "dim")
    for answered in result.runs:
        _show_answer(answered, result)
    _line("")
    for check in result.checks if result.runs else ():
        _line(f"Passed: {check.title}", "green")
    for drift in result.drift:
        if not drift.stops:
            _line(f"Drift: {drift.message}", "yellow")


def _show_answer(answered: "RecipeAnswer", result: "RecipeRun") -> None:
    from workings.core.values import TABLE_ROWS_IN_TEXT
    from workings.render.comparison import compared
    from workings.render.figures import Figures
    from workings.render.view import run_view

    _line(f"\n{answered.title}", "bold")
    for table in compared(answered, result, TABLE_ROWS_IN_TEXT, Figures.of_this_user()):
        _show_table(table)
    for file in answered.artifacts:
        _line(f"Saved {file.path}" if file.path else f"It drew {file.name}, which --output keeps.")
    view = run_view(answered, max_rows=0)
    if view.cause:
        _line(f"{view.outcome}: {view.cause}", "red")
    for finding in view.findings:
        _line(f"! {finding.text}", "yellow")
    before = answered.previous and f", compared with {answered.previous.description}"
    _line(f"Run {answered.id}{before or ''}", "dim")


def _show_table(table: "TableView") -> None:
    from rich.padding import Padding
    from rich.table import Table as Grid

    from workings.cli.terminal import out, styled

    def cell(column: "ColumnView", text: str) -> "Text":
        if column.compares:
            return styled(text and f"{column.compares} {text}", "dim")
        return styled(text, "bold green" * bool(column.name))

    heads = [column.name for column in table.columns]
    grid = Grid.grid(padding=(0, 2))
    for head in heads:
        grid.add_column(justify="right" if head else "left", overflow="fold")
    names = [one.name * (one.name != "This run" and not one.compares) for one in table.columns]
    if any(names):
        grid.add_row(*(styled(name, "bold") for name in names))
    for row in table.rows:
        grid.add_row(*map(cell, table.columns, row))
    if table.name:
        _line(table.name)
    out.print(Padding.indent(grid, 2 * bool(heads[0])))
    if table.left_out:
        _line(table.left_out, "dim")
