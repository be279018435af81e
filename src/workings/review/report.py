"""Builds a run's five-line report, and drops explanations that cite unknown numbers."""

import re
from bisect import bisect
from fractions import Fraction

from workings.core.numerals import CURRENCY_SIGNS
from workings.core.run import Candidate, Check
from workings.core.values import text_form
from workings.review.checks import check_for
from workings.review.mentions import Mention, find_mentions

_NEVER_PARSED = {"syntax", "truncated", "empty-reply"}
_NEVER_RAN = _NEVER_PARSED | {"rejected", "model", "input", "sandbox", "budget"}
_LONGEST_SOURCE = 200_000
_NOTHING_RAN = "No program ran."
_NOT_REVIEWED = "There is no computed answer to review."
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?![a-z])|\n+")
_MINUS = re.compile(rf"(?:^|[^\w)\s]|(?<![\d)])\s)[-−][{CURRENCY_SIGNS}]?$")


def build_report(candidate: Candidate, *, sandbox: str | None) -> tuple[Check, ...]:
    """Whether it parsed, ran, models the question, is grounded and was contained.

    `sandbox` names the back end that ran the program, if one did.
    """
    program = _Program(candidate)
    return (
        program.parsed(),
        program.ran(),
        program.models_question(),
        program.grounded(),
        program.contained(sandbox),
    )


class _Program:
    def __init__(self, candidate: Candidate) -> None:
        self._candidate = candidate
        self._error = error = candidate.error
        self._exists = candidate.computed and bool(candidate.program)
        self._started = self._exists and not (error and error.kind in _NEVER_RAN)
        self._was_reviewed = self._exists and candidate.answer is not None

    def parsed(self) -> Check:
        if self._error and self._error.kind in _NEVER_PARSED:
            return Check(name="parsed", passed=False, detail=self._error.message)
        if not self._exists:
            return Check(name="parsed", passed=None, detail="There is no program.")
        return Check(name="parsed", passed=True, detail="The program is well formed.")

    def ran(self) -> Check:
        if self._error and (self._started or self._error.kind == "rejected"):
            return Check(name="ran", passed=False, detail=self._error.message)
        if not self._started:
            return Check(name="ran", passed=None, detail=_NOTHING_RAN)
        remarks = self._messages("ran")
        return Check(name="ran", passed=True, detail=remarks or "It ran to its end.")

    def models_question(self) -> Check:
        faults = self._messages("models-question")
        if not (faults or self._was_reviewed):
            return Check(name="models-question", passed=None, detail=_NOT_REVIEWED)
        clean = "The review found no fault, though it cannot prove that there is none."
        assumed = (f"Assumed: {one.rstrip('.')}." for one in self._candidate.assumptions)
        detail = " ".join([faults or clean, *assumed])
        return Check(name="models-question", passed=not faults, detail=detail)

    def grounded(self) -> Check:
        faults = self._messages("grounded")
        if not (faults or self._was_reviewed):
            return Check(name="grounded", passed=None, detail=_NOT_REVIEWED)
        clean = "The review found no number without a source."
        return Check(name="grounded", passed=not faults, detail=faults or clean)

    def contained(self, sandbox: str | None) -> Check:
        if not self._started:
            return Check(name="contained", passed=None, detail=_NOTHING_RAN)
        if self._candidate.language == "expression":
            detail = "The expression was evaluated as arithmetic, never as code."
        elif sandbox is None:
            return Check(name="contained", passed=None, detail="It ran only at the vendor.")
        else:
            detail = f"It ran in the {sandbox} sandbox."
        return Check(name="contained", passed=True, detail=detail)

    def _messages(self, line: str) -> str:
        return " ".join(
            one.message for one in self._candidate.findings if check_for(one.code).fails == line
        )


def supported_sentences(text: str, question: str, candidate: Candidate) -> str:
    """`text` without each sentence that has a number from neither the question nor the run.

    A number may be rounded, or be a share written as a percentage.
    """
    values = [step.value for step in candidate.steps]
    values += [candidate.answer.value, candidate.answer.exact] if candidate.answer else []
    sources = [question, *map(text_form, values)]
    # The program's own numbers count, but not the model's comments on them.
    sources.append(re.sub(r"#.*", "", candidate.program or ""))
    known = sorted(
        {
            number
            for source in sources
            for mention in find_mentions(source[:_LONGEST_SOURCE])
            for number in (_numbers(mention, source) | {mention.value})
        }
    )
    kept = (
        sentence
        for sentence in _SENTENCE_BREAK.split(text.strip())
        if all(_is_supported(mention, sentence, known) for mention in find_mentions(sentence))
    )
    return " ".join(kept)


def _numbers(mention: Mention, text: str) -> set[Fraction]:
    """A mention with its sign, or each field of a date or a time."""
    if mention.kind == "label":
        return set(map(Fraction, re.findall(r"\d+", mention.text)))
    is_negative = _MINUS.search(text[max(mention.start - 4, 0) : mention.start])
    return {-mention.value if is_negative else mention.value}


def _is_supported(mention: Mention, sentence: str, known: list[Fraction]) -> bool:
    if mention.text.lower() in ("one", "first", "second"):
        return True
    decimals = re.search(r"\.(\d+)", mention.text)
    half_place = Fraction(1, 2 * 10 ** len(decimals[1] if decimals else ""))
    scales = (1, 100) if mention.is_percent else (1,)
    return all(
        any(
            abs(source * scale - number) <= min(half_place, abs(number) / 20)
            for scale in scales
            for source in _either_side(number / scale, known)
        )
        for number in _numbers(mention, sentence)
    )


def _either_side(number: Fraction, known: list[Fraction]) -> list[Fraction]:
    place = bisect(known, number)
    return known[max(place - 1, 0) : place + 1]
