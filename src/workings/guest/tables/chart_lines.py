"""The comment with which a query asks for a chart of its result, such as `-- chart: bar`."""

import re

KINDS = ("bar", "line", "scatter")
ANY_KIND = "auto"

_LINE = re.compile(r"(?im)^[ \t]*--[ \t]*chart:[ \t]*(\w+)")


def chart_line(kind: str) -> str:
    return f"-- chart: {kind}"


def chart_in(query: str) -> str | None:
    """The kind that a query asks for. One that we do not draw is left to the result's shape."""
    if not (found := _LINE.search(query)):
        return None
    return kind if (kind := found[1].lower()) in KINDS else ANY_KIND
