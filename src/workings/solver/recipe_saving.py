"""Making a recipe of stored runs."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from workings.core.errors import InputError
from workings.core.events import start_of
from workings.core.files import write_file
from workings.core.settings import Settings
from workings.core.sources import Source
from workings.languages import language_of
from workings.languages.base import ParameterValue
from workings.languages.python.parameters import is_usable_name
from workings.languages.python.syntax import free_names, parses
from workings.recipes.drift import Use, expectation
from workings.recipes.history import CategoryKey
from workings.recipes.parameters import (
    shared_constants,
    value_of,
    with_name,
    with_placeholder,
)
from workings.recipes.recipe import VERSION, Input, Recipe, SavedProgram
from workings.recipes.result import passes
from workings.solver.call import Parts
from workings.solver.recipe_copies import Copies
from workings.solver.recording import Recording
from workings.store import Store

_DRAWS = re.compile(r"(?i)random|sample|shuffle|\.rvs\(")


async def save_recipe(
    file: str | PathLike[str] | None,
    run_ids: Sequence[str],
    check_ids: Sequence[str],
    parameters: Mapping[str, ParameterValue],
    settings: Settings,
    parts: Parts,
    reads_files: bool = True,
) -> Recipe:
    path = None if file is None else new_path(file)
    ids = [[given] if isinstance(given, str) else given for given in (run_ids, check_ids)]
    recipe = await recipe_of(ids[0], ids[1], parameters, settings, parts, reads_files)
    if path:
        write_file(path, recipe.to_toml().encode())
    return recipe


def new_path(file: str | PathLike[str]) -> Path:
    if (path := Path(file)).suffix.lower() != ".toml":
        raise InputError(f"Name the recipe first, as FILE.toml, and not {path.name}.")
    if path.exists():
        raise InputError(f"{path} exists, and may hold your edits. Remove it, or use another name.")
    return path


async def recipe_of(
    run_ids: Sequence[str],
    check_ids: Sequence[str],
    parameters: Mapping[str, ParameterValue],
    settings: Settings,
    parts: Parts,
    reads_files: bool = True,
    *,
    with_lists: bool = False,
) -> Recipe:
    """`with_lists` makes parameters of the lists and tables that the programs write out, too."""
    if not run_ids:
        raise InputError("Give the ids of the runs to save. `workings runs list` shows them.")
    asked = {one.run.id: one for one in (_trusted(parts.store, i) for i in run_ids)}
    checks = [_check(parts.store, run_id) for run_id in check_ids]
    turns = {turn.run.id: turn for one in asked.values() for turn in (*one.earlier, one)}
    recordings = [await _with_shapes(one, settings, parts) for one in (*turns.values(), *checks)]
    inputs = _Inputs()
    read = [inputs.add(recording) for recording in recordings]
    entries = [
        _entry(one, None if keys == inputs.keys else keys, parts.store)
        for one, keys in zip(recordings, read, strict=True)
    ]
    named = {name: value_of(v) if isinstance(v, str) else v for name, v in parameters.items()}
    copies = Copies(settings, parts, reads_files, shared_constants(_programs(entries)), named)
    for entry, recording in zip(entries, recordings, strict=True):
        entry["program"], entry["notes"] = await copies.taken_from(recording)
    values = shared_constants(_programs(entries)) | copies.required
    values = {n: v for n, v in values.items() if with_lists or not isinstance(v, list | dict)}
    for name, value in parameters.items():
        values[name] = _named(entries, name, value, values)
    # Naming a value takes it from any variable that held it.
    taken = [language_of(e["language"]).filled(e["program"], values).used for e in entries]
    values = {name: values[name] for name in values if any(name in used for used in taken)}
    for entry in entries:
        entry["question"] = entry["question"] and _with_placeholders(entry, values)
    questions = [
        entry
        | {"run": one.run.id, "follows": one.run.follows, "hidden": one.run.id not in asked}
        | {"fresh_tables": bool(one.earlier) and not one.program.sees_changes}
        for entry, one in zip(entries, turns.values(), strict=False)
    ]
    described = list(inputs.described(hashes := CategoryKey.new()))
    if is_keyed := any(table.has_hashes for one in described for table in one.tables):
        hashes.keep(parts.store)
    fields = {
        "version": VERSION,
        "id": secrets.token_hex(6),
        "schema_only": any(one.schema_only for one in recordings),
        "categories_key": hashes.name if is_keyed else None,
        "parameters": values,
        "required": list(copies.required),
        "questions": questions,
        "checks": list(map(_as_check, entries[len(turns) :])),
        "inputs": described,
    }
    return Recipe.checked(fields, "The recipe")


def _trusted(store: Store, run_id: str) -> Recording:
    run, review = store.settled(run_id), store.review(run_id)
    leader, decision = run.leading_candidate, review and review.decision
    is_typed = decision == "correct" and not (review and review.accepts_a_working)
    faults = {
        "failed": run.status == "failed",
        "was rejected in review": decision == "reject",
        "was corrected in review, so its program is wrong": is_typed,
        "abstained, and has not been approved": run.status == "abstained" and not decision,
        "has no program that computed its answer": not run.program
        or (leader and not leader.computed),
    }
    if fault := next((fault for fault, applies in faults.items() if applies), None):
        raise InputError(f"Run {run.id} {fault}. Leave it out of the recipe, or ask again.")
    recording = Recording.read(store, run.id)
    if recording.earlier and any(turn.calls for turn in (*recording.earlier, recording)):
        raise InputError(f"Run {run.id} is a turn of a session with tools. Ask it on its own.")
    return recording


def _check(store: Store, run_id: str) -> Recording:
    recording = _trusted(store, run_id)
    answer = recording.run.leading_answer
    if recording.earlier or not passes(answer):
        raise InputError(
            f"Run {recording.run.id} cannot be a check. A check stands alone, and answers true."
        )
    return recording


async def _with_shapes(recording: Recording, settings: Settings, parts: Parts) -> Recording:
    """A run of store format 1 has no shapes, and only its files can give them."""
    if recording.tables or not recording.sources:
        return recording
    settings = settings.without_read_options()
    data = await recording.inputs(None, settings, parts)
    with closing(await parts.load(data, settings)) as dataset:
        for before, now in zip(recording.sources, dataset.sources, strict=True):
            if before.sha256 != now.sha256:
                raise InputError(
                    f"{now.name} has changed since run {recording.run.id} read it. "
                    "Replay the run, and save the new one."
                )
        shapes = tuple(table.shape for table in dataset.profiles)
        return replace(recording, sources=tuple(dataset.sources), tables=shapes)


def _entry(recording: Recording, inputs: list[str] | None, store: Store) -> dict[str, Any]:
    run, code = recording.run, recording.program.code
    started = start_of(store.events(run.id))
    # A tool that this run had no cause to call may be needed with other values.
    free = free_names(code) if recording.calls and parses(code) else set()
    return {
        "question": run.question,
        "program": recording.program.code,
        "language": run.language,
        "inputs": inputs,
        "seed": run.seed if _DRAWS.search(recording.program.code) else None,
        "tools": sorted(free - {"df", "tables", "today", "ToolError"}),
        "assumptions": run.assumptions,
        "returns": started.returns,
    }


def _programs(entries: list[dict[str, Any]]) -> list[SavedProgram]:
    return [
        SavedProgram.model_construct(program=e["program"], language=e["language"]) for e in entries
    ]


def _as_check(entry: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in entry.items() if key in SavedProgram.model_fields}
    return kept | {"name": entry["question"] or entry["program"].strip().rpartition("\n")[2]}


def _named(
    entries: list[dict[str, Any]], name: str, given: ParameterValue, known: Mapping[str, Any]
) -> ParameterValue:
    """Put the name for the value in each entry, and return the value as the programs wrote it."""
    if not is_usable_name(name):
        raise InputError(f"A parameter cannot be called {name!r}. Use a word such as month.")
    before = _programs(entries)
    for value in dict.fromkeys([value_of(given), given] if isinstance(given, str) else [given]):
        after = with_name(before, name, value)
        is_found = (
            known[name] == value if name in known else after != [one.program for one in before]
        )
        if is_found:
            for entry, program in zip(entries, after, strict=True):
                entry["program"] = program
            return value
    raise InputError(
        f"No program compares anything with {given}, or has it just once. Name {name} in the file."
    )


def _with_placeholders(entry: dict[str, Any], values: Mapping[str, ParameterValue]) -> str:
    """Its question, showing each value that its program takes, unless two of them are equal."""
    question: str = entry["question"]
    used = language_of(entry["language"]).filled(entry["program"], values).used
    for name in used:
        if sum(values[other] == values[name] for other in used) == 1:
            question = with_placeholder(question, name, values[name])
    return question


class _Inputs:
    """The runs' files, each once for each way in which it was read."""

    def __init__(self) -> None:
        self._sources: dict[str, Source] = {}
        self._first_readings: dict[str, str] = {}
        self._uses: dict[str, dict[int, list[Use]]] = {}

    @property
    def keys(self) -> list[str]:
        return list(self._sources)

    def add(self, recording: Recording) -> list[str]:
        keys: list[str] = []
        for number, source in enumerate(recording.sources):
            keys.append(key := self._key(source, keys))
            for at, table in enumerate(t for t in recording.tables if t.source == number):
                use = Use(recording.run, table, table is recording.tables[0])
                self._uses.setdefault(key, {}).setdefault(at, []).append(use)
        return keys

    def described(self, hashes: CategoryKey) -> Iterator[Input]:
        from workings.tables.addresses import table_of

        for key, source in self._sources.items():
            first = self._first_readings.get(key, key)
            tables = (expectation(uses, hashes) for uses in self._uses[key].values())
            yield Input(
                name=source.name,
                label=None if key == source.name else key,
                table=table_of(source.path),
                same_file_as=None if first == key else first,
                options=source.options,
                inferred=source.inferred,
                tables=tuple(filter(None, tables)),
            )

    def _key(self, source: Source, beside: Sequence[str]) -> str:
        """`beside` are those that the same run has read, which no file of its own can replace."""
        same = [
            key
            for key, other in self._sources.items()
            if _is_same_file(source, other) or (key not in beside and _replaces(source, other))
        ]
        for key in same:
            if (source.name, source.options) == (
                self._sources[key].name,
                self._sources[key].options,
            ):
                return key
        labels = (f"{source.name} ({n})" if n > 1 else source.name for n in count(1))
        key = next(label for label in labels if label not in self._sources)
        self._sources[key], self._first_readings[key] = source, (*same, key)[0]
        return key


def _is_same_file(one: Source, other: Source) -> bool:
    is_copy = (one.name, one.sha256) == (other.name, other.sha256)
    return is_copy or (one.given is not None and one.given == other.given)


def _replaces(one: Source, other: Source) -> bool:
    """An upload has only its name. Files of one name in two folders are two files."""
    return bool(one.upload or other.upload) and one.own_name == other.own_name
