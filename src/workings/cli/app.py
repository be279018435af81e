"""Registers the commands, and turns errors into messages and exit codes."""

import atexit
import gc
import os
import re
import sys
from collections.abc import Iterator
from glob import glob
from io import TextIOWrapper
from typing import Annotated, NoReturn

import typer

from workings.cli import ask, batch, doctor, evaluate, inspect, recipe, runs, serve
from workings.core.errors import InputError, WorkingsError

WRONG_CALL, INTERRUPTED = 2, 130
_FILE_NAME = re.compile(r"~[/\\].*|.*\.[A-Za-z]\w*")

app = typer.Typer(
    help="Exact answers from language models: the model writes a program, and a sandbox runs it.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("ask")(ask.ask)
# So that an expression may start with a minus sign.
app.command("calc", context_settings={"ignore_unknown_options": True})(ask.calc)
app.command("exec")(ask.execute)
app.command("chat")(ask.chat)
app.command("inspect")(inspect.inspect)
app.command("batch")(batch.batch)
app.command("eval")(evaluate.evaluate)
app.add_typer(runs.app, name="runs")
app.add_typer(recipe.app, name="recipe")
app.add_typer(recipe.function_app, name="function")
app.command("serve")(serve.serve)
app.command("mcp")(serve.mcp)
app.command("doctor")(doctor.doctor)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"workings {version('workings')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    if not context.invoked_subcommand:
        print(context.get_help())


def run() -> NoReturn:
    _set_encodings()
    try:
        sys.exit(app(list(_arguments()), prog_name="workings", standalone_mode=False))
    except WorkingsError as error:
        _fail(error, WRONG_CALL if isinstance(error, InputError) else 1)
    except typer.TyperException as error:
        _fail(InputError(_with_remedy(error.format_message())), WRONG_CALL)
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(INTERRUPTED)
    finally:
        # Python would collect every object on its way out.
        atexit.register(gc.freeze)


def _arguments() -> Iterator[str]:
    """Windows' shells leave `~` and `*` to the program, so files' names are expanded here.

    Typer would expand every argument, and turn `2*3` into the name of a folder such as `2023`.
    """
    for argument in sys.argv[1:]:
        if sys.platform == "win32" and _FILE_NAME.fullmatch(argument):
            pattern = os.path.expanduser(argument)  # noqa: PTH111 (a Path would rewrite a URL)
            yield from sorted(glob(pattern, recursive=True)) or [pattern]  # noqa: PTH207
        else:
            yield argument


def _set_encodings() -> None:
    """Pipes and files carry UTF-8, where Windows would give them a code page that lacks `Ł`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    if isinstance(sys.stdin, TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")


def _with_remedy(message: str) -> str:
    if message.startswith("Got unexpected extra argument"):
        return f"{message}. Put text that has spaces in single quotes, or see --help."
    return f"{message} See --help."


def _fail(error: WorkingsError, exit_code: int) -> NoReturn:
    from workings.cli.terminal import report

    report(error, as_json="--json" in sys.argv)
    sys.exit(exit_code)
