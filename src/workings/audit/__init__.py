"""The record for an auditor: runs as one HTML page, which loads nothing and runs nothing."""

from workings.audit.page import recipe_page, runs_page

__all__ = ["recipe_page", "runs_page"]
