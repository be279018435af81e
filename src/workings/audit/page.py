"""The whole page, for stored runs or for a recipe's run."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from importlib.resources import files

from workings.audit.exhibit import Exhibit, Reading, moment
from workings.audit.html import Html, bullets, facts, grid, joined, section, tag
from workings.core.run import Run
from workings.recipes import RecipeAnswer, RecipeRun
from workings.recipes.figures import figures_of, in_words
from workings.store import Store

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def runs_page(
    store: Store, run_ids: Sequence[str], shown: Callable[[Run], Run] = lambda run: run
) -> str:
    """`shown` takes out of each run what its reader is not to see."""
    exhibits = [Exhibit.stored(store, shown(store.get(run_id))) for run_id in run_ids]
    title = f"Record of {', '.join(exhibit.run.id for exhibit in exhibits)}"
    return _page(title, [exhibit.html("h1") for exhibit in exhibits])


def recipe_page(result: RecipeRun, title: str) -> str:
    about: dict[str, str | None] = {
        "Run": f"{moment(result.created)}, with no model",
        "Data": "\n".join(read.given for read in result.inputs),
        "Parameters": "\n".join(f"{name} = {value}" for name, value in result.parameters.items()),
    }
    heads = ("Question", "Figure", "This run", "Last run", "Change")
    rows = (row for run in result.runs for row in _figure_rows(run))
    drift = bullets((one.message for one in result.drift), "warning")
    summary = [
        tag("h1", title),
        facts(about),
        section("Figures", grid(heads, rows, ("", "", "figure", "figure", "figure"))),
        section("Drift", drift or tag("p", "None.")),
        section("Checks that passed", bullets(check.title for check in result.checks)),
    ]
    exhibits = (
        Exhibit(
            run,
            [Reading(one.source, one.tables, one.given) for one in result.inputs_of(run)],
            origin=run.origin,
        )
        for run in (*result.runs, *result.checks)
    )
    return _page(title, [*summary, *(exhibit.html("h2") for exhibit in exhibits)])


def _figure_rows(run: RecipeAnswer) -> list[tuple[str, ...]]:
    before = run.previous
    last = f"\nLast run: {before.run_id}, {moment(before.created)}" if before else ""
    question = joined([run.title, tag("span", last, kind="quiet")])
    absent = "" if run.answer else run.status
    return [
        ("" if at else question, label, now or absent, *compared)
        for at, (label, now, *compared) in enumerate(in_words(figures_of(run)))
    ]


def _page(title: str, parts: Sequence[Html]) -> str:
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
{tag("title", title)}
<style>{files(__package__).joinpath("page.css").read_text(encoding="utf-8")}</style>
{joined(parts)}
{tag("footer", f"Written by Workings {version('workings')}.", kind="quiet")}
</html>
"""
