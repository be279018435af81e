"""One view of a run: all that people are shown of it, already in words.

The terminal, the notebook, the auditor's record, the page and the workbook only draw this. To show
something new, add a field here, and then draw it wherever it belongs.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Self

from workings.core.events import DataRead, start_of
from workings.core.execution import Artifact, Failure
from workings.core.quoting import counted
from workings.core.record import Record
from workings.core.run import Check, Look, Run, Status
from workings.core.settings import ReadOptions
from workings.core.sources import Source, TableShape, chosen_in
from workings.core.values import TABLE_ROWS_IN_TEXT
from workings.core.working import Answer
from workings.render import wording
from workings.render.figures import Figures
from workings.render.formats import units_of
from workings.render.wording import moment
from workings.render.working_view import AnswerView, ValueView, Viewer, VoteView, WorkingView, whole
from workings.store import Review, Store
from workings.store.plans import Plan, in_words
from workings.store.review import Decision
from workings.tables.profile import TableInfo

_MEANINGS = {
    "agreed": "They were made apart from each other, though they can share a misreading.",
    "unchecked": "No other attempt gave an answer to compare it with.",
    "disputed": "The answer shown has the most support. Compare the attempts before you use it.",
    "doubted": "The review found this in the program. It may be harmless, so look at the line.",
}


class StandingView(Record):
    text: str
    """With the confidence, where that has been measured for this model on such questions."""
    meaning: str
    is_doubtful: bool

    @classmethod
    def of(cls, run: Run) -> Self | None:
        if not (standing := run.standing):
            return None
        text, meaning = standing.text, _MEANINGS[standing.kind]
        if run.calibrated and run.confidence is not None:
            # A rounded 100% would promise what nothing can.
            percent = min(round(run.confidence * 100), 99)
            text += f" Confidence {percent}%."
            meaning += f" In tests of this model, about {percent} in 100 such answers were right."
        is_doubtful = standing.kind in ("disputed", "doubted") or run.status == "abstained"
        return cls(text=text, meaning=meaning, is_doubtful=is_doubtful)


class CheckView(Record):
    title: str
    passed: bool | None
    result: str
    detail: str

    @classmethod
    def of(cls, check: Check) -> Self:
        title, result = wording.CHECKS[check.name], wording.CHECK_RESULTS[check.passed]
        return cls(title=title, passed=check.passed, result=result, detail=check.detail)


class InputView(Record):
    """One input, the tables that came of it, and how it was read."""

    source: Source
    label: str
    tables: dict[str, str]
    """Their sizes, by their names."""
    options: tuple[str, ...]
    inferred: tuple[str, ...]

    @classmethod
    def of(
        cls, source: Source, tables: Sequence[TableShape | TableInfo] = (), given: str = ""
    ) -> Self:
        """`given` is its own name. A database's is its address, which has no password."""
        given = given or (source.path if "://" in (source.path or "") else None) or source.own_name
        return cls(
            source=source,
            label=given if given == source.name else f"{given}, read as {source.name}",
            tables={
                one.name: f"{counted(one.rows)}, {counted(len(one.columns), 'column')}"
                for one in tables
            },
            options=_options(source.options),
            inferred=_options(source.inferred),
        )

    def among(self, notes: Sequence[str]) -> list[str]:
        """The notes that are about how it was read."""
        openings = tuple(f"{name}: " for name in self.tables)
        return [note for note in notes if note.startswith(openings)]


class ReviewView(Record):
    decision: Decision
    accepts: bool
    """Whether one of the run's own answers stands."""
    correction: str | None
    verdict: str
    stamp: str
    """For beside the answer."""
    text: str
    """All of it, with who decided and when."""

    @classmethod
    def of(cls, review: Review) -> Self:
        decided = wording.VERDICTS[review.decision]
        correction = review.answer if review.decision == "correct" else None
        verdict, stamp = decided, decided if review.accepts_a_working else f"{decided} in review"
        if review.candidate is not None:
            verdict, stamp = f"{decided} to a rival's answer", "Chosen in review"
        elif correction:
            verdict = f"{decided} to {correction}"
        by = f" by {review.reviewer}" if review.reviewer else ""
        sentences = (
            f"{decided}{by}, {moment(review.created)}.",
            correction and f"The right answer is {correction}.",
            review.note,
        )
        return cls(
            decision=review.decision,
            accepts=review.accepts_a_working,
            correction=correction,
            verdict=verdict,
            stamp=stamp,
            text=" ".join(filter(None, sentences)),
        )


class RunView(WorkingView):
    id: str
    question: str | None
    context: tuple[str, ...]
    inputs: tuple[InputView, ...]
    follows: str | None
    earlier_values: tuple[ValueView, ...]

    status: Status
    outcome: str
    """`Answer`, `Failed` or `Abstained`."""
    headline: str | None
    """Says at more length that there is no answer."""
    cause: str | None
    needs: str | None
    """The fact for want of which it abstained."""
    leading_answer: AnswerView | None
    """The one that was ahead when it abstained."""
    reviewed_answer: AnswerView | None
    """The one that stands after a review, where that is another."""
    explanation: str | None
    artifacts: tuple[Artifact, ...]

    looks: tuple[Look, ...]
    reasoning: str | None
    printed: str | None
    standing: StandingView | None
    checks: tuple[CheckView, ...]
    votes: tuple[VoteView, ...]
    assumptions: tuple[str, ...]
    calls: tuple[str, ...]
    """What has become of each call to a tool with effects."""
    notes: tuple[str, ...]
    examples: tuple[str, ...]
    review: ReviewView | None

    model: str | None
    created: str
    spent: tuple[str, ...]
    """Model calls, their cost, and time."""

    @property
    def other_notes(self) -> list[str]:
        """Those that are not about how an input was read."""
        return [note for note in self.notes if not any(one.among([note]) for one in self.inputs)]


def run_view(
    run: Run,
    *,
    inputs: Sequence[InputView] = (),
    context: Sequence[str] = (),
    review: Review | None = None,
    plan: Plan | None = None,
    reviewed_answer: Answer | None = None,
    max_rows: int = TABLE_ROWS_IN_TEXT,
    word_note: Callable[[str], str] = str,
    figures: Figures | None = None,
) -> RunView:
    """The view of a run, with whatever else is known of it.

    Its tables have `max_rows` at most. `word_note` says how to change a setting on this surface.
    """
    units = units_of(one.source for one in inputs)
    viewer = Viewer(units, max_rows, figures or Figures(), run.question or "")
    leader, printed = run.leading_candidate, run.output.strip()
    needs = leader.needs if leader and run.status == "abstained" else None
    chosen = run.leader if run.answer else None
    headlines = {"failed": "No answer", "abstained": "Not sure enough to say"}
    return RunView(
        **dict(viewer.working(run)),
        id=run.id,
        question=run.question,
        context=context,
        inputs=inputs,
        follows=run.follows,
        earlier_values=map(ValueView.of, run.earlier_values),
        status=run.status,
        outcome="Answer" if run.answer else run.status.capitalize(),
        headline="A fact is missing" if needs else headlines.get(run.status),
        cause=None if run.answer else _with_line(run.error) if run.error else run.reason,
        needs=needs,
        leading_answer=None if run.answer else viewer.answer(run.leading_answer, run),
        reviewed_answer=viewer.answer(reviewed_answer, run),
        explanation=run.explanation,
        artifacts=run.artifacts,
        looks=run.looks,
        reasoning=leader.reasoning if leader and leader.reasoning != run.explanation else None,
        printed=None if printed in ("", run.answer and run.answer.text) else run.output,
        standing=StandingView.of(run),
        checks=map(CheckView.of, run.report),
        votes=[viewer.vote(one, is_chosen=at == chosen) for at, one in enumerate(run.candidates)],
        assumptions=run.assumptions,
        calls=_calls(plan or Plan.of(run, (), None)),
        notes=_notes(run, word_note),
        examples=run.examples,
        review=review and ReviewView.of(review),
        model=run.model,
        created=moment(run.created),
        spent=_spent(run),
    )


def stored_view(
    store: Store,
    run: Run,
    settled: Run,
    max_rows: int = TABLE_ROWS_IN_TEXT,
    figures: Figures | None = None,
) -> RunView:
    """A run as it ended, with what its trail holds. `settled` is the run after any review."""
    events = store.events(run.id)
    inputs = [
        InputView.of(source, [table for table in event.tables if table.source == number])
        for event in events
        if isinstance(event, DataRead)
        for number, source in enumerate(event.sources)
    ]
    own, now = run.leading_answer, settled.answer
    return run_view(
        run.but(artifacts=tuple(_with_content(store, run.id, one) for one in run.artifacts)),
        inputs=inputs,
        context=start_of(events).context,
        review=store.review(run.id),
        plan=store.plan(settled),
        reviewed_answer=now if now and not (own and whole(own) == whole(now)) else None,
        max_rows=max_rows,
        figures=figures,
    )


def _notes(run: Run, word: Callable[[str], str]) -> Iterator[str]:
    # The text alone has lost its terms, which `word` needs.
    with_terms = {str(note): str(note) for note in run.note_details}
    yield from (word(with_terms.get(text, text)) for text in run.notes)
    if run.functions:
        yield f"It calls approved functions: {', '.join(run.functions)}."


def _calls(plan: Plan) -> Iterator[str]:
    yield from map(in_words, plan.calls)
    # Calls that were made for another program or run are named only there.
    if plan.obstacle and not plan.is_own:
        yield plan.obstacle


def _with_line(error: Failure) -> str:
    return wording.failure(error) + f" (line {error.line})" * bool(error.line)


def _spent(run: Run) -> list[str]:
    calls, price = run.usage.calls, run.usage.cost != 0 and wording.cost_text(run.usage)
    spent = (calls and counted(calls, "call"), calls and price, f"{run.seconds:.1f} s")
    return [str(part) for part in spent if part]


def _options(options: ReadOptions) -> list[str]:
    chosen = chosen_in(options).items()
    values = ((name, one) for name, v in chosen for one in (v if isinstance(v, tuple) else [v]))
    return [f"{name.replace('_', ' ')}: {value}" for name, value in values]


def _with_content(store: Store, run_id: str, artifact: Artifact) -> Artifact:
    with suppress(OSError):
        return artifact.but(content=store.artifact_path(run_id, artifact.name).read_bytes())
    return artifact
