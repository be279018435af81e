"""Programs that Codex wrote for the Program of Thoughts paper, run in the sandbox as candidates."""

import asyncio
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from workings.core.execution import Job, Limits, Outcome, Runner
from workings.core.folders import cache_folder
from workings.core.run import Candidate
from workings.core.values import Value, is_number
from workings.core.working import Answer
from workings.review import Reviewer, appraise

LIMITS = Limits(timeout=2)
PUBLISHED_TOLERANCE = 0.001
# What the recorded AQuA programs expect to find defined.
ALGEBRA = """
import math
from sympy import Symbol, simplify, solve

def solve_it(equations, variables):
    return solve(equations, variables, dict=True)[0]
"""


@dataclass(frozen=True)
class Problem:
    question: str
    target: Value
    candidates: list[Candidate]

    def is_right(self, candidate: Candidate | None) -> bool:
        if candidate is None or candidate.answer is None:
            return False
        value = candidate.answer.value
        if isinstance(self.target, str) or not is_number(value):
            return value == self.target
        return self.target - PUBLISHED_TOLERANCE < value < self.target + PUBLISHED_TOLERANCE


class RememberingRunner:
    """Runs each job once, and keeps its outcome in the user's cache folder."""

    def __init__(self, sandbox: Runner) -> None:
        self._sandbox = sandbox
        self._slots = asyncio.Semaphore(2)
        self._cache = cache_folder() / "benchmarks" / "trust.jsonl"
        self._cache.parent.mkdir(parents=True, exist_ok=True)
        self._cache.touch()
        self._outcomes = dict(map(json.loads, self._cache.read_text().splitlines()))

    async def run(self, job: Job) -> Outcome:
        key = hashlib.sha256(f"{job.setup}{job.code}{job.variables or ''}".encode()).hexdigest()
        if key not in self._outcomes:
            async with self._slots:
                outcome = await self._sandbox.run(job)
            self._outcomes[key] = outcome.but(stdout="", stderr="").to_stored()
            with self._cache.open("a") as cache:
                print(json.dumps([key, self._outcomes[key]]), file=cache)
        return Outcome.from_stored(self._outcomes[key])

    async def aclose(self) -> None:
        await self._sandbox.aclose()


async def load(data: Path, name: str, runner: Runner) -> list[Problem]:
    lines = (data / "pot" / "recorded" / f"{name}.jsonl").read_text().splitlines()
    return await asyncio.gather(*(_problem(name, json.loads(line), runner) for line in lines))


async def _problem(name: str, row: dict, runner: Runner) -> Problem:
    options = row.get("options", [])
    question = "\n".join([f"{row.get('passage', '')} {row['question']}".strip(), *options])
    programs = row["generated"] if isinstance(row["generated"], list) else [row["generated"]]
    candidates = {}
    for program in dict.fromkeys(programs):
        outcome = await runner.run(Job(program, LIMITS, ALGEBRA if options else "", trace=True))
        one = Candidate(strategy=name, program=program, steps=outcome.steps, error=outcome.error)
        if outcome.ok:
            one = await appraise(
                runner, Reviewer(question), one.but(answer=Answer.of(outcome.value))
            )
        candidates[program] = one
    return Problem(question, row["answer"], [candidates[program] for program in programs])
