"""Building HTML in which any text that is not `Html` stays text."""

import re
from collections.abc import Iterable
from html import escape

from workings.core.values import Table, Value, is_number, text_form

MAX_ROWS = 1000

# Control characters, and the marks that reorder text so that code reads other than it runs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Html(str):
    """Text that is already markup."""


def joined(parts: Iterable[str | None]) -> Html:
    return Html("".join(part if isinstance(part, Html) else _text(part or "") for part in parts))


def tag(name: str, *parts: str | None, kind: str = "") -> Html:
    opening = f'{name} class="{kind}"' if kind else name
    return Html(f"<{opening}>{joined(parts)}</{name}>")


def section(title: str, *parts: str | None) -> Html:
    """Nothing, where it would be empty."""
    return joined([tag("h3", title), *parts, Html("\n")] if any(parts) else [])


def bullets(items: Iterable[str], kind: str = "") -> Html:
    listed = [tag("li", item) for item in items]
    return tag("ul", *listed, kind=kind) if listed else Html()


def facts(entries: dict[str, str | None]) -> Html:
    pairs = ((tag("dt", name), tag("dd", text)) for name, text in entries.items() if text)
    return tag("dl", *(part for pair in pairs for part in pair))


def grid(heads: Iterable[str], rows: Iterable[Iterable[str]], kinds: Iterable[str]) -> Html:
    """`kinds` has each column's class."""
    kinds = list(kinds)

    def line(name: str, cells: Iterable[str]) -> Html:
        return tag("tr", *(tag(name, c, kind=k) for c, k in zip(cells, kinds, strict=False)))

    body = (joined([line("td", row), Html("\n")]) for row in rows)
    return tag("table", tag("thead", line("th", heads)), tag("tbody", *body))


def value_html(value: Value, text: str) -> Html:
    if isinstance(value, dict) and any(isinstance(part, Table | dict) for part in value.values()):
        parts = (
            (tag("h4", text_form(name)), value_html(part, text_form(part)))
            for name, part in value.items()
        )
        return joined(part for pair in parts for part in pair)
    if not isinstance(value, Table):
        return tag("p", text, kind="answer")
    rows = value.rows[:MAX_ROWS]
    kinds = (
        "figure" * any(map(is_number, cells)) for cells in zip(value.columns, *rows, strict=True)
    )
    cells = (["" if cell is None else text_form(cell) for cell in row] for row in rows)
    hidden = len(value.rows) - len(rows)
    more = f"{hidden:,} more rows are left out here. A workbook holds them all."
    return joined(
        [grid(value.columns, cells, kinds), tag("p", more, kind="quiet") if hidden else ""]
    )


def _text(text: str) -> str:
    return escape(_UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text))
