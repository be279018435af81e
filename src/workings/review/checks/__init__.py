"""Every check. Importing this package enters each module's checks in `CHECKS`."""

from importlib import import_module
from pkgutil import iter_modules

from workings.review.checks.registry import CHECKS, check, check_for

__all__ = ["CHECKS", "check", "check_for"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

check("doubted-step", meaning="The `--judge` doubts a line.", weight=-1.2, observed=True)
check(
    "float-error",
    meaning="Floating point gives another value. The answer is already the exact one.",
    weight=0,
    fails="ran",
)
check("hosted-mismatch", meaning="The vendor's run gave another value.", weight=-1.5, fails="ran")
