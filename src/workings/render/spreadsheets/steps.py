"""A plain program as rows of a sheet, with the formulas that the sandbox has borne out."""

import ast
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta

from workings.core.run import Run
from workings.core.values import Table, Value, is_number
from workings.languages import language_of
from workings.languages.formula.cells import quoted, serial
from workings.languages.formula.syntax import inlined, text_of, works_cell_by_cell
from workings.languages.formula.syntax import parse as parse_formula
from workings.languages.python.syntax import bound_names, parse
from workings.languages.python.trees import ANSWER_NAMES, SOLVER_NAMES
from workings.render.spreadsheets.cells import Formula, Input, LiveAnswer
from workings.render.spreadsheets.translation import (
    Cells,
    NoFormulaError,
    Translator,
    written_number,
)

MAX_ITEMS = 100
FIRST_ROW = 2

HELD = "No formula: this is the run's value, and does not follow the inputs."
PARTLY_HELD = "Rests on a value that has no formula."


@dataclass(frozen=True)
class Row:
    label: str
    value: Value
    """As the run found it."""
    source: str = ""
    is_input: bool = False
    formula: str | None = None
    """It may give the value, but has not been evaluated yet."""


def lay_out(run: Run) -> tuple[list[Row], Cells]:
    """The rows, and the cells of the answer."""
    tree = parse(language_of(run.language).as_arithmetic(run.program or "") or "")
    layout = _Layout(run)
    answer = layout.program(tree)
    if not any(row.is_input for row in layout.rows):
        layout = _Layout(run, lifts_numbers=True)
        answer = layout.program(tree)
    return layout.rows, answer


@dataclass
class _Layout:
    run: Run
    lifts_numbers: bool = False
    """Whether numbers get cells of their own, as they must where the program names none."""
    rows: list[Row] = field(default_factory=list)
    variables: dict[str, Cells] = field(default_factory=dict)
    source: str = ""

    def program(self, tree: ast.Module) -> Cells:
        statements = _flattened(tree.body)
        for statement in statements:
            self.source = ast.unparse(statement).partition("\n")[0]
            self._statement(statement)
        value = self.run.answer.value if self.run.answer else None
        return self._place("answer", self._answer(statements), value)

    def _statement(self, statement: ast.stmt) -> None:
        lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
        values = {step.name: step.value for step in self.run.steps if step.line in lines}
        if isinstance(statement, ast.FunctionDef):
            self.variables[statement.name] = []
        elif pairs := _assignments(statement):
            # A branch that was not taken leaves a variable as it was.
            self.variables |= {
                name: self._place(name, node, values.get(name, self._value_of(name)))
                for name, node in pairs
            }
        elif not isinstance(statement, ast.Import | ast.ImportFrom):
            self._hold(statement, values)

    def _hold(self, statement: ast.stmt, values: dict[str, Value]) -> None:
        """All that a statement may assign keeps its value, even if this time it did not change."""
        for name in _changed_in_place(statement):
            self.variables.pop(name, None)
        for name in sorted(bound_names(ast.unparse(statement))):
            if (value := values.get(name, self._value_of(name))) is not None:
                self.variables[name] = self._place(name, None, value)

    def _answer(self, statements: Sequence[ast.stmt]) -> ast.expr | None:
        early = (node for one in statements for node in _own_nodes(one) if node is not one)
        if any(isinstance(node, ast.Return) for node in early):
            return None
        match statements[-1:]:
            case [ast.Return(node)]:
                return node
        if name := next((name for name in ANSWER_NAMES if name in self.variables), None):
            self.source = name
            return ast.Name(name)
        match statements[-1:]:
            case [ast.Expr(ast.Call(ast.Name("print"), [*_, node]))] | [ast.Expr(node)]:
                return node
        return None

    def _place(self, label: str, node: ast.expr | None, value: Value) -> Cells:
        translator = Translator(self.variables)
        known = translator.cells(node) if node else None
        # A second name for one value has a row of its own. A list, or the answer, needs none.
        is_shared = known is not None and (label == "answer" or not isinstance(known, str))
        listed = list(value) if isinstance(value, tuple) else value
        if known and is_shared and self._values(known) == listed:
            return known
        if isinstance(value, list | tuple | dict) and 0 < len(value) <= MAX_ITEMS:
            parts = {
                key: self._place(f"{label}[{key!r}]", part, item)
                for key, part, item in _items(node, value)
            }
            return parts if isinstance(value, dict) else list(parts.values())
        if node and label != "answer" and _is_written_down(node, value):
            return self._add(Row(label, value, self.source, is_input=True))
        formula = self._formula(node) if node else None
        return self._add(Row(label, value, self.source, formula=formula))

    def _formula(self, node: ast.expr) -> str | None:
        def lifted(number: float) -> str:
            label = f"number {sum(row.is_input for row in self.rows) + 1}"
            return self._add(Row(label, number, is_input=True))

        before, names = len(self.rows), self.variables
        try:
            translator = Translator(names, lifted) if self.lifts_numbers else Translator(names)
            return translator.formula(node)
        except NoFormulaError:
            del self.rows[before:]
            return None

    def _add(self, row: Row) -> str:
        self.rows.append(row)
        return f"B{len(self.rows) - 1 + FIRST_ROW}"

    def _value_of(self, name: str) -> Value:
        return self._values(self.variables[name]) if name in self.variables else None

    def _values(self, cells: Cells) -> Value:
        if isinstance(cells, dict):
            return {key: self._values(one) for key, one in cells.items()}
        if isinstance(cells, list):
            return list(map(self._values, cells))
        return self.rows[int(cells[1:]) - FIRST_ROW].value


def _flattened(body: list[ast.stmt]) -> list[ast.stmt]:
    """With the body of a `solution()` in place of its definition and its call."""
    for at, statement in enumerate(body):
        match statement:
            case ast.FunctionDef(name, ast.arguments(args=[])) if name in SOLVER_NAMES:
                after = [ast.unparse(one) for one in body[at + 1 :]]
                only_calls = rf"(\w+ = )?{name}\(\)|print\(({name}\(\)|\w+)\)"
                if all(re.fullmatch(only_calls, line) for line in after):
                    return [*body[:at], *statement.body]
    return body


def _assignments(statement: ast.stmt) -> list[tuple[str, ast.expr]]:
    """What a statement gives to each name, if that is all that it does."""
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value:
            return [(name, value)]
        case ast.AugAssign(ast.Name(name), op, value):
            return [(name, ast.BinOp(ast.Name(name), op, value))]
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            names = [target.id for target in targets if isinstance(target, ast.Name)]
            return list(zip(names, values, strict=True)) if len(names) == len(values) else []
        case ast.If(test, [body], [] | [_] as orelse):
            match _assignments(body), _assignments(orelse[0]) if orelse else None:
                case [(name, value)], None:
                    return [(name, ast.IfExp(test, value, ast.Name(name)))]
                case [(name, value)], [(same, other)] if same == name:
                    return [(name, ast.IfExp(test, value, other))]
    return []


def _items(node: ast.expr | None, value: Value) -> Iterator[tuple[Value, ast.expr | None, Value]]:
    """Each key and item of a value, with the part of the program that gave it, if that is plain."""
    pairs = list(value.items() if isinstance(value, dict) else enumerate(value))
    parts: Sequence[ast.expr | None] = [None] * len(pairs)
    match node:
        case ast.List(written) | ast.Tuple(written) | ast.Dict(_, written):
            parts = written if len(written) == len(pairs) else parts
    return ((key, part, item) for (key, item), part in zip(pairs, parts, strict=True))


def _is_written_down(node: ast.expr, value: Value) -> bool:
    if isinstance(node, ast.Call) and isinstance(value, date):
        return bool(node.args) and all(isinstance(one, ast.Constant) for one in node.args)
    return isinstance(node, ast.Constant) or written_number(node) is not None


def _changed_in_place(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        match node:
            case ast.Subscript(ast.Name(name), _, ast.Store() | ast.Del()):
                yield name
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
                yield name


def _own_nodes(statement: ast.stmt) -> Iterator[ast.AST]:
    return iter(()) if isinstance(statement, ast.FunctionDef) else ast.walk(statement)


def live_formula(text: str, cells: Table, sheets: Mapping[str, Table]) -> LiveAnswer:
    """`cells` is what the formula gave over `sheets`."""
    tree = parse_formula(text, sheets)
    (first, *beside), *below = cells.rows
    size = len(cells.rows), len(cells.columns)
    formula = Formula(f"={text_of(tree)}", first, works_cell_by_cell(inlined(tree)), size)
    return LiveAnswer(Table(cells.columns, ((formula, *beside), *below)), sheets)


def live_steps(
    rows: Sequence[Row], answer: Cells, evaluated: Mapping[str, Value], sheet: str
) -> LiveAnswer | None:
    """A step keeps a formula only if that gave the run's own value. None if no step does."""
    lines: list[tuple[Value, ...]] = []
    held = set[str]()
    for number, row in enumerate(rows, FIRST_ROW):
        formula = (
            row.formula if row.formula and agree(evaluated.get(row.formula), row.value) else None
        )
        cell: Value
        if row.is_input:
            cell, remark = Input(row.value), "Input"
        elif formula:
            cell = Formula(f"={formula}", row.value)
            remark = PARTLY_HELD * bool(held & _cells_in(formula))
        else:
            cell, remark = row.value, HELD
        if remark in (HELD, PARTLY_HELD):
            held.add(f"B{number}")
        lines.append((row.label, cell, row.source, remark))
    if not any(isinstance(line[1], Formula) for line in lines):
        return None

    def linked(cells: Cells) -> Value:
        if isinstance(cells, dict):
            return {key: linked(one) for key, one in cells.items()}
        if isinstance(cells, list):
            return list(map(linked, cells))
        return Formula(f"={quoted(sheet)}!{cells}", rows[int(cells[1:]) - FIRST_ROW].value)

    return LiveAnswer(
        linked(answer), {sheet: Table(("name", "value", "program", "remark"), tuple(lines))}
    )


def agree(computed: Value, recorded: Value) -> bool:
    """Whether a spreadsheet's value is the run's, to the digits that it works in."""
    computed, recorded = (
        serial(one) if isinstance(one, date | time | timedelta) else one
        for one in (computed, recorded)
    )
    if is_number(computed) and is_number(recorded):
        return -1e300 < recorded < 1e300 and math.isclose(computed, recorded, rel_tol=1e-10)
    return computed is not None and type(computed) is type(recorded) and computed == recorded


def _cells_in(formula: str) -> set[str]:
    spans = re.findall(r"\bB(\d+)(?::B(\d+))?", formula)
    return {f"B{row}" for top, end in spans for row in range(int(top), int(end or top) + 1)}
