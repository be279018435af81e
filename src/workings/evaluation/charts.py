"""The page's charts, as SVG with no script."""

from collections.abc import Sequence
from html import escape

from workings.evaluation.summary import Summary

WIDTH, HEIGHT, MARGIN = 460, 260, 44
ROW_HEIGHT = 48
COLOURS = 6
TICKS = (0, 0.25, 0.5, 0.75, 1)


def accuracy_chart(summaries: Sequence[Summary]) -> str:
    """A bar for each setup, with a whisker over its interval."""
    bottom = ROW_HEIGHT * len(summaries) + 8
    marks = []
    for place, summary in enumerate(summaries):
        top = ROW_HEIGHT * place + 24
        marks.append(_label(_x(0) + 4, top - 6, summary.setup, "start"))
        if summary.accuracy is not None and summary.interval:
            low, high = map(_x, summary.interval)
            marks.append(
                f'<rect class="c{place % COLOURS}" x="{_x(0)}" y="{top}" height="20" '
                f'width="{_x(summary.accuracy) - _x(0):.1f}" fill="currentColor"/>'
                f'<path class="whisker" d="M{low} {top + 5}v10m0 -5H{high}m0 -5v10"/>'
            )
    return _svg("Accuracy of each setup", bottom + 26, [*_columns(0, bottom), *marks])


def coverage_chart(summaries: Sequence[Summary]) -> str:
    """Accuracy against the share of questions answered, as `--min-confidence` falls."""
    marks = _columns(_y(1), _y(0))
    for tick in TICKS:
        marks.append(f'<path class="grid" d="M{_x(0)} {_y(tick)}H{_x(1)}"/>')
        marks.append(_label(_x(0) - 6, _y(tick) + 4, f"{tick:.0%}", "end"))
    for place, summary in enumerate(summaries):
        curve = summary.trust.coverage if summary.trust else ()
        points = " ".join(f"{_x(point.coverage)},{_y(point.accuracy)}" for point in curve)
        dots = "".join(
            f'<circle cx="{_x(point.coverage)}" cy="{_y(point.accuracy)}" r="3"><title>'
            f"At confidence {point.threshold:.2f}: {point.coverage:.0%} answered, "
            f"{point.accuracy:.0%} of them right</title></circle>"
            for point in curve
        )
        marks.append(
            f'<g class="c{place % COLOURS}" fill="currentColor">'
            f'<polyline points="{points}"/>{dots}</g>'
        )
    marks.append(_label(_x(0.5), HEIGHT - 4, "Questions answered", "middle"))
    return _svg("Accuracy against coverage", HEIGHT, marks)


def _columns(top: float, bottom: float) -> list[str]:
    return [
        f'<path class="grid" d="M{_x(tick)} {top}V{bottom}"/>'
        + _label(_x(tick), bottom + 16, f"{tick:.0%}", "middle")
        for tick in TICKS
    ]


def _x(share: float) -> float:
    return round(MARGIN + share * (WIDTH - MARGIN - 20), 1)


def _y(share: float) -> float:
    return round(10 + (1 - share) * (HEIGHT - MARGIN - 10), 1)


def _label(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _svg(title: str, height: int, marks: Sequence[str]) -> str:
    opening = f'<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{title}">'
    return f"{opening}{''.join(marks)}</svg>"
