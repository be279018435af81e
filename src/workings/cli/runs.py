"""The `runs` commands, over the stored audit trail."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import workings
from workings.cli.ask import read_source
from workings.cli.flags import (
    ASKING_FLAGS,
    DATA_FLAGS,
    RERUN_FLAGS,
    RUNNING_FLAGS,
    Json,
    flags_of,
    takes,
)
from workings.core.errors import InputError
from workings.core.files import refuse_existing
from workings.core.metadata import as_mapping
from workings.core.setting_groups import Backend, ProgramLimits

app = typer.Typer(help="List, show, replay, review, export and delete stored runs.")

ROWS_AS_TEXT = 50

RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or its first characters.")]
RunIds = Annotated[list[str] | None, typer.Argument(metavar="[ID]...")]
Limit = Annotated[
    int, typer.Option(min=1, max=2**31, metavar="N", help="At most this many runs. Default: 20.")
]


@app.command("list")
def list_runs(
    limit: Limit = 20,
    metadata: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Only runs with this label. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the newest runs."""
    from workings.cli.summaries import show_summaries

    with closing(workings.Store()) as store:
        show_summaries(store.summaries(limit, metadata=as_mapping(metadata)), as_json=as_json)


@app.command()
def show(
    run_id: RunId,
    trail: Annotated[
        bool, typer.Option("--trail", help="Show every prompt, reply and program.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show one run."""
    from workings.cli.history import show_stored, show_trail

    with closing(workings.Store()) as store:
        (show_trail if trail else show_stored)(store, run_id, as_json=as_json)


@app.command()
@takes(DATA_FLAGS, RUNNING_FLAGS, RERUN_FLAGS)
def replay(
    run_id: RunId,
    program: Annotated[
        str | None, typer.Option(metavar="FILE", help="Run this edited program instead.")
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Run a run's program again, with no model, and say whether the answer still matches."""
    from workings.cli.display import EXIT_CODES
    from workings.cli.history import show_replay

    with workings.Solver(**options) as solver:
        replayed = solver.replay(
            run_id, program=program and read_source(program), seed=options["seed"]
        )
    show_replay(replayed, as_json=as_json)
    raise typer.Exit(EXIT_CODES[replayed.status])


@app.command()
@takes(DATA_FLAGS, flags_of(Backend, ProgramLimits))
def rows(
    run_id: RunId,
    left_out: Annotated[
        bool, typer.Option("--left-out", help="List the other rows, each with its reason.")
    ] = False,
    row: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="One row of a table answer, from 1.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="One column of it. With --row, a cell.")
    ] = None,
    part: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Which table, if the answer has several.")
    ] = None,
    step: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="What a join repeated or dropped, or a filter kept, from 1."
        ),
    ] = None,
    offset: Annotated[int, typer.Option(metavar="N", min=0, help="Pass over this many rows.")] = 0,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="At most this many. Default: 50 as text, else all."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the rows as CSV.")
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """List the source rows that made a run's answer. Its program runs again, with no model."""
    from workings.cli.history import show_source_rows
    from workings.core.files import write_file
    from workings.render.spreadsheets import csv_file

    refuse_existing(output)
    if output and output.suffix.lower() != ".csv":
        raise InputError(f"Cannot save rows as {output.name}. End its name with .csv.")
    limit = limit or (None if as_json or output else ROWS_AS_TEXT)
    with workings.Solver(**options) as solver:
        found = solver.source_rows(
            run_id,
            left_out=left_out,
            row=row,
            column=column,
            part=part,
            step=step,
            offset=offset,
            limit=limit,
        )
        steps = () if step else solver.store.settled(run_id).row_steps
    if output and found.lost:
        raise InputError(found.lost)
    if output:
        write_file(output, csv_file(found.as_table()))
    if as_json or not output:
        show_source_rows(found, steps, as_json=as_json)


@app.command()
@takes({"tools": ASKING_FLAGS["tools"]})
def review(
    run_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Without one, the queue.")
    ] = None,
    approve: Annotated[
        bool, typer.Option("--approve", help="Its leading answer is right.")
    ] = False,
    correct: Annotated[
        str | None, typer.Option(metavar="ANSWER", help="This is the right answer.")
    ] = None,
    choose: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="This candidate is right, counted from 0."),
    ] = None,
    reject: Annotated[bool, typer.Option("--reject", help="Its answer is wrong.")] = False,
    note: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Kept with the decision.")
    ] = None,
    limit: Limit = 20,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Decide on a run, or work through those that abstained. With --tools, make its calls."""
    from workings.cli.verdicts import decide, review_queue

    chosen = [
        *["approve"] * approve,
        *["reject"] * reject,
        *("correct" for given in (correct, choose) if given is not None),
    ]
    if len(chosen) != (run_id is not None):
        raise InputError(
            "Give a run's id with one of --approve, --choose, --correct and --reject, or neither."
        )
    with workings.Solver(**options) as solver:
        if run_id is None:
            return review_queue(solver, limit, as_json=as_json)
        given = {"decision": chosen[0], "answer": correct, "candidate": choose, "note": note}
        if not decide(solver, run_id, workings.Review.model_validate(given), as_json=as_json):
            raise typer.Exit(1)
    return None


@app.command()
def calibrate(as_json: Json = False) -> None:
    """Fit each model's confidence to the verdicts on its answers."""
    from workings.cli.verdicts import calibrate_by_verdicts

    with workings.Solver() as solver:
        calibrate_by_verdicts(solver, as_json=as_json)


@app.command()
def export(
    run_ids: RunIds = None,
    form: Annotated[
        Literal["script", "notebook", "json", "csv", "xlsx", "html", "sft", "pack"] | None,
        typer.Option(
            "--format",
            help="By default, from the ending of --output. html, sft and pack take several ids.",
            metavar="script|notebook|json|csv|xlsx|html|sft|pack",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: standard output.")
    ] = None,
) -> None:
    """Write a run as a script, notebook, spreadsheet or page, or runs as data to learn from."""
    from workings.cli.terminal import out
    from workings.render.wording import printable
    from workings.solver.export import export_runs

    refuse_existing(output)
    with closing(workings.Store()) as store:
        text = export_runs(store, run_ids or (), form, output)
    print(printable(text) if out.is_terminal else text, end="")


@app.command()
def delete(
    run_ids: RunIds = None,
    everything: Annotated[bool, typer.Option("--all", help="Delete every run.")] = False,
    as_json: Json = False,
) -> None:
    """Remove runs for good, with their files and cached replies."""
    from workings.cli.terminal import print_json, say
    from workings.core.quoting import counted

    if bool(run_ids) == everything:
        raise InputError("Give the ids of the runs to delete, or --all.")
    with closing(workings.Store()) as store:
        ids = [store.resolve(run_id) for run_id in run_ids or ()]
        ids = ids or [summary.id for summary in store.summaries(limit=-1)]
        store.delete(*ids)
    if as_json:
        print_json({"deleted": ids})
    else:
        say(f"Deleted {counted(len(ids), 'run')}.")
