"""The comparison notices each kind of break, and lets each kind of addition pass."""

from typing import Literal, Protocol, TypedDict, Unpack

import pytest
import typer
from pydantic import Field, create_model

from tests.release.surface import breaks
from tests.release.surface.interfaces import commands
from tests.release.surface.library import Library
from tests.release.surface.schemas import Schemas


def verdict(describe, before, after):
    return "\n".join(breaks(dict(describe(before)), dict(describe(after))))


def assert_verdict(found, expected):
    assert expected in found if expected else not found, found


def python(source):
    scope = {"__name__": "workings.sample", "Protocol": Protocol, "Unpack": Unpack}
    scope["Options"] = TypedDict("Options", {"limit": int, "more": int}, total=False)
    scope["Fewer"] = TypedDict("Fewer", {"more": int}, total=False)
    exec(source, scope)
    public = ("find", "Box", "Base", "Model")
    return Library({f"sample.{name}": scope[name] for name in public if name in scope}).entries()


FIND = "def find(text: str, start: int | None = 0, *, limit=None) -> int: ..."


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("def find", "def search", "sample.find: is gone"),
        ("def find", "async def find", "kind was 'function'"),
        ("text:", "words:", "text: is gone"),
        ("text: str,", "text: str, end=0,", "start: position was 1, and is 2"),
        ("text: str,", "text: str, /,", "text: keyword was True"),
        ("start: int | None = 0, *,", "*, start: int | None = 0,", "position was 1, and there is"),
        ("= 0", "= 1", "default was 0, and is 1"),
        ("= 0", "= False", "default was 0, and is False"),
        ("limit=None", "limit", "limit: is newly required"),
        ("limit=None", "limit=None, mode", "mode: is newly required"),
        ("int | None", "int", "accepts was ['NoneType', 'int']"),
        ("-> int", "-> int | None", "type was ['int']"),
        ("*, limit=None", "**options: Unpack[Fewer]", "limit: is gone"),
        ("*, limit=None", "**options: Unpack[Options]", None),
        ("limit=None", "limit=None, mode='all'", None),
        (", *,", ", end=0, *,", None),
        ("text: str", "text: str | bytes = ''", None),
        ("...", "'Other words.'", None),
    ],
)
def test_a_function(old, new, expected):
    assert_verdict(verdict(python, FIND, FIND.replace(old, new)), expected)


CLASSES = """
class Base: ...
class Box(Base):
    def __init__(self, size=1): self.size = size
    def open(self): ...
    def __enter__(self): ...
class Model(Protocol):
    def complete(self, request): ...
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("self.size", "self._size", "Box > size: is gone"),
        ("size=1", "size=2", "Box > () > size: default"),
        ("def open", "def unlock", "Box > open: is gone"),
        ("def open", "@property\n    def open", "kind was 'function', and is 'attribute'"),
        ("__enter__", "enter", "__enter__: is gone"),
        ("Box(Base)", "Box", "bases was"),
        ("def complete", "def warm(self): ...\n    def complete", "warm: is newly required"),
        ("request)", "request, emit)", "argument 2: is newly required"),
        ("request)", "prompt, /)", None),
        ("def open", "def close(self, force): ...\n    def open", None),
    ],
)
def test_a_class(old, new, expected):
    assert_verdict(verdict(python, CLASSES, CLASSES.replace(old, new)), expected)


def command(parameters):
    app, scope = typer.Typer(add_completion=False), {"Option": typer.Option}
    exec(f"def ask({parameters}): ...", scope)
    app.command()(scope["ask"])
    return commands("ask", typer.main.get_command(app))


ASK = "question: str, limit: float = 1, data: list[str] = (), on: bool = Option(True, '--a/--b')"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("limit", "most", "--limit: is gone"),
        ("= 1", "= 2", "--limit: default"),
        ("= 1", "= Option()", "--limit: is newly required"),
        ("float", "int", "--limit: accepts"),
        ("list[str] = ()", "str = ''", "--data: repeatable"),
        ("--a/--b", "--b/--a", "--a: sets"),
        ("--a/--b", "--a", "--b: is gone"),
        ("question: str", "question: str, file: str", "argument 2: is newly required"),
        ("question: str", "question: str = ''", "argument 1: is gone"),
        ("question: str", "text: str", None),
        ("= 1", "= Option(1, '--limit', '-l', help='New words.'), seed: int = 0", None),
    ],
)
def test_a_command(old, new, expected):
    assert_verdict(verdict(command, ASK, ASK.replace(old, new)), expected)


FIELDS = {"samples": (int, Field(5, ge=1, le=9)), "status": (Literal["done", "failed"], "done")}


def schema_of(changes):
    fields = {name: field for name, field in (FIELDS | changes).items() if field}
    inner = create_model("Inner", **fields)
    return create_model("Outer", items=(list[inner] | None, None)).model_json_schema()


def request(changes):
    return Schemas(schema := schema_of(changes)).taken("body", schema)


def response(changes):
    return Schemas(schema := schema_of(changes)).given("run", schema)


@pytest.mark.parametrize(
    ("changes", "in_request", "in_response"),
    [
        ({"samples": None}, "items > [] > samples: is gone", "items > [] > samples: is gone"),
        ({"samples": (str, "5")}, "accepts was", "type was ['integer'], and is ['string']"),
        ({"samples": (int | None, 5)}, None, "type was ['integer']"),
        ({"samples": (int, 3)}, "default was 5", None),
        ({"samples": (int, ...)}, "samples: is newly required", None),
        ({"samples": (int, Field(5, ge=2))}, "least was 1", None),
        ({"samples": (int, Field(5, lt=9))}, "most was 9, and is 8", None),
        ({"samples": (int, Field(5, gt=0, lt=10, description="New words."))}, None, None),
        ({"status": (Literal["done", "lost"], "done")}, "values was", "values was"),
        ({"status": (Literal["done", "failed", "lost"], "done")}, None, None),
        ({"seed": (int, ...)}, "seed: is newly required", None),
        ({"seed": (int, 0)}, None, None),
    ],
)
def test_a_json_field(changes, in_request, in_response):
    assert_verdict(verdict(request, {}, changes), in_request)
    assert_verdict(verdict(response, {}, changes), in_response)
