"""The library's front door."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from workings.core.dataset import Dataset
from workings.core.events import Emit
from workings.core.loop import Closing, run_async, run_blocking
from workings.core.protocols import Judge, Model
from workings.core.run import Language, Run
from workings.core.settings import Settings
from workings.solver import engine
from workings.solver.call import Call, Document
from workings.solver.live import LiveState
from workings.solver.parts import Data, Parts
from workings.solver.replay import Replay, replay
from workings.solver.session import Session
from workings.store import Store
from workings.strategies.executor import Approve


class Solver(Closing):
    """Answers questions, and keeps its model and sandbox warm between them.

    It takes any option of `ask` as the default for its questions. Threads and event loops may
    share one solver.
    """

    def __init__(self, model: str | Model | None = None, **options: Any) -> None:
        self._parts = Parts()
        self._defaults = Call(Settings.load()).updated(options | {"model": model})

    @property
    def settings(self) -> Settings:
        return self._defaults.settings

    @property
    def store(self) -> Store:
        return self._parts.store

    def ask(
        self,
        question: str,
        *,
        data: Data = None,
        context: Document | Sequence[Document] | None = None,
        returns: Any = None,
        check: Callable[[Any], Any] | None = None,
        tools: Sequence[Callable[..., Any]] | None = None,
        approve: Approve | None = None,
        judge: Judge | bool | None = None,
        on_event: Emit | None = None,
        **settings: Any,
    ) -> Run:
        """Answer a question. A program that fails gives a run whose status is `failed`.

        Args:
            data: Files or data frames, which programs see as `tables[name]` and `df`.
            context: Rules or documents. A string is text, and a `Path` is a file to read.
            returns: A type, or a JSON Schema as a dict, that the answer must fit.
            check: Takes the answer's value. False, a message or a `ValueError` starts a repair.
            tools: Typed functions that programs may call. They run in this process.
            approve: Takes each program before it runs. True runs it, a message goes back to the
                model, and False ends the run.
            judge: True to have the model judge each step, or a judge of your own.
            on_event: Takes each event, on the Workings thread. It must not block.
            settings: Any flag of `workings ask`, such as `samples=3` or `min_confidence=0.8`.

        Raises:
            WorkingsError: For a wrong call, or a model, sandbox or store that does not work.
        """
        inputs = {"data": data, "context": context, "returns": returns, "tools": tools}
        hooks = {"check": check, "approve": approve, "judge": judge, "on_event": on_event}
        return run_blocking(self._ask(question, inputs | hooks | settings))

    async def ask_async(self, question: str, **options: Any) -> Run:
        """Takes what `ask` takes."""
        return await run_async(self._ask(question, options))

    def execute(self, program: str, *, language: Language = "python", **options: Any) -> Run:
        """Run a program, a query or an expression of your own, with no model."""
        return run_blocking(engine.run_program(program, language, self._call(options), self._parts))

    async def execute_async(
        self, program: str, *, language: Language = "python", **options: Any
    ) -> Run:
        return await run_async(
            engine.run_program(program, language, self._call(options), self._parts)
        )

    def replay(self, run_id: str, *, program: str | None = None, **options: Any) -> Replay:
        """Run a stored run's program again, or an edited one, on its own data or on new `data`."""
        return run_blocking(self._replay(run_id, program, options))

    async def replay_async(
        self, run_id: str, *, program: str | None = None, **options: Any
    ) -> Replay:
        return await run_async(self._replay(run_id, program, options))

    def load(self, data: Data, **settings: Any) -> Dataset:
        """Read files once, to pass as `data` to many questions. Close the result when done."""
        return run_blocking(self._parts.load(data, self._call(settings).settings))

    async def load_async(self, data: Data, **settings: Any) -> Dataset:
        return await run_async(self._parts.load(data, self._call(settings).settings))

    def session(self, data: Data = None, **options: Any) -> Session:
        """Start a conversation whose questions share `data` and their programs' variables."""
        call = self._call(options | {"data": data})
        live = LiveState(self._parts, call.settings, call.data)
        return Session(self._ask, live, options | {"data": ()})

    def _ask(
        self, question: str, options: dict[str, Any], live: LiveState | None = None
    ) -> Coroutine[Any, Any, Run]:
        return engine.ask(question, self._call(options), self._parts, live)

    def _replay(
        self, run_id: str, program: str | None, options: dict[str, Any]
    ) -> Coroutine[Any, Any, Replay]:
        # Only a seed given for this replay replaces the run's own; the solver's default does not.
        return replay(run_id, program, options.get("seed"), self._call(options), self._parts)

    def _call(self, options: dict[str, Any]) -> Call:
        return self._defaults.updated(options)

    async def _release(self) -> None:
        await self._parts.aclose()


def ask(question: str, **options: Any) -> Run:
    """Answer one question, with the options of `Solver.ask`. For several, keep a `Solver`."""
    with Solver(**options) as solver:
        return solver.ask(question)


async def ask_async(question: str, **options: Any) -> Run:
    async with Solver(**options) as solver:
        return await solver.ask_async(question)


def calc(expression: str, **settings: Any) -> Run:
    """Compute an expression exactly, with no model."""
    with Solver(**settings) as solver:
        return solver.execute(expression, language="expression")
