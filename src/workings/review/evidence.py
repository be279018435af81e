"""What a set of candidates says for one answer, as the numbers that a calibration weighs."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from workings.core.run import Candidate
from workings.core.values import Value
from workings.review.difficulty import difficulty
from workings.review.equality import same_answer

# In numbers and operators. Past this, a program is long for other reasons than its reasoning.
MAX_LENGTH = 30
TYPICAL_LENGTH = 7
MAX_PRODUCTS = 9
_COMMENT = re.compile(r"#.*")
_TERM = re.compile(r"\b\d[\d_.]*|[-+*/%]+")
_LOOP = re.compile(r"(?m)^\s*(?:for|while)\b")


@dataclass(frozen=True)
class Example:
    """One graded answer, to fit a calibration to."""

    evidence: dict[str, float]
    right: bool

    @classmethod
    def of(
        cls, question: str, candidates: Sequence[Candidate], answer: Value, *, right: bool
    ) -> Self:
        """From a run's candidates, the value that it chose from them, and its grade."""
        backers = [
            one for one in candidates if one.answer and same_answer(one.answer.value, answer)
        ]
        return cls(gather_evidence(question, backers, candidates), right)


def gather_evidence(
    question: str, backers: Sequence[Candidate], candidates: Sequence[Candidate]
) -> dict[str, float]:
    """The evidence for the answer that `backers`, who are among `candidates`, agree on."""
    others = [one for one in candidates if not any(one is backer for backer in backers)]
    dissent = sum(one.answer is not None or one.needs is not None for one in others)
    strategies = len({backer.strategy for backer in backers}) or 1
    evidence = {
        "base": 1.0,
        "agreeing-strategies": math.log2(strategies),
        "agreeing-samples": math.log2(max(len(backers), 1) / strategies),
        "dissent": math.log2(1 + dissent),
        "failures": (len(others) - dissent) / max(len(candidates), 1),
        **difficulty(question),
    }
    for backer in backers:
        for name, amount in own_evidence(backer).items():
            evidence[name] = evidence.get(name, 0) + amount / len(backers)
    return evidence


def own_evidence(candidate: Candidate) -> dict[str, float]:
    """A candidate's findings, of which a repeat counts for less, its kind and its length."""
    counts = Counter(finding.code for finding in candidate.findings)
    evidence = {code: min(math.sqrt(count), 2) for code, count in counts.items()}
    evidence |= kind_evidence(candidate)
    if candidate.program and candidate.computed:
        code = _COMMENT.sub("", candidate.program)
        length = min(max(len(_TERM.findall(code)), 1), MAX_LENGTH)
        evidence["length"] = math.log2(length / TYPICAL_LENGTH)
        # Models seldom multiply by mistake, so a length that comes of products matters less.
        evidence["products"] = math.sqrt(min(code.count("*"), MAX_PRODUCTS))
        evidence["zero"] = float(candidate.answer is not None and candidate.answer.text == "0")
        evidence["loops"] = float(bool(_LOOP.search(code)))
    return evidence


def kind_evidence(candidate: Candidate) -> dict[str, float]:
    return {"lifted": 1.0} if candidate.strategy == "lifted" and candidate.computed else {}
