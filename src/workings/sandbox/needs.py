"""Works out which libraries, files and disk a job's process needs before it starts."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from workings.core.errors import InputError
from workings.core.execution import Job, Limits

_WITH_TABLES = ("tables.readers", "languages.tables", "languages.sql", "languages.listing")
# A wrong guess costs only time: a program can import whatever was not loaded ahead of it.
_SIGNS = {
    "numpy": ("numpy", "scipy", "sklearn"),
    "pandas": ("pandas", "seaborn", "statsmodels", *_WITH_TABLES),
    "pyarrow": ("pyarrow", *_WITH_TABLES),
    "readers": ("tables.readers",),
    "delimited": ("readers.delimited",),
    "workbooks": ("readers.workbooks",),
    "duckdb": ("duckdb",),
    "sqlglot": ("languages.sql",),
    "sympy": ("sympy", "guest.symbolic"),
    "matplotlib": ("matplotlib", "seaborn"),
}
_SCIPY_PARTS = ("optimize", "stats", "integrate")
_IMPORT = re.compile(r"\bfrom\s+([\w.]{1,200})\s+import\s+([\w, ]*)|\bimport\s+([\w., ]+)")


@dataclass(frozen=True)
class Needs:
    libraries: frozenset[str] = frozenset()
    files: tuple[tuple[str, str], ...] = ()
    input_bytes: int = 0
    disk_mb: int = Limits.model_fields["disk_mb"].default

    @classmethod
    def of(cls, job: Job) -> "Needs":
        libraries = _libraries(f"{job.setup}\n{job.code}")
        if not job.files:
            return cls(libraries, disk_mb=job.limits.disk_mb)
        files = tuple((name, _input_path(name, path)) for name, path in job.files.items())
        size = sum(Path(path).stat().st_size for _, path in files)
        return cls(libraries, files, size, job.limits.disk_mb)

    @property
    def is_usual(self) -> bool:
        """Whether a process that was confined ahead of time will do."""
        return not self.files and self.disk_mb == Needs.disk_mb


def _libraries(source: str) -> frozenset[str]:
    if "import" not in source:
        return frozenset()
    imported = " ".join(
        f"{module}.{name.strip()}" if module else name
        for module, members, modules in _IMPORT.findall(source)
        for name in (members or modules).split(",")
    )
    found = {name for name, signs in _SIGNS.items() if any(sign in imported for sign in signs)}
    found.update(f"scipy.{part}" for part in _SCIPY_PARTS if f"scipy.{part}" in imported)
    if "pandas" in found and ".plot" in source:
        found.add("matplotlib")
    return frozenset(found)


def _input_path(name: str, path: Path) -> str:
    if name in ("", ".", "..") or "/" in name or "\0" in name:
        raise InputError(f"{name!r} cannot name an input. Use a bare file name.")
    if not (Path(path).is_file() and os.access(path, os.R_OK)):
        raise InputError(f"{path} is not a file that can be read. Check the path.")
    return str(Path(path).resolve())
