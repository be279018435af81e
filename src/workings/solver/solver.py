"""`Solver`, and the one-call functions `ask` and `calc`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from workings.core.bulk import in_thread
from workings.core.errors import InputError
from workings.core.events import start_of
from workings.core.loop import Closing, run_async, run_blocking
from workings.core.protocols import Model
from workings.core.run import Run
from workings.core.settings import Settings
from workings.core.source_rows import SourceRows
from workings.core.working import LanguageName
from workings.sandbox import Toolbox
from workings.solver.call import Call, Data, Options, Parts, SessionOptions, SolverOptions, is_empty
from workings.solver.documents import Document, recorded
from workings.solver.effects import Reviewed, reviewed
from workings.solver.recording import FilesRead, Original, given_day
from workings.solver.replay import Replay, execute, replay
from workings.solver.session import Session, SessionState
from workings.store import Review, Store
from workings.tables.dataset import Dataset

# What only some methods need is imported by them, so that a short command starts sooner.
if TYPE_CHECKING:
    from workings.recipes import Recipe, RecipeRun
    from workings.solver.functions import Function, Tested
    from workings.solver.recipe_running import Outputs
    from workings.solver.source_rows import RowOptions

_RETRIED_SETTINGS = ("definitions", "metadata", "schema_only")
_PAST_READING = ("data-read", "prompted", "executed")


class Solver(Closing):
    """Answers questions, and keeps its model and sandbox warm between them.

    It takes any option of `ask` as the default for its questions. Threads and event loops may
    share one solver. `store` may be the folder to keep its runs in.
    """

    def __init__(self, model: str | Model | None = None, **options: Unpack[SolverOptions]) -> None:
        self._defaults = Call(Settings.load()).updated({**options, "model": model})
        self._parts = Parts(self._defaults.store_folder)

    @property
    def settings(self) -> Settings:
        return self._defaults.settings

    @property
    def store(self) -> Store:
        return self._parts.store

    @property
    def tools(self) -> Sequence[Callable[..., Any]]:
        return self._defaults.tools

    def for_owner(self, owner: str) -> Self:
        """This solver, with runs, reviews and cached replies that no other owner shares.

        It uses the same model and sandbox, so only the original needs closing.
        """
        view = copy.copy(self)
        view._parts = self._parts.for_owner(owner)
        return view

    def ask(self, question: str, **options: Unpack[Options]) -> Run:
        """Answer a question. A program that fails gives a run whose status is `failed`.

        Raises `WorkingsError` for a wrong call, or a model, sandbox or store that does not work.
        """
        return run_blocking(self._ask(question, options))

    async def ask_async(self, question: str, **options: Unpack[Options]) -> Run:
        return await run_async(self._ask(question, options))

    def execute(
        self,
        program: str,
        *,
        language: LanguageName = "python",
        question: str | None = None,
        **options: Unpack[Options],
    ) -> Run:
        """Run a program, a query, an expression or a formula of your own, with no model.

        With the `question` that it answers, it rounds and is reviewed as a model's program is.
        """
        return run_blocking(self._execute(program, language, question, options))

    async def execute_async(
        self,
        program: str,
        *,
        language: LanguageName = "python",
        question: str | None = None,
        **options: Unpack[Options],
    ) -> Run:
        return await run_async(self._execute(program, language, question, options))

    def replay(
        self, run_id: str, *, program: str | None = None, **options: Unpack[Options]
    ) -> Replay:
        """Run a stored run's program again, or an edited one, on its own data or on new `data`."""
        return run_blocking(self._replay(run_id, program, options))

    async def replay_async(
        self, run_id: str, *, program: str | None = None, **options: Unpack[Options]
    ) -> Replay:
        return await run_async(self._replay(run_id, program, options))

    def source_rows(self, run_id: str, **options: Unpack[RowOptions]) -> SourceRows:
        """The rows of its files that made a stored run's answer. Its program is run again."""
        return run_blocking(self._source_rows(run_id, options))

    async def source_rows_async(self, run_id: str, **options: Unpack[RowOptions]) -> SourceRows:
        return await run_async(self._source_rows(run_id, options))

    def retry(self, run_id: str, fact: str | None = None, **options: Unpack[Options]) -> Run:
        """Ask a stored run's question again, with its files and context, and any missing fact."""
        return run_blocking(self._retry(run_id, fact, options))

    async def retry_async(
        self, run_id: str, fact: str | None = None, **options: Unpack[Options]
    ) -> Run:
        return await run_async(self._retry(run_id, fact, options))

    def review(
        self, run_id: str, review: Review, *, seen: str | None = None, **options: Unpack[Options]
    ) -> Reviewed:
        """Record a decision on a stored run, and make the calls of the program that it accepts.

        No call to a tool with effects is made twice. `seen` is that of `Store.add_review`.
        """
        return run_blocking(reviewed(run_id, review, seen, self._call(options), self.store))

    async def review_async(
        self, run_id: str, review: Review, *, seen: str | None = None, **options: Unpack[Options]
    ) -> Reviewed:
        return await run_async(reviewed(run_id, review, seen, self._call(options), self.store))

    def save_recipe(
        self,
        path: str | PathLike[str] | None,
        run_ids: Sequence[str],
        *,
        checks: Sequence[str] = (),
        parameters: Mapping[str, Any] | None = None,
        read_files: bool = True,
    ) -> Recipe:
        """Make a recipe of stored runs, and write it to a new file unless `path` is None.

        `checks` are runs that answered true. `parameters` name values that programs compare with.
        A figure that a program copied from its data must be given each time, unless `read_files`
        finds the cell that it came from, which is then looked up.
        """
        return run_blocking(self._save_recipe(path, run_ids, checks, parameters, read_files))

    async def save_recipe_async(
        self,
        path: str | PathLike[str] | None,
        run_ids: Sequence[str],
        *,
        checks: Sequence[str] = (),
        parameters: Mapping[str, Any] | None = None,
        read_files: bool = True,
    ) -> Recipe:
        return await run_async(self._save_recipe(path, run_ids, checks, parameters, read_files))

    def run_recipe(
        self,
        recipe: Recipe | str | PathLike[str],
        *,
        parameters: Mapping[str, Any] | None = None,
        output: Outputs = None,
        against: str | None = None,
        accept: Sequence[str] = (),
        **options: Unpack[Options],
    ) -> RecipeRun:
        """Check `data` for drift, then answer a recipe's questions with no model.

        Each `output` is a new .xlsx, .html or .json file. None is written if drift stops the run.
        Figures are set beside the previous period's, or those of the run, file or month `against`.
        `accept` names kinds of drift that a person has looked at, which then do not stop it.
        """
        return run_blocking(self._run_recipe(recipe, parameters, output, against, accept, options))

    async def run_recipe_async(
        self,
        recipe: Recipe | str | PathLike[str],
        *,
        parameters: Mapping[str, Any] | None = None,
        output: Outputs = None,
        against: str | None = None,
        accept: Sequence[str] = (),
        **options: Unpack[Options],
    ) -> RecipeRun:
        return await run_async(
            self._run_recipe(recipe, parameters, output, against, accept, options)
        )

    def function(
        self,
        source: Recipe | str | PathLike[str],
        *,
        name: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        require: Sequence[str] = (),
        **options: Unpack[Options],
    ) -> Function:
        """A stored run, or a recipe of one question, as a typed function that needs no model.

        `parameters` name values in a run's program. Each of `require`, such as `"quantity > 0"`,
        must be true of the arguments. With `store=True`, each call is stored as a run.
        """
        return run_blocking(self._function(source, name, parameters, require, options))

    async def function_async(
        self,
        source: Recipe | str | PathLike[str],
        *,
        name: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        require: Sequence[str] = (),
        **options: Unpack[Options],
    ) -> Function:
        return await run_async(self._function(source, name, parameters, require, options))

    def functions(
        self, folder: str | PathLike[str], **options: Unpack[Options]
    ) -> dict[str, Function]:
        """The functions saved in a folder, by name. It runs nothing, so async code may call it."""
        from workings.solver.function_loading import functions_in

        return functions_in(Path(folder), self._for_functions(options), self._parts)

    def test_function(self, path: str | PathLike[str], **options: Unpack[Options]) -> list[Tested]:
        """Run the worked examples of a function's file. It needs none of the function's tools."""
        from workings.solver.function_loading import function_in

        call, no_tools = self._for_functions(options), Toolbox.replaying(())
        return function_in(Path(path), call, self._parts, no_tools).test()

    def save(
        self, run: Run, path: str | PathLike[str], *, data: Data = None, source_rows: bool = True
    ) -> list[str]:
        """Write a run's result as .xlsx or .csv, replacing the file. Gives any notes on it.

        `data` is the run's own, where that was a frame or the run was not stored. A workbook has
        the `source_rows` too, for which the program runs again.
        """
        return run_blocking(self._save(run, Path(path), data, source_rows))

    async def save_async(
        self, run: Run, path: str | PathLike[str], *, data: Data = None, source_rows: bool = True
    ) -> list[str]:
        return await run_async(self._save(run, Path(path), data, source_rows))

    def load(self, data: Data, **settings: Unpack[SessionOptions]) -> Dataset:
        """Read files once, to pass as `data` to many questions. Close the result when done."""
        return run_blocking(self._parts.load(data, self._call(settings).settings))

    async def load_async(self, data: Data, **settings: Unpack[SessionOptions]) -> Dataset:
        return await run_async(self._parts.load(data, self._call(settings).settings))

    def read_document(self, path: str | PathLike[str], *, name: str = "") -> Document:
        """A file's name and whole text, to pass in `documents`."""
        return run_blocking(self._parts.document(Path(path), self.settings, name))

    async def read_document_async(self, path: str | PathLike[str], *, name: str = "") -> Document:
        return await run_async(self._parts.document(Path(path), self.settings, name))

    def session(self, data: Data = None, **options: Unpack[SessionOptions]) -> Session:
        """Start a conversation whose questions share `data` and their programs' variables."""
        call = self._call({**options, "data": data})
        state = SessionState(self._parts, call.settings, call.data)
        return Session(self._ask, self._execute, state, {**options, "data": ()})

    def _ask(
        self, question: str, options: Mapping[str, Any], state: SessionState | None = None
    ) -> Coroutine[Any, Any, Run]:
        from workings.solver import asking

        return asking.ask(question, self._call(options), self._parts, state)

    def _execute(
        self,
        code: str,
        language: LanguageName,
        question: str | None,
        options: Mapping[str, Any],
        state: SessionState | None = None,
    ) -> Coroutine[Any, Any, Run]:
        return execute(code, language, question, self._call(options), self._parts, state)

    def _replay(
        self, run_id: str, program: str | None, options: Mapping[str, Any]
    ) -> Coroutine[Any, Any, Replay]:
        # Only a seed given for this replay replaces the run's own; the solver's default does not.
        return replay(run_id, program, options.get("seed"), self._call(options), self._parts)

    def _source_rows(self, run_id: str, options: RowOptions) -> Coroutine[Any, Any, SourceRows]:
        from workings.solver.source_rows import chosen, stored_rows

        choice, others = chosen(options)
        return stored_rows(run_id, choice, self._call(others), self._parts)

    async def _retry(self, run_id: str, fact: str | None, options: Mapping[str, Any]) -> Run:
        from workings.solver import asking

        events = await in_thread(self.store.events, run_id)
        if (started := start_of(events)).question is None:
            raise InputError("That run was a program, with no question. Replay it instead.")
        original = await in_thread(Original.read, self.store, run_id, "retried")
        text = "\n".join(filter(None, [started.question, fact]))
        kept: dict[str, Any] = {
            name: started.settings.get(name) or None for name in _RETRIED_SETTINGS
        }
        kept |= {"context": recorded(started), "returns": started.returns}
        kept["today"] = await in_thread(given_day, self.store, original.id, started)
        call = self._call(kept | {name: one for name, one in options.items() if one is not None})
        data, was_asked = options.get("data"), any(e.type in _PAST_READING for e in events)
        if is_empty(data) and not was_asked:
            raise InputError("That run stopped before it had read its files. Ask it afresh.")
        data = await FilesRead.in_trail(original.id, events).inputs(
            data, call.settings, self._parts
        )
        if not started.follows:
            return await asking.ask(text, replace(call, data=data), self._parts, None, original)
        state = SessionState(self._parts, call.settings, data)
        try:
            await state.resume(started.follows)
            return await asking.ask(text, replace(call, data=None), self._parts, state, original)
        finally:
            await state.release()

    def _save_recipe(
        self,
        path: str | PathLike[str] | None,
        run_ids: Sequence[str],
        checks: Sequence[str],
        parameters: Mapping[str, Any] | None,
        read_files: bool,
    ) -> Coroutine[Any, Any, Recipe]:
        from workings.solver.recipe_saving import save_recipe

        return save_recipe(
            path, run_ids, checks, parameters or {}, self.settings, self._parts, read_files
        )

    def _run_recipe(
        self,
        recipe: Recipe | str | PathLike[str],
        parameters: Mapping[str, Any] | None,
        output: Outputs,
        against: str | None,
        accept: Sequence[str],
        options: Mapping[str, Any],
    ) -> Coroutine[Any, Any, RecipeRun]:
        from workings.solver.recipe_running import Choices, run_recipe

        choices = Choices(parameters or {}, output, against, accept)
        return run_recipe(recipe, choices, self._for_recipes(options), self._parts)

    def _function(
        self,
        source: Recipe | str | PathLike[str],
        name: str | None,
        parameters: Mapping[str, Any] | None,
        require: Sequence[str],
        options: Mapping[str, Any],
    ) -> Coroutine[Any, Any, Function]:
        from workings.solver.function_loading import function_of

        call = self._for_functions(options)
        return function_of(source, name, parameters or {}, require, call, self._parts)

    def _for_recipes(self, options: Mapping[str, Any]) -> Call:
        """A recipe says how its files are read and what it gives. No default changes that."""
        settings = self.settings.without_read_options()
        plain = replace(self._defaults, settings=settings, returns=None, check=None)
        return plain.updated(options)

    def _for_functions(self, options: Mapping[str, Any]) -> Call:
        return self._for_recipes({**options, "store": bool(options.get("store"))})

    def _save(
        self, run: Run, path: Path, data: Data, source_rows: bool
    ) -> Coroutine[Any, Any, list[str]]:
        from workings.solver.workbooks import save

        return save(run, path, data, self.settings, self._parts, source_rows=source_rows)

    def _call(self, options: Mapping[str, Any]) -> Call:
        call = self._defaults.updated(options)
        if call.store_folder not in (None, self.store.folder):
            raise InputError("The store's folder is given once, to `Solver`.")
        return call

    async def _release(self) -> None:
        await self._parts.aclose()


def ask(question: str, **options: Unpack[Options]) -> Run:
    """Answer one question, with the options of `Solver.ask`. For several, keep a `Solver`."""
    with Solver(**options) as solver:
        return solver.ask(question)


async def ask_async(question: str, **options: Unpack[Options]) -> Run:
    async with Solver(**options) as solver:
        return await solver.ask_async(question)


def calc(expression: str, **settings: Unpack[Options]) -> Run:
    """Compute an expression exactly, with no model."""
    with Solver(**settings) as solver:
        return solver.execute(expression, language="expression")
