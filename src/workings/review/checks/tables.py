"""Checks on the columns, values and rows that a program reads or overlooks."""

import ast
import re
from collections.abc import Iterator

from workings.core.locales import MONTHS
from workings.core.quoting import counted, literal
from workings.core.values import Table, is_number
from workings.languages.accounting import spelling_key
from workings.languages.formula.syntax import Range
from workings.languages.python.syntax import free_names
from workings.review.checks.registry import Fault, check
from workings.review.mentions import find_mentions, rounded
from workings.review.solution import Solution
from workings.review.sources import YEAR
from workings.review.table_use import TableUse
from workings.tables.column_names import CURRENCIES, LABELS, RATES, word_list, words
from workings.tables.profile import ColumnProfile

_PLAIN_WORDS = words(
    "the a an of in on at to for from by with and or not no yes true false all any each other none "
    "total amount value number sum average mean median count is are was it as if than more less "
    "out high low new first last what which how many much per data table row column "
    "one two three four five six seven eight nine ten"
)
_MONTHS = "|".join(name for name in MONTHS if name != "May")
_PART_OF_A_YEAR = re.compile(rf"\b(?:{_MONTHS}|(?<=[a-z] )May|Q[1-4])\b")
_FROM_DATA = (ast.Subscript, ast.Attribute)
_GROUPED_BY = ("by", "per", "each", "which")
# Calendars, percentages, thousands and statistics supply these.
_COMMON = frozenset(
    {0, 0.5, 1, 2, 3, 4, 7, 12, 24, 30, 52, 60, 360, 365, 365.25, 3600, 86400, 1.96}
)


@check(
    "column-unused",
    meaning="The question names a column that the program never touches.",
    weight=-2.0,
)
def column_unused(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    if not _stands_alone(solution) or use.may_use_any_column:
        return
    used = [column for column in use.columns() if use.touches(column.name)]
    # A word that is part of a used column's name may well mean that column.
    spoken_for = [words(column.name) for column in used if _is_named(use, column)]
    rivals = [c for c in used if _is_figure(use, c) and not _is_named(use, c)]
    for column in use.columns():
        own = words(column.name) - _PLAIN_WORDS
        if column in used or not own or any(own <= other for other in spoken_for):
            continue
        name = literal(column.name)
        if (
            _is_figure(use, column)
            and rivals
            and _is_named(use, column)
            and not _is_derived(use, rivals)
        ):
            yield Fault(
                f"The question names {name}, but the program uses {literal(rivals[0].name)}."
            )
        elif len(column.values or ()) > 1 and _is_grouped_by(use, column):
            yield Fault(f"The question asks by {name}, which the program never uses.")


def _is_figure(use: TableUse, column: ColumnProfile) -> bool:
    is_label = words(column.name) & (LABELS | words("year month quarter week day order invoice"))
    is_key = (
        column.type == "integer"
        and not words(column.name) & words("sale revenue")
        and any(words(column.name) == words(table.name) for table in use.tables)
    )
    return column.type in ("integer", "number") and not (is_label or is_key)


def _is_named(use: TableUse, column: ColumnProfile) -> bool:
    own = words(column.name) - _PLAIN_WORDS - CURRENCIES
    return own <= set(use.asked_words) if own else use.asks_for(column.name)


def _is_derived(use: TableUse, rivals: list[ColumnProfile]) -> bool:
    """Revenue may be worked out from a price and a quantity, though it has a column too."""
    return len(rivals) > 1 and use.calculates


def _is_grouped_by(use: TableUse, column: ColumnProfile) -> bool:
    is_asked = any(use.asks_for(f"{word} {column.name}") for word in _GROUPED_BY)
    # "Per order" is per row where each row is an order.
    rows = max(table.rows for table in use.tables_used if column in table.columns)
    has_twin = any(words(column.name) - LABELS <= words(name) for name in use.names)
    return is_asked and len(column.values or ()) < rows - column.missing and not has_twin


@check(
    "value-unused",
    meaning="The question names a value or a period that the program never looks for.",
    weight=-2.0,
)
def value_unused(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    if not _stands_alone(solution):
        return
    written = words(" ".join(use.texts))
    taken = _PLAIN_WORDS.union(
        written,
        *(words(table.name) for table in use.tables),
        *(words(column.name) for column in use.columns()),
    )
    for column in use.columns():
        named = [value for value in column.values or () if _is_asked(use, value, taken)]
        if named and 1 < len(column.values or ()) > len(named) and _ignores(use, column):
            yield Fault(
                f"The question names {literal(named[0])}, a value of {literal(column.name)}, but "
                "the program never looks for it."
            )
    yield from _periods_unused(use)


def _is_asked(use: TableUse, value: str, taken: frozenset[str]) -> bool:
    if len(value) > 60 or not any(map(str.isalpha, value)) or not use.asks_for(value):
        return False
    if len(value) <= 3:
        is_as_written = re.search(rf"(?<!\w){re.escape(value)}(?!\w)", use.question[1:])
        return bool(is_as_written) and value.isupper() and value != "I" and not words(value) & taken
    return not words(value) <= taken


def _ignores(use: TableUse, column: ColumnProfile) -> bool:
    """It never touches the column, or only to look for one value that the question lacks."""
    if not use.touches(column.name):
        return not use.may_use_any_column
    steps = [
        step for step in use.steps if column.name in step.columns and step.operation != "filter"
    ]
    keys = set(map(spelling_key, column.values or ()))
    return (
        bool(steps)
        and not use.asks("not except excluding other without non besides")
        and all(
            step.function == "=="
            and len(step.wanted) == 1
            and spelling_key(step.wanted[0]) in keys
            and not use.asks_for(step.wanted[0])
            for step in steps
        )
    )


def _periods_unused(use: TableUse) -> Iterator[Fault]:
    dated = [column for column in use.columns() if _is_dated(column)]
    spans = [column for column in dated if len(column.extremes) == 2]
    written, touched = " ".join(use.texts), any(use.touches(c.name) for c in dated)
    years = YEAR.findall(use.question)
    for column in spans if years and not any(year in written for year in years) else ():
        first, last = (end[:4] for end in column.extremes)
        is_grouped = any(column.name in step.columns for step in use.of("group", "sort"))
        is_relative = any(str(int(year) + step) in written for year in years for step in (-1, 1))
        if (
            first < last
            and any(first <= year <= last for year in years)
            and not is_grouped
            and not (is_relative and use.asks("before after since until"))
        ):
            yield Fault(
                f"The question names {years[0]}, and {literal(column.name)} runs from {first} to "
                f"{last}, but the program never looks for that year."
            )
            return
    if (
        (period := _PART_OF_A_YEAR.search(use.question))
        and not touched
        and period[0] not in written
    ):
        for column in spans:
            if column.type != "integer" and column.extremes[0][:7] != column.extremes[1][:7]:
                yield Fault(
                    f"The question names {period[0]}, but the program never uses "
                    f"{literal(column.name)}."
                )
                return


def _is_dated(column: ColumnProfile) -> bool:
    return column.type in ("date", "datetime") or bool(
        words(column.name) & words("year yr fy month quarter period")
    )


@check(
    "constant-for-column",
    meaning="The program supplies a rate of its own where the table has a column for one.",
    weight=-2.5,
    fails="grounded",
)
def constant_for_column(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    idle = [
        column
        for table in use.tables
        for column in table.columns
        if _is_figure(use, column) and not use.touches(column.name)
        if words(column.name) & (RATES | words("cost fee wage"))
    ]
    if not (idle and use.calculates and _stands_alone(solution)):
        return
    captions = (caption.text for table in use.tables for caption in table.captions)
    sources = " ".join([solution.question.text, solution.question.context, *captions])
    given = {form for mention in find_mentions(sources) for form in mention.forms}
    for value, line in _factors(use):
        is_usual = value in _COMMON or f"{value:e}".startswith("1.000000")
        if value not in given and not is_usual and not (value == 1.5 and "quantile" in use.names):
            yield Fault(
                f"{value:g} is not in the question, and the table has "
                f"{literal(_likeliest(use, idle))} for it.",
                line,
            )


def _likeliest(use: TableUse, columns: list[ColumnProfile]) -> str:
    return max(columns, key=lambda c: sum(w in use.asked_words for w in word_list(c.name))).name


def _factors(use: TableUse) -> list[tuple[float, int]]:
    if use.query:
        return [
            (rounded(float(one.text)), one.line) for one in use.query.constants if one.is_factor
        ]
    if not (flow := use.flow):
        return []
    written = [
        node
        for product in flow.live_nodes
        for operand in _operands(product)
        if not any(isinstance(one, _FROM_DATA) for one in flow.sources(operand))
        for node in flow.sources(operand)
    ]
    entries = (
        entry
        for node in flow.live_nodes
        for entry in (node.values if isinstance(node, ast.Dict) else ())
        if isinstance(getattr(entry, "value", None), float)
    )
    return [
        (rounded(node.value), node.lineno)
        for node in dict.fromkeys([*written, *entries])
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float)
        if node.value < 1e300
    ]


def _operands(node: ast.AST) -> list[ast.expr]:
    """Those of a product or a quotient."""
    match node:
        case ast.BinOp(left, ast.Mult() | ast.Div(), right):
            return [left, right]
        case ast.AugAssign(_, ast.Mult() | ast.Div(), value):
            return [value]
    return []


def _stands_alone(solution: Solution) -> bool:
    """A follow-up that builds on earlier variables has had some of its work done for it."""
    if not solution.table_use.reads_tables:
        return False
    is_built_on = (
        solution.question.is_follow_up
        and solution.flow
        and free_names(solution.program) - {"df", "tables", "today", "pd", "np"}
    )
    return not is_built_on


@check(
    "data-not-read",
    meaning="The program never reads the tables.",
    weight=-3.0,
    repair=True,
    observed=True,
    fails="grounded",
)
def data_not_read(solution: Solution) -> Iterator[Fault]:
    tables = solution.question.tables
    # A follow-up may rightly use only what an earlier turn read.
    if (
        not tables
        or solution.question.is_follow_up
        or not (solution.table_use.query or solution.flow)
    ):
        return
    if not solution.table_use.reads_tables:
        yield Fault(f"The program never reads the data: `df` holds all {tables[0].rows} rows.")


@check(
    "column-for-figure",
    meaning="The question asks for one figure, and the answer has one for each row.",
    weight=-3.0,
    repair=True,
)
def column_for_figure(solution: Solution) -> Iterator[Fault]:
    value, question = solution.answer.value, solution.question
    if not (question.tables and isinstance(value, Table) and len(value.columns) == 1):
        return
    is_figures = len(value.rows) > 2 and any(
        is_number(cell) or isinstance(cell, bool) for (cell,) in value.rows
    )
    if (
        is_figures
        and not solution.table_use.of("group")
        and question.asked.is_one_figure(question.stem)
    ):
        yield Fault(f"One figure was asked for, and the answer has {len(value.rows):,}.")


@check(
    "doubtful-reading",
    meaning="The file left something open about a column that the program uses.",
    weight=-2.5,
)
def doubtful_reading(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    for table in use.tables_used if use.reads_tables else ():
        for doubt in table.doubts:
            if not doubt.columns or use.may_use_any_column or any(map(use.touches, doubt.columns)):
                yield Fault(str(doubt))


@check(
    "wrong-range",
    meaning="A formula's range stops short of the table's last row, or counts its header.",
    weight=-2.5,
    repair=True,
    observed=True,
)
def wrong_range(solution: Solution) -> Iterator[Fault]:
    if not (formula := solution.formula):
        return
    if not solution.table_use.asks("first top row earliest previous change"):
        for one in dict.fromkeys(formula.ranges):
            last = formula.sheets[one.sheet].rows + 1
            if one.bottom and one.top <= 2 and one.top < one.bottom < last:
                left_out = counted(last - one.bottom)
                yield Fault(f"{one.text} leaves out {left_out}: the table ends in row {last}.", 1)
    if "-1" in "".join(solution.program.split()):
        return
    # INDEX(A:A, COUNTA(A:A)) needs the header in its count, to find the last row.
    if not any(call.name == "INDEX" for call in formula.calls):
        for call in formula.calls:
            match call.name, call.arguments:
                case "COUNTA", ((Range(top=1) as cells,),):
                    yield Fault(f"COUNTA({cells.text}) counts the header too.", 1)
