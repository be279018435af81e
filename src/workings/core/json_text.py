"""JSON text for data of any size."""

import json
from collections.abc import Iterator
from typing import Any

from workings.core.bulk import is_in_thread

_ITEMS_AT_ONCE = 2_000


def json_text(data: Any) -> str:
    """What `json.dumps` gives, but in pieces if bulky, as one call lets no other thread run."""
    return "".join(_pieces(data)) if is_in_thread() else json.dumps(data)


def _pieces(data: Any) -> Iterator[str]:
    if not isinstance(data, list | dict) or not data:
        yield json.dumps(data)
        return
    is_dict = isinstance(data, dict)
    items = list(data.items()) if isinstance(data, dict) else data
    is_nested = len(items) <= _ITEMS_AT_ONCE and (is_dict or {list, dict} & set(map(type, items)))
    yield "{" if is_dict else "["
    for start in range(0, len(items), 1 if is_nested else _ITEMS_AT_ONCE):
        yield ", " if start else ""
        if not is_nested:
            yield json.dumps(type(data)(items[start : start + _ITEMS_AT_ONCE]))[1:-1]
        elif is_dict:
            yield f"{json.dumps(items[start][0])}: "
            yield from _pieces(items[start][1])
        else:
            yield from _pieces(items[start])
    yield "}" if is_dict else "]"
