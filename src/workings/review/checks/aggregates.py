"""Aggregates of the wrong things: of means, of text, of mixed units, or of rows for things."""

import re
from collections.abc import Iterator
from itertools import takewhile

from workings.core.locales import CURRENCY_NAMES, CURRENCY_SYMBOLS
from workings.core.numerals import SIGNS_BY_CODE
from workings.core.quoting import listed, literal
from workings.core.row_steps import RowStep
from workings.review.checks.registry import Fault, check
from workings.review.solution import Solution
from workings.review.table_use import TableUse
from workings.tables.column_names import (
    COUNTS,
    CURRENCIES,
    LABELS,
    is_currency_column,
    word_list,
    words,
)

_AVERAGES = words("average mean")
_ONE_CURRENCY = CURRENCIES | words(
    "base home reporting converted rate fx factor percent "
    + " ".join(CURRENCY_NAMES[code] for code in SIGNS_BY_CODE)
)
_MONEY = words("amount value total price cost revenue sale fee spend paid")
_COUNTING = re.compile(r"(?i)\b(?:how many|number of|count of|count the)\s+([^.?,;]+)")
_DISTINCT = words("distinct different unique separate individual")
_ENDS_A_NAME = words("of in on at to for from by with are is were was do did does have has had the")


@check(
    "mean-of-means",
    meaning="Averages of groups of different sizes were averaged.",
    weight=-2.0,
    repair=True,
    observed=True,
)
def mean_of_means(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    opening = word_list(use.question.strip().partition("\n")[0])
    if sum(word in _AVERAGES for word in opening) > 1 or use.asks("unweighted equally macro"):
        return
    for step in use.aggregates("mean", "sum"):
        if step.function == "sum" and not _is_divided_by_its_count(use, step):
            continue
        for inner in use.before(step, "aggregate"):
            if inner.function == "mean" and inner.uneven and set(inner.columns) & set(step.columns):
                yield Fault(
                    f"This averages the averages by {listed(inner.by, 100) or 'group'}, so a small "
                    "group counts as much as a large one.",
                    step.line,
                )
        is_last = step is use.of("aggregate")[-1] and step.function == "mean"
        name = step.columns[0] if len(step.columns) == 1 and is_last else ""
        if words(name) & _AVERAGES and any(use.columns(name)) and (size := _size_column(use)):
            yield Fault(
                f"{literal(name)} holds averages, and they are not weighted by {literal(size)}.",
                step.line,
            )


def _is_divided_by_its_count(use: TableUse, total: RowStep) -> bool:
    counts = (step for step in use.aggregates("count") if step.follows == total.follows)
    return use.calculates and any(not step.by for step in counts)


def _size_column(use: TableUse) -> str | None:
    """A count that the question names, and the program does not use."""
    counts = (column.name for column in use.columns() if column.type == "integer")
    return next(
        (
            name
            for name in counts
            if not use.touches(name) and not words(name) & {"id"}
            if words(name) & COUNTS and use.asks(" ".join(words(name) - LABELS))
        ),
        None,
    )


@check(
    "any-row",
    meaning="A query took a value from any one of several rows that differ.",
    weight=-3.0,
    repair=True,
    observed=True,
)
def any_row(solution: Solution) -> Iterator[Fault]:
    for step in solution.table_use.aggregates("any_value"):
        if step.missed:
            yield Fault(
                f"any_value takes {listed(step.columns, 100)} from an arbitrary row, and the rows "
                f"hold different values, such as {listed(step.missed, 100)}.",
                step.line,
            )


@check(
    "blank-counted",
    meaning="A blank was counted as one of a column's different values.",
    weight=-2.0,
    observed=True,
)
def blank_counted(solution: Solution) -> Iterator[Fault]:
    for step in solution.table_use.aggregates("nunique"):
        if step.with_blank and str(step.with_blank) == solution.answer.text:
            names = listed(step.columns, 100) or "the column"
            yield Fault(f"One of the {step.with_blank:,} values of {names} is a blank.", step.line)


@check(
    "figures-as-text",
    meaning="Figures that are held as text were added, ordered or compared as text.",
    weight=-3.0,
    repair=True,
    observed=True,
)
def figures_as_text(solution: Solution) -> Iterator[Fault]:
    for step in solution.table_use.of("aggregate", "sort", "match", "calculate"):
        is_label = step.operation == "sort" and all(words(name) & LABELS for name in step.columns)
        if step.wrong_type and step.function not in ("==", "!=", "contains") and not is_label:
            is_joined = step.function in ("sum", "add", "mul")
            effect = "strung together, not added" if is_joined else "ordered as text: 9 after 10"
            names = listed(step.columns, 100) or "The column"
            yield Fault(f"{names} is text, so its figures were {effect}.", step.line)


@check(
    "mixed-currencies",
    meaning="Figures in different currencies or units were added together.",
    weight=-2.5,
    repair=True,
    observed=True,
)
def mixed_currencies(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    for step in use.aggregates("sum", "mean"):
        is_mixed = len({unit.strip().casefold() for unit in step.units[1:]}) > 1
        if is_mixed and _is_measured(use, step):
            yield Fault(
                f"The {step.function} of {listed(step.columns, 100)} mixes "
                f"{listed(step.units[1:], 100)}, as {literal(step.units[0])} shows.",
                step.line,
            )
    for step in use.of("calculate") if not use.calculates else ():
        units = {c.unit for name in step.columns for c in use.columns(name) if c.unit}
        if len({CURRENCY_SYMBOLS.get(unit.upper(), unit).casefold() for unit in units}) > 1:
            yield Fault(
                f"{listed(step.columns, 100)} are in {listed(sorted(units), 100)}.", step.line
            )


def _is_measured(use: TableUse, step: RowStep) -> bool:
    """Whether the column of units speaks for these figures, and they were not converted."""
    label = next(use.columns(step.units[0]), None)
    named = [words(name) for name in step.columns if any(use.columns(name))]
    if (
        label is None
        or not named
        or (use.calculates and use.touches(label.name) and _converts(use, step))
    ):
        return False
    if is_currency_column(label):
        return not any(name & _ONE_CURRENCY for name in named) and not all(
            name & COUNTS and not name & _MONEY for name in named
        )
    return len(named) == 1 and not named[0] & (_MONEY - words("amount value total"))


def _converts(use: TableUse, step: RowStep) -> bool:
    """Working out a share or a line's total multiplies too, but never looks at the unit."""
    is_only_a_key = all(
        one.operation == "group" for one in use.steps if step.units[0] in one.columns
    )
    return not (is_only_a_key and use.before(step, "group"))


@check(
    "rows-for-things",
    meaning="Rows were counted where the question asks how many different things there are.",
    weight=-2.0,
    observed=True,
)
def rows_for_things(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    counts = [
        s for s in use.aggregates("count") if s.repeating and str(s.before) == solution.answer.text
    ]
    if (
        not counts
        or any(str(step.after) == solution.answer.text for step in use.of("group"))
        or use.aggregates("nunique")
    ):
        return
    for phrase in _COUNTING.findall(use.question)[:1]:
        opening = list(takewhile(lambda word: word not in _ENDS_A_NAME, word_list(phrase)))[:4]
        for name in counts[-1].repeating:
            if _names_the_things(phrase, opening, name) and _lists_things(use, name):
                yield Fault(
                    f"The answer counts rows, and some of them have the same {literal(name)}.",
                    counts[-1].line,
                )
                return


def _names_the_things(phrase: str, opening: list[str], column: str) -> bool:
    """In "how many customer orders" the things are the orders, which is the plural."""
    plurals = [word for word in phrase.split()[: len(opening)] if word.lower().endswith("s")]
    thing = (
        word_list(plurals[0])[-1:] if plurals else opening[-1:] if _DISTINCT & set(opening) else []
    )
    name = [word for word in word_list(column) if word not in LABELS]
    return bool(thing) and name[-1:] == thing and set(name) <= set(opening)


def _lists_things(use: TableUse, name: str) -> bool:
    """A quantity such as "units" does not, nor a condition such as "smoker"."""
    is_tested = any(name in step.columns for step in use.of("match"))
    # In a table of concerts, two that share a name are still two.
    is_own = "name" in words(name) and any(words(t.name) <= words(name) for t in use.tables_used)
    return not (is_tested or is_own) and not any(
        column.type == "boolean"
        or 0 < len(column.values or ()) <= 2
        or column.extremes == ("0", "1")
        or (column.type in ("integer", "number") and name.lower().endswith("s"))
        for column in use.columns(name)
    )
