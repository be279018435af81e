"""Messages and notes that hold the settings they name as data, for each surface to word.

The readers make them inside the sandbox, so this imports no pydantic.
"""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, LiteralString, Self

IF_WRONG = "; if that is wrong, {pass}"

_PLACE = re.compile(r"\{(?:(?P<verb>\w+ )?--(?P<flag>[a-z-]+)(?: (?P<value>[^{}]+))?)?\}")


@dataclass(frozen=True)
class Term:
    """A part of a message that a surface may put in its own words."""

    code: Literal["setting", "set", "share", "one-file-each", "pair-files", "replay", "accept"]
    """`setting` only names one, and `set` tells the user to give it."""
    text: str
    """As the command says it."""
    setting: str | None = None
    value: str | None = None


class Advice(str):
    """A message as the command says it, which keeps the terms that it was made of."""

    parts: tuple[str | Term, ...]

    def __new__(cls, *given: str | Term) -> Self:
        parts = [part for one in given for part in parts_of(one) if part]
        made = super().__new__(cls, "".join(p if isinstance(p, str) else p.text for p in parts))
        made.parts = tuple(parts)
        return made

    def __str__(self) -> str:
        """Itself, so that `str(error)` keeps the terms too."""
        return self


def advice(template: LiteralString, *values: object) -> str:
    """`advice("{} is empty; {pass --header-rows 0}", name)` reads as it would without braces.

    Users' text belongs in `values`, where nothing is taken for a flag.
    """
    parts, given, end = list[str | Term](), iter(values), 0
    for place in _PLACE.finditer(template):
        parts.append(template[end : place.start()])
        if place["flag"]:
            parts.append(flag(place["flag"].replace("-", "_"), place["value"], place["verb"] or ""))
        else:
            parts.append(value if isinstance(value := next(given, ""), Term) else str(value))
        end = place.end()
    return Advice(*parts, template[end:])


def flag(setting: str, value: str | None = None, verb: str = "") -> Term:
    """For a setting or a value that a template cannot spell out."""
    shown = value and (value if value[0].isalnum() else f'"{value}"')
    words = (verb.strip(), f"--{setting.replace('_', '-')}", shown)
    return Term("set" if verb else "setting", " ".join(filter(None, words)), setting, value)


def sentences(*texts: str | None) -> str:
    """Those that are there, with spaces between them. An f-string would lose their terms."""
    return Advice(*[part for text in texts if text for part in (" ", text)][1:])


def parts_of(text: str | Term) -> tuple[str | Term, ...]:
    return text.parts if isinstance(text, Advice) else (text,)


def edited(text: str, edit: Callable[[str], str]) -> str:
    """The message with each of its parts edited."""
    if not isinstance(text, Advice):
        return edit(text)
    return Advice(
        *(edit(p) if isinstance(p, str) else replace(p, text=edit(p.text)) for p in text.parts)
    )


def with_terms(text: str) -> str | list[Any]:
    """As JSON for the store or the host: the list of its parts, if any of them is a term."""
    parts = [one if isinstance(one, str) else asdict(one) for one in parts_of(text)]
    return parts if any(isinstance(one, dict) for one in parts) else str.__str__(text)


@dataclass(frozen=True)
class Note:
    """One decision, and the setting that changes it. `str` gives it as `Advice`."""

    code: str
    """The kind of decision, such as `date-order`."""
    text: str
    """One or more whole sentences, which name no flag."""
    setting: str | None = None
    """Such as `date_order`."""
    value: str | None = None
    """The value to try, such as `dmy`. In `NAME=text`, NAME stands for one of `columns`."""
    hint: str = " ({})"
    """What goes before the last full stop. `{}` names the setting, and `{pass}` says to give it."""
    columns: tuple[str, ...] = ()
    """Those that it is about. Empty for a whole table or run."""

    def __str__(self) -> str:
        if not self.setting:
            return self.text
        term = flag(self.setting, self.value, "pass" if "{pass}" in self.hint else "")
        hint = advice(self.hint.replace("{pass}", "{}"), term)
        return Advice(self.text.removesuffix("."), hint, ".")
