from workings.core.run import Candidate
from workings.core.working import Answer, Finding


def answering(value, *codes, strategy="program", program="result = a * b + c", **fields):
    findings = tuple(Finding(code=code, message=f"{code}.") for code in codes)
    answer = Answer.of(value)
    return Candidate(strategy=strategy, program=program, answer=answer, findings=findings, **fields)
