"""Draws the view of a run for a person at a terminal, or only its answer for a pipe."""

from collections.abc import Iterator
from functools import partial

import typer
from rich import box
from rich.console import JustifyMethod, RenderableType
from rich.syntax import Syntax
from rich.table import Table as Grid
from rich.text import Text

from workings.cli.terminal import out, print_json, say, styled
from workings.core.run import Run, Status
from workings.core.values import Table
from workings.core.working import Working
from workings.render.figures import Figures
from workings.render.spreadsheets import csv_text
from workings.render.tables import TableView
from workings.render.view import RunView, run_view, stored_view
from workings.render.wording import clipped, printable
from workings.render.working_view import AnswerView, Viewer, WorkingView
from workings.store import Store

EXIT_CODES: dict[Status, int] = {"answered": 0, "failed": 1, "abstained": 3}
VALUE_WIDTH = 36
_MARKS = {True: ("✓", "green"), False: ("✗", "yellow"), None: ("–", "dim")}


def conclude(run: Run, *, as_json: bool, store: Store | None = None) -> None:
    """Show the run, and exit with its status. Its `store` knows its columns' currencies."""
    show(run, as_json=as_json, store=store)
    raise typer.Exit(EXIT_CODES[run.status])


def show(run: Run, *, as_json: bool = False, store: Store | None = None) -> None:
    if as_json:
        print_json(run.to_json())
    elif out.is_terminal:
        view = partial(stored_view, store, run) if store else run_view
        show_in_full(view(run, figures=Figures.of_this_user()))
    else:
        _show_in_pipe(run)


def show_in_full(view: RunView) -> None:
    for section in (_outcome(view), map(styled, view.calls), _workings(view), _caveats(view)):
        if parts := list(section):
            out.print()
            out.print(*parts, sep="\n")


def listing(working: Working) -> Grid:
    """The program, with its rows, its values and its findings each beside its line."""
    return _listing(Viewer().working(working))


def _listing(view: WorkingView) -> Grid:
    lexer = {"sql": "sql", "formula": "text"}.get(view.language, "python")
    program = printable("\n".join(line.code for line in view.lines)).expandtabs(4)
    codes = Syntax("", lexer, theme="ansi_dark").highlight(program).split("\n", allow_blank=True)
    grid = Grid.grid(padding=(0, 2))
    grid.add_column(justify="right", style="dim")
    grid.add_column(overflow="fold")
    grid.add_column(overflow="fold")
    for line, code in zip(view.lines, codes, strict=False):
        parts = [styled(text, "magenta") for text in line.rows]
        if line.result:
            parts.append(styled(f"→ {clipped(line.result, VALUE_WIDTH)}", "cyan"))
        parts += (styled(one.text, "dim") for one in line.citations)
        remark = Text("\n").join(parts)
        if line.findings:
            remark.append(" !", "bold yellow")
        if line.error:
            remark.append(" ✗", "bold red")
        score = [styled(line.score, "dim")] if line.score else []
        grid.add_row(str(line.number), code, remark, *score)
    return grid


def _show_in_pipe(run: Run) -> None:
    """Only the answer goes down the pipe."""
    view = run_view(run, max_rows=0)
    if run.answer and isinstance(run.answer.value, Table):
        print(printable(csv_text(run.answer.value).replace("\r\n", "\n")), end="")
    elif run.answer:
        print(printable(run.answer.text))
    else:
        say(f"workings: {view.cause}" if run.error else f"workings: abstained. {view.cause}")
    doubts = (finding.message for finding in view.findings)
    for line in (*view.calls, *view.notes, *doubts, *_saved_files(view)):
        say(line)


def _workings(view: RunView) -> Iterator[RenderableType]:
    if view.reasoning:
        yield styled(view.reasoning + ("\n" if view.lines else ""), "dim")
    if view.earlier_values:
        used = (clipped(str(value), 2 * VALUE_WIDTH) for value in view.earlier_values)
        yield styled(f"Earlier values: {', '.join(used)}\n", "dim")
    if view.lines and (view.question or view.language != "expression"):
        yield _listing(view)
    if view.printed:
        yield styled(f"\n{view.printed.rstrip()}", "dim")


def _outcome(view: RunView) -> Iterator[RenderableType]:
    if view.answer:
        yield from _answer(view.outcome, view.answer)
    else:
        style = "bold red" if view.status == "failed" else "bold yellow"
        yield Text.assemble((f"{view.outcome}  ", style), printable(view.cause or ""))
    if view.standing:
        yield styled(view.standing.text, "yellow" if view.standing.is_doubtful else "")
    if view.reviewed_answer:
        yield from _answer("After review", view.reviewed_answer)
    yield from map(styled, filter(None, [view.explanation, view.summary]))
    yield from map(styled, _saved_files(view))


def _answer(title: str, answer: AnswerView) -> Iterator[RenderableType]:
    if not answer.parts:
        exact = f"  ({answer.in_full[0].lower()}{answer.in_full[1:]})" if answer.in_full else ""
        yield Text.assemble(
            (f"{title}  ", "bold"), styled(answer.display, "bold green"), styled(exact, "dim")
        )
    for part in answer.parts:
        yield styled(f"{part.name or title}  ", "bold") + styled(part.text, "bold green")
        if part.table:
            yield _table(part.table)


def _table(table: TableView) -> Grid:
    caption = table.left_out and f"{table.left_out} --output saves them all."
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, caption=caption)
    for column in table.columns:
        side: JustifyMethod = "right" if column.is_numeric else "left"
        grid.add_column(styled(column.name), justify=side, overflow="fold")
    for row in table.rows:
        grid.add_row(*map(styled, row))
    return grid


def _caveats(view: RunView) -> Iterator[RenderableType]:
    if len(view.votes) > 1:
        votes = (
            f"{clipped(one.answer.display, 20) if one.answer else 'none'} by {one.strategy}"
            for one in view.votes
        )
        yield styled(f"Attempts: {', '.join(votes)}", "dim")
    if view.checks:
        marks = ((check.title.lower(), *_MARKS[check.passed]) for check in view.checks)
        yield Text("  ").join(Text(f"{sign} {title}", style) for title, sign, style in marks)
    yield from (styled(f"! {finding.text}", "yellow") for finding in view.findings)
    yield from (styled(f"Assumed: {assumption}", "yellow") for assumption in view.assumptions)
    yield from (styled(note, "dim") for note in view.notes)
    if view.looks:
        yield styled(
            f"Looks at the tables: {len(view.looks)}. `runs show --trail` has them.", "dim"
        )
    if view.examples:
        yield styled(f"Learnt from reviewed runs: {', '.join(view.examples)}", "dim")
    if view.model:
        yield styled(f"Run {view.id}, {view.model}, {', '.join(view.spent)}", "dim")


def _saved_files(view: RunView) -> list[str]:
    return [
        f"Saved {file.path}" if file.path else f"{file.name} was not saved. Use --artifacts-dir."
        for file in view.artifacts
    ]
