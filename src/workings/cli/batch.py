"""`workings batch`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workings.cli.flags import ASKING_FLAGS, DATA_FLAGS, Json, flag, takes

if TYPE_CHECKING:
    from workings.batch import BatchSummary

CONCURRENCY_FLAG = {"concurrency": flag(int, "Questions at once. Default: 8.", metavar="N")}
BATCH_FLAGS = {
    "limit": flag(int, "Only this many rows from the top.", metavar="N"),
    "ray": flag(str, "Work on the Ray cluster at this address.", metavar="ADDRESS"),
    "ray_workers": flag(int, "Solvers on the cluster. Default: one a node.", metavar="N"),
}


@takes(CONCURRENCY_FLAG, BATCH_FLAGS, DATA_FLAGS, ASKING_FLAGS)
def batch(
    file: Annotated[
        Path, typer.Argument(help="JSON Lines, CSV or Excel, with question and optionally id.")
    ],
    output: Annotated[
        Path, typer.Option(help="One result a line. If it exists, resume.", metavar="FILE")
    ],
    provider_batch: Annotated[
        bool,
        typer.Option("--provider-batch", help="Use the vendor's cheaper batch API. Experimental."),
    ] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Answer a file of questions. The same command resumes after a stop."""
    from workings.batch import run_batch
    from workings.cli.progress import BatchProgress
    from workings.cli.terminal import print_json, say

    # Ray prints its warnings to standard output, which is kept for --json.
    with redirect_stdout(sys.stderr), BatchProgress() as progress:
        summary = run_batch(
            file,
            output,
            provider_batch=provider_batch,
            on_progress=lambda now: progress.count(now.done, now.total, now.usage),
            on_event=progress.on_event,
            **options,
        )
    if as_json:
        print_json(summary.to_json())
    say(_in_words(summary, output))
    if summary.in_doubt:
        say(
            f"workings: rows with a call that may have been made: {summary.in_doubt:,}. They are "
            "held for review, and never asked again."
        )
    if summary.errors:
        say(f"workings: the same command tries the errors again. The first: {summary.first_error}")
        raise typer.Exit(1)


def _in_words(summary: "BatchSummary", output: Path) -> str:
    from workings.render.wording import cost_text

    names = ("answered", "abstained", "failed", "errors")
    counts = ", ".join(f"{n:,} {name}" for name in names if (n := getattr(summary, name)))
    earlier = f" {summary.resumed:,} done earlier." if summary.resumed else ""
    usage = summary.usage
    spent = f" Model calls: {usage.calls:,}, {cost_text(usage)}." if usage.calls else ""
    return f"{output}: {counts}.{earlier}{spent}"
