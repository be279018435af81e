"""Results as CSV files and workbooks, in which text never becomes a formula."""

from workings.spreadsheets.cells import Formula
from workings.spreadsheets.csv_files import csv_file, csv_text, write_csv
from workings.spreadsheets.entry import Entry, Live
from workings.spreadsheets.workbook import write_workbook

__all__ = ["Entry", "Formula", "Live", "csv_file", "csv_text", "write_csv", "write_workbook"]
