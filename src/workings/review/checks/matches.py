"""Tests of cells that choose the wrong rows: by spelling, by type, or by the time of day."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from difflib import SequenceMatcher

from workings.core.numerals import Number
from workings.core.quoting import counted, listed, literal, name_key, nearest
from workings.core.row_steps import RowStep
from workings.core.values import Table, is_number
from workings.languages.accounting import spelling_key
from workings.review.checks.registry import Fault, check
from workings.review.equality import as_float
from workings.review.solution import Solution
from workings.review.table_use import TableUse
from workings.tables.column_names import word_list
from workings.tables.profile import ColumnProfile

LIKELY_TYPO = 0.8
FEW_VALUES = 12
_OPPOSITES = ("un", "in", "non", "not", "no", "dis", "im", "ir", "ab", "fe", "wo")
_TIDYING = frozenset(
    {"lower", "upper", "casefold", "title", "capitalize", "strip", "trim", "replace", "ilike"}
)


@check(
    "missed-spelling",
    meaning="A match or a grouping treats spellings of one value as different values.",
    weight=-2.0,
    observed=True,
)
def missed_spelling(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    if use.asks("exactly sensitive uppercase lowercase spelled spelling"):
        return
    for step in use.of("match"):
        if missed := [text for text in step.missed or () if not _is_sought(use, text)]:
            yield Fault(
                f"Looking for {listed(step.wanted, 100)} misses {listed(missed, 200)}.", step.line
            )
    if not use.names & _TIDYING:
        for column in use.columns():
            if use.touches(column.name):
                yield from _spellings_kept_apart(use, column)


def _is_sought(use: TableUse, text: str) -> bool:
    """Whether some other test in the program does find it."""
    return any(
        text == wanted or (step.function == "contains" and wanted in text)
        for step in use.of("match")
        for wanted in step.wanted
    )


def _spellings_kept_apart(use: TableUse, column: ColumnProfile) -> Iterator[Fault]:
    """Where no match was searched, as in a loop or a very long table, the profile still knows."""
    spellings = defaultdict(list)
    for value in column.values or ():
        spellings[spelling_key(value)].append(value)
    searched = {w for step in use.of("match") if step.missed is not None for w in step.wanted}
    groupings = [
        step
        for step in (*use.of("group"), *use.aggregates("nunique"))
        if column.name in step.columns
    ]
    for same in (values for values in spellings.values() if len(values) > 1):
        written = [value for value in same if value in use.texts]
        if 0 < len(written) < len(same) and searched.isdisjoint(written):
            others = [value for value in same if value not in written]
            yield Fault(
                f"Looking for {listed(written, 100)} misses {listed(others, 200)}.",
                use.texts[written[0]],
            )
            return
        if groupings and not written and use.texts.keys().isdisjoint(column.values or ()):
            yield Fault(
                f"{listed(same, 200)} in {literal(column.name)} count as different.",
                groupings[0].line,
            )
            return


@check(
    "empty-filter",
    meaning="No row has what a filter looks for.",
    weight=-2.0,
    observed=True,
)
def empty_filter(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    # Nothing is a fair answer to a count or to whether there is any, among values that were shown.
    may_be_nothing = use.asks("many count number any whether") or solution.answer.type == "boolean"
    for step in use.of("match"):
        if step.missed or not step.wanted or not step.before or step.function == "!=":
            continue
        column = next(use.columns(step.columns[0]), None) if len(step.columns) == 1 else None
        no_row = f"There is no row where {listed(step.columns, 100) or 'a value'} {step.function}"
        if slip := _likely_slip(use, step, column):
            yield Fault(
                f"{no_row} {literal(slip)}. {_what_it_holds(column, slip)}".strip(),
                step.line,
            )
        elif not step.after and step.wrong_type and step.function == "==":
            yield Fault(
                f"{no_row} {listed(step.wanted, 100)}, which is of another type.",
                step.line,
            )
        elif (
            matches_nothing(step)
            and _is_nothing(solution)
            and not (may_be_nothing and column and 0 < len(column.values or ()) <= FEW_VALUES)
        ):
            holds = _what_it_holds(column, step.wanted[0])
            yield Fault(f"{no_row} {listed(step.wanted, 100)}. {holds}".strip(), step.line)
    if _is_nothing(solution) and all(step.after for step in use.of("match")):
        # Each test has rows, so none was faulted above, and yet together they have none.
        filters = (one for sums in use.aggregates("sum") for one in use.before(sums, "filter"))
        if emptied := next((one for one in filters if one.before > one.after == 0), None):
            yield Fault("No row met all the conditions, so nothing was added up.", emptied.line)


def matches_nothing(step: RowStep) -> bool:
    """Whether it looked for a text, or for a date, that no row has."""
    is_for_text = any(as_float(wanted) is None for wanted in step.wanted)
    is_search = step.operation == "match" and step.function in ("==", "contains")
    return is_search and is_for_text and step.before > step.after == 0


def _likely_slip(use: TableUse, step: RowStep, column: ColumnProfile | None) -> str | None:
    """A value that the column lacks, while it has one much like it that nothing looks for."""
    if not (column and column.values) or (step.after and len(step.wanted) == 1):
        return None
    keys = {spelling_key(value): value for value in column.values}
    sought = {spelling_key(wanted) for one in use.of("match") for wanted in one.wanted}
    for wanted in step.wanted if step.function == "contains" and not step.after else ():
        if any(wanted.casefold() in v.casefold() and wanted not in v for v in column.values):
            return None if use.names & _TIDYING else wanted
    for wanted in step.wanted if step.function == "==" else ():
        if spelling_key(wanted) not in keys and not (step.after and use.names & _TIDYING):
            near = nearest(wanted, [value for key, value in keys.items() if key not in sought], 20)
            if any(_is_like(wanted, value) for value in near):
                return wanted
    return None


def _is_like(wanted: str, value: str) -> bool:
    if any(map(str.isdigit, wanted)):
        return name_key(wanted).lstrip("0") == name_key(value).lstrip("0")
    shorter, longer = sorted((wanted, value), key=lambda text: len(name_key(text)))
    short, long = name_key(shorter), name_key(longer)
    if long.removesuffix(short) in _OPPOSITES:
        return False
    initials = {"".join(word[0] for word in word_list(text)) for text in (wanted, value)}
    is_short_for = long.startswith(short) or short in initials or short in word_list(longer)
    return bool(short) and (is_short_for or SequenceMatcher(a=short, b=long).ratio() >= LIKELY_TYPO)


def _what_it_holds(column: ColumnProfile | None, wanted: str) -> str:
    if column and column.values:
        return f"The nearest values are {listed(nearest(wanted, column.values), 300)}."
    return f"It runs from {' to '.join(column.extremes)}." if column and column.extremes else ""


def _is_nothing(solution: Solution) -> bool:
    value = solution.answer.value
    if isinstance(value, Table):
        return not value.rows
    is_empty = value is None or (isinstance(value, list | tuple | dict | str) and not value)
    return is_empty or value is False or (is_number(value) and (not value or _is_nan(value)))


def _is_nan(number: Number) -> bool:
    return number.is_nan() if isinstance(number, Decimal) else number != number


@check(
    "day-cut-short",
    meaning="A date was compared with times of day, so its day ends at its first midnight.",
    weight=-2.5,
    repair=True,
    observed=True,
)
def day_cut_short(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    for step in use.of("match") if not use.asks("midnight") else ():
        if not (step.same_day and step.wanted):
            continue
        day = step.wanted[-1][:10]
        # The first of a month, when the question does not name it, stands for the last one's end.
        is_next_month = day.endswith("-01") and not use.asks("1 01 first")
        is_fault = {
            "==": True,
            "<=": not is_next_month and not use.asks("before"),
            "<": not use.asks("before until"),
            ">": use.asks("after") or step.wanted[-1][8:10] >= "28",
        }
        if is_fault.get(step.function):
            effect = "takes in" if step.function == ">" else "leaves out"
            yield Fault(
                f"{literal(day)} means the midnight that starts that day, so the test {effect} "
                f"{counted(step.same_day)} from it.",
                step.line,
            )
