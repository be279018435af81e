"""Asks one or more models for candidates, in turn, until the ballot is settled."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial

from workings.core.errors import BudgetError, ModelError
from workings.core.events import Emit, Notice, Proposed
from workings.core.model import is_embedded
from workings.core.run import Candidate
from workings.review import Agreement, appraise
from workings.solver.ballot import Ballot
from workings.solver.overlap import at_once
from workings.solver.plan import next_strategy, voting_policy
from workings.strategies import Strategy, StrategyContext, Traits
from workings.strategies.executor import Executor
from workings.strategies.metered_model import MeteredModel
from workings.strategies.strategy import check_inputs, traits_of

Judging = Callable[[Candidate, MeteredModel], Awaitable[Candidate]]


@dataclass(eq=False)
class _Seat:
    model: MeteredModel
    asked: Counter[str] = field(default_factory=Counter)
    """How often each strategy has been asked of it."""
    error: BudgetError | ModelError | None = None


@dataclass(frozen=True)
class Origin:
    model: MeteredModel
    traits: Traits


@dataclass
class Canvass:
    executor: Executor
    agreement: Agreement
    judged: Judging
    candidates: list[Candidate] = field(default_factory=list)
    """Those of every ballot so far."""
    origins: dict[int, Origin] = field(default_factory=dict)
    """By each candidate's `id`."""

    async def ballot(self, models: list[MeteredModel]) -> Ballot:
        """Raises only if no model is left to ask and no candidate has an answer."""
        policy = voting_policy(self.executor.settings, [model.name for model in models])
        ballot, seats = Ballot(self.agreement, policy), list(map(_Seat, models))
        while needed := await ballot.think(ballot.needed):
            count = needed if self._may_overlap(seats, needed) else 1
            turns = [self._next_turn(seats, ballot) for _ in range(count)]
            try:
                for candidate in filter(None, await at_once(turns, self.executor.emit)):
                    await ballot.add(candidate)
                    self.candidates.append(candidate)
            except BudgetError as error:
                seats[0].error = error
            for seat in [seat for seat in seats if seat.error]:
                seats.remove(seat)
                if seats and isinstance(seat.error, ModelError):
                    self._note(f"{seat.model.name} left the panel. {seat.error}")
                elif seat.error and not any(one.answer for one in ballot.candidates):
                    raise seat.error
                else:
                    self._note(f"Cross-checking stopped early. {seat.error}")
                    return ballot
        return ballot

    def _may_overlap(self, seats: list[_Seat], count: int) -> bool:
        # Replies from the embedded model share one processor, so nothing is gained.
        in_order = (
            is_embedded(seat.model.name) or getattr(seat.model.unmetered, "in_order", False)
            for seat in seats
        )
        return not any(in_order) and seats[0].model.budget.allows_at_once(count)

    def _next_turn(
        self, seats: list[_Seat], ballot: Ballot
    ) -> Callable[[Emit], Awaitable[Candidate | None]]:
        executor, seat = self.executor, min(seats, key=lambda seat: seat.asked.total())
        strategy = next_strategy(
            executor.question,
            executor.settings,
            ballot.candidates,
            seat.asked.total(),
            in_session=executor.in_session,
            model_name=seat.model.name,
            has_pandas=executor.modules is None or "pandas" in executor.modules,
        )
        check_inputs(strategy, executor.inputs)
        seat.asked[strategy.name] += 1
        return partial(self._candidate, seat, strategy, seat.asked[strategy.name] - 1)

    async def _candidate(
        self, seat: _Seat, strategy: Strategy, sample: int, emit: Emit
    ) -> Candidate | None:
        model, executor = replace(seat.model, emit=emit), replace(self.executor, emit=emit)
        question, traits = executor.question, traits_of(strategy)
        context = StrategyContext(question, executor.settings, model, executor, sample)
        try:
            made = await strategy.attempt(question, context)
            made = made.but(
                computed=made.computed and traits.computes,
                in_words=traits.in_words and bool(made.reasoning or not made.program),
            )
            appraised = await appraise(self.agreement.runner, executor.reviewer, made)
        except (BudgetError, ModelError) as error:
            seat.error = error
            return None
        if question.returns and made.answer and appraised.answer:
            # The caller asked for a value of their own type, and it has been validated as it is.
            appraised = appraised.but(answer=made.answer.but(unit=appraised.answer.unit))
        candidate = await self.judged(appraised, model)
        self.origins[id(candidate)] = Origin(seat.model, traits)
        emit(Proposed(candidate=candidate))
        return candidate

    def _note(self, message: str) -> None:
        self.executor.emit(Notice(message=message))
