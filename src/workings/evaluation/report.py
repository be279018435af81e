"""What an evaluation found."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from workings.core.errors import InputError
from workings.evaluation.result import Result
from workings.evaluation.summary import Difference, Summary, summarise
from workings.review import Example, fit_calibration, save_calibration


@dataclass(frozen=True)
class Report:
    task: str
    results: Sequence[Sequence[Result]] = field(repr=False)
    """For each setup, in the task's order."""

    @cached_property
    def summaries(self) -> tuple[Summary, ...]:
        first, *others = self.results
        compared = (
            summarise(one).but(against_first=Difference.between(first, one)) for one in others
        )
        return summarise(first), *compared

    def to_json(self) -> dict[str, Any]:
        """The first setup's figures, with the others' under `compared`."""
        first, *others = (summary.to_json() for summary in self.summaries)
        return {"task": self.task, **first, "compared": others}

    def calibrate(self) -> dict[str, Path]:
        """Fit each model's confidence to these results, and say where each fit was saved."""
        examples: dict[str, list[Example]] = defaultdict(list)
        for result in (result for results in self.results for result in results):
            run, right = result.run, bool(result.leader_correct)
            if run.model and run.evidence and run.question_kind:
                examples[run.model].append(Example(run.evidence, right, run.question_kind))
        if not examples:
            raise InputError("No model gave an answer, so there is nothing to calibrate on.")
        return {
            model: save_calibration(model, fit_calibration(graded))
            for model, graded in examples.items()
        }
