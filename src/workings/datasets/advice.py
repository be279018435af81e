"""A failure as a model should read it: with the real names, or with no cell's value."""

import builtins
import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from workings.core.execution import Failure
from workings.core.quoting import listed, literal, name_key, nearest
from workings.core.table_profile import TableProfile

MAX_MESSAGE = 600
NAMES_BUDGET = 700

_NAME_ERROR = re.compile(
    r"KeyError|UndefinedVariableError|(DataFrame|GroupBy|Series)' object has no attribute|"
    r"(Binder|Catalog)(Exception| Error)"
)
_FILE_ERROR = re.compile(
    r"FileNotFoundError|PermissionError.*Errno|IOException|PermissionException"
)
_QUOTED = re.compile(r"""(['"])(?:Columns? not found: )?([^'"]+)\1|with name (.+?) does not""")
_EXCEPTIONS = {name for name in dir(builtins) if name.endswith("Error")} | {
    f"{stage}Exception" for stage in ("Binder", "Catalog", "Parser", "Conversion", "InvalidInput")
}
# A program can put a cell in the message of any kind of failure, so each gets fixed words.
_WITHOUT_VALUES = {
    "syntax": "The program is not valid.",
    "rejected": "The program, or the form of its answer, was not accepted.",
    "timeout": "The program ran out of time.",
    "memory": "The program ran out of memory.",
    "output-limit": "The program's output was too large.",
    "no-result": "The program gave no answer.",
}


def advise(
    tables: Sequence[TableProfile], program: str, failure: Failure, *, schema_only: bool
) -> str:
    message = failure.message
    parts = [_without_values(failure) if schema_only else message[:MAX_MESSAGE]]
    if _FILE_ERROR.search(message):
        parts.append("Read no file: the data is already loaded as `df`.")
    elif "truth value of a Series" in message:
        # pandas' own message suggests `any` and `all`, which would give a wrong filter.
        parts.append("Join conditions on columns as `(a < x) & (x < b)`, with `&`, `|` and `~`.")
    elif _NAME_ERROR.search(message):
        quoted = (found[2] or found[3] for found in _QUOTED.finditer(message))
        # Which names the program holds is no secret; which of them the message holds could be.
        parts += _real_names(tables, [name for name in quoted if name in program], schema_only)
    return "\n".join(parts)


def _real_names(tables: Sequence[TableProfile], used: list[str], schema_only: bool) -> list[str]:
    columns = dict.fromkeys(column.name for table in tables for column in table.columns)
    unknown = [name for name in used if name not in columns and all(name != t.name for t in tables)]
    wanted = unknown[0] if unknown else ""
    lines = []
    holder = next(
        (c for table in tables for c in table.columns if wanted and wanted in (c.values or ())),
        None,
    )
    if holder and not schema_only:
        lines.append(f"{literal(wanted)} is a value in the column {literal(holder.name)}.")
    elif wanted:
        best = nearest(wanted, columns, 1)[0]
        if SequenceMatcher(a=name_key(best), b=name_key(wanted)).ratio() >= 0.6:
            lines.append(f"Did you mean {literal(best)}?")
    for table in tables[:6]:
        names = [column.name for column in table.columns]
        if wanted and len(names) > 30:
            names = nearest(wanted, names, len(names))
        label = f"{'df = ' * (table is tables[0])}tables[{literal(table.name)}]"
        lines.append(
            f"The columns of {label} are {listed(names, NAMES_BUDGET // len(tables[:6]))}."
        )
    return lines


def _without_values(failure: Failure) -> str:
    # A rejection that has a line came from reading the program, before it could see a cell.
    if failure.kind == "rejected" and failure.line:
        return failure.message
    if failure.kind in _WITHOUT_VALUES:
        return _WITHOUT_VALUES[failure.kind]
    name = failure.message.partition(":")[0].rpartition(".")[2]
    kind = name if name in _EXCEPTIONS else "An error"
    return f"{kind} was raised. Its text is withheld, since it may quote the data."
