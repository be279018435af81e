"""Follow-up questions: the data and variables that they share, and the programs that made them."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any, Unpack

from workings.core.bulk import in_thread
from workings.core.errors import InputError, SandboxError
from workings.core.events import Emit, Notice, ignore
from workings.core.execution import Job, Outcome, Runner, Step
from workings.core.forks import in_each_process
from workings.core.loop import Closing, run_async, run_blocking
from workings.core.notes import Term, advice
from workings.core.run import Run
from workings.core.settings import Settings
from workings.core.values import is_number
from workings.core.working import LanguageName
from workings.languages import language_of
from workings.languages.python.syntax import names_read_first
from workings.review.equality import as_float
from workings.review.mentions import find_mentions
from workings.solver.call import Call, Data, Parts, SessionOptions, is_empty, is_loaded
from workings.solver.documents import each_of
from workings.solver.recording import Recording, Turn
from workings.store import Review
from workings.strategies.running import Program, Workplace, run_and_review
from workings.tables.dataset import Dataset

_KEEP_TABLES_WHOLE = """\
from workings.languages.tables import keep_tables_whole as _keep_tables_whole
_keep_tables_whole(globals())"""
_KEEP_ROWS = "from workings.languages.tables import keep_rows as _keep_rows\n_keep_rows(globals())"
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")


class SessionState:
    """A runner over one sandbox session, rebuilt from the kept programs if a limit ends it."""

    def __init__(self, parts: Parts, settings: Settings, data: Data) -> None:
        self.runs: tuple[Run, ...] = ()
        self._parts, self._settings, self._given = parts, settings, data
        self._emit: Emit = ignore
        self._dataset: Dataset | None = None
        self._kept: list[Job] = []
        self._resumed: Recording | None = None
        self._is_private = False
        in_each_process(self._start_without_process)

    def _start_without_process(self) -> None:
        self._runner: Runner | None = None

    def continuing(self, call: Call) -> Call:
        """A turn keeps cells as private as any before it, and has a resumed run's context."""
        self._is_private = self._is_private or call.settings.schema_only
        call = call.updated({"schema_only": self._is_private or None})
        if (last := self._resumed) is None:
            return call
        return replace(call, context=[*last.documents, *each_of(call.context)])

    def begin_turn(self, emit: Emit) -> tuple[Run, ...]:
        """Send notices to this turn's listener, and return the turns before it."""
        self._emit = emit
        return tuple(map(as_later_seen, self.runs))

    async def dataset(self) -> Dataset | None:
        if self._dataset is None and not is_empty(data := self._given):
            self._dataset = (
                data if is_loaded(data) else await self._parts.load(data, self._settings)
            )
        return self._dataset

    async def run(self, job: Job) -> Outcome:
        try:
            outcome = await (self._runner or await self._rebuild()).run(job)
        except BaseException:
            # A cancelled program takes its process with it.
            await self.aclose()
            raise
        if outcome.state_lost:
            await self.aclose()
            self._note("A program ended the session's process, so its earlier programs run again.")
        elif job.keep and outcome.ok:
            self._kept.append(job)
        return outcome

    async def keep(self, turn: Turn, settings: Settings, *, with_changes: bool = False) -> None:
        """Run an answered turn's program on the real variables.

        `with_changes` is for the next turn's `sees_changes`.
        """
        seen = as_later_seen(run := turn.run)
        if run.status != "answered" or seen.program is None:
            return
        if language_of(seen.language).shares_variables:
            program = Program(seen.program, seed=run.seed, tools=turn.tools, keeps_variables=True)
            program = replace(program, is_models=run.question is not None)
            settings = settings.but(today=turn.today or settings.today)
            clock = turn.clock or run.created.astimezone().time()
            place = Workplace(settings, self, await self.dataset(), session=self, clock=clock)
            if error := (await run_and_review(program, place)).error:
                await self.aclose()
                self._note(f"This turn's variables were not kept. {error.message}")
                return
            # The next question is put with the profile of the files, so it must get those tables.
            keeping = Job(_KEEP_ROWS if with_changes else _KEEP_TABLES_WHOLE, settings.limits)
            if self._dataset and (await self.run(keeping)).value:
                self._note(
                    "This turn changed a table. The next question starts from it as it was read."
                )
        self.runs += (run,)

    async def resume(self, run_id: str) -> None:
        store = self._parts.store
        last = await in_thread(Recording.read, store, run_id)
        if not can_be_followed(last.run, store.review(run_id)):
            raise InputError(f"Run {last.run.id} has no answer that stands. Ask afresh.")
        self._settings = self._settings.without_read_options()
        await self._start_over(await last.inputs(self._given, self._settings, self._parts))
        if changed := last.changed_in(await self.dataset()):
            # The model is shown what the earlier turns computed, which would be out of date.
            raise InputError(
                advice(
                    "{} is not the data that run {} read. {}, and go on from the new run.",
                    changed[0],
                    last.run.id,
                    Term("replay", "Replay the run on it"),
                )
            )
        turns = (*last.earlier, last)
        for stored, after in zip_longest(turns, turns[1:]):
            sees_changes = bool(after and after.program.sees_changes)
            await self.keep(stored.turn, self._settings, with_changes=sees_changes)
            if self.runs[-1:] != (stored.run,):
                await self._start_over(self._given)
                raise InputError(f"The program of run {stored.run.id} no longer runs. Ask afresh.")
        self._resumed, self._is_private = last, self._is_private or last.schema_only

    async def aclose(self) -> None:
        """End the process. The next program rebuilds the variables."""
        runner, self._runner = self._runner, None
        if runner:
            await runner.aclose()

    async def release(self) -> None:
        await self.aclose()
        dataset, self._dataset = self._dataset, None
        if dataset and dataset is not self._given:
            dataset.close()

    async def _start_over(self, data: Data) -> None:
        await self.release()
        self._given, self.runs, self._kept = data, (), []

    async def _rebuild(self) -> Runner:
        self._runner = runner = self._parts.sandbox(self._settings).session()

        def check(outcome: Outcome) -> None:
            if error := outcome.error:
                raise SandboxError(f"The session's variables could not be set up. {error.message}")

        if dataset := await self.dataset():
            opening = Job(_KEEP_TABLES_WHOLE, self._settings.limits)
            check(await language_of("python").run(opening, runner, dataset))
        for job in self._kept:
            check(await runner.run(job))
        return runner

    def _note(self, message: str) -> None:
        self._emit(Notice(message=message))


Ask = Callable[[str, dict[str, Any], SessionState], Coroutine[Any, Any, Run]]
Execute = Callable[[str, LanguageName, str, dict[str, Any], SessionState], Coroutine[Any, Any, Run]]


class Session(Closing):
    """Questions that share data and variables. `Solver.session` makes one.

    Each candidate runs on a copy of the variables. Only the winner then runs on the real ones, so
    a failed attempt, an extra sample or an abstention leaves nothing behind.
    """

    def __init__(
        self, ask: Ask, execute: Execute, state: SessionState, options: dict[str, Any]
    ) -> None:
        self._ask, self._execute = ask, execute
        self._state = state
        self._options = options
        in_each_process(self._start_idle)

    def _start_idle(self) -> None:
        self._turn = asyncio.Lock()

    @property
    def runs(self) -> tuple[Run, ...]:
        """The turns whose programs made the live variables."""
        return self._state.runs

    def ask(self, question: str, **options: Unpack[SessionOptions]) -> Run:
        """Takes what `Solver.ask` takes, except `data`."""
        return run_blocking(self._take_turn(question, options))

    async def ask_async(self, question: str, **options: Unpack[SessionOptions]) -> Run:
        return await run_async(self._take_turn(question, options))

    async def execute_async(
        self,
        program: str,
        *,
        question: str,
        language: LanguageName = "python",
        **options: Unpack[SessionOptions],
    ) -> Run:
        """Take a turn with a program that another model wrote for `question`."""

        async def take_turn() -> Run:
            async with self._turn:
                chosen = {**self._options, **options}
                return await self._execute(program, language, question, chosen, self._state)

        return await run_async(take_turn())

    def resume(self, run_id: str) -> None:
        """Go on from a stored run, with its variables, its context and its `schema_only`.

        Its files are read again, unless the session was given the same data.
        """
        run_blocking(self._resume(run_id))

    async def resume_async(self, run_id: str) -> None:
        await run_async(self._resume(run_id))

    async def _take_turn(self, question: str, options: SessionOptions) -> Run:
        async with self._turn:
            return await self._ask(question, {**self._options, **options}, self._state)

    async def _resume(self, run_id: str) -> None:
        async with self._turn:
            if self.runs:
                raise InputError("This session has turns of its own. Resume a run in a new one.")
            await self._state.resume(run_id)

    async def _release(self) -> None:
        await self._state.release()


def can_be_followed(settled: Run, review: Review | None) -> bool:
    """Whether a program gave an answer that no reviewer has overruled."""
    return bool(settled.answer and settled.program) and (not review or review.accepts_a_working)


def as_later_seen(run: Run) -> Run:
    """A turn with the Python that gives later programs its variables, if it leaves any."""
    program, answer = run.program or "", run.answer
    left = answer and language_of(run.language).left_behind(program, answer)
    if not answer or left in (None, program):
        return run
    steps = (Step(line=1, name="result", value=answer.value),)
    return run.but(program=left, language="python", steps=steps)


def earlier_values(run: Run, earlier: Sequence[Run]) -> tuple[Step, ...]:
    """Those that the program reads by name, or has copied where its question does not give them."""
    if not (earlier and run.program):
        return ()
    latest = {step.name: step for turn in earlier for step in turn.steps}
    names = (
        names_read_first(run.program)
        if language_of(run.language).shares_variables and run.answer
        else set()
    )
    given = {form for one in find_mentions(run.question or "") for form in one.forms}
    copied = {float(number) for number in _NUMBER.findall(run.program)} - given - {0, 1, 100}
    return tuple(
        step
        for name, step in latest.items()
        if name in names - {"df", "tables"}
        or (is_number(step.value) and as_float(step.value) in copied)
    )
