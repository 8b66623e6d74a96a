"""Throughput against interactivity, in SVG. Prefect's Markdown shows it from a data URL."""

import base64
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reingest.curves.comparison import CurveComparison
from reingest.dashboard.metrics import INTERACTIVITY, THROUGHPUT, Metrics

Dot = tuple[float, float]

WIDTH, HEIGHT = 640, 360
LEFT, RIGHT, TOP, BOTTOM = 76, 616, 40, 308
_OURS = 'stroke="#1d4ed8" fill="#1d4ed8"'
_THEIRS = 'stroke="#c2410c" fill="#fff"'
_DASHED = ' stroke-dasharray="6 4"'


@dataclass(frozen=True)
class Axis:
    """An axis that runs from zero to a round number."""

    step: float
    steps: int
    start: float
    end: float

    @classmethod
    def reaching(cls, value: float, start: float, end: float) -> "Axis":
        unit = 10.0 ** math.floor(math.log10(value / 6))
        step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * 6 >= value)
        return cls(step, int(value / step) + 1, start, end)

    @property
    def ticks(self) -> list[float]:
        return [self.step * number for number in range(self.steps + 1)]

    def place(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * value / (self.step * self.steps), 1)


def plot_image(curve: CurveComparison) -> str:
    """Returns the plot as a Markdown image, or nothing if the run has no point to draw."""
    ours, theirs = _dots(point.metrics for point in curve.points), _dots(curve.dashboard)
    if not ours:
        return ""
    data = base64.b64encode(draw(ours, theirs).encode()).decode()
    return f"![Throughput against interactivity](data:image/svg+xml;base64,{data})"


def draw(ours: Sequence[Dot], theirs: Sequence[Dot]) -> str:
    """Returns the SVG. It holds only numbers and our own words, so nothing needs escaping."""
    across = Axis.reaching(max(x for x, _ in (*ours, *theirs)), LEFT, RIGHT)
    up = Axis.reaching(max(y for _, y in (*ours, *theirs)), BOTTOM, TOP)

    def placed(dots: Iterable[Dot]) -> list[Dot]:
        return [(across.place(x), up.place(y)) for x, y in dots]

    parts = _frame(across, up)
    # The dashboard's rings are wider, so that both show where the two runs agree.
    series = (
        (theirs, "Dashboard", RIGHT - 100, _THEIRS, _DASHED, 5.5),
        (ours, "This run", RIGHT - 220, _OURS, "", 2.5),
    )
    for dots, name, legend, paint, dashes, radius in series:
        if dots:
            lines: list[list[Dot]] = [
                placed(frontier(dots)),
                [(legend - 14, 20), (legend + 14, 20)],
            ]
            parts.append(f'<g {paint} stroke-width="1.8">')
            parts += [_line(line, dashes) for line in lines]
            parts += [
                f'<circle cx="{x}" cy="{y}" r="{radius}"/>'
                for x, y in (*placed(dots), (legend, 20))
            ]
            parts += ["</g>", _text(legend + 22, 24, name, "start")]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="12" fill="#374151">'
        f"{''.join(parts)}</svg>"
    )


def frontier(dots: Iterable[Dot]) -> list[Dot]:
    """Returns the points that no other beats on both axes. A curve may mix several topologies."""
    best: list[Dot] = []
    for x, y in sorted(dots, reverse=True):
        if not best or y > best[-1][1]:
            best.append((x, y))
    return best


def _dots(points: Iterable[Metrics]) -> list[Dot]:
    return [
        (p[INTERACTIVITY], p[THROUGHPUT]) for p in points if {INTERACTIVITY, THROUGHPUT} <= p.keys()
    ]


def _frame(across: Axis, up: Axis) -> list[str]:
    grid = ' stroke="#e5e7eb"'
    parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" rx="6" fill="#fff"/>']
    for tick in across.ticks:
        x = across.place(tick)
        parts += [_line([(x, TOP), (x, BOTTOM)], grid), _text(x, BOTTOM + 18, f"{tick:,g}")]
    for tick in up.ticks:
        y = up.place(tick)
        parts += [_line([(LEFT, y), (RIGHT, y)], grid), _text(LEFT - 8, y + 4, f"{tick:,g}", "end")]
    upright = _text(-(TOP + BOTTOM) / 2, 20, "Throughput (tok/s/GPU)")
    return [
        *parts,
        _text((LEFT + RIGHT) / 2, HEIGHT - 12, "Median interactivity (tok/s/user)"),
        f'<g transform="rotate(-90)">{upright}</g>',
    ]


def _line(dots: Iterable[Dot], style: str) -> str:
    return f'<polyline points="{" ".join(f"{x},{y}" for x, y in dots)}" fill="none"{style}/>'


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'
