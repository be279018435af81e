"""The data and settings behind a batch's answers, which must not change when it resumes."""

import hashlib
import inspect
import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeAlias

from workings.core.bulk import in_thread
from workings.core.errors import WorkingsError
from workings.core.events import Notice, sources_in, start_of
from workings.core.model import is_embedded
from workings.core.setting_groups import Backend, Budgets, ProgramLimits, Storing, declared
from workings.core.settings import Settings
from workings.core.sources import Source, chosen_in
from workings.prompts.pack import load_pack
from workings.sandbox.tool import Tool
from workings.solver.call import Call, as_inputs, definitions_for, is_empty, is_loaded
from workings.solver.documents import Document, each_of
from workings.solver.functions import Function
from workings.store import Store
from workings.strategies.returns import Returns

Basis: TypeAlias = dict[str, Any]
"""By option, where it is not at its default. A private or long one is there as a digest."""

# These say where and at what cost a question is answered, and not what its answer is.
_FREE = {one.name for one in declared(Backend, Budgets, ProgramLimits, Storing)} | {
    *("base_url", "fallback_base_url", "concurrency", "cache", "gpu", "max_tokens"),
    *("explain", "artifacts_dir", "table"),
}
_DIGESTS = {"context", "definitions", "pack", "tools", "returns", "check", "file_options"}


async def basis_of(call: Call) -> Basis:
    """For a call whose documents have been read."""
    settings, sources = call.settings, await _sources(call)
    contents = {
        "definitions": definitions_for(settings, sources),
        "pack": settings.pack and load_pack(settings.pack).hash,
        "tools": sorted(map(_tool_text, call.tools)),
        "returns": call.returns and Returns(call.returns).schema,
        "check": call.check and _source(call.check),
        "file_options": {one.name: own for one in sources if (own := _own_options(one, settings))},
    }
    texts = [one.text for one in each_of(call.context) if isinstance(one, Document)]
    basis = _plain(settings, texts, sources)
    return basis | {name: _digest(content) for name, content in contents.items() if content}


def changes_since(result: Mapping[str, Any], now: Basis, call: Call) -> list[str]:
    """How what an earlier result rested on differs, in words."""
    if (then := result.get("basis")) is None:
        then = _recalled(result, now, call)
    return [
        _change(name, then.get(name), now.get(name))
        for name in sorted(then.keys() | now.keys())
        if then.get(name) != now.get(name)
    ]


def _plain(settings: Settings, documents: Sequence[str], sources: Sequence[Source]) -> Basis:
    basis = settings.model_dump(mode="json", exclude=_FREE | _DIGESTS, exclude_defaults=True)
    data = [[source.name, source.sha256[:16]] for source in sources]
    more = {"context": documents and _digest(documents), "data": data}
    return basis | {name: value for name, value in more.items() if value}


def _recalled(result: Mapping[str, Any], now: Basis, call: Call) -> Basis:
    """For a result of an earlier release: what its stored run shows, or else its model."""
    try:
        with closing(Store(call.store_folder)) as store:
            events = store.events(str(result.get("id"))) if store.database.path.exists() else []
    except WorkingsError:
        events = []
    if settings := start_of(events).settings:
        unknown = _DIGESTS - {"context"} | {"today"}
        known = {name: settings[name] for name in Settings.model_fields if name in settings}
        then = _plain(Settings().updated(known), start_of(events).context, sources_in(events))
        return {k: v for k, v in then.items() if k not in unknown} | {
            k: v for k, v in now.items() if k in unknown
        }
    message = "The earlier results do not record their data and settings. Keep those the same."
    call.on_event(Notice(message=message))
    model, own = result.get("model"), call.settings
    is_same = model in (None, own.model, own.fallback_model, *own.panel)
    if is_same or (is_embedded(str(model)) and is_embedded(own.model)):
        return now
    return now | {"model": model}


async def _sources(call: Call) -> Sequence[Source]:
    if is_empty(data := call.data):
        return ()
    if is_loaded(data):
        return data.sources
    from workings.tables.addresses import copied
    from workings.tables.inputs import input_files

    async with copied(as_inputs(data), call.settings, call.on_event) as (local, _):
        with tempfile.TemporaryDirectory(prefix="workings-batch-") as folder:
            files = await in_thread(input_files, local, Path(folder))
            return [(await in_thread(one.source)).but(options=one.options) for one in files]


def _own_options(source: Source, settings: Settings) -> dict[str, Any]:
    shared = chosen_in(settings.read_options)
    return {k: v for k, v in chosen_in(source.options).items() if shared.get(k) != v}


def _tool_text(function: Callable[..., Any]) -> str:
    # No figure is computed from what a tool with effects returns, so its code may be mended.
    tool = Tool(function)
    return f"{tool.name}{tool.parameters}{tool.has_effects or _source(function)}"


def _source(function: Callable[..., Any]) -> str:
    if isinstance(function, Function):
        return function.recipe.but(id="").to_toml()
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return getattr(function, "__name__", type(function).__name__)


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:16]


def _change(name: str, then: Any, now: Any) -> str:
    flag = name if name in ("returns", "check") else f"--{name.replace('_', '-')}"
    if name == "file_options":
        return "a file's own reading options have changed"
    if name in _DIGESTS:
        how = "changed" if then and now else "been added" if now else "been left out"
        return f"{flag} has {how}"
    if name == "data":
        before, after = dict(then or ()), dict(now or ())
        if (then := list(before)) == (now := list(after)):
            edited = ", ".join(file for file in after if before[file] != after[file])
            return f"the content of {edited} (--data) has changed"

    def shown(value: Any) -> str:
        value = Settings().to_json().get(name) if value is None else value
        parts = value if isinstance(value, list) else [value] * (value is not None)
        return ", ".join(map(str, parts)) or "not given"

    return f"{flag} was {shown(then)} and is {shown(now)}"
