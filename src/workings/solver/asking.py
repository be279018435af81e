"""One question's path: read its data, gather candidates until the vote is settled, and store it."""

import asyncio
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from workings.core.bulk import off_loop
from workings.core.errors import BudgetError, DeclinedError, InputError, ModelError
from workings.core.events import Notice
from workings.core.execution import Failure, SandboxBackend
from workings.core.model import Message
from workings.core.notes import advice, sentences
from workings.core.protocols import Model
from workings.core.run import Candidate, Run
from workings.core.values import Table, Value, is_number, plain_form
from workings.models import context_window
from workings.prompts.pack import load_pack
from workings.prompts.replies import read_prose
from workings.review import Agreement, build_report, checked_commentary, load_calibration
from workings.review.commentary import to_explain
from workings.review.equality import as_float
from workings.review.mentions import find_mentions
from workings.sandbox import Rehearsal, Toolbox
from workings.solver.call import Call, Parts, definitions_for, is_empty
from workings.solver.documents import by_name, fitted, tokens
from workings.solver.effects import calls_made, with_agreed_calls
from workings.solver.functions import functions_used
from workings.solver.learning import precedents
from workings.solver.panel import Panel
from workings.solver.recording import Original, Turn
from workings.solver.session import SessionState, earlier_values
from workings.solver.vote import Ballot, Verdict, in_units
from workings.store import ReplyCache, Trail
from workings.strategies import Question
from workings.strategies.executor import Executor
from workings.strategies.metered_model import Budget, MeteredModel
from workings.strategies.running import Workplace

ALWAYS_FITS = 2_000

Address = tuple[Model, str | None]
"""A model, with the URL that its cached replies are kept under."""


async def ask(
    text: str,
    call: Call,
    parts: Parts,
    session: SessionState | None = None,
    original: Original | None = None,
) -> Run:
    # A wrong call is refused before anything is read, stored or paid for.
    if session and not is_empty(call.data):
        raise InputError("A session's data is given once, to `Solver.session`.")
    call = session.continuing(call) if session else call
    question, settings = call.question(text), call.settings
    models, sandbox = parts.models(call), parts.sandbox(settings)
    trail = Trail(parts.store, settings, call.on_event)
    toolbox = call.toolbox(trail)
    question = replace(question, earlier=session.begin_turn(trail.emit) if session else ())
    question, on_documents = await _with_documents(question, call, parts)

    effects = sorted(toolbox.with_effects) * settings.effects
    async with trail.recording(text, **question.recorded, effects=effects, original=original):
        for note in on_documents:
            trail.emit(Notice(message=note))
        given = await session.dataset() if session else call.data
        async with parts.loaded(given, settings, trail.emit) as data:
            for note in original.differences(data) if original else ():
                trail.emit(Notice(message=note))
            question = replace(
                question, data=data, tools=Rehearsal(toolbox) if call.tools else None
            )
            question = await _informed(question, call, parts)
            run = await _Asking(question, call, sandbox, trail, session).run(*models)
        run = await off_loop(_as_allowed, run, question, call, toolbox, trail, sandbox.name)
        async with calls_made(run, call, toolbox, trail, question.returns) as run:
            if session:
                tools = question.tools and Rehearsal(toolbox, run.effects or run.deferred_calls)
                await session.keep(Turn(run, tools, clock=trail.clock), settings)
            answer = run.leading_answer
            matches = await original.is_matched_by(answer, sandbox) if original else None
            return await trail.finish(run, matches=matches)


@dataclass
class _Asking:
    question: Question
    call: Call
    sandbox: SandboxBackend
    trail: Trail
    session: SessionState | None

    def __post_init__(self) -> None:
        question, settings = self.question, self.call.settings
        self._budget = Budget(settings)
        place = Workplace(
            settings,
            self.sandbox,
            question.data,
            question,
            self.session,
            self.trail.emit,
            self.trail.clock,
        )
        seed = secrets.randbits(31) if settings.seed is None else settings.seed
        executor = Executor(question, place, seed, self.sandbox.modules, self.call.approve)
        self._panel = Panel(executor, self.call.judge)

    async def run(self, models: Sequence[Address], fallback: Address | None) -> Run:
        self.sandbox.warm(scientific=bool(self.question.data))
        try:
            with self._budget.deadline():
                voting = (
                    self._vote_or_fall_back(models, fallback) if fallback else self._vote(models)
                )
                verdict = await voting
            run = await self._conclude(verdict)
        except (BudgetError, DeclinedError) as error:
            run = Run.failed(error.kind, str(error), candidates=tuple(self._panel.made))
        return run.but(looks=tuple(filter(None, self._panel.executor.looks.values())))

    async def _vote(self, models: Sequence[Address]) -> Verdict:
        panel, reviewer = self._panel, self.question.reviewer
        policy = panel.seat([self._metered(*model) for model in models])
        ballot, spent = Ballot(Agreement(reviewer, self.sandbox), policy), None
        while panel.can_go_on(ballot.candidates, spent) and (
            n := await ballot.think(ballot.needed)
        ):
            try:
                for candidate in await panel.ask(n, ballot.candidates):
                    await ballot.add(candidate)
                    panel.made.append(candidate)
            except BudgetError as error:
                spent = error
        # A fit is for one model. The embedded one knows its own name only now that it has loaded.
        fit = load_calibration(models[0][0].name) if len(models) == 1 else None
        if fit and reviewer.kind in fit.kinds:
            return await ballot.think(lambda: ballot.verdict(fit))
        return await ballot.think(ballot.verdict)

    async def _vote_or_fall_back(self, models: Sequence[Address], fallback: Address) -> Verdict:
        first: Verdict | None = None
        try:
            first = await self._vote(models)
            if first.status == "answered" or first.winner.needs:
                return first
            cause = first.reason or "No attempt gave an answer."
        except ModelError as error:
            cause = str(error)
        self._note(sentences(f"{fallback[0].name} took over from {models[0][0].name}.", cause))
        try:
            second = await self._vote([fallback])
        except (BudgetError, ModelError) as error:
            if first is None:
                raise
            self._note(advice("The fallback model gave no answer. {}", error))
            return first
        return first if first and second.status == "failed" else second

    async def _conclude(self, verdict: Verdict) -> Run:
        winner, candidates = verdict.winner, self._panel.made
        model, traits = self._panel.makers[id(winner)]
        ran_here = traits.sandboxed or winner.seed is not None
        report = partial(build_report, sandbox=self.sandbox.name if ran_here else None)
        run = Run.of(
            winner,
            status=verdict.status,
            confidence=verdict.confidence,
            calibrated=verdict.calibrated,
            question_kind=self.question.reviewer.kind,
            evidence=verdict.evidence,
            reason=verdict.reason,
            report=await off_loop(report, winner, self.question.reviewer),
            candidates=tuple(verdict.counted(candidates)),
            leader=candidates.index(winner),
            notes=verdict.notes,
            model=model.name,
        )
        if (
            run := await off_loop(_held_if_large, run, self.call.settings.review_above)
        ).status != "answered":
            return run
        said = winner.reasoning if traits.explains else await self._explanation(winner, model)
        return run.but(explanation=said)

    async def _explanation(self, winner: Candidate, model: MeteredModel) -> str | None:
        """The answer in words, with its figures filled in from the run."""
        question, settings = self.question, self.call.settings
        if not (winner.answer and (settings.explain or (question.data and question.asks_why))):
            return None
        if settings.schema_only and question.data:
            self._note(
                advice(
                    "There is no explanation, since {--schema-only} keeps values from the model."
                )
            )
            return None
        turn = Message(role="user", content=await off_loop(to_explain, question.text, winner))
        try:
            text = read_prose(await model.reply(load_pack("explanation"), [turn]))
        except (BudgetError, ModelError) as error:
            self._note(advice("There is no explanation. {}", error))
            return None
        if isinstance(text, Failure):
            self._note(advice("There is no explanation. {}", text.message))
            return None
        said = await off_loop(checked_commentary, text, question.text, winner)
        if said.notice:
            self._note(said.notice)
        return said.text

    def _metered(self, model: Model, base_url: str | None) -> MeteredModel:
        settings = self.call.settings
        store = self.trail.store if settings.cache else None
        cache = ReplyCache(store, self.trail.run_id, base_url) if store else None
        return MeteredModel(model, settings, self._budget, self.trail.emit, cache)

    def _note(self, message: str) -> None:
        self.trail.emit(Notice(message=message))


async def _with_documents(
    question: Question, call: Call, parts: Parts
) -> tuple[Question, list[str]]:
    """With as much of them as every model has room for, and notes on what that was."""
    if not (documents := by_name(await parts.documents(call))):
        return question, []
    window = call.settings.context_window
    # Looking a model up takes time, and a few rules fit in any.
    if window is None and sum(map(tokens, documents.values())) > ALWAYS_FITS:
        voters, fallback = parts.models(call)
        known = (context_window(model) for model, _ in [*voters, *filter(None, [fallback])])
        window = min(filter(None, known), default=None)
    # "And in March?" is about whatever the question before it was.
    asked = " ".join([question.text, *(run.question or "" for run in question.earlier[-1:])])
    sent, notes = await off_loop(fitted, documents, asked, window)
    return replace(question, documents=sent), notes


async def _informed(question: Question, call: Call, parts: Parts) -> Question:
    """With the user's definitions, and under `--learn` the reviewed runs that are like it."""
    settings, sources = call.settings, question.data.sources if question.data else ()
    question = replace(question, definitions=definitions_for(settings, sources))
    if not settings.learn:
        return question
    found = await asyncio.to_thread(precedents, parts.store, question, settings.schema_only)
    return replace(question, precedents=found)


def _as_allowed(
    run: Run, question: Question, call: Call, toolbox: Toolbox, trail: Trail, sandbox: str
) -> Run:
    """The run with its answer, unless something beyond the vote on answers holds it back."""
    follows = question.earlier[-1].id if question.earlier else None
    run = run.but(id=trail.run_id, question=question.text, follows=follows)
    if trail.lost_prompt and run.status == "answered":
        reason = "The model's server dropped part of a prompt, which may have held a rule."
        run = run.but(status="abstained", reason=reason)
    if toolbox.with_effects:
        run = with_agreed_calls(run, question.reviewer, toolbox, sandbox)
        run = _held_if_large(run, call.settings.review_above) if run.status == "answered" else run
    run = run.but(
        earlier_values=earlier_values(run, question.earlier),
        # They join only now, since a model's own assumptions lower the confidence.
        assumptions=tuple(dict.fromkeys((*question.definitions, *run.assumptions))),
        examples=tuple(one.run_id for one in question.precedents),
        functions=functions_used(run, call.tools),
    )
    return run if run.status == "answered" else run.but(answer=None, explanation=None)


def _held_if_large(run: Run, limit: float | None) -> Run:
    """`--review-above`: a large answer waits for a person, however sure it is."""
    if limit is None or run.answer is None:
        return run
    # A large payment waits too, whatever the answer says.
    given = [call.arguments for call in run.deferred_calls]
    if (size := max(_sizes([in_units(run.answer), given]), default=-1)) < limit:
        return run
    reason = advice(
        "The answer has a figure of {}, and {--review-above} holds any of {} or more for review.",
        f"{size:,.15g}",
        f"{limit:,.15g}",
    )
    return run.but(status="abstained", reason=sentences(reason, run.reason))


def _sizes(value: Value) -> Iterator[float]:
    """Of every figure in a value, without its sign."""
    match value := plain_form(value):
        case Table(rows=items) | (list() | tuple() | set() | frozenset() as items):
            yield from (size for item in items for size in _sizes(item))
        case dict():
            yield from _sizes(list(value.values()))
        case str():
            yield from (float(one.value) for one in find_mentions(value) if one.kind != "label")
        case _ if (number := as_float(value)) is not None and number == number:
            yield abs(number)
        case _ if is_number(value) and value == value:
            yield float("inf")
