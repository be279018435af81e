"""Each figure that a saved program copied from its data becomes a look-up, or must be given."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import PurePath

from workings.core.errors import InputError
from workings.core.events import Prompted
from workings.core.execution import Job
from workings.core.quoting import literal
from workings.core.settings import Settings
from workings.core.values import Table, is_number
from workings.languages import language_of
from workings.languages.base import ParameterValue
from workings.languages.sql.quoting import identifier
from workings.recipes.copied import Cell, Seen, Written, figures_in, rewritten, unexplained
from workings.recipes.layout import without_period
from workings.review.mentions import rounded
from workings.solver.call import Parts
from workings.solver.recording import Recording
from workings.tables.dataset import Dataset
from workings.tables.profile import TableProfile

MAX_ROWS = 500


@dataclass
class Copies:
    settings: Settings
    parts: Parts
    reads_files: bool
    """Without the runs' files, what the model was shown tells what it copied."""
    constants: Mapping[str, ParameterValue]
    named: Mapping[str, ParameterValue]
    """The parameters that the programs set themselves, and those that the user names."""
    required: dict[str, ParameterValue] = field(default_factory=dict)
    """With their old values."""

    async def taken_from(self, recording: Recording) -> tuple[str, list[str]]:
        """The run's program without them, and a line on each that it now looks up."""
        run, program = recording.run, recording.program.code
        if not (recording.sources and (written := unexplained(program, _stated(recording)))):
            return program, []
        cells, seen = await self._in_files(recording, written)
        seen |= self._shown(recording) | {rounded(one.value) for one in cells}
        language, changes, notes = language_of(run.language), [], []
        for one in written:
            is_named = one.value in self.named.values()
            is_copied = one.is_copied(seen, is_models=run.question is not None)
            if not is_copied or (is_named and one.is_a_limit):
                continue
            cell = None if is_named else one.source_among(cells)
            code = cell and language.look_up(cell.table, cell.column, cell.label_column, cell.label)
            if cell and code:
                notes.append(f"{literal(cell.label)} is looked up in {cell.table}.")
                changes += [(place, code) for place in one.places]
            else:
                name = self._name(one, cells, program)
                self.required[name] = one.value
                others = (place for place in one.places if place.variable != name)
                changes += [(place, language.parameter_sign + name) for place in others]
        return rewritten(program, changes), notes

    def _name(self, one: Written, cells: Sequence[Cell], program: str) -> str:
        words = {*re.findall(r"\w+", program)}
        for name, value in (*self.named.items(), *self.required.items()):
            if value == one.value and name not in words:
                return name
        if self.constants.get(one.variable) == one.value:
            return one.variable
        return one.new_name(cells, words.union(self.constants, self.named, self.required))

    def _shown(self, recording: Recording) -> Seen:
        """The tables' profile, whatever a look at them printed, and the earlier turns' values."""
        events = (e for e in self.parts.store.events(recording.run.id) if isinstance(e, Prompted))
        messages = (one for e in events for one in e.request.messages[e.request.prefix :])
        texts = {one.content for one in messages if one.role == "user"}
        texts |= {" ".join([str(one.rows), "rows", *one.period]) for one in recording.tables}
        return figures_in({*texts, *(look.output for look in recording.run.looks)})

    async def _in_files(
        self, recording: Recording, written: Sequence[Written]
    ) -> tuple[list[Cell], Seen]:
        """The cells that they may have come from, and the figures around the tables."""
        settings = self.settings.without_read_options()
        is_local = all("://" not in (source.path or "") for source in recording.sources)
        sizes = ", ".join(str(abs(one.value)) for one in written if not isinstance(one.value, str))
        with suppress(InputError):
            if self.reads_files and is_local and sizes:
                data = await recording.inputs(None, settings, self.parts)
                with closing(await self.parts.load(data, settings)) as dataset:
                    tables = [] if recording.changed_in(dataset) else dataset.profiles
                    cells = [c for t in tables for c in await self._cells(t, sizes, dataset)]
                    return cells, figures_in(one.text for t in tables for one in t.captions)
        return [], set()

    async def _cells(self, table: TableProfile, sizes: str, dataset: Dataset) -> list[Cell]:
        label = next((one.name for one in table.columns if one.type == "text"), "")
        figures = (one.name for one in table.columns if one.type in ("integer", "number"))
        is_equal = " OR ".join(f"abs({identifier(name)}) IN ({sizes})" for name in figures)
        searches = [(f"{table.name}_{one.kind}", one.columns[0], "true") for one in table.look_ups]
        # A file keeps its old name for the programs, and a sheet that is called June does not.
        is_its_file = table.name == PurePath(dataset.sources[table.source].name).stem
        is_lasting, cells = is_its_file or "#" not in without_period(table.name), list[Cell]()
        for name, key, test in [*searches, (table.name, label, is_equal or "false")]:
            alike = f"count(*) OVER (PARTITION BY {identifier(key) if key else 'NULL'})"
            query = f"SELECT *, {alike} FROM {identifier(name)} QUALIFY {test} LIMIT {MAX_ROWS}"
            job, sandbox = Job(query, self.settings.limits), self.parts.sandbox(self.settings)
            found = (await language_of("sql").run(job, sandbox, dataset)).value
            if isinstance(found, Table):
                cells += _numbers(found, name, key * is_lasting, is_set_aside=name != table.name)
        return cells


def _numbers(found: Table, name: str, key: str, *, is_set_aside: bool) -> Iterator[Cell]:
    """Its last column counts the rows that have each one's label."""
    for *cells, alike in found.rows:
        row = dict(zip(found.columns, cells, strict=False))
        label = str(row.get(key) or "") * (alike == 1)
        for column, value in row.items():
            if is_number(value):
                yield Cell(name, column, float(value), key, label, is_set_aside)


def _stated(recording: Recording) -> str:
    """What its user said. A model's own assumptions are comments in its program."""
    run = recording.run
    questions = (turn.run.question or "" for turn in (*recording.earlier, recording))
    definitions = (one for one in run.assumptions if one not in recording.program.code)
    return "\n".join([*questions, *definitions, *(one.text for one in recording.documents)])
