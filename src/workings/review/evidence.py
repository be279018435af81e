"""Turns a ballot into the numeric features that a calibration weighs."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from workings.core.run import Candidate
from workings.review.difficulty import difficulty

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
    def of(cls, question: str, voters: Sequence[Candidate], *, right: bool) -> Self:
        return cls(gather_evidence(question, voters), right)


def gather_evidence(question: str, voters: Sequence[Candidate]) -> dict[str, float]:
    """The evidence for the answer that the ballot chose."""
    backers = [one for one in voters if one.vote == "for"]
    dissent = sum(one.vote == "against" for one in voters)
    strategies = len({backer.strategy for backer in backers}) or 1
    evidence = {
        "base": 1.0,
        "agreeing-strategies": math.log2(strategies),
        "agreeing-samples": math.log2(max(len(backers), 1) / strategies),
        "dissent": math.log2(1 + dissent),
        "failures": (len(voters) - len(backers) - dissent) / max(len(voters), 1),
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
    return {"lifted": 1.0} if candidate.reasoning and candidate.computed else {}
