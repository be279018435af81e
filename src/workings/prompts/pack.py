"""A prompt pack: instructions, worked examples, and how the answer is read."""

import hashlib
import re
import tomllib
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, ValidationError, ValidationInfo, field_validator

from workings.core.errors import InputError, fault_in_words
from workings.core.files import config_folder, read_text
from workings.core.model import Message
from workings.core.quoting import fenced
from workings.core.record import Record
from workings.languages.python.syntax import parse

BUILT_IN = Path(__file__).parent / "packs"

Form = Literal[
    "program",
    "expression",
    "sql",
    "prose",
    "direct",
    "decomposition",
    "sub-question",
    "agent",
    "hosted",
    "judge",
    "explanation",
    "formula",
]
_FENCES: dict[Form, str] = {
    "program": "python",
    "sub-question": "python",
    "sql": "sql",
    "formula": "excel",
}

# The first of each wins a tie, and so takes questions with no cue at all.
WORD_PROBLEM_PACKS = ("arithmetic", "dates", "objects", "algorithms", "symbolic")
TABLE_PACKS = ("wrangling", "plots", "statistics")
END_LENGTH = 1_000


class Example(Record):
    model_config = ConfigDict(extra="forbid")

    question: str
    plan: str = ""
    """Words that come before the reply's code."""
    reply: str
    """What the model should write. Code is given without its fence."""
    form: Form | None = None
    """For an example that serves a pack which opens as this one: that pack's form."""
    answer: str | None = None
    setup: str = ""
    """For checking the example: code that defines the variables that its question names."""
    table: str | None = None
    """For checking the example: the table that its question describes, as CSV."""


class Pack(Record):
    model_config = ConfigDict(extra="forbid")

    name: str
    form: Form = "program"
    """What kind of reply it asks for, and so which strategies use it."""
    instructions: str
    examples: tuple[Example, ...] = ()
    opens_as: str | None = None
    """A built-in pack whose instructions and examples it opens with, so that a model reads a
    question once for both. Its own instructions then follow the question."""
    answer_from: str | None = None
    """For a program, a Python expression. For prose, a pattern whose group holds the answer."""
    stop: tuple[str, ...] = ()
    grammar: str | None = None
    cues: tuple[re.Pattern[str], ...] = ()
    """Patterns that suggest this pack, sought in the lower-cased question."""

    @field_validator("answer_from")
    @classmethod
    def _is_readable(cls, rule: str | None, info: ValidationInfo) -> str | None:
        try:
            (parse if info.data.get("form") == "program" else re.compile)(rule or "")
        except (SyntaxError, re.error) as error:
            raise ValueError(error.msg) from None
        return rule

    @cached_property
    def hash(self) -> str:
        opening = _built_in(self.opens_as).hash if self.opens_as else ""
        return hashlib.sha256(f"{opening}{self.model_dump_json()}".encode()).hexdigest()[:16]

    @cached_property
    def prefix(self) -> tuple[Message, ...]:
        """The messages that open every prompt, and that caches can keep."""
        if self.opens_as:
            return _built_in(self.opens_as).prefix
        messages = [Message(role="system", content=self.instructions.strip())]
        for example in self.examples:
            reply = example.reply.strip()
            if fence := _FENCES.get(example.form or self.form):
                reply = fenced(reply, fence)
            if example.plan:
                reply = f"{example.plan.strip()}\n{reply}"
            messages.append(Message(role="user", content=example.question.strip()))
            messages.append(Message(role="assistant", content=reply))
        return tuple(messages)


def load_pack(name_or_file: str) -> Pack:
    """A pack's file, else the user's pack of that name, else the built-in one."""
    path = pack_file(name_or_file)
    return _parse(read_text(path), path) if path else _built_in(name_or_file)


def pack_file(name_or_file: str) -> Path | None:
    """None for a built-in pack."""
    if name_or_file.endswith(".toml") or not re.fullmatch(r"[\w-]{1,100}", name_or_file):
        return Path(name_or_file).expanduser()
    own = config_folder() / "packs" / f"{name_or_file}.toml"
    return own if own.exists() else None


def named_packs(names: Iterable[str]) -> list[Pack]:
    """A user's pack may change at any time, so it is read each time. The built-in ones are not."""
    own = {path.stem: path for path in (config_folder() / "packs").glob("*.toml")}
    return [_parse(read_text(own[n]), own[n]) if n in own else _built_in(n) for n in names]


@cache
def _built_in(name: str) -> Pack:
    if not (path := BUILT_IN / f"{name}.toml").exists():
        names = ", ".join(built_in_packs())
        raise InputError(f"There is no pack {name!r}. Name a file, or one of: {names}.")
    return _parse(read_text(path), path)


def built_in_packs() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


@cache
def _parse(text: str, path: Path) -> Pack:
    try:
        return Pack.model_validate({"name": path.stem} | tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The pack {path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise InputError(f"Correct {where} in the pack {path}: {fault_in_words(fault)}.") from None


def pick_pack(question: str, *, has_tables: bool) -> Pack:
    """The pack with the most cues in the question."""
    # A pack's cues may take quadratic time, and a long question asks at one end or the other.
    is_long = len(question) > 2 * END_LENGTH
    text = (f"{question[:END_LENGTH]}\n{question[-END_LENGTH:]}" if is_long else question).lower()
    packs = named_packs(TABLE_PACKS if has_tables else WORD_PROBLEM_PACKS)
    return max(packs, key=lambda pack: sum(bool(cue.search(text)) for cue in pack.cues))
