"""What the dashboard has stored of a run, and whether it displays that."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from reingest.curves.curve_history import CurveHistory
from reingest.curves.reading import Reading, group_by_curve
from reingest.dashboard.client import PublishedEval, PublishedPoint
from reingest.dashboard.curves import Curve


@dataclass(frozen=True)
class StoredRun:
    """The dashboard serves only the highest attempt that it has of a run."""

    id: int
    points: Sequence[PublishedPoint] = ()
    evals: Sequence[PublishedEval] = ()
    untraced: Sequence[PublishedPoint] = ()  # agentic points that the API says have no trace
    # What the dashboard displays on the curves of `points`, of whichever run.
    displayed: Mapping[Curve, Sequence[PublishedPoint]] = field(default_factory=dict)
    is_omitted: bool = False  # from a response that would have included it, were it not pending

    @property
    def attempt(self) -> int | None:
        return self.points[0].attempt if self.points else None

    @property
    def is_empty(self) -> bool:
        return not (self.points or self.evals)

    @property
    def is_displayed(self) -> bool:
        points = (point for points in self.displayed.values() for point in points)
        return any(point.is_from(self.id, self.attempt) for point in points)

    @property
    def is_pending(self) -> bool:
        """Whether the app holds the run back, as it does until a first ingest has completed.

        No field says so. Such a run is not displayed, although it outranks the displayed run of a
        curve, or a response that excludes pending runs omits it.
        """
        if self.is_displayed or not self.points:
            return False
        rank = min(point.curve_rank for point in self.points)
        return self.is_omitted or any(_outranks(rank, points) for points in self.displayed.values())

    @property
    def digest(self) -> str:
        """A hash of the responses that this was read from."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


def read_stored(reading: Reading, run_id: int, models: Iterable[str]) -> StoredRun:
    """Reads a run's rows of these models, and its evals. The first read may be stale."""
    models = sorted(models)
    points = reading.points_of_run(run_id, models)
    # These are read even without `points`, so that a retry finds every response revalidated.
    shown = reading.shown(models)
    reading.list_availability()
    rows_by_curve = group_by_curve(points, reading.names)
    displayed = {curve: shown.get(curve, []) for curve in rows_by_curve}
    is_omitted = not all(map(reading.is_available, points)) or any(
        _is_skipped(reading, shown, curve, rows[0]) for curve, rows in rows_by_curve.items()
    )
    untraced = reading.list_untraced(points)
    return StoredRun(run_id, points, reading.evals_of_run(run_id), untraced, displayed, is_omitted)


def read_whole_run(reading: Reading, run_id: int) -> StoredRun:
    """Reads all that a purge of the run would delete, whichever models it has."""
    return StoredRun(run_id, reading.all_points_of_run(run_id), reading.evals_of_run(run_id))


def _outranks(rank: tuple[date, float], displayed: Sequence[PublishedPoint]) -> bool:
    """Whether `rank` is above all of `displayed`. An unknown start time decides nothing."""
    other_ranks = (point.curve_rank for point in displayed)
    return all(rank > (day, started_at or math.inf) for day, started_at in other_ranks)


def _is_skipped(
    reading: Reading, shown: Mapping[Curve, list[PublishedPoint]], curve: Curve, row: PublishedPoint
) -> bool:
    """Whether `curve` displays an earlier attempt of the run of `row`, or an append skips it."""
    displayed = shown.get(curve, [])
    if attempts := {point.attempt for point in displayed if point.run_id == row.run_id}:
        return row.attempt not in attempts
    later_runs = {(point.run_id, point.date) for point in displayed if point.date >= row.date}
    if not any(
        changelog.append_only and changelog.source_run_id == run_id
        for run_id, day in later_runs
        for changelog in reading.list_changelogs(day)
    ):
        return False
    history = CurveHistory(reading, curve, shown)
    return any(history.is_pending(x) for x in history.stored_layers if x.run == row.run_id)
