"""Reading a program's syntax on the host. Nothing is run."""

import ast
import symtable
from functools import lru_cache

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


# Enough for the questions that a server has in flight.
@lru_cache(maxsize=64)
def shared_tree(program: str) -> ast.Module:
    """`parse`, for the many that look at one program in turn. None of them may change the tree."""
    return parse(program)


def parses(program: str) -> bool:
    try:
        shared_tree(program)
    except SyntaxError:
        return False
    return True
