"""Prints a list of runs. It is apart from `history`, so that listing loads no solver."""

from collections.abc import Sequence

from rich.table import Table as Grid

from workings.cli.terminal import out, print_json, say, styled
from workings.render.wording import clipped, printable
from workings.store import RunSummary


def show_summaries(summaries: Sequence[RunSummary], *, as_json: bool) -> None:
    if as_json:
        return print_json({"runs": [summary.to_json() for summary in summaries]})
    if not summaries:
        return say("There are none.")
    rows = [
        (
            summary.id,
            summary.created.astimezone().strftime("%Y-%m-%d %H:%M"),
            clipped(_standing_answer(summary), 20),
            clipped(summary.question, max(20, out.width - 57) if out.is_terminal else 200),
        )
        for summary in summaries
    ]
    if not out.is_terminal:
        return print(printable("\n".join("\t".join(row) for row in rows)))
    grid = Grid("Run", "When", "Answer", "Question", box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*map(styled, row))
    return out.print(grid)


def _standing_answer(summary: RunSummary) -> str:
    if review := summary.review:
        return "(rejected)" if review.decision == "reject" else review.answer or ""
    return summary.answer or f"({summary.status})"
