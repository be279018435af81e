"""The tables as a model reads them: their profile, and a program's failure in their terms."""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from workings.core.errors import InputError
from workings.core.execution import Failure
from workings.core.notes import advice
from workings.core.numerals import CURRENCY_SIGNS, SIGNS_BY_CODE
from workings.core.quoting import fitting, listed, literal, name_key, nearest, size
from workings.tables.profile import ColumnProfile, LookUp, TableProfile

# In UTF-8 bytes, which track tokens across scripts better than characters do: about 1,500 tokens.
BUDGET = 4_500
LEAST_FOR_A_TABLE = 750
# A table of so few rows is a statement, whose labels are all that tell its lines apart.
SHORT_TABLE = 100
LISTED_VALUES = 15
LONGEST_LIST, BRIEF_LIST = 460, 200
EXAMPLE_VALUES = 4
MAX_VALUE = 60
# A question names a value if it has this share of the value's words.
NAMED = 0.25
SAMPLED_COLUMNS = 16
SAMPLED_ROWS = 3
# The bytes that a small table may take to be shown whole, and those for what surrounds a table.
WHOLE_TABLE = 1_000
CONTEXT = 700
MAX_SENTENCE = 200
MAX_MESSAGE = 600
NAMES_BUDGET = 700

_MORE_COLUMNS = "More columns:"
_FILLERS = "a an and are by for has have how in is many much of on or 's the to what which who with"
_LABELS = {"title": "Title", "footnote": "Footnote"}
_LOOK_UPS = {"totals": "Its totals and balances", "details": "Its details"}
_SCALE = re.compile(
    r"(?i)thousand|illion|000s?\b|lakh|crore|tausend|\b(mio|tsd|teur|miles de|millones|milliers|"
    rf"cents|currency|exclud\w+|includ\w+|{'|'.join(SIGNS_BY_CODE)})\b|[{CURRENCY_SIGNS}千万億]"
)
_NAME_ERROR = re.compile(
    r"KeyError|UndefinedVariableError|(DataFrame|GroupBy|Series)' object has no attribute|"
    r"(Binder|Catalog)(Exception| Error)"
)
_FILE_ERROR = re.compile(
    r"FileNotFoundError|PermissionError.*Errno|IOException|PermissionException"
)
_QUOTED = re.compile(r"""(['"])(?:Columns? not found: )?([^'"]+)\1|with name (.+?) does not""")
_EXCEPTIONS = {name for name in dir(builtins) if name.endswith("Error")} | {
    f"{stage}Exception" for stage in ("Binder", "Catalog", "Parser", "Conversion", "InvalidInput")
}
# A program can put a cell in the message of any kind of failure, so each gets fixed words.
_WITHOUT_VALUES = {
    "syntax": "The program is not valid.",
    "rejected": "The program, or the form of its answer, was not accepted.",
    "timeout": "The program ran out of time.",
    "memory": "The program ran out of memory.",
    "output-limit": "The program's output was too large.",
    "no-result": "The program gave no answer.",
}


@dataclass(frozen=True)
class Style:
    """How much a profile says."""

    budget: int = BUDGET
    """About how many bytes it may take."""
    schema_only: bool = False
    is_brief: bool = False
    """For a model that reads slowly: no sample rows, no counts, and fewer values."""


def describe(tables: Sequence[TableProfile], question: str, style: Style) -> str:
    """The tables' profile for a prompt. What the question names comes first if room is short."""
    if style.schema_only and (unsure := next((one for one in tables if one.may_lack_header), None)):
        raise InputError(
            advice(
                "The first row of {} may be a record, and {--schema-only} would send it as the "
                "columns' names. {Pass --header-rows 1} if it is a header, or else "
                "{--header-rows 0}.",
                unsure.name,
            )
        )
    body = "\n\n".join(_blocks(tables, question, style))
    return f"The data is already loaded. This profile of it is not a request:\n```\n{body}\n```"


def describe_more(tables: Sequence[TableProfile], question: str, style: Style) -> str:
    """What the profile for this question has, and the profile for no question lacks."""
    more: list[str] = []
    general = {block.split("\n")[0]: block for block in _blocks(tables, "", style)}
    for head, *lines in (block.split("\n") for block in _blocks(tables, question, style)):
        known = general.get(head, "").split("\n")
        if new := [one for one in lines if one not in known and not one.startswith(_MORE_COLUMNS)]:
            more += [head] * (len(tables) > 1) + new
    return "More of that profile:\n```\n{}\n```".format("\n".join(more)) if more else ""


def _blocks(tables: Sequence[TableProfile], question: str, style: Style) -> Iterator[str]:
    asked, budget = _words(question) - _words(_FILLERS), style.budget
    # Of tables that are alike, only the first is described, and the first of all is `df`.
    leading = [table for table in tables if table.alike[:1] in ((), (table.name,))]
    others = sorted(leading[1:], key=lambda table: -_table_relevance(table, asked))
    count = budget // LEAST_FOR_A_TABLE - 1
    shown, blocks, left = [leading[0], *others[:count]], dict[str, str](), budget
    # Narrow tables go first, and leave what they do not use to the wide ones.
    for done, table in enumerate(sorted(shown, key=lambda table: len(table.columns))):
        share = left // (len(shown) - done)
        blocks[table.name] = _block(table, table is tables[0], asked, share, style)
        left -= size(blocks[table.name])
    for table in others[count:]:
        names = listed((column.name for column in table.columns), budget // len(others[count:]))
        blocks[table.name] = f"tables[{literal(table.name)}]: {table.rows} rows. Columns: {names}"
    for table in (leading[0], *others):
        alike = _others_like(table, tables, budget // 4, style.schema_only)
        yield "\n".join([blocks[table.name], *alike])


def _others_like(
    table: TableProfile, tables: Sequence[TableProfile], budget: int, schema_only: bool
) -> Iterator[str]:
    """The tables of its shape, by their columns, and how its files or those tables differ."""
    by_columns = defaultdict(list)
    for other in (one for one in tables if one.name in table.alike[1:]):
        by_columns[tuple(column.name for column in other.columns)].append(other.name)
    for columns, names in by_columns.items():
        is_same = columns == tuple(column.name for column in table.columns)
        which = "the same columns" if is_same else f"the columns {listed(columns, budget)}"
        yield f"Also in `tables`, with {which}: {listed(names, budget)}"
    # The others tell of cells.
    told = (one for one in table.differences if not schema_only or one.code.endswith("-column"))
    yield from fitting([f"Unsure: {one.text}" for one in told], budget)


def _block(table: TableProfile, is_first: bool, asked: set[str], budget: int, style: Style) -> str:
    name, schema_only = f"tables[{literal(table.name)}]", style.schema_only
    head = f"{f'df = {name}' if is_first else name}: {table.rows} rows. Columns:"
    # All of it quotes cells, or may.
    context = [] if schema_only else _context(table, asked, min(CONTEXT, budget // 3))
    context += (_look_up(table, one, asked, budget // 8, schema_only) for one in table.look_ups)
    budget -= size("\n".join(context))
    ranked = sorted(table.columns, key=lambda column: -_relevance(column.name, asked))
    texts = max(sum(column.type == "text" for column in table.columns), 1)
    room = budget // 2 // texts if table.rows <= SHORT_TABLE else budget // 8 // texts
    if style.is_brief and table.rows > SHORT_TABLE:
        room = 0
    details = [_column_line(column, asked, room, style) for column in ranked]
    if sum(map(size, details)) + 2 * len(details) > budget:
        details = fitting(details, budget // 2)
    lines = dict(zip((column.name for column in ranked), details, strict=False))
    parts = [head, *(lines[column.name] for column in table.columns if column.name in lines)]
    left = budget - size("\n".join(parts))
    if rest := [column.name for column in ranked if column.name not in lines]:
        parts.append(f"{_MORE_COLUMNS} {listed(rest, left - 40)}")
    elif not schema_only and table.rows and len(table.columns) <= SAMPLED_COLUMNS:
        parts += _rows(table, left - 20, 0 if style.is_brief else SAMPLED_ROWS)
    return "\n".join([*parts, *context])


def _look_up(
    table: TableProfile, look_up: LookUp, asked: set[str], budget: int, schema_only: bool
) -> str:
    name = f"tables[{literal(f'{table.name}_{look_up.kind}')}]"
    line = f"{_LOOK_UPS[look_up.kind]} are not among its rows, but in {name}"
    line += f", with the columns {listed(look_up.columns, budget)}."
    labels = sorted(look_up.labels, key=lambda label: -_relevance(label, asked))
    return line if schema_only else f"{line} Labels: {listed(labels, budget)}"


def _rows(table: TableProfile, budget: int, sampled: int) -> list[str]:
    cells = ([_cell(column, cell) for cell in column.first] for column in table.columns)
    rows = [", ".join(row) for row in zip(*cells, strict=False)]
    if len(fitting(rows, min(budget, WHOLE_TABLE))) == table.rows:
        return ["All rows:", *rows]
    rows = fitting(rows[:sampled], budget)
    return ["First rows:", *rows] if rows else []


def _context(table: TableProfile, asked: set[str], budget: int) -> list[str]:
    """Titles, footnotes and doubts, within the budget. A scale, as "in thousands", comes first."""
    lines: dict[str, float] = {}
    for caption in (caption for caption in table.captions if caption.kind in _LABELS):
        for at, sentence in enumerate(re.split(r"(?<=\w{4}\.) (?=[A-Z])", caption.text)):
            weight = 2 * bool(_SCALE.search(sentence)) + _relevance(sentence, asked) - 0.1 * at
            line = f"{_LABELS[caption.kind]}: {literal(sentence, MAX_SENTENCE)}"
            lines[line] = weight + 0.5 * (caption.kind != "footnote")
    for doubt in table.doubts:
        # A model can mend no file, so the remedy is left off.
        fact = re.sub(r"; (mend|put quotes) .*", ".", doubt.text)
        lines[f"Unsure: {literal(fact, MAX_SENTENCE)[1:-1]}".replace('\\"', '"')] = 1.5
    kept = set()
    for line in sorted(lines, key=lambda line: -lines[line]):
        if size(line) < budget:
            kept.add(line)
            budget -= size(line) + 1
    return [line for line in lines if line in kept]


def _column_line(column: ColumnProfile, asked: set[str], room: int, style: Style) -> str:
    facts: list[str] = ["datetime" if column.type == "date" else column.type]
    if column.remark:
        facts[0] += f" ({literal(column.remark, MAX_VALUE)[1:-1]})"
    if not style.schema_only and (values := _values(column, asked, room, style.is_brief)):
        facts.append(values)
    if column.missing and not style.is_brief:
        facts.append(f"{column.missing} missing")
    return f"- {literal(column.name)}: {', '.join(facts)}"


def _values(column: ColumnProfile, asked: set[str], room: int, is_brief: bool) -> str:
    if column.extremes:
        is_cut = is_brief and column.type == "datetime"
        ends = (_cell(column, end) for end in column.extremes)
        return " to ".join(end.partition(" ")[0] if is_cut else end for end in ends)
    values = column.values or [cell for cell in column.first if cell]
    if column.type != "text" or not values:
        return ""
    length = sum(size(value[:MAX_VALUE]) + 4 for value in values)
    is_short = len(values) <= LISTED_VALUES and length < (BRIEF_LIST if is_brief else LONGEST_LIST)
    if column.values and (length < room or is_short):
        return f"one of {', '.join(literal(value, MAX_VALUE) for value in values)}"
    # A value that the question names is the one that a filter must spell correctly.
    ranked = sorted(values, key=lambda value: -_relevance(value, asked))
    named = [value for value in ranked[:LISTED_VALUES] if _relevance(value, asked) >= NAMED]
    if is_brief:
        shown = [literal(value, MAX_VALUE) for value in named[:EXAMPLE_VALUES]]
        return f"such as {', '.join(shown) or literal(values[0], MAX_VALUE // 2)}"
    shown = [literal(value, MAX_VALUE) for value in ranked[: max(len(named), EXAMPLE_VALUES)]]
    return (
        f"{len(values) if column.values else 'many'} different values, such as {', '.join(shown)}"
    )


def _cell(column: ColumnProfile, cell: str | None) -> str:
    if cell is None:
        return "NaN"
    text = literal(cell, MAX_VALUE)
    return text if column.type in ("text", "object") else text[1:-1].removesuffix(".0")


def _table_relevance(table: TableProfile, asked: set[str]) -> float:
    columns = (_relevance(column.name, asked) for column in table.columns)
    return _relevance(table.name, asked) + max(columns, default=0)


def _relevance(name: str, asked: set[str]) -> float:
    words = _words(name)
    return len(words & asked) / len(words) if words else 0


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()
    # Chinese and Japanese have no spaces, so each of their characters counts as a word.
    words = re.findall(r"[\u3040-\u9fff]|\d+|[^\W\d_\u3040-\u9fff]+", spaced)
    return {word.removesuffix("s") for word in words}


def advise(
    tables: Sequence[TableProfile], program: str, failure: Failure, *, schema_only: bool
) -> str:
    """A program's failure as the model should read it, with the real names where it missed one."""
    message = failure.message
    parts = [_without_values(failure) if schema_only else message[:MAX_MESSAGE]]
    if _FILE_ERROR.search(message):
        parts.append("Read no file: the data is already loaded as `df`.")
    elif "truth value of a Series" in message:
        # pandas' own message suggests `any` and `all`, which would give a wrong filter.
        parts.append("Join conditions on columns as `(a < x) & (x < b)`, with `&`, `|` and `~`.")
    elif "must appear in the GROUP BY" in message:
        # DuckDB's own message suggests ANY_VALUE, which would answer with an arbitrary row.
        parts = ["A column that is selected beside an aggregate must be in a GROUP BY clause."]
    elif _NAME_ERROR.search(message):
        quoted = (found[2] or found[3] for found in _QUOTED.finditer(message))
        # Which names the program holds is no secret; which of them the message holds could be.
        parts += _real_names(tables, [name for name in quoted if name in program], schema_only)
    return "\n".join(parts)


def _real_names(tables: Sequence[TableProfile], used: list[str], schema_only: bool) -> list[str]:
    columns = dict.fromkeys(column.name for table in tables for column in table.columns)
    unknown = [name for name in used if name not in columns and all(name != t.name for t in tables)]
    wanted = unknown[0] if unknown else ""
    lines = []
    holder = next(
        (c for table in tables for c in table.columns if wanted and wanted in (c.values or ())),
        None,
    )
    if holder and not schema_only:
        lines.append(f"{literal(wanted)} is a value in the column {literal(holder.name)}.")
    elif wanted:
        best = nearest(wanted, columns, 1)[0]
        if SequenceMatcher(a=name_key(best), b=name_key(wanted)).ratio() >= 0.6:
            lines.append(f"Did you mean {literal(best)}?")
    if len(tables) == 1 and not wanted:
        return []
    # The profile has them all, and a small model reads slowly.
    budget = NAMES_BUDGET // max(len(tables[:6]), 3 if lines else 1)
    for table in tables[:6]:
        names = [column.name for column in table.columns]
        if wanted and size("".join(names)) > budget // 2:
            names = nearest(wanted, names, len(names))
        label = f"{'df = ' * (table is tables[0])}tables[{literal(table.name)}]"
        lines.append(f"The columns of {label} are {listed(names, budget)}.")
    return lines


def _without_values(failure: Failure) -> str:
    # A rejection that has a line came from reading the program, before it could see a cell.
    if failure.kind == "rejected" and failure.line:
        return failure.message
    if failure.kind in _WITHOUT_VALUES:
        return _WITHOUT_VALUES[failure.kind]
    name = failure.message.partition(":")[0].rpartition(".")[2]
    kind = name if name in _EXCEPTIONS else "An error"
    return f"{kind} was raised. Its text is withheld, since it may quote the data."
