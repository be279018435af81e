"""Turns evidence into a probability, by weights that can be fitted to a model."""

import math
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from pydantic import Field, FiniteFloat, ValidationError

from workings.core.errors import InputError, StoreError
from workings.core.files import whole_or_nothing
from workings.core.folders import home_folder
from workings.core.record import Record
from workings.core.run import Candidate
from workings.review.checks import check_for
from workings.review.evidence import Example, gather_evidence

# In log odds. A weight keeps its sign when fitted, so agreement can never lower a confidence.
DEFAULT_WEIGHTS = {
    "base": 0.9,
    "agreeing-strategies": 1.5,
    "agreeing-samples": 0.9,
    "dissent": -1.1,
    "failures": -0.8,
    # Small models plan better in prose than in code, and a fit can make more of that.
    "lifted": 0.1,
    "length": -0.6,
    "products": 0.3,
    "loops": -0.5,
    "zero": -0.7,
    "comparisons": -0.4,
    "works-backwards": -0.7,
    "shifts-in-time": -0.7,
    "implied-numbers": -0.3,
}
# How firmly a fit holds to the defaults. Models differ most in how often they are right at all.
PRIOR_PRECISION = 2.0
BASE_PRIOR_PRECISION = 0.25
MAX_SWEEPS = 500


class Calibration(Record):
    """The weights of a logistic model of whether an answer is right."""

    version: Literal[1] = 1
    weights: dict[str, FiniteFloat] = Field(default_factory=dict)
    """By kind of evidence. Those left out keep their defaults."""
    examples: int = 0
    """How many graded answers it was fitted to."""

    @property
    def fitted(self) -> bool:
        return self.examples > 0

    def confidence(self, question: str, voters: Sequence[Candidate]) -> float:
        """The chance that the answer which the ballot chose is right."""
        return self.probability(gather_evidence(question, voters))

    def probability(self, evidence: Mapping[str, float]) -> float:
        return _logistic(sum(self.weight(name) * amount for name, amount in evidence.items()))

    def weight(self, name: str) -> float:
        return self.weights.get(name, DEFAULT_WEIGHTS.get(name, check_for(name).weight))


DEFAULT_CALIBRATION = Calibration()


def fit_calibration(examples: Iterable[Example]) -> Calibration:
    """The most probable weights, held toward the defaults so that 50 examples will do."""
    graded = list(examples)
    if not graded:
        raise InputError("No answers were graded, so there is nothing to calibrate on.")
    columns: dict[str, list[tuple[int, float]]] = {}
    for row, example in enumerate(graded):
        for name, amount in example.evidence.items():
            columns.setdefault(name, []).append((row, amount))
    weights = {name: DEFAULT_CALIBRATION.weight(name) for name in columns}
    odds = [sum(weights[name] * x for name, x in one.evidence.items()) for one in graded]
    for _ in range(MAX_SWEEPS):
        before = dict(weights)
        for name, column in columns.items():
            errors = ((x, graded[row].right - _logistic(odds[row])) for row, x in column)
            weights[name] = _improved(name, weights[name], errors)
            for row, amount in column:
                odds[row] += (weights[name] - before[name]) * amount
        if math.dist(list(before.values()), list(weights.values())) < 1e-4:
            break
    rounded = {name: round(weight, 3) for name, weight in weights.items()}
    return Calibration(weights=rounded, examples=len(graded))


def load_calibration(model_name: str) -> Calibration | None:
    """The user's fit for a model, or else the one that ships with Workings."""
    own = _own_path(model_name)
    for path in (own, files("workings.review").joinpath("calibrations", own.name)):
        try:
            return Calibration.model_validate_json(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValidationError) as error:
            raise StoreError(
                f"The calibration in {path} is damaged or from a newer version. "
                "Delete it, or fit it again with `workings eval --calibrate`."
            ) from error
    return None


def save_calibration(model_name: str, calibration: Calibration) -> Path:
    path = _own_path(model_name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_or_nothing(path) as draft:
            draft.write_text(calibration.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return path
    except OSError as error:
        raise StoreError(
            f"Cannot write {path}: {error.strerror}. Set WORKINGS_HOME to a writable folder."
        ) from error


def _own_path(model_name: str) -> Path:
    # A model's name may be a path, longer than a file's name can be.
    return home_folder() / "calibrations" / f"{quote(model_name, safe='')[-200:]}.json"


def _improved(name: str, weight: float, errors: Iterable[tuple[float, float]]) -> float:
    """One step of coordinate ascent. It cannot overshoot: the logistic's slope is at most 1/4."""
    default = DEFAULT_CALIBRATION.weight(name)
    curvature = BASE_PRIOR_PRECISION if name == "base" else PRIOR_PRECISION
    slope = curvature * (default - weight)
    for amount, error in errors:
        slope += amount * error
        curvature += amount**2 / 4
    weight += slope / curvature
    if name == "base":
        return weight
    return max(weight, 0) if default > 0 else min(weight, 0)


def _logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
