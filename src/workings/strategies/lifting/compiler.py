"""Links equations into a program: each use of a stated result refers to the step that made it."""

import ast
import builtins
import keyword
import math
import re
from collections import Counter
from dataclasses import dataclass, replace

from workings.core.values import is_number
from workings.guest.answers import ANSWER_NAMES, SOLVER_NAMES
from workings.review.units import UNITS
from workings.strategies.lifting.equations import Numeral, Side, find_equations
from workings.strategies.lifting.notation import NUMERAL
from workings.strategies.lifting.stated import stated_answer

MAX_LINKED = 10**15
# A result this near the true one is a slip in arithmetic, and not in another unit.
SLIP = 0.2

_ROUNDING = re.compile(r"(?i)\b(?:round(?:ed|ing|s)? (?:up|down)|\d+ (?:full|whole|complete))\b")
_NOT_NAMES = {
    *keyword.kwlist,
    *dir(builtins),
    *ANSWER_NAMES,
    *SOLVER_NAMES,
    *("math", "today", "tables"),
    *("the", "per", "each", "which", "that", "more", "less", "after", "because", "since", "then"),
    *("remainder", "are", "was", "were", "will", "when", "but", "this", "than", "every"),
}


@dataclass
class _Step:
    name: str
    code: str
    is_read: bool = False


@dataclass(frozen=True)
class _Claim:
    """What the model says that a step comes to, rightly or not."""

    value: float
    step: _Step
    form: str = "{}"
    """Code for the claimed number, around the step's name."""

    def read(self) -> str:
        self.step.is_read = True
        return self.form.format(self.step.name)


def lift(prose: str, question: str) -> str | None:
    """A program that redoes the arithmetic in `prose`, or None if its answer has no equation."""
    stated = stated_answer(prose)
    if not is_number(stated) or not -1e300 < stated < 1e300:
        return None
    program = _Program(question, may_round=bool(_ROUNDING.search(prose)))
    for sides in find_equations(prose):
        # Floats cannot tell such numbers apart, so steps could be linked wrongly.
        if any(abs(numeral.number) > MAX_LINKED for side in sides for numeral in side.numerals):
            return None
        if not _converts_units(sides):
            program.add_chain(sides)
    return program.ending_in(float(stated))


class _Program:
    def __init__(self, question: str, *, may_round: bool) -> None:
        self._may_round = may_round
        self._givens = Counter(float(n.replace(",", "")) for n in re.findall(NUMERAL, question))
        self._steps: list[_Step] = []
        self._claims: list[_Claim] = []
        self._fractions: dict[tuple[Numeral, ...], _Claim] = {}
        self._seen: dict[tuple[str, tuple[Numeral, ...]], _Step] = {}

    def add_chain(self, sides: list[Side]) -> None:
        if len(sides) == 2 and sides[0].is_number:
            sides = sides[::-1]
        while sides and sides[0].is_number:
            sides = sides[1:]
        if not sides:
            return
        work, latest = sides[0], sides[0]
        for place, side in enumerate(sides[1:], 1):
            if side.is_number:
                self._settle(work, side)
                self._add_tail(sides[place:])
                return
            if _carries_on(latest, side):
                first = side.numerals[0]
                self._settle(work, Side("n0", (first,), first.value, ()))
                work = side
            latest = side
        step = self._settle(work, replace(latest, numerals=()))
        if latest.is_fraction and latest is not work:
            self._fractions[latest.numerals] = _Claim(latest.value, step)

    def ending_in(self, answer: float) -> str | None:
        claim = self._find(answer) or self._rounding(answer)
        if claim is None:
            return None
        *earlier, last = self._steps[: self._steps.index(claim.step) + 1]
        lines = [f"{step.name} = {step.code}" for step in earlier]
        lines.append(f"result = {_tidy(claim.form.format(f'({last.code})'))}")
        imports = ["import math", ""] if any("math." in line for line in lines) else []
        return "\n".join(imports + lines)

    def _add_tail(self, sides: list[Side]) -> None:
        """What follows a result: the same number as a percentage, or more work."""
        result, *rest = sides
        if rest and rest[0].is_number and _close(rest[0].value, result.value):
            self._claim(self._claims[-1].step, self._claims[-1].value, rest[0])
        else:
            self.add_chain(rest)

    def _settle(self, work: Side, result: Side) -> _Step:
        key = work.shape, work.numerals
        if key not in self._seen or self._seen[key].is_read:
            self._seen[key] = _Step(self._name(result), self._code(work, result))
            self._steps.append(self._seen[key])
        self._claim(self._seen[key], work.value, result)
        return self._seen[key]

    def _claim(self, step: _Step, computed: float, result: Side) -> None:
        if not (result.numerals and result.numerals[0].is_percent):
            self._claims.append(_Claim(result.value, step))
            return
        # Both `1/4 = 25%` and `1/4 * 100 = 25%` are written.
        share, percent = result.value, result.value * 100
        if computed**2 > abs(share * percent):
            self._claims += [_Claim(share, step, "({} / 100)"), _Claim(percent, step)]
        else:
            self._claims += [_Claim(percent, step, "({} * 100)"), _Claim(share, step)]

    def _code(self, work: Side, result: Side) -> str:
        def operand(match: re.Match[str]) -> str:
            numerals = tuple(work.numerals[int(n)] for n in re.findall(r"\d+", match[0]))
            if claim := self._fractions.get(numerals):
                return claim.read()
            return " / ".join(map(self._operand, numerals))

        shape = work.shape.replace("sqrt", "math.sqrt")
        if work.is_fraction and {"remainder", "R"} & set(result.words[:4]):
            shape = shape.replace("/", "//")
        elif self._may_round and result.is_number and 0 < work.value % 1 < 1:
            roundings: dict[float, str] = {
                math.floor(work.value): "math.floor",
                math.ceil(work.value): "math.ceil",
            }
            if function := roundings.get(result.value):
                shape = f"{function}({shape})"
        # A negative result is used with its sign, which then is not applied again.
        for match in re.finditer(r"-n(\d+)\b", shape):
            if claim := self._find(-work.numerals[int(match[1])].value):
                shape = re.sub(rf"{match[0]}\b", claim.read(), shape)
        return _tidy(re.sub(r"(?<!/ )\bn\d+ / n\d+\b(?! \*\*)|\bn\d+\b", operand, shape))

    def _operand(self, numeral: Numeral) -> str:
        claim = self._find(numeral.value)
        given = float(numeral.number)
        # A number that is both a result and in the question is the result the first time.
        if claim and not (claim.step.is_read and self._givens[given]):
            return claim.read()
        if negative := None if claim or self._givens[given] else self._find(-numeral.value):
            return f"abs({negative.read()})"
        number = numeral.number.scaleb(-2) if numeral.is_percent else numeral.number
        return str(int(number)) if number == int(number) else format(number, "f")

    def _find(self, value: float) -> _Claim | None:
        """The latest claim of this value, with those that nothing has used yet first."""
        claims = [claim for claim in reversed(self._claims) if _close(claim.value, value)]
        return min(claims, key=lambda claim: claim.step.is_read, default=None)

    def _rounding(self, answer: float) -> _Claim | None:
        """The last result, if the answer is that rounded or without its sign."""
        if not self._claims or not math.isfinite((last := self._claims[-1]).value):
            return None
        forms = {
            "abs({})": abs(last.value),
            "math.floor({})": math.floor(last.value),
            "math.ceil({})": math.ceil(last.value),
            **{f"round({{}}, {places})": round(last.value, places) for places in (1, 2, 3, 4)},
        }
        form = next((form for form, value in forms.items() if _close(value, answer)), None)
        return _Claim(answer, last.step, form.format(last.form)) if form else None

    def _name(self, result: Side) -> str:
        word = result.words[0].lower() if result.words else ""
        if not re.fullmatch("[a-z]{3,20}", word) or word in _NOT_NAMES | {"step"}:
            return f"step_{len(self._steps) + 1}"
        taken = sum(step.name.partition("_")[0] == word for step in self._steps)
        return f"{word}_{taken + 1}" if taken else word


def _converts_units(sides: list[Side]) -> bool:
    """Whether a chain such as `2 hours + 30 minutes = 150 minutes` holds only with its units."""
    units = {unit for side in sides for unit in side.units}
    # Currency signs are gone by now, so cents may stand beside dollars unseen.
    is_mixed = len({unit.dimension for unit in units}) < len(units) or UNITS["cents"] in units
    return is_mixed and not math.isclose(sides[0].value, sides[-1].value, rel_tol=SLIP)


def _carries_on(before: Side, after: Side) -> bool:
    """Whether `after` goes on from `before`, as in `5 * 3 = 15 + 2`, or only restates it."""
    if _close(before.value, after.value):
        return False
    if _close(before.value, after.numerals[0].value):
        return True
    is_new = not set(after.numerals[1:]) & set(before.numerals)
    return is_new and not after.is_fraction and len(after.numerals) >= len(before.numerals)


def _close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=4e-16)


def _tidy(code: str) -> str:
    return ast.unparse(ast.parse(code))
