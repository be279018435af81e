"""What a program did to its tables' rows. It comes from the sandbox, so all of it is bounded."""

import operator
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field

from workings.core.limits import MAX_ITEMS, MAX_ROW_STEPS, MAX_TEXT
from workings.core.quoting import counted, listed, literal
from workings.core.record import Record

REMARKS_ON_A_LINE = 4
_NAMES_BUDGET = 60

Count = Annotated[int, Field(ge=0, lt=2**63)]
Text = Annotated[str, Field(max_length=MAX_TEXT)]
Texts = Annotated[tuple[Text, ...], Field(max_length=MAX_ITEMS)]
Operation = Literal[
    "match",
    "filter",
    "join",
    "group",
    "deduplicate",
    "drop-blanks",
    "coerce",
    "sort",
    "take",
    "tie",
    "calculate",
    "aggregate",
    "extract",
    "uncounted",
]


def _optional(default: Any, **limits: Any) -> Any:
    """A field that few operations have, which is left out of the others' JSON."""
    return Field(default, exclude_if=operator.not_, **limits)


class JoinedTable(Record):
    """How one of the tables in a join reached an aggregate."""

    table: Text
    line: Count
    """That of the join."""
    columns: Texts = ()
    """Those of the aggregated columns that it gave."""
    repeated: Count = 0
    """How many of the aggregated rows were second copies of its rows."""
    dropped: Count = 0
    """Its rows that had no partner in the whole of the other table."""
    other: Text = ""
    is_first: bool = False


class RowStep(Record):
    """One operation on rows, with how many there were before and after it."""

    line: Count
    operation: Operation
    before: Count
    after: Count
    text: str = ""
    """In plain words."""
    columns: Texts = _optional(())
    """The columns that it worked on, by the names that they had before any calculation."""
    function: Text = _optional("")
    """Which comparison, aggregate or kind of join it was."""
    follows: tuple[Count, ...] = _optional((), max_length=MAX_ROW_STEPS)
    """The places in the list of the steps that its rows came through."""
    repeated: Count = _optional(0)
    dropped: Count = _optional(0)
    shared: Count = _optional(0)
    """Rows that found a partner in another list only by sharing it with an equal row."""
    blanks: Count = _optional(0)
    """Rows that it left out or left empty because a value was missing."""
    wanted: Texts = _optional(())
    """The values that a match looked for."""
    missed: Texts | None = Field(None, exclude_if=lambda missed: missed is None)
    """What a match, a coercion or `any_value` passed over. None if unknown."""
    with_blank: Count = _optional(0)
    """How many different values it gave, if a blank was one of them."""
    same_day: Count = _optional(0)
    """Rows on the day whose midnight a match compared with."""
    wrong_type: bool = _optional(False)
    """It treated figures as text, or compared text with a number."""
    by: Texts = _optional(())
    """The columns that an aggregate was grouped by."""
    uneven: bool = _optional(False)
    """Its groups differ in size."""
    units: Texts = _optional(())
    """A column of currencies or units, then those of its values that were aggregated together."""
    repeating: Texts = _optional(())
    """Columns in which the rows that were counted share values."""
    tied: Texts = _optional(())
    """In threes: a column, its cell in a row that was taken, and in an equal that was not."""
    joined: tuple[JoinedTable, ...] = _optional((), max_length=MAX_ITEMS)


def named(columns: Iterable[str]) -> list[str]:
    """Without those that pandas made up for a column with no name."""
    return [name for name in dict.fromkeys(columns) if name not in ("0", "None")]


def read_row_steps(entries: Any) -> tuple[RowStep, ...]:
    """Validate the sandbox's row steps and word them. Invalid ones become one `uncounted` step."""
    try:
        steps = [RowStep.model_validate(entry) for entry in entries[: MAX_ROW_STEPS + 1]]
        if any(earlier >= at for at, step in enumerate(steps) for earlier in step.follows):
            raise ValueError("a step follows a later one")
    except (ValueError, TypeError, LookupError):
        steps = [RowStep(line=1, operation="uncounted", before=0, after=0)]
    return tuple(step.but(text=_in_words(step)) for step in steps)


def remarks(steps: Iterable[RowStep], line: int) -> list[str]:
    """The texts to show beside a line. A filter's replaces those of the matches inside it."""
    here = [step for step in steps if step.line == line]
    filters = any(step.operation == "filter" for step in here)
    texts = dict.fromkeys(
        step.text
        for step in here
        if not (step.operation == "match" and filters)
        and (step.operation != "calculate" or step.blanks or step.wrong_type)
    )
    shown = list(texts)[:REMARKS_ON_A_LINE]
    return shown + [f"and {len(texts) - len(shown)} more"] * (len(texts) > len(shown))


def _in_words(step: RowStep) -> str:
    names = listed(named(step.columns), _NAMES_BUDGET)
    of, by = (f" {word} {names}" if names else "" for word in ("of", "by"))
    share, gone = f"{step.after:,} of {counted(step.before)}", max(step.before - step.after, 0)
    blanks = f", leaving out {step.blanks:,} with a blank" if step.blanks else ""
    words = {
        "match": f"{names or 'a test'} matched in {share}",
        "filter": f"kept {share}{blanks}",
        "take": f"took {share}",
        "tie": "the last row taken ties with one that is left out",
        "sort": f"sorted {counted(step.before)}{by}",
        "join": _join_in_words(step),
        "group": f"put {counted(step.before)} in {counted(step.after, 'group')}{by}{blanks}",
        "deduplicate": f"removed {counted(gone, 'duplicate')} and kept {share}",
        "drop-blanks": f"dropped {counted(gone)} with blanks and kept {share}",
        "coerce": f"converted {step.after:,} of {counted(step.before, 'value')}{of}",
        "calculate": f"calculated {step.after:,} of {counted(step.before)}{blanks}",
        "aggregate": f"counted {counted(step.before)}"
        if step.function == "count"
        else f"{literal(step.function)[1:-1]}{of} over {counted(step.before)}{blanks}",
        "extract": f"took {counted(step.before)} out of pandas, with the join's repeats among them",
        "uncounted": "some steps were not counted",
    }
    return words[step.operation] + (", as text" * (step.wrong_type and step.operation != "match"))


def _join_in_words(step: RowStep) -> str:
    effects = {"repeated": step.repeated, "dropped": step.dropped, "left unmatched": step.blanks}
    said = [(verb, count) for verb, count in effects.items() if count]
    if not said:
        return f"the join matched all {counted(step.before)}"
    (verb, count), *others = said
    return " and ".join([f"the join {verb} {counted(count)}", *(f"{v} {n:,}" for v, n in others)])
