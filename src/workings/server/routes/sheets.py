"""The page's routes for one run: its view, what can be done with it next, and its live events."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.sse import format_sse_event

from workings.core.errors import InputError
from workings.core.events import (
    DataRead,
    Event,
    Executed,
    Progress,
    Prompted,
    Proposed,
    Retrying,
    Started,
    Token,
    sources_in,
    start_of,
)
from workings.core.record import Record
from workings.core.row_steps import RowStep
from workings.core.run import Run, Status
from workings.core.source_rows import steps_with_rows
from workings.core.sources import Source
from workings.core.working import Working
from workings.languages import language_of
from workings.render.figures import Figures
from workings.render.formats import units_of
from workings.render.view import InputView, RunView, run_view
from workings.render.working_view import Viewer, VoteView, WorkingView, whole
from workings.server.delivery import EVENT_STREAM, WatchDelivery
from workings.server.jobs import MakeRun
from workings.server.public import PublicResponse, public, public_json
from workings.server.service import HeldRunId, Served, Service
from workings.server.wording import figures_for, in_page_words
from workings.solver.documents import recorded
from workings.solver.session import can_be_followed
from workings.store import Review, RunSummary, Store
from workings.store.summaries import Relation, in_a_line
from workings.strategies.steps import OUTPUT

MAX_ROWS = 200

router = APIRouter(tags=["runs"])


class SentBack(Record):
    """An attempt that was sent back to the model for repair."""

    working: WorkingView | None
    """None where the reply held no program that could run."""
    reply: str
    message: str
    """What the model was told."""


class Attempt(Record):
    """What the page needs of a candidate, besides its vote."""

    sent_back: tuple[SentBack, ...]
    same_as: int
    """The first candidate with the very same answer."""
    has_calls: bool


class LiveEvent(Record):
    """One of a run's events, with the view of any program or candidate in it."""

    type: str
    event: Progress | Token | Retrying | None = None
    working: WorkingView | None = None
    vote: VoteView | None = None


class InputFile(Record):
    name: str
    source: Source
    upload_id: str | None
    """That of an upload with the same content, if the server holds one."""


class OriginalRun(Record):
    id: str
    relation: Relation
    brief: str | None = None
    is_same: bool = False
    is_deleted: bool = False
    is_overruled: bool = False
    """Whether a reviewer found its program's answer wrong."""


class RunPage(Record):
    id: str
    status: Status | Literal["running", "unfinished"]
    """After any review that accepted an answer."""
    question: str | None
    context: tuple[str, ...]
    document_names: tuple[str, ...] = ()
    files: tuple[InputFile, ...]
    view: RunView | None = None
    row_steps: dict[int, RowStep] | None = None
    """Those whose source rows can be listed, by number. None if the run can have no source rows."""
    attempts: tuple[Attempt, ...] = ()
    review: Review | None = None
    has_effects: bool = False
    schema_only: bool = False
    leader: int | None = None
    """The candidate whose answer stands."""
    own_leader: int | None = None
    """The candidate that won the vote, whichever a reviewer chose."""
    original: OriginalRun | None = None
    retry: RunSummary | None = None
    """The newest run that asked its question again."""
    earlier: tuple[RunSummary, ...] = ()
    """The turns that it builds on, oldest first."""
    can_be_followed: bool = False
    kept_context: tuple[str, ...] = ()
    """What a follow-up keeps: its own context, or the last turn's if it cannot be followed."""


@router.get("/v1/runs/{run_id}/sheet", response_model=RunPage)
def get_sheet(run_id: HeldRunId, request: Request, service: Served) -> Response:
    """Show a run as the page does, finished or not. Experimental: its fields may change."""
    return PublicResponse(_run_page(run_id, service, figures_for(request.scope)))


def _typed(started: Started) -> tuple[str, ...]:
    """A follow-up keeps the files' texts too, but they do not belong in the box for rules."""
    return tuple(one.text for one in recorded(started) if not one.name)


def _run_page(run_id: str, service: Service, figures: Figures) -> RunPage:
    store, job = service.solver.store, service.jobs.get(run_id)
    is_running = job and job.is_running
    summary = store.summary(run_id) if service.solver.settings.store else None
    events = list(job.events) if job else store.events(run_id)
    held = job.run if job else None
    run = store.get(run_id) if summary and summary.status != "unfinished" else held
    started, sources = start_of(events), sources_in(events)
    review = summary.review if summary else None
    settled = store.settled(run_id) if run and review else run
    sheet = RunPage(
        id=run_id,
        status=settled.status if settled else "running" if is_running else "unfinished",
        question=started.question,
        context=started.context,
        document_names=started.document_names,
        schema_only=bool(started.settings.get("schema_only")),
        files=tuple(
            InputFile(name=one.own_name, source=one, upload_id=service.upload_like(one))
            for one in sources
        ),
        original=_original(summary, store) if summary else None,
        retry=store.retry_of(run_id) if summary else None,
        earlier=tuple(store.turns_up_to(summary.follows or started.follows) if summary else ()),
    )
    if sheet.earlier:
        sheet = sheet.but(kept_context=_typed(start_of(store.events(sheet.earlier[-1].id))))
    if not (run and settled):
        return sheet
    if summary and can_be_followed(settled, review):
        sheet = sheet.but(can_be_followed=True, kept_context=_typed(started))
    inputs = [InputView.of(source.but(path=None)) for source in sources]
    shown = public(settled, for_page=True)
    has_rows = summary and sources and language_of(settled.language).follows_rows
    return sheet.but(
        row_steps=steps_with_rows(settled.row_steps) if has_rows else None,
        view=run_view(
            shown,
            inputs=inputs,
            review=review,
            max_rows=MAX_ROWS,
            word_note=in_page_words,
            figures=figures,
        ),
        attempts=tuple(_attempts(run, events)),
        review=review,
        has_effects=bool(settled.effects),
        leader=settled.leader,
        own_leader=run.leader,
    )


@router.get(
    "/v1/runs/{run_id}/sheet/live",
    response_class=Response,
    responses={200: {"content": {EVENT_STREAM: {}}}},
)
async def watch_sheet(run_id: HeldRunId, request: Request, service: Served) -> Response:
    """Stream a run in the background as the page shows it. Experimental: its fields may change."""
    if not (job := service.jobs.get(run_id)):
        return Response(media_type=EVENT_STREAM)
    question = start_of(job.events).question or ""
    viewer = Viewer(max_rows=MAX_ROWS, figures=figures_for(request.scope), question=question)
    return _PageStream(service, job.watch, viewer)


class _PageStream(WatchDelivery):
    def __init__(self, service: Service, work: MakeRun, viewer: Viewer) -> None:
        super().__init__(service, work)
        self._viewer = viewer

    def _frame(self, event: Event) -> bytes:
        live = LiveEvent(type=event.type)
        match event := public(event, for_page=True):
            case Progress() | Token() | Retrying():
                live = live.but(event=event)
            case DataRead(sources=sources):
                self._viewer = replace(self._viewer, units=units_of(sources))
            case Executed(program=program, language=language, outcome=outcome):
                ran = Working(
                    program=program, language=language, steps=outcome.steps, error=outcome.error
                )
                live = live.but(working=self._viewer.working(ran))
            case Proposed(candidate=candidate):
                live = live.but(vote=self._viewer.vote(candidate))
        return format_sse_event(event=event.type, data_str=public_json(live))


def _attempts(run: Run, events: Sequence[Event]) -> Iterator[Attempt]:
    sent_back = _sent_back(events)
    answers = [one.answer and whole(one.answer) for one in run.candidates]
    for candidate, answer in zip(run.candidates, answers, strict=True):
        yield Attempt(
            sent_back=next(sent_back, ()),
            same_as=answers.index(answer),
            has_calls=bool(candidate.deferred_calls),
        )


def _sent_back(events: Sequence[Event]) -> Iterator[tuple[SentBack, ...]]:
    """Those of each candidate in turn."""
    found, ran = list[SentBack](), None
    for event in events:
        match event:
            case Executed(program=program, language=language):
                ran = Working(program=program, language=language)
            case Prompted(request=request):
                turns = request.messages[request.prefix :]
                if len(turns) > 2 and not turns[-1].content.startswith(OUTPUT):
                    reply, told = (turn.content for turn in turns[-2:])
                    working = ran and Viewer().working(ran)
                    found.append(SentBack(working=working, reply=reply, message=told))
                ran = None
            case Proposed(candidate=candidate):
                yield tuple(found[: candidate.repairs])
                found = []


def _original(summary: RunSummary, store: Store) -> OriginalRun | None:
    if not (summary.original_id and summary.relation):
        return None
    original = OriginalRun(id=summary.original_id, relation=summary.relation)
    try:
        known = store.summary(original.id)
    except InputError:
        return original.but(is_deleted=True)
    before = store.settled(original.id).leading_answer if known.status != "unfinished" else None
    return original.but(
        brief=before and in_a_line(before),
        is_same=bool(summary.matches),
        is_overruled=bool(known.review and not known.review.accepts_a_working),
    )
