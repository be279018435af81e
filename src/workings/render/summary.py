"""What a program did, in a few plain sentences that are made from its recorded steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from workings.core.execution import Step
from workings.core.quoting import counted, in_a_row
from workings.core.row_steps import RowStep, named
from workings.core.values import is_number
from workings.core.working import Working
from workings.languages import language_of
from workings.languages.conditions import Condition, conditions_in, does_arithmetic
from workings.render.figures import Figures
from workings.render.wording import clipped

MOST_SENTENCES, MOST_NAMES, LONGEST_SENTENCE = 4, 4, 300

# A sentence about an aggregate can tell of these steps before it too.
_FOLDED = {"match", "filter", "group", "calculate", "coerce"}
_VERBS = {
    "sum": "Added up {}",
    "mean": "Averaged {}",
    "min": "Found the least {}",
    "max": "Found the greatest {}",
    "idxmin": "Found where {} is least",
    "idxmax": "Found where {} is greatest",
    "nunique": "Counted the different values of {}",
    "median": "Found the median of {}",
    "std": "Found the standard deviation of {}",
}


def summary(working: Working, figures: Figures) -> str | None:
    """None where nothing was recorded that the program itself does not show as well."""
    if not (working.answer and working.program):
        return None
    if not working.row_steps:
        return _of_values(working.steps, figures)
    outline = language_of(working.language).outline(working.program, ())
    sentences = list(dict.fromkeys(_Rows(working.row_steps, conditions_in(outline)).sentences()))
    told = [clipped(one, LONGEST_SENTENCE) for one in sentences[:MOST_SENTENCES]]
    if len(sentences) > len(told):
        told.append("The program shows the other steps.")
    elif told and does_arithmetic(outline):
        told.append("The program shows the other arithmetic.")
    return " ".join(told) or None


def _of_values(steps: Sequence[Step], figures: Figures) -> str | None:
    """The last few named figures. A name such as `x` or `step2` tells a reader nothing."""
    values = {step.name: step.value for step in steps if is_number(step.value)}
    said = [
        f"{name.replace('_', ' ')} {figures.value(value)}"
        for name, value in values.items()
        if len(name) > 2 and name not in ("result", "answer", "ans") and not name[-1].isdigit()
    ]
    return f"Worked it out from {in_a_row(said[-MOST_NAMES:])}." if len(said) > 1 else None


@dataclass(frozen=True)
class _Rows:
    steps: Sequence[RowStep]
    conditions: Sequence[Condition]

    def sentences(self) -> Iterator[str]:
        folded = {at for chain in self._filters.values() for at in chain}
        for at, step in enumerate(self.steps):
            match step.operation:
                case "aggregate":
                    yield self._aggregate(at, step)
                case "filter" if at not in folded:
                    yield f"Kept {self._chosen([at])}."
                case "group" if step.function:
                    yield f"Counted {counted(step.before)} by {_names(step.columns) or 'value'}."
                case "join":
                    yield f"Joined two tables, and {step.text.removeprefix('the join ')}."
                case "sort":
                    yield f"Sorted by {_names(step.columns) or 'value'}."
                case "take" if step.function in ("nlargest", "nsmallest"):
                    yield f"Took the {step.after:,} {step.function[1:]} of {counted(step.before)}."
                case "take" | "deduplicate" | "drop-blanks" | "uncounted":
                    yield f"{step.text.capitalize()}."

    @cached_property
    def _filters(self) -> dict[int, list[int]]:
        """For each aggregate, the filters in a row that gave it just its rows."""
        found = {}
        for at, step in enumerate(self.steps):
            chain = [n for n in step.follows if self.steps[n].operation == "filter"]
            afters = [self.steps[n].after for n in chain]
            befores = [*(self.steps[n].before for n in chain[1:]), step.before]
            is_plain = {self.steps[n].operation for n in step.follows} <= _FOLDED
            if step.operation == "aggregate" and afters == befores and is_plain:
                found[at] = chain
        return found

    def _aggregate(self, at: int, step: RowStep) -> str:
        earlier = [self.steps[n] for n in step.follows]
        chain = self._filters.get(at)
        which = self._chosen(chain) if chain else counted(step.before)
        # A test that no filter used is part of the figure, as in a conditional sum.
        used = {n for one in earlier if one.operation == "filter" for n in one.follows}
        tests = [self.steps[n] for n in step.follows if n not in used]
        tested = [name for one in tests if one.operation == "match" for name in one.columns]
        if tested and step.function == "count" and (text := self._condition(at)):
            which = f"the {which} where {text}"
        elif tested:
            which += f", with a condition on {_names(tested)}"
        each = f", for each {names}" if (names := _names(step.by)) else ""
        if step.function in ("count", "size"):
            return f"Counted {which}{each}."
        figure = _names(step.columns) or "the figures"
        figure = f"a figure made from {figure}" if len(step.columns) > 1 else figure
        did = _VERBS.get(step.function, "Found the {1} of {0}").format(figure, step.function)
        if any(one.operation == "aggregate" for one in earlier):
            return f"{did} among those {counted(step.before, 'result')}{each}."
        return f"{did} over {which}{each}."

    def _chosen(self, chain: Sequence[int]) -> str:
        first, last = self.steps[chain[0]], self.steps[chain[-1]]
        share = f"the {last.after:,} of {counted(first.before)}"
        texts = [self._condition(at) for at in chain]
        if all(texts):
            wrapped = (f"({one})" if len(texts) > 1 and " or " in one else one for one in texts)
            return f"{share} where {' and '.join(wrapped)}"
        names = _names([name for at in chain for name in self.steps[at].columns])
        return f"{share} that met a condition{f' on {names}' * bool(names)}"

    def _condition(self, at: int) -> str:
        """The one in the program that stands on the step's line, and tests the same columns."""

        def key(step: RowStep) -> tuple[int, str, frozenset[str]]:
            return step.line, step.operation, frozenset(map(str.casefold, step.columns))

        line, _, columns = own = key(self.steps[at])
        alike = [n for n, step in enumerate(self.steps) if key(step) == own]
        found = [one for one in self.conditions if line in one.lines and one.columns == columns]
        return found[alike.index(at)].text if len(found) == len(alike) else ""


def _names(columns: Sequence[str]) -> str:
    names = named(columns)
    more = [f"{len(names) - MOST_NAMES} more"] * (len(names) > MOST_NAMES)
    return in_a_row([*names[:MOST_NAMES], *more])
