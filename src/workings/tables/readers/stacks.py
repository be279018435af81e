"""Tables of one shape, stacked into one, and the ways in which they differ or overlap."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from workings.core.locales import MONTHS
from workings.core.notes import Note
from workings.core.quoting import counted, name_key
from workings.tables.readers.dates import MONTH_NUMBERS
from workings.tables.readers.grids import TypedTable
from workings.tables.readers.names import names_code, names_document
from workings.tables.readers.notes import listed, quoted
from workings.tables.readers.rules import Options, unused_name
from workings.tables.readers.writing import write_table

Report = dict[str, Any]
"""The fields of a `TableProfile`."""

_FAMILIES = {"integer": "number", "datetime": "date"}


@dataclass(frozen=True)
class _Part:
    file: str
    sheet: str
    report: Report
    paths: Mapping[str, str]

    @property
    def label(self) -> str:
        return f"{self.file} {self.sheet}".strip()

    @cached_property
    def columns(self) -> dict[str, Report]:
        """By a name that capitals and spaces do not change, unless two would then share one."""
        keys = [name_key(column["name"]) for column in self.report["columns"]]
        is_plain = all(keys) and len(set(keys)) == len(keys)
        pairs = zip(keys, self.report["columns"], strict=True)
        return {key if is_plain else column["name"]: column for key, column in pairs}

    def read(self, kind: str = "file", columns: list[str] | None = None) -> pa.Table:
        file = pyarrow.parquet.ParquetFile(self.paths[self.report[kind]], pre_buffer=False)
        return file.read(columns, use_threads=False)

    def type_of(self, key: str) -> pa.DataType:
        schema = pyarrow.parquet.read_schema(self.paths[self.report["file"]])
        return schema.field(self.columns[key]["name"]).type

    def kind_of(self, key: str) -> str | None:
        """None for a column that it lacks, or that is blank."""
        if not (column := self.columns.get(key)) or column["missing"] == self.report["rows"]:
            return None
        return str(_FAMILIES.get(column["type"], column["type"]))


def stack(
    groups: Sequence[Sequence[tuple[str, str, Report]]], files: Mapping[str, str], stem: str | None
) -> Report:
    """A report for each group of `(file, sheet, report)`. With no `stem`, only its differences."""
    stacks = [_Stack([_Part(*part, files) for part in group]) for group in groups]
    if stem is None:
        return {"tables": [{"differences": one.differences} for one in stacks]}
    return {"tables": [one.write(Path(f"{stem}-{at}.parquet")) for at, one in enumerate(stacks)]}


class _Stack:
    def __init__(self, parts: Sequence[_Part]) -> None:
        self._parts = parts
        self._names: dict[str, str] = {}
        for part in parts:
            for key, column in part.columns.items():
                self._names.setdefault(key, column["name"])
        self._file = unused_name("file", self._names.values())

    @cached_property
    def differences(self) -> list[Report]:
        found = (*self._missing(), *self._retyped(), *self._gaps(), *self._overlap())
        return list(map(asdict, found))

    def write(self, path: Path) -> Report:
        schema = pa.schema([(name, self._type_of(key)) for key, name in self._names.items()])
        origins = self._origins(self._parts[0], 0).schema

        def batches() -> Iterator[pa.Table]:
            for part in self._parts:
                rows = self._conformed(part, schema)
                labels = self._origins(part, len(rows))
                yield pa.table([*rows.columns, *labels.columns], [*schema.names, *origins.names])

        first, *others = self._parts
        name = "" if others else first.sheet or PurePath(first.file).stem
        report = write_table(
            TypedTable(name, pa.schema([*schema, *origins]), batches), path, Options()
        )
        for key, column in zip(self._names, report["columns"], strict=False):
            own = [part.columns[key] for part in self._parts if part.kind_of(key)]
            for fact in ("remark", "unit", "date_order", "direction", "signed"):
                if len({one.get(fact) for one in own}) == 1 and own[0].get(fact):
                    column[fact] = own[0][fact]
        return report | self._carried_over() | self._beside(path)

    def _origins(self, part: _Part, rows: int) -> pa.Table:
        labels = {self._file: part.file}
        if len({one.file for one in self._parts}) < len(self._parts):
            labels[unused_name("sheet", self._names.values())] = part.sheet
        return pa.table({name: pa.repeat(label, rows) for name, label in labels.items()})

    def _type_of(self, key: str) -> pa.DataType:
        """Text holds whatever no one type does."""
        schemas = [pa.schema({key: part.type_of(key)}) for part in self._parts if part.kind_of(key)]
        kinds = {schema[0].type for schema in schemas}
        if len(kinds) > 1 and {part.kind_of(key) for part in self._parts} <= {"date", None}:
            schemas = [one for one in schemas if pa.types.is_timestamp(one[0].type)]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive")[0].type
        except (pa.ArrowException, ValueError):
            return pa.string()

    def _conformed(self, part: _Part, schema: pa.Schema) -> pa.Table:
        rows = part.read()
        columns = (
            rows[part.columns[key]["name"]].cast(field.type)
            if part.kind_of(key)
            else pa.nulls(len(rows), field.type)
            for key, field in zip(self._names, schema, strict=True)
        )
        return pa.table(list(columns), schema=schema)

    def _carried_over(self) -> Report:
        """What the files' own reports say, with each decision stated once."""
        parts, first = self._parts, self._parts[0].report
        notes, doubts = (self._once(kind) for kind in ("note_details", "doubts"))
        files = counted(len({part.file for part in parts}), "file")
        opening = Note(
            "stacked", f"Stacked {files}, and {quoted(self._file)} says which a row is from."
        )
        captions = {str(one): one for part in parts for one in part.report["captions"]}
        return {
            "note_details": [asdict(opening), *notes, *self.differences],
            "doubts": doubts,
            "differences": self.differences,
            "captions": list(captions.values())[: 2 * len(first["captions"]) + 10],
            "look_ups": list({o["kind"]: o for p in parts for o in p.report["look_ups"]}.values()),
            "inferred": {
                k: v for p in reversed(parts) for k, v in p.report["inferred"].items() if v
            },
            "may_lack_header": any(part.report["may_lack_header"] for part in parts),
        }

    def _once(self, kind: str) -> list[Report]:
        alike = defaultdict(list)
        for part in self._parts:
            for note in part.report[kind]:
                alike[note["code"], note["value"], *note["columns"]].append((part.label, note))
        notes = []
        for found in alike.values():
            (label, note), labels = found[0], list(dict(found))
            where = f"In {listed(labels)}" if len(labels) < len(self._parts) else "In each"
            if any(other["text"] != note["text"] for _, other in found):
                where += f", as in {quoted(label)}"
            notes.append(note | {"text": f"{where}: {note['text']}"})
        return notes

    def _beside(self, path: Path) -> Report:
        """Each row's number in its own file, and what was set aside from each."""
        names = {}
        for kind in ("rows", "set_aside", "totals", "details"):
            field, tables = f"{kind}_file", []
            for part in self._parts:
                numbers = pa.table({"row": pa.arange(1, part.report["rows"] + 1)})
                if part.report.get(field) or kind == "rows":
                    rows = part.read(field) if part.report.get(field) else numbers
                    if kind == "totals":
                        usual = {c["name"]: self._names[k] for k, c in part.columns.items()}
                        rows = rows.rename_columns([usual.get(n, n) for n in rows.schema.names])
                    column = unused_name("file", rows.column_names)
                    tables.append(rows.append_column(column, pa.repeat(part.file, len(rows))))
            if tables:
                names[field] = f"{kind.replace('_', '-')}-{path.name.removeprefix('table-')}"
                pyarrow.parquet.write_table(_joined(tables), path.with_name(names[field]))
        return names

    def _missing(self) -> Iterator[Note]:
        lacking = defaultdict(list)
        for key, name in self._names.items():
            lacking[frozenset(p.label for p in self._parts if key not in p.columns)].append(name)
        every, told = frozenset(part.label for part in self._parts), {frozenset[str]()}
        for labels, names in sorted(lacking.items(), key=lambda entry: len(entry[0])):
            if labels not in told:
                told.add(every - labels)
                instead = lacking.get(every - labels, []) if labels != every else []
                text = f"{listed(names)} is not in {listed(sorted(labels))}"
                text += f", where {listed(instead)} may stand for it." if instead else "."
                code = "renamed-column" if instead else "missing-column"
                yield Note(code, text, columns=(*names, *instead))

    def _retyped(self) -> Iterator[Note]:
        for key, name in self._names.items():
            kinds = {
                part.label: f"{kind} in {unit}" if (unit := part.columns[key].get("unit")) else kind
                for part in self._parts
                if (kind := part.kind_of(key))
            }
            usual = max(Counter(kinds.values()).items(), key=lambda one: one[1], default=("",))[0]
            if odd := [label for label, kind in kinds.items() if kind != usual]:
                text = f"{quoted(name)} is {kinds[odd[0]]} in {listed(odd)}, and elsewhere {usual}."
                yield Note("changed-type", text, columns=(name,))

    def _shared(self, kind: str | None = None) -> list[str]:
        """The columns that all have, with one type."""
        kinds = {key: {part.kind_of(key) for part in self._parts} for key in self._names}
        return [
            key
            for key, found in kinds.items()
            if len(found) == 1 and None not in found and (kind is None or kind in found)
        ]

    def _gaps(self) -> Iterator[Note]:
        """Among tables of about a month each, by their dates or else by their names."""
        dates = self._shared("date")[:1]
        spans = [
            [12 * int(day[:4]) + int(day[5:7]) - 1 for day in part.columns[dates[0]]["extremes"]]
            if dates
            else _month_in(part.label)
            for part in self._parts
        ]
        if len(spans) < 2 or not all(span and span[-1] - span[0] <= 1 for span in spans):
            return
        months = {month for span in spans for month in span}
        absent = [month for month in range(min(months), max(months)) if month not in months]
        if max(months) < 12 and len(absent) > 1:
            # A year may start in any month, so the longest gap may lie outside it.
            absent = [m for m in absent if {(m - 1) % 12, (m + 1) % 12} <= months]
        # More gaps than that are quarters or years.
        if 0 < len(absent) < len(months) - 1:
            names = [f"{MONTHS[month % 12]} {month // 12 or ''}".strip() for month in absent]
            columns = tuple(self._names[key] for key in dates)
            yield Note("missing-month", f"Nothing is there for {listed(names)}.", columns=columns)

    def _overlap(self) -> Iterator[Note]:
        """Without a date or a number of their own, equal rows may well be each month's rent."""
        keys = self._shared()
        is_keyed = self._shared("date") or any(
            names_code(self._names[key]) or names_document(self._names[key]) for key in keys
        )
        if len(self._parts) < 2 or not keys:
            return
        seen: dict[int, int] = {}
        for at, part in enumerate(self._parts):
            hashes = _hashes(part.read(columns=[part.columns[key]["name"] for key in keys]))
            shared = Counter(seen[one] for one in hashes if one in seen)
            for other, count in shared.most_common(1):
                if is_keyed or count == len(hashes) == self._parts[other].report["rows"]:
                    both = f"{quoted(self._parts[other].label)} and {quoted(part.label)}"
                    yield Note("shared-rows", f"{both} have {counted(count, 'row')} in common.")
            seen |= dict.fromkeys(hashes, at)


def _joined(tables: Sequence[pa.Table]) -> pa.Table:
    """As text, if the files disagree on a type."""
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException:
        texts = (one.cast(pa.schema((n, pa.string()) for n in one.schema.names)) for one in tables)
        return pa.concat_tables(texts, promote_options="permissive")


def _hashes(rows: pa.Table) -> list[int]:
    """Through text, so that 250 in one file is 250.0 in another."""
    texts = (
        column.cast(pa.string()) for column in rows.columns if not pa.types.is_nested(column.type)
    )
    joined = pc.binary_join_element_wise(*texts, "\x1f", null_handling="replace")
    return [hash(text) for chunk in joined.chunks for text in chunk.to_pylist()]


def _month_in(name: str) -> list[int]:
    """The month that a file's name gives, counted from the year 0, or from any year's start."""
    if found := re.search(r"(?<!\d)((?:19|20)\d\d)[-_. ]?(0[1-9]|1[0-2])(?!\d)", name):
        return [12 * int(found[1]) + int(found[2]) - 1]
    months = [
        MONTH_NUMBERS[w] - 1 for w in re.findall(r"[^\W\d_]+", name.lower()) if w in MONTH_NUMBERS
    ]
    year = re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", name)
    return [month + 12 * int(year[0] if year else 0) for month in months[:1]]
