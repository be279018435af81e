"""Excel and OpenDocument workbooks, as a grid for each sheet."""

from .opening import read_workbook

__all__ = ["read_workbook"]
