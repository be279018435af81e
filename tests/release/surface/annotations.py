"""Types and defaults in words that a rename or a move inside the package does not change."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

COMPUTED = "<computed>"
# The first that fits names the type.
FAMILIES = (NoneType, bool, int, float, str, bytes, PathLike, Mapping, Callable, Iterable)


class Annotations:
    def __init__(self, public):
        self._scope = {name.rpartition(".")[2]: thing for name, thing in public.items()}
        self._classes = {thing: name for name, thing in public.items() if inspect.isclass(thing)}

    def of(self, owner):
        """Its annotations, though a name in them may be imported for type checkers only."""
        try:
            return get_type_hints(owner, localns=self._scope)
        except NameError as missing:
            self._scope[missing.name] = _find(missing.name)
            return self.of(owner)

    def facts(self, fact, annotation):
        if annotation is None:
            return {}
        forms = list(_forms(annotation))
        if Any in forms:
            return {}
        values = [
            value for form in forms if get_origin(form) is Literal for value in get_args(form)
        ]
        kinds = [*map(type, values), *(form for form in forms if get_origin(form) is not Literal)]
        names = set(map(self._name, kinds))
        if None in names:
            return {}
        return {fact: sorted(names)} | ({"values": sorted(values)} if values else {})

    def _name(self, form):
        """None for a class that is not public, and so may become anything."""
        kind = get_origin(form) or form
        if not inspect.isclass(kind):
            return None
        if kind in self._classes:
            return self._classes[kind]
        if kind.__module__.startswith("workings"):
            return None
        return next((one for one in FAMILIES if issubclass(kind, one)), kind).__name__


def _find(name):
    ours = [vars(module) for path, module in sys.modules.items() if path.startswith("workings.")]
    return next((names[name] for names in ours if name in names), Any)


def _forms(annotation):
    origin = get_origin(annotation)
    if origin in (Annotated, ClassVar):
        yield from _forms(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for choice in get_args(annotation):
            yield from _forms(choice)
    else:
        yield annotation


def plain(default):
    if isinstance(default, tuple | list):
        return list(map(plain, default))
    if isinstance(default, NoneType | bool | int | float | str):
        return default
    return COMPUTED
