"""The figures that a program copied, the source of each, and the scale of its answer."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from workings.core.working import Citation
from workings.languages.formula.outline import Formula
from workings.languages.python.flow import Flow, called_name
from workings.languages.sql.outline import Query
from workings.review.mentions import rounded, stems
from workings.review.sources import Place, Sources, year_in

MAX_FIGURES = 200
MAX_PLACES = 50
# Each name that is used twice doubles the walk.
MAX_STEPS = 2000
_FIGURE = re.compile(r"-?\d{0,15}\.?\d{1,15}")
# Programs supply these themselves, to count, to average and to make a percentage.
_COUNTS = range(13)
_COMMONPLACE = {*_COUNTS, 100, 1000}
_KEEP_THE_SCALE = {
    "abs",
    "round",
    "sum",
    "fsum",
    "min",
    "max",
    "mean",
    "median",
    "float",
    "Decimal",
}


@dataclass(frozen=True)
class Copied:
    """A figure that is written in a program."""

    value: float
    """Without its sign."""
    line: int
    name: str = ""
    """What the program calls it, as a variable or a key."""
    node: ast.AST | None = None
    places: Sequence[Place] = ()
    """Where the documents have it, with the one whose labels are most like its name first."""

    @property
    def year(self) -> int | None:
        return year_in(self.name)

    @property
    def text(self) -> str:
        return f"{self.value:.15g}"

    @property
    def citation(self) -> Citation:
        place = self.places[0]
        return Citation(
            line=self.line,
            figure=place.mention.text,
            document=place.document.name,
            page=place.page,
            start=place.mention.start,
            quote=place.quote,
            row=(place.cell and place.cell.row) or None,
            column=(place.cell and place.cell.column) or None,
        )


def copied_figures(
    outline: Flow | Query | Formula, sources: Sources, question: str
) -> list[Copied]:
    asked = stems(question)
    return [_placed(one, sources, asked) for one in islice(_figures(outline), MAX_FIGURES)]


def _placed(figure: Copied, sources: Sources, asked: frozenset[str]) -> Copied:
    own, year = stems(figure.name), figure.year

    def likeness(place: Place) -> tuple[int, ...]:
        cell = place.cell
        words = stems(f"{cell.row} {cell.column}" if cell else place.quote)
        return bool(year) and place.year == year, len(words & own), len(words & asked), bool(cell)

    places = sorted(sources.places_of(figure.value)[:MAX_PLACES], key=likeness, reverse=True)
    if figure.value in _COMMONPLACE:
        places = [place for place in places if likeness(place)[1]]
    return replace(figure, places=places)


def _figures(outline: Flow | Query | Formula) -> Iterator[Copied]:
    if not isinstance(outline, Flow):
        numbers = (one for one in outline.constants if _FIGURE.fullmatch(one.text))
        yield from (Copied(rounded(float(one.text)), one.line) for one in numbers)
        return
    constants = (node for node in outline.nodes if isinstance(node, ast.Constant))
    for node in sorted(constants, key=lambda node: (node.lineno, node.col_offset)):
        value, user = node.value, outline.parents[node]
        if isinstance(user, ast.Call) and isinstance(value, str) and _FIGURE.fullmatch(value):
            value = float(value)
        is_key = isinstance(user, ast.Subscript) or node in getattr(user, "keys", ())
        if (
            isinstance(value, int | float)
            and not isinstance(value, bool)
            and abs(value) < 1e15
            and not is_key
        ):
            yield Copied(rounded(value), node.lineno, _name_of(node, outline), node)


def _name_of(node: ast.AST, flow: Flow) -> str:
    """The variable and the keys that hold just this figure. An operand has no name."""
    names: list[str] = []
    while not isinstance(user := flow.parents[node], ast.BinOp | ast.Compare):
        match user:
            case ast.Dict(keys, values) if node in values:
                names.append(str(getattr(keys[values.index(node)], "value", "")))
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                return " ".join([name.replace("_", " "), *names])
            case ast.stmt():
                break
        node = user
    return ""


def answer_scale(flow: Flow, figures: Sequence[Copied]) -> str | None:
    """`million`, where the answer is a sum, a difference or a share of figures in millions."""
    # A program that writes 3.2 million out in full has applied the scale itself.
    as_written = (one for one in figures if one.places and one.value == one.places[0].digits)
    scales = {one.node: scale for one in as_written if (scale := one.places[0].scale)}
    shares = {one.node for one in figures if one.places and one.places[0].mention.is_percent}
    with suppress(_UnknownScaleError, RecursionError):
        if flow.answer and scales:
            return _Scaling(flow, scales, shares).of(flow.answer)
    return None


class _UnknownScaleError(Exception):
    pass


@dataclass(frozen=True)
class _Scaling:
    flow: Flow
    scales: Mapping[ast.AST | None, str]
    shares: Set[ast.AST | None]
    steps: Iterator[int] = field(default_factory=lambda: iter(range(1, MAX_STEPS)))

    def of(self, node: ast.expr) -> str | None:
        """None for a count or a share. Raises for anything else that has no scale."""
        match self.flow.resolve(node) if next(self.steps, 0) else None:
            case ast.Constant(n) as one if one in self.scales or one in self.shares or n in _COUNTS:
                return self.scales.get(one)
            case ast.UnaryOp(_, inner) | ast.Call(ast.Attribute(inner, "values")):
                return self.of(inner)
            case ast.BinOp(left, ast.Mult() | ast.Div(), right) if not self.of(right):
                return self.of(left)
            case ast.BinOp(left, ast.Mult(), right) if not self.of(left):
                return self.of(right)
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                return self._shared([left, right])
            case ast.List(items) | ast.Tuple(items) | ast.Dict(_, items):
                return self._shared(items)
            case ast.Call(_, [figure, _]) as call if called_name(call) == "round":
                return self.of(figure)
            case ast.Call(_, items) as call if called_name(call) in {*_KEEP_THE_SCALE, "len"}:
                return None if called_name(call) == "len" else self._shared(items)
        raise _UnknownScaleError

    def _shared(self, items: Sequence[ast.expr]) -> str | None:
        if len(found := set(map(self.of, items))) != 1:
            raise _UnknownScaleError
        return found.pop()
