"""One question's path: gather candidates, vote, fall back if need be, and conclude."""

import secrets
from collections import Counter
from dataclasses import dataclass, field

from workings.core.errors import BudgetError, DeclinedError, ModelError
from workings.core.events import Notice, Proposed
from workings.core.execution import Runner, SandboxBackend
from workings.core.protocols import Judge, Model
from workings.core.run import Candidate, Run
from workings.core.settings import Settings
from workings.core.values import is_number
from workings.core.working import Finding
from workings.review import answer_unit, appraise, build_report
from workings.solver.ballot import Ballot, Verdict
from workings.solver.commentary import ModelJudge, explain
from workings.solver.plan import next_strategy, voting_policy
from workings.store import ReplyCache, Trail
from workings.strategies import Question, StrategyContext
from workings.strategies.budget import Budget
from workings.strategies.executor import Approve, Executor
from workings.strategies.metered_model import MeteredModel
from workings.strategies.strategy import Traits, check_inputs, traits_of


@dataclass
class Inquiry:
    question: Question
    settings: Settings
    sandbox: SandboxBackend
    trail: Trail
    model: Model
    fallback_model: Model | None = None
    approve: Approve | None = None
    judge: Judge | None = None
    session: Runner | None = None
    _candidates: list[Candidate] = field(default_factory=list)

    def __post_init__(self) -> None:
        settings = self.settings
        self._turns = Counter[tuple[int, str]]()
        self._traits: dict[str, Traits] = {}
        self._budget = Budget(settings)
        self._executor = Executor(
            self.question,
            settings,
            self.session or self.sandbox,
            self.trail.emit,
            seed=secrets.randbits(31) if settings.seed is None else settings.seed,
            modules=self.sandbox.modules,
            approve=self.approve,
            in_session=self.session is not None,
        )

    async def run(self) -> Run:
        self.sandbox.warm(scientific=bool(self.question.data))
        model = self._metered(self.model, self.settings.base_url)
        try:
            verdict, model = await self._vote_with_fallback(model)
        except (BudgetError, DeclinedError) as error:
            return Run.failed(error.kind, str(error), candidates=tuple(self._candidates))
        return await self._conclude(verdict, model)

    async def _vote_with_fallback(self, model: MeteredModel) -> tuple[Verdict, MeteredModel]:
        if self.fallback_model is None:
            return await self._vote(model), model
        fallback = self._metered(self.fallback_model, self.settings.fallback_base_url)
        first: Verdict | None = None
        try:
            first = await self._vote(model)
            if first.status == "answered" or first.winner.needs:
                return first, model
            cause = first.reason or "No attempt gave an answer."
        except ModelError as error:
            cause = str(error)
        self._note(f"{fallback.name} took over from {model.name}. {cause}")
        try:
            second = await self._vote(fallback)
        except (BudgetError, ModelError) as error:
            if first is None:
                raise
            self._note(f"The fallback model gave no answer. {error}")
            return first, model
        return (first, model) if first and second.status == "failed" else (second, fallback)

    async def _vote(self, model: MeteredModel) -> Verdict:
        # The embedded model learns its own name as it loads, so the first candidate comes first.
        first = await self._candidate(model, [])
        policy = voting_policy(self.settings, model.name)
        ballot = Ballot(self.question.text, policy, self.sandbox)
        await ballot.add(first)
        try:
            while ballot.wants_more():
                await ballot.add(await self._candidate(model, list(ballot.candidates)))
        except (BudgetError, ModelError) as error:
            if not any(candidate.answer for candidate in ballot.candidates):
                raise
            self._note(f"Cross-checking stopped early. {error}")
        return ballot.verdict()

    async def _candidate(self, model: MeteredModel, made: list[Candidate]) -> Candidate:
        question = self.question
        strategy = next_strategy(question, self.settings, made, in_session=self.session is not None)
        check_inputs(strategy, self._executor.inputs)
        sample = self._turns[id(model), strategy.name]
        self._turns[id(model), strategy.name] += 1
        context = StrategyContext(question, self.settings, model, self._executor, sample)
        candidate = await strategy.attempt(question, context)
        traits = self._traits[candidate.strategy] = traits_of(strategy)
        candidate = candidate.but(computed=candidate.computed and traits.computes)
        candidate = await self._reviewed(candidate, model)
        self._candidates.append(candidate)
        self.trail.emit(Proposed(candidate=candidate))
        return candidate

    async def _reviewed(self, candidate: Candidate, model: MeteredModel) -> Candidate:
        question = self.question
        if candidate.answer is None:
            return candidate
        made = await appraise(self.sandbox, self._executor.reviewer, candidate)
        # The caller asked for a value of their own type, and not for an option's letter.
        answer = candidate.answer if question.returns else made.answer
        judged = await self._judgement(candidate, model)
        return made.but(answer=answer, findings=(*made.findings, *judged))

    async def _judgement(self, candidate: Candidate, model: MeteredModel) -> list[Finding]:
        judge = self.judge or (ModelJudge(model) if self.settings.judge else None)
        if judge is None or candidate.program is None:
            return []
        asked = f"{self.question.context}\n\n{self.question.text}".strip()
        try:
            return list(await judge.judge(asked, candidate))
        except (BudgetError, ModelError) as error:
            self._note(f"A program was not judged. {error}")
            return []

    async def _conclude(self, verdict: Verdict, model: MeteredModel) -> Run:
        winner = verdict.winner
        ran_here = self._traits[winner.strategy].sandboxed or winner.seed is not None
        run = Run.of(
            winner,
            status=verdict.status,
            confidence=verdict.confidence,
            calibrated=verdict.calibrated,
            reason=verdict.reason,
            report=build_report(winner, sandbox=self.sandbox.name if ran_here else None),
            candidates=tuple(verdict.counted(self._candidates)),
            leader=self._candidates.index(winner),
            notes=tuple(verdict.notes),
            model=model.name,
        )
        if verdict.status != "answered" or winner.answer is None:
            return run.but(answer=None)
        unit = answer_unit(self.question.text) if is_number(winner.answer.value) else None
        explanation = await self._explanation(winner, model)
        return run.but(answer=winner.answer.but(unit=unit), explanation=explanation)

    async def _explanation(self, winner: Candidate, model: MeteredModel) -> str | None:
        if self._traits[winner.strategy].explains:
            return winner.reasoning
        if not self.settings.explain:
            return None
        if self.settings.schema_only and self.question.data:
            self._note("There is no explanation, since --schema-only keeps values from the model.")
            return None
        try:
            return await explain(self.question, winner, model)
        except (BudgetError, ModelError) as error:
            self._note(f"There is no explanation. {error}")
            return None

    def _metered(self, model: Model, base_url: str | None) -> MeteredModel:
        store = self.trail.store if self.settings.cache else None
        cache = ReplyCache(store, self.trail.run_id, base_url) if store else None
        return MeteredModel(model, self.settings, self._budget, self.trail.emit, cache)

    def _note(self, message: str) -> None:
        self.trail.emit(Notice(message=message))
