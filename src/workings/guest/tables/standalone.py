"""The same reading rules for an exported script, which runs with no sandbox."""

import atexit
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..readers.rules import Options, format_of, table_names
from ..readers.to_parquet import convert


def read_files(sources: Sequence[tuple[Any, ...]], **options: Any) -> dict[str, str]:
    """Convert each `(name, path)`, and give each table's file, which lasts until Python exits.

    A source may have a third item, a dictionary of options for it alone.
    """
    folder = TemporaryDirectory(prefix="workings-")
    atexit.register(folder.cleanup)
    files: dict[str, str] = {}
    for number, (source, path, *own) in enumerate(sources):
        form = format_of(path) or format_of(source) or "delimited"
        given = Options(**options | dict(*own))
        reports = convert(Path(path), form, Path(folder.name, str(number)), given)
        names = table_names(source, [report["name"] for report in reports], files)
        for name, report in zip(names, reports, strict=True):
            files[name] = str(Path(folder.name, report["file"]))
    return files
