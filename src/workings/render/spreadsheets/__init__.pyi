from .cells import Formula as Formula
from .cells import LiveAnswer as LiveAnswer
from .cells import WorkbookRun as WorkbookRun
from .csv_files import csv_file as csv_file
from .csv_files import csv_text as csv_text
from .csv_files import write_csv as write_csv
from .workbook import write_workbook as write_workbook
