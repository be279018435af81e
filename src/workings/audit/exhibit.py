"""One run's part of the page."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from workings.audit.html import Html, bullets, facts, grid, joined, section, tag, value_html
from workings.core.dataset import Source, chosen_in
from workings.core.events import DataRead, start_of
from workings.core.execution import Artifact
from workings.core.row_steps import rows
from workings.core.run import Run
from workings.core.settings import ReadOptions
from workings.core.table_profile import TableInfo
from workings.core.table_shape import TableShape
from workings.core.values import Table, text_form
from workings.recipes.result import Origin
from workings.store import Review, Store

VALUE_CHARACTERS = 160
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
_VERDICTS = {"approve": "Approved", "correct": "Corrected", "reject": "Rejected"}
_VOTES = {"for": "for", "near": "nearly the same", "against": "against", "none": "no answer"}
_MARKS = {True: "passed", False: "did not pass", None: "does not apply"}


@dataclass(frozen=True)
class Reading:
    """One input, and the tables that came of it."""

    source: Source
    tables: Sequence[TableShape | TableInfo]
    given: str = ""
    """Its own name, where programs know it by another."""

    def html(self, notes: Sequence[str]) -> Html:
        source, is_renamed = self.source, self.given not in ("", self.source.name)
        sizes = (f"{t.name}: {rows(t.rows)}, {rows(len(t.columns), 'column')}" for t in self.tables)
        return facts(
            {
                "Name": f"{self.given}, read as {source.name}" if is_renamed else source.name,
                "SHA-256": tag("code", source.sha256),
                "Tables": "\n".join(sizes),
                "Options given": _options(source.options),
                "Worked out": _options(source.inferred),
                "Decisions": bullets(filter(self.explains, notes)),
            }
        )

    def explains(self, note: str) -> bool:
        return note.startswith(tuple(f"{table.name}: " for table in self.tables))


@dataclass(frozen=True)
class Exhibit:
    run: Run
    inputs: Sequence[Reading]
    review: Review | None = None
    origin: Origin | None = None
    context: Sequence[str] = ()

    @classmethod
    def stored(cls, store: Store, run: Run) -> Self:
        events = store.events(run.id)
        inputs = [
            Reading(source, [t for t in event.tables if t.source == number], _origin_of(source))
            for event in events
            if isinstance(event, DataRead)
            for number, source in enumerate(event.sources)
        ]
        files = tuple(_with_content(store, run.id, artifact) for artifact in run.artifacts)
        context = start_of(events).context
        return cls(run.but(artifacts=files), inputs, store.review(run.id), None, context)

    def html(self, heading: str) -> Html:
        run = self.run
        findings = [_on_line(one.line, f"{one.message} ({one.code})") for one in run.findings]
        notes = [n for n in run.notes if not any(read.explains(n) for read in self.inputs)]
        report = (f"{c.name.replace('-', ' ')}: {_MARKS[c.passed]}. {c.detail}" for c in run.report)
        return tag(
            "article",
            tag(heading, run.question or "A program, run with no model"),
            *self._outcome(),
            facts(self._facts()),
            section("Context", *(tag("pre", document) for document in self.context)),
            section("Assumptions", bullets(run.assumptions)),
            section("Inputs", *(read.html(run.notes) for read in self.inputs)),
            section("Program", _listing(run) if run.program else None),
            section("Row steps", bullets(_on_line(one.line, one.text) for one in run.row_steps)),
            section("Printed", tag("pre", run.output) if run.output.strip() else None),
            section("Findings", bullets(findings, "warning") or tag("p", "None.")),
            section("Checks", bullets(report)),
            section("Votes", *_votes(run)),
            section("Notes", bullets(notes)),
        )

    def _outcome(self) -> Iterator[str]:
        run, answer = self.run, self.run.answer
        if self.review and self.review.decision != "approve":
            yield tag("p", f"{_VERDICTS[self.review.decision]} in review.", kind="warning")
        if answer is None:
            cause = _on_line(run.error.line, run.error.message) if run.error else run.reason
            yield tag("p", f"{run.status.capitalize()}. {cause or ''}", kind="warning")
        if answer is None and (answer := run.leading_answer):
            yield tag("p", "The answer that was ahead:")
        if answer:
            yield value_html(answer.value, answer.display)
        yield from (tag("p", text) for text in (answer and answer.in_full, run.explanation) if text)
        yield from map(_picture, run.artifacts)

    def _facts(self) -> dict[str, str | None]:
        run = self.run
        fit = "calibrated" if run.calibrated else "not calibrated for this model"
        return {
            "Reviewer's verdict": _verdict(self.review),
            "Confidence": None if run.confidence is None else f"{run.confidence:.0%}, {fit}",
            "Run": f"{run.id}, {moment(run.created)}",
            "Model": run.model or "None was asked.",
            "Saved from": _origin(self.origin) if self.origin else None,
            "Follows": run.follows and f"run {run.follows}, whose variables it could use",
        }


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M %Z}"


def _verdict(review: Review | None) -> str:
    if review is None:
        return "Not reviewed."
    correction = f" The right answer is {review.answer}." * (review.decision == "correct")
    decided = f"{_VERDICTS[review.decision]}, {moment(review.created)}.{correction}"
    return f"{decided} {review.note or ''}".strip()


def _origin(origin: Origin) -> str:
    model = f", by {origin.model}" if origin.model else ""
    edited = " The recipe's program or its values differ from that run's." * origin.differs
    return f"Run {origin.run_id}{model}. {_verdict(origin.review)}{edited}"


def _listing(run: Run) -> Html:
    def remarks(line: int) -> str:
        steps = (step for step in run.steps if step.line == line)
        values = (
            f"{step.name} = a table"
            if isinstance(step.value, Table)
            else f"{step.name} = {_shortened(text_form(step.value))}"
            for step in steps
        )
        return "\n".join(filter(None, [*run.rows_on(line), *values, run.score_on(line)]))

    lines = enumerate((run.program or "").split("\n"), 1)
    listed = ((str(number), line, remarks(number)) for number, line in lines)
    return grid(("Line", "Code", "Rows and values"), listed, ("line", "code", "remark"))


def _votes(run: Run) -> Iterator[str]:
    if not run.candidates:
        return
    candidates = run.candidates if any(c.vote for c in run.candidates) else run.voters
    listed = (
        (
            one.strategy,
            one.model,
            _shortened(
                one.answer.display if one.answer else one.error.message if one.error else ""
            ),
            _VOTES[one.vote] if one.vote else "not counted",
        )
        for one in candidates
    )
    yield grid(("Strategy", "Model", "Answer", "Vote"), listed, [""] * 4)
    others = {one.program: one for one in candidates if one.program not in (None, run.program)}
    for program, one in others.items():
        yield joined([tag("h4", f"Another program, by {one.strategy}"), tag("pre", program)])


def _picture(artifact: Artifact) -> Html:
    if not (artifact.content and artifact.media_type in _IMAGES):
        return tag("p", f"The program also made {artifact.name}.", kind="quiet")
    # As an image's source, an SVG's scripts do not run.
    source = f"data:{artifact.media_type};base64,{b64encode(artifact.content).decode()}"
    return Html(f'<img alt="{joined([artifact.name])}" src="{source}">')


def _with_content(store: Store, run_id: str, artifact: Artifact) -> Artifact:
    with suppress(OSError):
        return artifact.but(content=store.artifact_path(run_id, artifact.name).read_bytes())
    return artifact


def _origin_of(source: Source) -> str:
    """A file's own name, or a database's address, which has no password."""
    return source.path if source.path and "://" in source.path else source.own_name


def _options(options: ReadOptions) -> str:
    chosen = chosen_in(options).items()
    values = ((name, one) for name, v in chosen for one in (v if isinstance(v, tuple) else [v]))
    return "\n".join(f"{name.replace('_', ' ')}: {value}" for name, value in values)


def _on_line(line: int | None, text: str) -> str:
    return f"Line {line}: {text}" if line else text


def _shortened(text: str) -> str:
    return text if len(text) <= VALUE_CHARACTERS else f"{text[:VALUE_CHARACTERS]}…"
