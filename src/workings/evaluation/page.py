"""A report as one HTML file, which loads nothing and runs nothing."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from workings.core.values import text_form
from workings.evaluation.charts import COLOURS, accuracy_chart, coverage_chart
from workings.evaluation.figures import figures
from workings.evaluation.report import Report
from workings.evaluation.result import Result

PAGE_OPENING = '<!doctype html>\n<html lang="en">\n<meta name="generator" content="workings eval">'
SHOWN_CHARACTERS = 5000


def render_page(report: Report) -> str:
    charts = {"Accuracy, with its 95% interval": accuracy_chart(report.summaries)}
    if any(summary.trust for summary in report.summaries):
        charts["Accuracy against coverage"] = coverage_chart(report.summaries)
    drawn = "".join(f"<section><h2>{title}</h2>{svg}</section>" for title, svg in charts.items())
    return f"""{PAGE_OPENING}
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(report.task)}: Workings evaluation</title>
<style>{files(__package__).joinpath("page.css").read_text(encoding="utf-8")}</style>
<h1>{escape(report.task)}</h1>
<div class="charts">{drawn}</div>
<h2>Figures</h2>
<div class="figures">{_table(report)}</div>
{"".join(map(_misses, report.results))}
</html>
"""


def _table(report: Report) -> str:
    heads = "".join(
        f'<th scope="col"><span class="c{place % COLOURS}">■</span> {escape(summary.setup)}</th>'
        for place, summary in enumerate(report.summaries)
    )
    rows = "\n".join(
        f'<tr><th scope="row">{escape(name)}</th>'
        f"{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
        for name, cells in figures(report).items()
    )
    return f"<table><thead><tr><td></td>{heads}</tr></thead><tbody>{rows}</tbody></table>"


def _misses(results: Sequence[Result]) -> str:
    missed = [result for result in results if result.grade != "correct"]
    heading = f"<h2>{len(missed):,} not right with {escape(results[0].setup)}</h2>\n"
    return heading + "\n".join(map(_miss, missed))


def _miss(result: Result) -> str:
    run, answer = result.run, result.run.leading_answer
    leader = run.leading_candidate
    facts = {
        "Question": run.question,
        "Target": "No answer" if result.should_abstain else text_form(result.target),
        "Answer": answer and answer.text,
        "Confidence": None if run.confidence is None else f"{run.confidence:.2f}",
        "Cause": f"{run.error.kind}: {run.error.message}" if run.error else run.reason,
        "Findings": "\n".join(finding.message for finding in run.findings),
        "Reasoning": leader and leader.reasoning,
    }
    listed = "".join(
        f"<dt>{name}</dt><dd>{escape(text[:SHOWN_CHARACTERS])}</dd>"
        for name, text in facts.items()
        if text
    )
    if run.program:
        listed += f"<dt>Program</dt><dd><pre>{escape(run.program)}</pre></dd>"
    title = escape(f"{result.input_id}. {run.question or ''}"[:200])
    return (
        f'<details><summary><span class="grade">{result.grade}</span> {title}</summary>'
        f"<dl>{listed}</dl></details>"
    )
