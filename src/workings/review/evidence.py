"""What a set of candidates says for one answer, as the numbers that a calibration weighs."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from workings.core.run import Candidate
from workings.core.values import Value
from workings.review.equality import same_answer

# Past this many operations a program is long for other reasons than a long chain of reasoning.
MAX_OPERATIONS = 12
TYPICAL_OPERATIONS = 3
_COMMENT = re.compile(r"#.*")
_OPERATION = re.compile(r"[\w)\]] *[-+*/%]+=? *(?=[\w(.])")


@dataclass(frozen=True)
class Example:
    """One graded answer, to fit a calibration to."""

    evidence: dict[str, float]
    right: bool

    @classmethod
    def of(cls, candidates: Sequence[Candidate], answer: Value, *, right: bool) -> Self:
        """From a run's candidates, the value that it chose from them, and its grade."""
        backers = [
            one for one in candidates if one.answer and same_answer(one.answer.value, answer)
        ]
        return cls(gather_evidence(backers, candidates), right)


def gather_evidence(
    backers: Sequence[Candidate], candidates: Sequence[Candidate]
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
    }
    for backer in backers:
        for name, amount in own_evidence(backer).items():
            evidence[name] = evidence.get(name, 0) + amount / len(backers)
    return evidence


def own_evidence(candidate: Candidate) -> dict[str, float]:
    """A candidate's findings, of which a repeat counts for less, and the length of its working."""
    counts = Counter(finding.code for finding in candidate.findings)
    evidence = {code: min(math.sqrt(count), 2) for code, count in counts.items()}
    if candidate.program and candidate.computed:
        operations = len(_OPERATION.findall(_COMMENT.sub("", candidate.program)))
        evidence["length"] = math.log2(min(max(operations, 1), MAX_OPERATIONS) / TYPICAL_OPERATIONS)
    return evidence
