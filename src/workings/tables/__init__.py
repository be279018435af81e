"""Users' files and frames: read once in the sandbox, described to a model, and written back."""

from workings.tables.export import csv_file, csv_text, export_table
from workings.tables.inputs import DataInput, DataInputs
from workings.tables.loading import load_data
from workings.tables.standalone import standalone_loader

__all__ = [
    "DataInput",
    "DataInputs",
    "csv_file",
    "csv_text",
    "export_table",
    "load_data",
    "standalone_loader",
]
