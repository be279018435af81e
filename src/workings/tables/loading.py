"""Reading each input once, inside the sandbox, into a private folder of Parquet files."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path, PurePath
from typing import Any

from pydantic import ValidationError

from workings.core.errors import InputError
from workings.core.execution import Job, Limits, Outcome, Runner, TableTask
from workings.core.forks import ScratchFolder
from workings.core.notes import Note, advice, flag
from workings.core.numerals import stated_scales
from workings.core.setting_groups import file_option
from workings.core.settings import ReadOptions, Settings
from workings.core.sources import Source, chosen_in, overridden
from workings.tables.cache import ParseCache
from workings.tables.dataset import Dataset
from workings.tables.folders import alike_groups
from workings.tables.inputs import DataInputs, InputFile, input_files
from workings.tables.profile import ReaderReport, TableProfile
from workings.tables.readers.rules import MAX_TABLES, table_names

_READ = """
from workings.tables.readers.to_parquet import report_on
result = report_on(path, form, stem, options)
"""
# What a job imports by name is loaded once for all later jobs.
_LOADED_AHEAD = {
    "delimited": "import workings.tables.readers.delimited",
    "workbook": "import workings.tables.readers.workbooks",
}
_STACK = """
from workings.tables.readers.stacks import stack
result = stack(groups, files, stem)
"""
# A reader's limits grow with its file, since the caller's are meant for programs.
BASE_SECONDS = 60
SECONDS_PER_MB = {"workbook": 5.0, "document": 60.0, "statement": 5.0}
MEMORY_PER_MB = {"workbook": 100, "json": 15, "document": 100, "statement": 50}
DISK_PER_MB = {"delimited": 3}
MAX_NOTE = 400


async def load_data(
    inputs: DataInputs,
    runner: Runner,
    *,
    options: ReadOptions,
    limits: Limits,
    kept: ParseCache | None = None,
) -> Dataset:
    """Parse files and frames, or raise `InputError`. Close the dataset to delete its copies."""
    cache = ScratchFolder("workings-data-")
    folder = Path(cache.name)
    reader = _Reader(folder, runner, limits, kept)
    try:
        files = await asyncio.to_thread(input_files, inputs, folder)
        sources, tables = [], list[TableProfile]()
        for number, (file, own) in enumerate(
            zip(files, _options_by_file(files, options), strict=True)
        ):
            given = overridden(options.but(for_file=()), own)
            source, found = await reader.read(file, f"table-{number}", given)
            # A type that came with an earlier file may be for a column that this one lacks.
            _check_named_columns(ReadOptions() if file.stands_in else own, found)
            parts, taken = [table.name for table in found], [table.name for table in tables]
            names = table_names(file.name, parts, taken)
            tables += (table.but(name=name) for table, name in zip(found, names, strict=True))
            sources.append(_as_read(source, given, file.inferred, found))
        _check_named_columns(options, tables)
        tables = await reader.compared(tables, files)
    except BaseException:
        cache.cleanup()
        raise
    return Dataset(sources, tables, cache, limits)


Part = tuple[str, str, TableProfile]
"""A file's name, a sheet's name, and the table that was read from there."""


@dataclass(frozen=True)
class _Reader:
    folder: Path
    runner: Runner
    limits: Limits
    kept: ParseCache | None

    async def read(
        self, file: InputFile, stem: str, options: ReadOptions
    ) -> tuple[Source, list[TableProfile]]:
        if file.members:
            return await asyncio.to_thread(file.source), await self._stacked(file, stem, options)
        folder, job = self.folder, _reading_job(file, stem, self.folder, options, self.limits)
        if self.kept is None:
            hashing = asyncio.to_thread(file.source)
            source, outcome = await asyncio.gather(hashing, self.runner.run(job))
            return source, _tables_in(outcome, file, folder)
        source, given = await asyncio.to_thread(file.source), job.variables["options"]
        entry = await asyncio.to_thread(self.kept.entry, file, source.sha256, given)
        if entry and (tables := await asyncio.to_thread(entry.restore, folder, stem)):
            return source, tables
        tables = _tables_in(await self.runner.run(job), file, folder)
        if entry:
            await asyncio.to_thread(entry.keep, tables, folder)
        return source, tables

    async def compared(
        self, tables: list[TableProfile], files: Sequence[InputFile]
    ) -> list[TableProfile]:
        """With how those of one shape differ, since a program may stack them itself."""
        if not (groups := [group for group in _alike(tables) if len(group) > 1]):
            return tables
        parts = [[(tables[at].name, "", tables[at]) for at in group] for group in groups]
        largest = max(files, key=lambda file: file.megabytes)
        outcome = await self._stack(parts, self.folder, None, largest)
        # Tables that are too large to compare can still be asked about.
        found = [{}] * len(groups) if outcome.error else outcome.value["tables"]
        for group, report in zip(groups, found, strict=True):
            notes = [_printable(Note(**one)) for one in report.get("differences", ())]
            alike = tuple(tables[at].name for at in group)
            for at in group:
                tables[at] = tables[at].but(alike=alike, differences=tuple(notes))
        return tables

    async def _stacked(
        self, file: InputFile, stem: str, options: ReadOptions
    ) -> list[TableProfile]:
        scratch = ScratchFolder("workings-data-")
        try:
            parts = await replace(self, folder=Path(scratch.name))._parts(file, options)
            groups = [[parts[at] for at in group] for group in _alike([one[2] for one in parts])]
            if len(groups) > MAX_TABLES:
                raise refusal(file, f"its tables have over {MAX_TABLES} shapes; choose some files")
            outcome = await self._stack(groups, Path(scratch.name), stem, file)
        finally:
            scratch.cleanup()
        return _tables_in(outcome, file, self.folder)

    async def _parts(self, file: InputFile, options: ReadOptions) -> list[Part]:
        """What some files show of how dates and numbers are written settles the others' doubts."""

        async def tables_of(at: int, inferred: ReadOptions) -> list[TableProfile]:
            member = replace(file.members[at], inferred=inferred.but(sheet=()))
            return (await self.read(member, f"table-{at}", overridden(options, member.options)))[1]

        found = [await tables_of(at, file.inferred) for at in range(len(file.members))]
        shown = {
            name: values.pop()
            for name in ("date_order", "decimal")
            if len(values := {getattr(t.inferred, name) for each in found for t in each} - {None})
            == 1
        }
        for at, tables in enumerate(found):
            if any(t.doubts and not getattr(t.inferred, name) for t in tables for name in shown):
                for name in (name for table in tables for name in table.files.values()):
                    (self.folder / name).unlink()
                found[at] = await tables_of(at, file.inferred.but(**shown))
        pairs = zip(file.members, found, strict=True)
        return [(member.name, table.name, table) for member, tables in pairs for table in tables]

    async def _stack(
        self, groups: Sequence[Sequence[Part]], folder: Path, stem: str | None, file: InputFile
    ) -> Outcome:
        names = [name for group in groups for *_, table in group for name in table.files.values()]
        variables = {
            "groups": [[(*at, table.to_json()) for *at, table in group] for group in groups],
            "files": {name: f"inputs/{name}" for name in names},
            "stem": stem,
        }
        files, task = {name: folder / name for name in names}, TableTask("stack", variables)
        limits = reading_limits(file, self.limits)
        job = Job(_STACK, limits, variables=variables, files=files, save_to=self.folder, task=task)
        return await self.runner.run(job)


def _alike(tables: Sequence[TableProfile]) -> list[list[int]]:
    return alike_groups([[column.name for column in table.columns] for table in tables])


def reading_limits(file: InputFile, limits: Limits) -> Limits:
    size = file.megabytes
    return limits.but(
        timeout=max(limits.timeout, BASE_SECONDS + size * SECONDS_PER_MB.get(file.format, 1)),
        memory_mb=max(limits.memory_mb, 1024, size * MEMORY_PER_MB.get(file.format, 0)),
        disk_mb=max(limits.disk_mb, 256 + size * DISK_PER_MB.get(file.format, 10)),
        value_bytes=max(limits.value_bytes, 64_000_000),
    )


def _reading_job(
    file: InputFile, stem: str, folder: Path, options: ReadOptions, limits: Limits
) -> Job:
    name = f"source{file.path.suffix.lower()}"
    raised = reading_limits(file, limits)
    variables = {
        "path": f"inputs/{name}",
        "form": file.format,
        "stem": stem,
        "options": chosen_in(options) | {"inferred": chosen_in(file.inferred)},
    }
    task, files = TableTask("read", variables), {name: file.path}
    code = _LOADED_AHEAD.get(file.format, "") + _READ
    return Job(code, raised, variables=variables, files=files, save_to=folder, task=task)


def refusal(file: InputFile, cause: str) -> InputError:
    line = _one_line(cause).rstrip(".")
    return InputError(
        advice("Cannot read {}: {}.", file.own_name, cause if line == cause else line)
    )


def refuse_failure(outcome: Outcome, file: InputFile) -> None:
    if failure := outcome.error:
        remedies = {
            "memory": advice(
                "it does not fit in memory; raise {--memory}, or save it as CSV or Parquet"
            ),
            "timeout": advice("it takes too long; raise {--timeout}, or save it as CSV or Parquet"),
        }
        if re.match("(ModuleNotFound|Import)Error", failure.message):
            raise refusal(
                file, advice("this sandbox has no file readers; choose another with {--sandbox}")
            )
        raise refusal(file, remedies.get(failure.kind, failure.message))


def _tables_in(outcome: Outcome, file: InputFile, folder: Path) -> list[TableProfile]:
    refuse_failure(outcome, file)
    try:
        report = ReaderReport.model_validate(outcome.value)
    except ValidationError:
        raise refusal(
            file, "the reader's report is malformed, so the file may be damaged"
        ) from None
    if report.error or not report.tables:
        raise refusal(file, report.error or "it holds no table")
    if not all((folder / file).is_file() for t in report.tables for file in t.files.values()):
        raise refusal(file, "its tables are too large to keep; split it")
    return [
        table.but(
            note_details=tuple(map(_printable, file.notes + table.note_details)),
            doubts=tuple(map(_printable, table.doubts)),
            differences=tuple(map(_printable, table.differences)),
        )
        for table in report.tables
    ]


def _printable(note: Note) -> Note:
    """A note is from the sandbox and may quote cells, so it gets no control characters."""
    texts = {name: part for name, part in vars(note).items() if isinstance(part, str)}
    lines: dict[str, Any] = {name: _one_line(text) for name, text in texts.items()}
    return replace(note, **lines)


def _as_read(
    source: Source, given: ReadOptions, before: ReadOptions, tables: list[TableProfile]
) -> Source:
    """The source, with its options, what the reader inferred, its units and its scale."""
    names = {column.name for table in tables for column in table.columns}
    types = tuple(entry for entry in given.column_type if entry.rpartition("=")[0] in names)
    # The first table has the last word.
    inferred = reduce(overridden, [table.inferred for table in reversed(tables)], before)
    # A name may stand over codes in one table and over numbers in another.
    numbers = {f"{c.name}=text" for table in tables for c in table.columns if c.type != "text"}
    codes = tuple(entry for entry in inferred.column_type if entry not in numbers)
    units = {(c.name, c.unit) for table in tables for c in table.columns}
    sheets = tuple(table.name for table in tables)
    spellings = Counter(name for name, _ in units)
    titles = (one.text for table in tables for one in table.captions if one.kind == "title")
    scales = stated_scales("\n".join(titles))
    return source.but(
        scale=scales.pop() if len(scales) == 1 else None,
        options=given.but(column_type=types),
        inferred=inferred.but(column_type=codes, sheet=sheets * any(sheets)),
        units={
            name: unit for name, unit in sorted(units, key=str) if unit and spellings[name] == 1
        },
    )


def _check_named_columns(options: ReadOptions, tables: list[TableProfile]) -> None:
    names = [column.name for table in tables for column in table.columns]
    for entry in options.column_type:
        if entry.rpartition("=")[0] not in names:
            known = _one_line(", ".join(names))
            given = flag("column_type", entry)
            raise InputError(advice("{} names no column. Choose from: {}.", given, known))


def _one_line(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text[:MAX_NOTE])
    return printable + "…" * (len(text) > MAX_NOTE)


def _options_by_file(files: Sequence[InputFile], shared: ReadOptions) -> list[ReadOptions]:
    """For each file, what was asked for it alone: with the file, or by `for_file`."""
    own = [file.options for file in files]
    for entry in shared.for_file:
        name, option, value = file_option(entry)
        meant = [at for at, file in enumerate(files) if _is_called(file, name)]
        if not meant:
            names = ", ".join(file.name for file in files)
            raise InputError(
                advice("{--for-file} {} names no file. Choose from: {}.", entry, names)
            )
        given = Settings().updated({option: value}).read_options
        for at in meant:
            # Like --sheet itself, it may be repeated.
            own[at] = overridden(own[at], given).but(sheet=own[at].sheet + given.sheet)
    return own


def _is_called(file: InputFile, name: str) -> bool:
    is_name = name in (file.name, PurePath(file.name).stem, file.path.name)
    return is_name or Path(name).expanduser().absolute() == file.path
