"""What can be said about an answer: five separate checks, and only sentences that the run supports."""

import re
from collections.abc import Sequence
from fractions import Fraction

from workings.core.run import Candidate, Check, Finding
from workings.core.values import text_form
from workings.review.mentions import Mention, find_mentions

_GROUNDING_CODES = {"ungrounded-number", "not-computed", "data-not-read"}
_RUNNING_CODES = {"float-error", "hosted-mismatch"}
_NEVER_PARSED = {"syntax", "truncated", "empty-reply"}
_NEVER_RAN = _NEVER_PARSED | {"rejected", "model", "input", "sandbox", "budget"}
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?![a-z])|\n+")
_MINUS = re.compile(r"(?:^|[^\w)\s]|(?<![\d)])\s)[-−][$€£¥₹]?$")


def build_report(candidate: Candidate, *, sandbox: str) -> tuple[Check, ...]:
    """Whether it parsed, ran, models the question, is grounded and was contained.

    `sandbox` names the back end that ran the program.
    """
    error = candidate.error
    has_program = candidate.computed and bool(candidate.program)
    grounding = [one for one in candidate.findings if one.code in _GROUNDING_CODES]
    running = [one for one in candidate.findings if one.code in _RUNNING_CODES]
    modelling = [one for one in candidate.findings if one not in grounding and one not in running]

    if error and error.kind in _NEVER_PARSED:
        parsed = False, error.message
    else:
        parsed = (True, "The program is well formed.") if has_program else None
    started = has_program and not (error and error.kind in _NEVER_RAN)
    if error and (started or error.kind == "rejected"):
        ran = False, error.message
    else:
        ran = (True, _messages(running) or "It ran to its end.") if started else None
    if not started:
        contained = None
    elif candidate.language == "expression":
        contained = True, "The expression was evaluated as arithmetic, never as code."
    else:
        contained = True, f"It ran in the {sandbox} sandbox."

    models = grounded = None
    if candidate.answer and (has_program or modelling):
        clean = (
            "The review found no fault, which does not prove that the question was read rightly."
        )
        assumed = "".join(f" Assumed: {one.rstrip('.')}." for one in candidate.assumptions)
        models = not modelling, (_messages(modelling) or clean) + assumed
    if candidate.answer and (has_program or grounding):
        clean = "The review found no number without a source."
        grounded = not grounding, _messages(grounding) or clean

    nothing_ran = None, "No program ran."
    unreviewed = None, "There is no computed answer to review."
    return (
        _check("parsed", parsed or (None, "There is no program.")),
        _check("ran", ran or nothing_ran),
        _check("models-question", models or unreviewed),
        _check("grounded", grounded or unreviewed),
        _check("contained", contained or nothing_ran),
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
    known = {
        number
        for source in sources
        for mention in find_mentions(source)
        for number in (_numbers(mention, source) | {mention.value})
    }
    kept = (
        sentence
        for sentence in _SENTENCE_BREAK.split(text.strip())
        if all(_is_supported(mention, sentence, known) for mention in find_mentions(sentence))
    )
    return " ".join(kept)


def _check(name: str, result: tuple[bool | None, str]) -> Check:
    return Check.model_validate({"name": name, "passed": result[0], "detail": result[1]})


def _messages(findings: Sequence[Finding]) -> str:
    return " ".join(finding.message for finding in findings)


def _numbers(mention: Mention, text: str) -> set[Fraction]:
    """A mention with its sign, or each field of a date or a time."""
    if mention.kind == "label":
        return set(map(Fraction, re.findall(r"\d+", mention.text)))
    is_negative = _MINUS.search(text[max(mention.start - 4, 0) : mention.start])
    return {-mention.value if is_negative else mention.value}


def _is_supported(mention: Mention, sentence: str, known: set[Fraction]) -> bool:
    if mention.text.lower() == "one":
        return True
    decimals = re.search(r"\.(\d+)", mention.text)
    half_place = Fraction(1, 2 * 10 ** len(decimals[1] if decimals else ""))
    scales = (1, 100) if re.search("%|cent$", mention.text) else (1,)
    return all(
        any(
            abs(source * scale - number) <= min(half_place, abs(number) / 20)
            for source in known
            for scale in scales
        )
        for number in _numbers(mention, sentence)
    )
