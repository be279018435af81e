"""Asking about a notebook's data frames from a cell."""

import re
import shlex
from datetime import date
from functools import cached_property
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand

from workings.analysis.names import free_names
from workings.core.errors import WorkingsError
from workings.core.run import Run
from workings.core.settings import Settings
from workings.solver import Solver
from workings.solver.script_cells import answer_expression, calculation, set_up

SOLVER_VARIABLE = "workings_solver"
_LINE_MAGIC = re.compile(r"(?P<before>\s*(?:[\w.]+\s*=\s*)?)%workings[ \t]+(?P<question>\S.*?)\s*")


@magics_class
class WorkingsMagics(Magics):
    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        shell.input_transformers_cleanup.append(_with_questions_quoted)

    @cached_property
    def _default_solver(self) -> Solver:
        return Solver()

    @no_var_expand
    @line_cell_magic
    def workings(self, line: str, cell: str | None = None) -> Run:
        """Answer the question in the cell, or on the line.

            %%workings [FRAME ...] [--insert] [--SETTING VALUE ...]
            Which region sold most?

        With no FRAME, it uses the data frames that the question names. `--insert` puts the program
        in a new cell, to read and to run yourself. A `Solver` in the variable `workings_solver` is
        used in place of the default one.
        """
        shell: Any = self.shell
        names, settings = _arguments(shell.var_expand(line)) if cell else ([], {})
        question, variables = cell or line, shell.user_ns
        insert = settings.pop("insert", False)
        frames = _frames(names, question, variables)
        try:
            solver = variables.get(SOLVER_VARIABLE) or self._default_solver
            run = solver.ask(question, data=frames, **settings)
        except WorkingsError as error:
            raise UsageError(str(error)) from None
        if insert and run.answer and run.program:
            today = solver.settings.updated({"today": settings.get("today")}).today or date.today()
            shell.set_next_input(_as_cell(run, frames, today))
        return run


def _with_questions_quoted(lines: list[str]) -> list[str]:
    """A cell with each `%workings` line as a call, before IPython can take its `?` for help."""
    if lines and lines[0].startswith("%%"):
        return lines
    quoted: list[str] = []
    for line in lines:
        found = _LINE_MAGIC.fullmatch(line)
        if found and not _ends_in_text("".join(quoted)):
            call = f"get_ipython().run_line_magic('workings', {found['question']!r})"
            line = f"{found['before']}{call}\n"
        quoted.append(line)
    return quoted


def _ends_in_text(code: str) -> bool:
    return any(code.count(mark * 3) % 2 for mark in "'\"")


def _arguments(line: str) -> tuple[list[str], dict[str, Any]]:
    names, settings = list[str](), dict[str, Any]()
    words = shlex.split(line)
    while words:
        flag, _, value = (word := words.pop(0)).partition("=")
        name = flag.removeprefix("--").replace("-", "_")
        if not word.startswith("--"):
            names.append(word)
        elif name.removeprefix("no_") in _SWITCHES:
            if value:
                raise UsageError(f"{flag} takes no value. To turn it off, start it with --no-.")
            settings[name.removeprefix("no_")] = not name.startswith("no_")
        elif value or words:
            settings[name] = value or words.pop(0)
        else:
            raise UsageError(f"{flag} needs a value.")
    return names, settings


def _frames(names: list[str], question: str, variables: dict[str, Any]) -> dict[str, Any]:
    frames = {
        name: value for name, value in variables.items() if type(value).__name__ == "DataFrame"
    }
    if missing := [name for name in names if name not in frames]:
        raise UsageError(f"There is no data frame named {missing[0]}.")
    mentioned = [word for word in re.findall(r"\w+", question) if word in frames]
    return {name: frames[name] for name in names or mentioned}


def _as_cell(run: Run, frames: dict[str, Any], today: date) -> str:
    """The program, with the names that it had in the sandbox bound to copies of the frames."""
    program = run.program or ""
    if run.language == "expression":
        return "\n".join(calculation(program))
    if run.language == "formula":
        data = f", data={{{', '.join(f'{name!r}: {name}' for name in frames)}}}" * bool(frames)
        return (
            "import workings\nwith workings.Solver() as solver:\n"
            f"    run = solver.execute({program!r}, language='formula'{data})\nrun.answer.value"
        )
    lines = ["# A model wrote this, and here it runs outside the sandbox. Read it first."]
    if run.language == "sql":
        views = {"df": next(iter(frames))} | {name: name for name in frames}
        lines += ["import duckdb", "workings_views = duckdb.connect()"]
        lines += [f"workings_views.register({view!r}, {name})" for view, name in views.items()]
        return "\n".join([*lines, f"workings_views.sql({program!r}).df()"])
    copies = {
        name: f"{name}.to_pandas()" if hasattr(type(frame), "to_pandas") else f"{name}.copy()"
        for name, frame in frames.items()
    }
    needs = free_names(program)
    if "tables" in needs:
        entries = ", ".join(f"{name!r}: {copy}" for name, copy in copies.items())
        lines.append(f"tables = {{{entries}}}")
    if "df" in needs and copies:
        # Most notebooks have a `df` of their own, which must be left as it is.
        name, copy = next(iter(copies.items()))
        lines.append(f"{name}_copy = {copy}")
        program = re.sub(r"(?<![\w.'\"])df\b", f"{name}_copy", program)
    lines += set_up([program], today, run.seed)
    return "\n".join(filter(None, [*lines, program, answer_expression(program)]))


_SWITCHES = {"insert"} | {
    name for name, field in Settings.model_fields.items() if field.annotation is bool
}
