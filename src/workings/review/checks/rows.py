"""Rows that an answer repeats or loses: in a join, for a blank, outside a preview or in a tie."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from workings.core.quoting import counted, listed, literal
from workings.core.row_steps import JoinedTable, RowStep
from workings.core.values import Table
from workings.languages.python.flow import Flow, called_name
from workings.review.checks.registry import Fault, check
from workings.review.equality import cells_in, same_answer
from workings.review.solution import Solution
from workings.review.table_use import TableUse
from workings.tables.column_names import LABELS, PER_ROW, words
from workings.tables.profile import ColumnProfile

_SHARES = words("share split allocation portion fraction")
_AMOUNTS = words(
    "amount amt value total sum net gross debit credit paid payment betrag montant importe"
)

_ADDERS = {"sum", "fsum", "nansum", "mean", "nanmean", "average", "dot"}

RETYPED_CELLS = 3
MOST_CELLS = 200
_ABOUT_BLANKS = "missing blank null nan na empty known complete incomplete recorded"
_ABOUT_SOME = (
    "first last top bottom sample random latest earliest recent oldest newest final initial "
    "opening closing previous split"
)
_CONSUMERS = {"sum", "max", "min", "mean", "median", "average", "array", "Series", "DataFrame"}


@check(
    "join-repeats-rows",
    meaning="A join repeated rows that were then added up.",
    weight=-2.5,
    observed=True,
)
def join_repeats_rows(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    for step in [*use.aggregates("sum", "mean", "count"), *_added_outside_pandas(use)]:
        for table in step.joined:
            if table.repeated and _must_count_once(use, step, table):
                yield Fault(
                    f"The join counts {counted(table.repeated)} of {_name(table.table)} again, "
                    f"since {_name(table.other)} has the same key more than once.",
                    table.line,
                )


def _added_outside_pandas(use: TableUse) -> Iterator[RowStep]:
    """Rows that went to a loop or an array, as a sum of the columns that the program names."""
    if not (flow := use.flow):
        return
    calls = [node for node in flow.nodes if isinstance(node, ast.Call)]
    added: list[ast.expr] = [call for call in calls if called_name(call) in _ADDERS]
    added += [node.value for node in flow.nodes if isinstance(node, ast.AugAssign)]
    # With keys or a set, a program may remove the repeats for itself.
    has_keys = any(isinstance(node, ast.DictComp | ast.SetComp | ast.NotIn) for node in flow.nodes)
    if not added or has_keys or {"set", "unique", "dict"} & set(map(called_name, calls)):
        return
    parts = (part for term in added for part in flow.sources(term))
    named = {getattr(part, "attr", None) or getattr(part, "value", None) for part in parts}
    for step in use.of("extract"):
        keys = {name for join in use.before(step, "join") for name in join.columns}
        columns = set(step.columns) if len(step.columns) == 1 else named & set(step.columns) - keys
        joined = (t.but(columns=tuple(columns.intersection(t.columns))) for t in step.joined)
        yield step.but(function="sum", columns=tuple(columns), joined=tuple(joined))


def _must_count_once(use: TableUse, step: RowStep, table: JoinedTable) -> bool:
    others = [other for other in step.joined if other is not table]
    if step.function == "count":
        names_another = any(_asks_about(use, other.table) for other in others if not other.repeated)
        # A count for each group is how one counts a parent's children.
        return _asks_about(use, table.table) and not (names_another or step.by)
    if any(words(name) & _SHARES for name in step.columns):
        return False
    # A price is there to be repeated, once for each row of a table that is not.
    is_looked_up = not _own_figures(table) or (step.function == "mean" and not table.is_first)
    return bool(table.columns) and not (is_looked_up and not all(o.repeated for o in others))


@check(
    "join-loses-rows",
    meaning="Rows that found no partner in a join are missing from a total.",
    weight=-2.0,
    repair=True,
    observed=True,
)
def join_loses_rows(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    for step in use.aggregates("sum", "mean", "count"):
        for table in step.joined:
            if table.dropped and _belongs_in(use, step, table):
                yield Fault(
                    f"The join dropped {counted(table.dropped)} of {_name(table.table)} with no "
                    f"partner in {_name(table.other)}, which the {step.function} then leaves out.",
                    table.line,
                )
        unmatched = [join for join in use.before(step, "join") if join.blanks]
        if unmatched and step.blanks and step.function == "sum":
            yield Fault(
                f"The join found no partner for {counted(unmatched[0].blanks)}, and the sum of "
                f"{listed(step.columns, 100)} skips the blanks that this left.",
                unmatched[0].line,
            )


def _belongs_in(use: TableUse, step: RowStep, table: JoinedTable) -> bool:
    if use.asks("both matching matched appear listed"):
        return False
    # A table that gives nothing but its keys, and that the question names, is a list to choose by.
    gives_nothing = not step.by and not any(t.columns for t in step.joined if t is not table)
    if gives_nothing and _asks_about(use, table.other) and not use.asks("all every"):
        return False
    if step.function == "count":
        return table.is_first and not table.repeated and _asks_about(use, table.table)
    # Where the others' rows repeat, this is the table of entries and they are looked up.
    has_entries = table.columns and any(other.repeated for other in step.joined)
    is_counted = (_own_figures(table) or has_entries) and not table.repeated
    return bool(is_counted) and (table.is_first or step.function == "sum")


def _own_figures(table: JoinedTable) -> list[str]:
    return [name for name in table.columns if not words(name) & PER_ROW or _is_total(name, table)]


def _is_total(name: str, table: JoinedTable) -> bool:
    """A cost or a count of units is a row's own in the table that a join starts from."""
    is_a_rate = words(name) & words("price rate per percent discount")
    return bool(words(name) & {"total"}) or (
        not is_a_rate and (table.is_first or name.lower() == "units")
    )


def _asks_about(use: TableUse, table: str) -> bool:
    return use.asks_for(use.tables[0].name if table == "df" else table)


def _name(table: str) -> str:
    return literal(table) if table else "a table"


@check(
    "blanks-lost",
    meaning="Rows with a blank fell out of a total.",
    weight=-2.0,
    repair=True,
    observed=True,
)
def blanks_lost(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    for step in use.of("calculate"):
        totals = [one for one in use.after(step, "aggregate") if one.function == "sum"]
        if step.blanks and totals and not use.after(step, "filter", "drop-blanks"):
            names = listed(step.columns, 100)
            yield Fault(
                f"In {counted(step.blanks)} one of {names} is blank, "
                "so the sum skips the other too.",
                step.line,
            )
    if not use.asks(_ABOUT_BLANKS):
        yield from _lost_by_grouping(use)
        yield from _lost_by_dropping(use)


def _lost_by_grouping(use: TableUse) -> Iterator[Fault]:
    for step in use.of("group"):
        totals = [one for one in use.after(step, "aggregate") if not one.by]
        if step.blanks and (step.function == "share" or any(t.function == "sum" for t in totals)):
            yield Fault(
                f"Grouping left out {counted(step.blanks)} with a blank "
                f"{listed(step.columns, 100)}, so the groups do not add up to the whole.",
                step.line,
            )


def _lost_by_dropping(use: TableUse) -> Iterator[Fault]:
    for step in use.of("filter"):
        if step.blanks:
            yield Fault(
                f"The filter also dropped {counted(step.blanks)} with a blank, for which a test "
                "with <> or NOT is never true.",
                step.line,
            )
    for step in use.of("drop-blanks"):
        needed = {name for other in use.steps if other is not step for name in other.columns}
        needed |= {text for text, line in use.constants if line != step.line}
        idle = [n for n in step.columns if n not in needed and not use.asks_for(n)]
        if idle and step.after < step.before and use.after(step, "aggregate"):
            yield Fault(
                f"{counted(step.before - step.after).capitalize()} went for blanks, some of them "
                f"in {listed(idle, 100)}, which the answer does not need.",
                step.line,
            )


@check(
    "figures-lost",
    meaning="Converting a column blanked cells that hold figures.",
    weight=-2.0,
    repair=True,
    observed=True,
)
def figures_lost(solution: Solution) -> Iterator[Fault]:
    for step in solution.table_use.of("coerce"):
        if step.missed:
            yield Fault(
                f"Converting {listed(step.columns, 100) or 'the text'} blanked "
                f"{counted(step.before - step.after, 'cell')}, such as {listed(step.missed, 100)}.",
                step.line,
            )


@check(
    "preview-only",
    meaning="The result comes from a few rows, or from rows typed into the program.",
    weight=-3.0,
    repair=True,
    observed=True,
    fails="grounded",
)
def preview_only(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    for step in use.of("take") if not use.asks(_ABOUT_SOME) else ():
        is_chosen = step.function in ("nlargest", "nsmallest") or use.before(step, "sort", "group")
        is_most = step.function == "slice" and step.before - step.after == 1
        if step.after < step.before and not (is_chosen or is_most) and use.after(step, "aggregate"):
            yield Fault(
                f"The result comes from only {step.after:,} of {counted(step.before)}.", step.line
            )
    # A program that never reads the tables has a finding of its own.
    for numbers, line in _typed_numbers(use) if use.reads_tables else ():
        for column in use.columns():
            if _opens_with(column, numbers) and not all(use.asks_for(f"{n:g}") for n in numbers):
                yield Fault(
                    f"The first values of {listed([column.name], 100)} are typed in, not read.",
                    line,
                )


def _opens_with(column: ColumnProfile, numbers: list[float]) -> bool:
    with suppress(ValueError, TypeError):
        first = [abs(float(cell)) for cell in column.first[:RETYPED_CELLS]]  # type: ignore[arg-type]
        return len(set(first)) == RETYPED_CELLS and set(first) <= set(numbers)
    return False


def _typed_numbers(use: TableUse) -> Iterator[tuple[list[float], int]]:
    """The numbers in each list that is computed with."""
    if use.query:
        cells = [one for one in use.query.constants if one.is_number and one.is_listed]
        with suppress(ValueError, IndexError):
            yield [float(cell.text) for cell in cells], cells[0].line
    flow = use.flow
    for call in flow.live_nodes if flow else ():
        if flow and isinstance(call, ast.Call) and called_name(call) in _CONSUMERS and call.args:
            yield _numbers_in(flow, call.args[0]), call.lineno


def _numbers_in(flow: Flow, argument: ast.expr) -> list[float]:
    written = flow.resolve(argument)
    nodes = ast.walk(written) if isinstance(written, ast.List | ast.Tuple | ast.Dict) else ()
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return [float(value) for value in values if isinstance(value, int | float) and value < 1e300]


@check(
    "tie",
    meaning="Rows tie for the last place that was taken, and the answer shows only one of them.",
    weight=-2.0,
    observed=True,
)
def tie(solution: Solution) -> Iterator[Fault]:
    use, value = solution.table_use, solution.answer.value
    for step in use.of("tie"):
        cells = list(islice(cells_in(value), MOST_CELLS))
        for column, *pair in zip(*(step.tied[at::3] for at in range(3)), strict=False):
            shown = [text for text in pair if any(same_answer(text, cell) for cell in cells)]
            if len(shown) == 1 and (not column or isinstance(value, Table) or use.touches(column)):
                other = pair[pair[0] == shown[0]]
                yield Fault(f"{literal(other)} ties with {literal(shown[0])}.", step.line)
                return


@check(
    "repeated-rows",
    meaning="The answer has a row twice, after a repeating join or a match of several values.",
    weight=-1.5,
    observed=True,
)
def repeated_rows(solution: Solution) -> Iterator[Fault]:
    use, value = solution.table_use, solution.answer.value
    has_cause = any(step.repeated for step in use.of("join")) or any(
        step.function == "==" and step.wanted[1:] for step in use.of("match")
    )
    listed_rows = value.rows if has_cause and isinstance(value, Table) else ()
    if repeats := len(listed_rows) - len(set(map(repr, listed_rows))):
        yield Fault(f"The answer repeats {counted(repeats)} of its {len(listed_rows):,}.")


@check(
    "one-clears-several",
    meaning="Two lists were matched by amount, and one line stood for several equal ones.",
    weight=-2.5,
    observed=True,
)
def one_clears_several(solution: Solution) -> Iterator[Fault]:
    use = solution.table_use
    for step in use.of("match", "join"):
        amounts = [name for name in step.columns if _is_an_amount(use, name)]
        is_written = step.wanted and use.texts.keys() >= set(step.wanted)
        if step.shared and amounts and not is_written:
            yield Fault(
                f"Matching on {literal(amounts[0])} clears {counted(step.shared)} against a line "
                "that has cleared an equal one already.",
                step.line,
            )


def _is_an_amount(use: TableUse, name: str) -> bool:
    is_named = words(name) & _AMOUNTS and not words(name) & LABELS
    return any(
        column.type in ("integer", "number") and (is_named or column.unit)
        for table in use.tables
        for column in table.columns
        if column.name.casefold() == name.casefold()
    )
