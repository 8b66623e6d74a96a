"""Each point of a run, beside the point that the dashboard shows in its place."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from statistics import median

from pydantic import BaseModel

from reingest.dashboard import metrics
from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.curves import Curve, Spot, spot_of_published, spot_of_row
from reingest.dashboard.metrics import INTERACTIVITY, THROUGHPUT, Metrics
from reingest.dashboard.names import Names
from reingest.results.benchmarks import Row
from reingest.text import count

COLUMNS = {
    THROUGHPUT: "tok/s/GPU",
    INTERACTIVITY: "tok/s/user",
    "median_ttft": "TTFT s",
    "median_e2el": "End to end s",
}
AXES = {THROUGHPUT: "throughput", INTERACTIVITY: "interactivity"}


class PointChange(BaseModel):
    curve: str
    placement: str
    metrics: Metrics
    dashboard: Metrics | None  # None where it has no such point
    percent: Metrics

    @property
    def movement(self) -> float:
        return max(abs(self.percent.get(name, 0)) for name in AXES)

    @property
    def cells(self) -> list[str]:
        """The table cells, one for each of `COLUMNS`."""
        return [self._cell(name) for name in COLUMNS]

    def _cell(self, name: str) -> str:
        if name not in self.metrics:
            return "n/a"
        value = self.metrics[name]
        change = f" ({self.percent[name]:+.1f}%)" if name in self.percent else ""
        return f"{value:,.{1 if value >= 10 else 3}f}{change}"


class CurveComparison(BaseModel):
    name: str
    points: list[PointChange]
    dashboard: list[Metrics]  # the whole curve that it shows, points that the run lacks included
    dashboard_run: int | None
    dashboard_date: date | None

    @property
    def baseline(self) -> str:
        if not self.dashboard:
            return "nothing to compare with"
        return f"against run {self.dashboard_run or 'unknown'} of {self.dashboard_date}"

    @property
    def trend(self) -> str:
        """How throughput and interactivity move at the points in common, if there are any."""
        moves = [
            f"{word} {_spread(changes)}"
            for name, word in AXES.items()
            if (changes := [p.percent[name] for p in self.points if name in p.percent])
        ]
        common = count(sum(point.dashboard is not None for point in self.points), "point")
        return f"at {common} in common, {' and '.join(moves)}" if moves else ""


def compare(
    rows: Iterable[Row], shown: Iterable[PublishedPoint], names: Names
) -> list[CurveComparison]:
    """Compares each row with the dashboard's point in its place, and groups them by curve."""
    at_spot: dict[Spot, list[PublishedPoint]] = defaultdict(list)
    on_curve: dict[Curve, list[PublishedPoint]] = defaultdict(list)
    for point in shown:
        spot = spot_of_published(point, names)
        at_spot[spot].append(point)
        on_curve[spot.curve].append(point)
    changes: dict[Curve, list[PointChange]] = defaultdict(list)
    for row in sorted(rows, key=_order):
        spot = spot_of_row(row, names)
        changes[spot.curve].append(_change(spot.curve, row, at_spot[spot]))
    return [_curve(curve, changes[curve], on_curve[curve]) for curve in sorted(changes, key=str)]


def most_moved(curves: Iterable[CurveComparison], limit: int) -> list[PointChange]:
    """Returns at most `limit` points, those that moved most, in their usual order."""
    points = [point for curve in curves for point in curve.points]
    ranked = sorted(range(len(points)), key=lambda index: -points[index].movement)
    return [points[index] for index in sorted(ranked[:limit])]


def _spread(changes: Sequence[float]) -> str:
    low, high = min(changes), max(changes)
    return f"{median(changes):+.1f}%" + (f" ({low:+.1f}% to {high:+.1f}%)" if low < high else "")


def _order(row: Row) -> tuple[str, int]:
    return row.identity._replace(conc=0).placement, row.identity.conc


def _change(curve: Curve, row: Row, rivals: Sequence[PublishedPoint]) -> PointChange:
    """Compares a row with the dashboard's point of the same recipe, or else with the fastest."""

    def likeness(point: PublishedPoint) -> tuple[bool, float]:
        same_recipe = point.recipe_fingerprint == row.fingerprint
        return same_recipe, metrics.published(point).get(THROUGHPUT, 0)

    now = metrics.measured(row)
    before = metrics.baseline(max(rivals, key=likeness), row) if rivals else {}
    # Adding zero turns -0.0 into 0.0.
    percent = {n: round(100 * (now[n] / before[n] - 1), 1) + 0.0 for n in now if n in before}
    return PointChange(
        curve=str(curve),
        placement=row.identity.placement,
        metrics=now,
        dashboard=before if rivals else None,
        percent=percent,
    )


def _curve(
    curve: Curve, changes: list[PointChange], shown: Sequence[PublishedPoint]
) -> CurveComparison:
    newest = max(shown, key=lambda point: point.date, default=None)
    return CurveComparison(
        name=str(curve),
        points=changes,
        dashboard=[metrics.published(point) for point in shown],
        dashboard_run=newest.run_id if newest else None,
        dashboard_date=newest.date if newest else None,
    )
