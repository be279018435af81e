"""How far to trust an answer: findings, equality, confidence and the report."""

from workings.review.appraisal import appraise
from workings.review.asked import answer_unit
from workings.review.calibration import (
    DEFAULT_CALIBRATION,
    Calibration,
    fit_calibration,
    load_calibration,
    save_calibration,
)
from workings.review.choices import as_choice, match_choice
from workings.review.equality import same_answer, same_answer_in
from workings.review.evidence import Example
from workings.review.findings import review
from workings.review.metrics import CoveragePoint, auroc, calibration_error, coverage_curve
from workings.review.report import build_report, supported_sentences

__all__ = [
    "DEFAULT_CALIBRATION",
    "Calibration",
    "CoveragePoint",
    "Example",
    "answer_unit",
    "appraise",
    "as_choice",
    "auroc",
    "build_report",
    "calibration_error",
    "coverage_curve",
    "fit_calibration",
    "load_calibration",
    "match_choice",
    "review",
    "same_answer",
    "same_answer_in",
    "save_calibration",
    "supported_sentences",
]
