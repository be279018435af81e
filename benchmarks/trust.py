"""Does the confidence tell right answers from wrong ones?

Replays recorded programs through the real sandbox, review and ballot. Weights are fitted on the
even rows and every figure is for the odd rows. The first run executes about 8,000 programs and
keeps their outcomes; later runs reuse them.

    python benchmarks/trust.py [--data FOLDER] [--figure docs/trust.svg]
"""

import argparse
import asyncio
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

from trust_recordings import Problem, RememberingRunner, load

from workings.core.execution import Runner
from workings.core.run import Candidate
from workings.review import (
    Calibration,
    CoveragePoint,
    Example,
    auroc,
    calibration_error,
    coverage_curve,
    fit_calibration,
)
from workings.sandbox import open_sandbox
from workings.solver.ballot import Ballot, Policy

EVEN, ODD = slice(0, None, 2), slice(1, None, 2)
TARGET_ACCURACY = 0.95


@dataclass(frozen=True)
class Graded:
    question: str
    candidates: list[Candidate]
    winner: Candidate | None
    """None where no program gave an answer."""
    confidence: float
    right: bool


async def vote(problems: list[Problem], policy: Policy, runner: Runner) -> list[Graded]:
    async def decide(problem: Problem) -> Graded:
        ballot = Ballot(problem.question, replace(policy, samples=len(problem.candidates)), runner)
        while ballot.wants_more():
            await ballot.add(problem.candidates[len(ballot.candidates)])
        verdict = ballot.verdict()
        winner = verdict.winner if verdict.status == "answered" else None
        confidence, right = verdict.confidence or 0, problem.is_right(winner)
        return Graded(
            problem.question, verdict.counted(ballot.candidates), winner, confidence, right
        )

    return await asyncio.gather(*map(decide, problems))


def fit(graded: list[Graded]) -> Calibration:
    return fit_calibration(
        Example.of(one.question, one.candidates, right=one.right) for one in graded if one.winner
    )


def answered(graded: list[Graded]) -> tuple[list[float], list[bool]]:
    """Confidences and grades. A program that failed is no test of a confidence."""
    kept = [one for one in graded if one.winner]
    return [one.confidence for one in kept], [one.right for one in kept]


def curve(graded: list[Graded]) -> list[CoveragePoint]:
    """Coverage is of all the questions, with those whose programs failed."""
    points = coverage_curve([one.confidence for one in graded], [one.right for one in graded])
    return [point for point in points if point.threshold > 0]


def show(
    name: str, value: float, n: int, *, least: float | None = None, most: float | None = None
) -> None:
    target = ""
    if least is not None:
        target = f"at least {least}: {'met' if value >= least else 'MISSED'}"
    if most is not None:
        target = f"at most {most}: {'met' if value <= most else 'MISSED'}"
    print(f"  {name:<44} {value:6.3f}  n={n:<4} {target}")


def show_review(graded: list[Graded], least_auroc: float, most_flagged: float) -> None:
    confidences, right = answered(graded)
    findings = [len(one.winner.findings) for one in graded if one.winner]
    flagged = [
        [count > 0 for count, ok in zip(findings, right, strict=True) if ok is grade]
        for grade in (True, False)
    ]
    show("right", mean(right), len(right))
    show("AUROC", auroc(confidences, right), len(right), least=least_auroc)
    show("AUROC of the number of findings alone", auroc([-n for n in findings], right), len(right))
    show("right programs with a finding", mean(flagged[0]), len(flagged[0]), most=most_flagged)
    show("wrong programs with a finding", mean(flagged[1]), len(flagged[1]))
    show("calibration error", calibration_error(confidences, right), len(right), most=0.07)


def show_pairs(fitting: list[Graded], graded: list[Graded]) -> None:
    """The threshold is the highest that answers over half of the even rows, with a margin."""
    threshold = next(point.threshold for point in curve(fitting) if point.coverage >= 0.52)
    kept = [one.right for one in graded if one.confidence >= threshold]
    confidences, right = answered(graded)
    best = max(
        (point.coverage for point in curve(graded) if point.accuracy >= TARGET_ACCURACY), default=0
    )
    show("right, answering all", mean(right), len(right))
    show(f"answered at confidence {threshold}", len(kept) / len(graded), len(graded), least=0.5)
    show("right among those", mean(kept), len(kept), least=TARGET_ACCURACY)
    show("most answered at 95% right, in hindsight", best, len(graded))
    show("AUROC", auroc(confidences, right), len(right))
    show("calibration error", calibration_error(confidences, right), len(right), most=0.07)


def show_stopping(early: list[Graded], full: list[Graded]) -> None:
    accuracy, ceiling = (mean(one.right for one in graded) for graded in (early, full))
    confidences, right = answered(early)
    show("right, voting on all 30", ceiling, len(full))
    show("right, stopping early", accuracy, len(early), least=round(ceiling - 0.01, 3))
    show("samples a question", mean(len(one.candidates) for one in early), len(early), most=10)
    show("AUROC", auroc(confidences, right), len(right))
    show("calibration error", calibration_error(confidences, right), len(right), most=0.07)


def draw(curves: dict[str, list[CoveragePoint]], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "trust"})
    figure, axes = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    for label, points in curves.items():
        shown = [point for point in points if point.coverage >= 0.1]
        axes.plot([100 * p.coverage for p in shown], [100 * p.accuracy for p in shown], label=label)
    axes.set(xlabel="Questions answered (%)", ylabel="Answers right (%)", xlim=(10, 100))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="lower left")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def paired(firsts: list[Problem], seconds: list[Problem]) -> list[Problem]:
    more = {problem.question: problem.candidates for problem in seconds}
    return [replace(one, candidates=one.candidates + more.get(one.question, [])) for one in firsts]


async def measure(data: Path, figure: Path | None, report_on: slice, runner: Runner) -> None:
    gsm, svamp, aqua = [
        await load(data, name, runner)
        for name in ("gsm8k_few_shot", "svamp_few_shot", "aqua_30_samples")
    ]
    pairs = paired(gsm, await load(data, "gsm8k_zero_shot", runner))

    async def fitted_on(problems: list[Problem]) -> Policy:
        return Policy(calibration=fit(await vote(problems, Policy(), runner)))

    policy = await fitted_on(gsm[EVEN] + svamp[EVEN])
    alone = await vote(gsm[report_on], policy, runner)
    print("GSM8K, one program and its review")
    show_review(alone, 0.75, 0.1)
    print("SVAMP, with the same rules and weights")
    show_review(await vote(svamp[report_on], policy, runner), 0.62, 0.2)

    policy = await fitted_on(pairs[EVEN])
    both = await vote(pairs[report_on], policy, runner)
    print("GSM8K, with a zero-shot program as the second derivation")
    show_pairs(await vote(pairs[EVEN], policy, runner), both)

    policy = await fitted_on(aqua[EVEN])
    print("AQuA, up to 30 samples")
    full = await vote(aqua[report_on], replace(policy, early_stop=False), runner)
    show_stopping(await vote(aqua[report_on], policy, runner), full)
    if figure:
        draw({"Two programs, reviewed": curve(both), "One program, reviewed": curve(alone)}, figure)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--figure", type=Path, help="where to draw accuracy against coverage")
    parser.add_argument(
        "--even", action="store_true", help="report on the even rows, as when working on rules"
    )
    arguments = parser.parse_args()
    sandbox = RememberingRunner(open_sandbox())
    try:
        await measure(arguments.data, arguments.figure, EVEN if arguments.even else ODD, sandbox)
    finally:
        await sandbox.aclose()


if __name__ == "__main__":
    asyncio.run(main())
