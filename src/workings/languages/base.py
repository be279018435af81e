"""What Workings asks of a language. The defaults suit one that is a single formula."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from workings.core.errors import InputError
from workings.core.execution import Failure, Job, Outcome, Runner
from workings.core.quoting import Block, fenced
from workings.core.values import is_number
from workings.core.working import Answer, Finding, LanguageName

if TYPE_CHECKING:
    from workings.tables.profile import TableProfile

ParameterValue = bool | int | float | str | list[Any] | dict[str, Any]
Profiles: TypeAlias = Sequence["TableProfile"]
_TEXT_OR_NUMBER = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w$.!:])\d[\d.]*(?![\w.:%])""")
WARNING = "# A model wrote this, and here it runs outside the sandbox. Read it first."


class Tables(Protocol):
    """A question's tables, as a language needs them."""

    @property
    def paths(self) -> Mapping[str, str]:
        """Each table's Parquet file, as a program in the sandbox finds it."""

    @property
    def unit_columns(self) -> Sequence[str]: ...

    def with_files(self, job: Job) -> Job: ...


@dataclass(frozen=True)
class Scope:
    """What a model's program may use."""

    imports: Set[str]
    given: Set[str]
    """The names of its inputs and tools."""
    earlier: Sequence[str]
    """The code that has run before it."""
    shapes: Set[str]
    """The types that its prompt shows, whose values are dicts."""
    effects: Set[str]
    """The tools that are only called once it has ended."""


@dataclass(frozen=True)
class Filled:
    """A program with a recipe's parameters in it."""

    program: str
    used: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    """Of those that it uses, the ones whose value it did not already hold."""


class Language(ABC):
    name: LanguageName
    noun = "program"
    needs_tables = False
    needs_sandbox = True
    shares_variables = False
    """Whether it runs among a session's variables."""
    follows_rows = False
    """Whether it has `source_rows`."""
    is_case_sensitive = False
    is_for_spreadsheets = False
    """Whether a workbook can hold it as it is."""
    quote = '"'
    parameter = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w$.!:])(?P<name>\w+)(?![\w(!$:])""")
    """Finds the names that stand outside quotes."""
    parameter_sign = ""

    # A model's reply.

    def found_in(self, text: str, blocks: Sequence[Block]) -> str:
        """The program in a reply, whose fenced `blocks` may be of this language."""
        return blocks[-1].text if blocks else text

    def as_reply(self, program: str) -> str:
        return fenced(program, self.name)

    def pack_for(self, program: str) -> str:
        """The prompt pack that asks for such a program."""
        return self.name

    # Checking and running.

    def mended(self, program: str, scope: Scope) -> str:
        return program

    def fault(self, program: str, scope: Scope) -> Failure | None:
        """The first that shows without running it."""
        return None

    def clock_line(self, program: str, tables: Profiles) -> int | None:
        """Where it reads the real date."""
        return None

    @abstractmethod
    async def run(self, job: Job, runner: Runner, tables: Tables | None) -> Outcome:
        """The value of `job.code`, with what it did to the tables' rows."""

    def following(self) -> str:
        """Python that has a session follow the rows of the programs that it runs from then on."""
        return ""

    async def source_rows(
        self, job: Job, runner: Runner, tables: Tables | None, wanted: Mapping[str, Any]
    ) -> Outcome:
        """As `run`, but the value is a pair: the answer, and what `trails` marks for `wanted`."""
        raise InputError(f"Source rows are known for Python and SQL, and this is a {self.noun}.")

    def findings(self, program: str) -> tuple[Finding, ...]:
        """Those that hold whatever the question was."""
        return ()

    @abstractmethod
    def outline(self, program: str, tables: Profiles) -> Any:
        """What its text shows the review: a `Flow`, a `Query` or a `Formula`."""

    def left_behind(self, program: str, answer: Answer) -> str | None:
        """Python that gives a session's later turns this one's variables, if it leaves any."""
        value = answer.value
        written = f"{value.numerator} / {value.denominator}" if type(value) is Fraction else value
        source = str(written) if is_number(value) else repr(answer.text)
        return f"result = {source}  # {' '.join(program.split())}"

    # Recipes.

    def filled(
        self, program: str, values: Mapping[str, ParameterValue], earlier: str = ""
    ) -> Filled:
        """`earlier` is the code that runs before it, whose variables it keeps."""
        used = []

        def written(found: re.Match[str]) -> str:
            if found["name"] not in values:
                return found[0]
            used.append(found["name"])
            return self._literal(values[found["name"]])

        text, names = self.parameter.sub(written, program), tuple(dict.fromkeys(used))
        return Filled(text, names, names)

    def constants(self, program: str) -> dict[str, ParameterValue]:
        """The names that it sets once to a plain value, which can become parameters."""
        return {}

    def with_parameter(
        self, program: str, name: str, value: ParameterValue, cue: str | None
    ) -> str:
        """With the name for a text, or for a number in a comparison that says `cue`.

        With no `cue`, the number is named wherever it stands.
        """

        def named(found: re.Match[str]) -> str:
            is_free = cue is None or isinstance(value, str)
            return name if is_free and found[0] == self._literal(value) else found[0]

        return _TEXT_OR_NUMBER.sub(named, program)

    def look_up(self, table: str, column: str, label_column: str, label: str) -> str | None:
        """Code for the cell in the row of this label, which fails unless there is just one."""
        return None

    def counts_columns(self, program: str) -> bool:
        """Whether it may take a table's columns by their places."""
        return True

    def rows_taken(self, program: str) -> set[int]:
        """The places of the rows that it takes by position, from 0 or back from -1."""
        return set()

    def takes_every_column(self, program: str) -> bool:
        return False

    # Outside Workings.

    def script_opening(self, job: Job, *, has_tables: bool) -> str:
        """What must come once, before its scripts."""
        return ""

    @abstractmethod
    def script(self, job: Job, *, prints: bool = True) -> str:
        """Python that computes as the job did, from the tables in `files` if it has any."""

    @abstractmethod
    def cell(self, job: Job, frames: Sequence[str]) -> str:
        """Python that gives the job's value, in a notebook that has frames of these names."""

    def as_arithmetic(self, program: str) -> str | None:
        """As Python, if its steps could become a sheet's formulas."""
        return None

    def _literal(self, value: ParameterValue) -> str:
        if isinstance(value, str):
            return self.quote + value.replace(self.quote, self.quote * 2) + self.quote
        if isinstance(value, dict):
            raise InputError(f"A {self.noun} takes no table as a parameter. Make it an input.")
        if isinstance(value, list):
            return f"({', '.join(map(self._literal, value))})"
        text = str(value).upper() if isinstance(value, bool) else f"{Decimal(repr(value)):f}"
        # After a minus sign, another would start a comment.
        return f"({text})" if value < 0 else text


def by_name(variables: Sequence[str]) -> str:
    """Python for a dictionary of these variables."""
    return f"{{{', '.join(f'{name!r}: {name}' for name in variables)}}}"


def as_literal(code: str) -> str:
    """A Python string that shows the code line by line, and hides no character of it."""
    escaped = "".join(c if c in "\n'" else repr(c)[1:-1] for c in code)
    return '"""\\\n' + escaped.replace('"""', r"\"\"\"") + '\n"""'
