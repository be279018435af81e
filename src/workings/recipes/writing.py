"""A recipe as TOML, laid out for a person to read and edit."""

import re
from typing import Any

import tomlkit

_OPENING = """\
# A Workings recipe. Run it with: workings recipe run THIS_FILE --data NEW_FILE
# Under [parameters] is what --set may change. To stop a run when the data is wrong, add:
#   [[checks]]
#   name = "debits equal credits"
#   program = "df['Debit'].sum() == df['Credit'].sum()"

"""
_LEADING_KEYS = ("version", "id", "question", "name")


def recipe_text(recipe: dict[str, Any]) -> str:
    for entry in (*recipe["questions"], *recipe.get("checks", ())):
        entry["program"] = _block(entry["program"])
    for given in recipe.get("inputs", ()):
        given |= {name: _inline(given[name]) for name in ("options", "inferred")}
        for table in given.get("tables", ()):
            table["columns"] = {name: _inline(c) for name, c in table.get("columns", {}).items()}
    return _OPENING + tomlkit.dumps(_tidy(recipe))


def _tidy(part: dict[str, Any]) -> dict[str, Any]:
    """With what names each entry first, and no empty table."""
    tidy = {}
    for key in sorted(part, key=lambda key: key not in _LEADING_KEYS):
        if key in ("questions", "checks", "tables") or (key == "inputs" and "version" in part):
            tidy[key] = list(map(_tidy, part[key]))
        elif part[key] != {}:
            tidy[key] = part[key]
    return tidy


def _block(program: str) -> Any:
    """Line for line, unless it holds what only an escape can write."""
    is_plain = "'''" not in program and "".join(re.split("[\n\t]", program)).isprintable()
    return tomlkit.value(f"'''\n{program}\n'''") if is_plain else program


def _inline(fields: dict[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(fields)
    return table
