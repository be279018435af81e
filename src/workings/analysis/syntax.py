"""Reading a program's syntax on the host. Nothing is run."""

import ast
import symtable

from workings.core.parsing import parsing

MAX_PROGRAM_CHARACTERS = 50_000


def parse(program: str) -> ast.Module:
    """Raises `SyntaxError` for anything that Python cannot compile."""
    try:
        with parsing():
            tree = ast.parse(program)
            symtable.symtable(program, "program", "exec")
    except (RecursionError, MemoryError):
        raise SyntaxError("the program is nested too deeply") from None
    except ValueError as error:
        raise SyntaxError(str(error)) from None
    return tree


def parses(program: str) -> bool:
    try:
        parse(program)
    except SyntaxError:
        return False
    return True
