"""Comparing a stored run with its artifacts, or with its planned points. It does no I/O."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from reingest.curves.stored import StoredRun
from reingest.dashboard import metrics
from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.curves import (
    Spot,
    identity_of_published,
    spot_of,
    spot_of_point,
    spot_of_published,
    spot_of_row,
)
from reingest.dashboard.hidden_deployment import mask_deployment
from reingest.dashboard.names import Names
from reingest.results.benchmarks import Row
from reingest.results.coverage import Coverage
from reingest.results.identity import Identity
from reingest.results.inspection import Results
from reingest.text import count
from reingest.upstream.matrix.jobs import Point

ROUNDING = 0.005  # the app may round what it stores


@dataclass(frozen=True)
class Expected:
    """What the ingest of one attempt of a run should store."""

    source_run: int
    attempt: int | None  # None for whichever attempt is stored
    results: Results
    evals_only: bool = False

    @property
    def rows(self) -> Sequence[Row]:
        return () if self.evals_only else self.results.rows


@dataclass(frozen=True)
class Gap:
    """Something that should be stored, and is not."""

    label: str
    spot: Spot | None = None  # None where it may be on any of the run's curves
    point: Point | None = None  # where the plan was the measure
    category: Literal["benchmark", "eval", "trace"] = "benchmark"


@dataclass(frozen=True)
class Comparison:
    """How much of a run is stored. The counts are of benchmark rows, or of evals if it has none."""

    category: str
    expected: int
    found: int
    gaps: tuple[Gap, ...] = ()

    @property
    def is_complete(self) -> bool:
        """Expecting nothing proves nothing."""
        return self.expected > 0 and not self.gaps

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(sorted(gap.label for gap in self.gaps))

    def __str__(self) -> str:
        return f"{self.found:,} of {count(self.expected, f'{self.category} row')}"


@dataclass(frozen=True)
class RunComparison:
    stored: StoredRun
    comparison: Comparison
    coverage: Coverage | None = None  # of the plan by the artifacts, if those were read

    @property
    def lacks_planned_points(self) -> bool:
        """Whether the sweep lacks a planned point, or the dashboard does if that is all we know."""
        if self.coverage:
            return bool(self.coverage.missing)
        return self.comparison.found < self.comparison.expected


def compare_with_artifacts(stored: StoredRun, expected: Expected, names: Names) -> Comparison:
    """Wants every row with its throughput and latency, every eval, and every uploaded trace."""
    if stored.is_pending:
        return _compare_pending(stored, len(expected.rows), names)
    results, rows = expected.results, _find_row_gaps(stored, expected, names)
    tasks = {(_of_eval(identity_of_published(each)), each.task) for each in stored.evals}
    evals = [
        Gap(f"the eval {each}", spot, category="eval")
        for each in results.evals
        for spot in [spot_of(each.identity, False, names)]
        if (_of_eval(spot.identity), each.task) not in tasks
    ]
    hidden_models = _list_hidden_models(stored)
    untraced = {_get_key(spot_of_row(row, names), hidden_models) for row in results.untraced_rows}
    traces = (
        gap
        for gap in missing_traces(stored, names)
        if gap.spot and _get_key(gap.spot, hidden_models) not in untraced
    )
    gaps = (*rows, *evals, *traces)
    if expected.rows:
        return Comparison("benchmark", len(expected.rows), len(expected.rows) - len(rows), gaps)
    return Comparison("eval", len(results.evals), len(results.evals) - len(evals), gaps)


def _find_row_gaps(stored: StoredRun, expected: Expected, names: Names) -> list[Gap]:
    hidden_models, gaps = _list_hidden_models(stored), []
    unmatched: dict[Identity, list[PublishedPoint]] = defaultdict(list)
    for point in stored.points:
        if point.is_from(stored.id, expected.attempt):
            unmatched[_get_key(spot_of_published(point, names), hidden_models)].append(point)
    for row in expected.rows:
        spot = spot_of_row(row, names)
        candidates = unmatched[_get_key(spot, hidden_models)]
        # Older versions of the app keep no fingerprint.
        alike = [p for p in candidates if (p.recipe_fingerprint or "") in (row.fingerprint, "")]
        label = f"{row.identity}" + (f" (recipe {row.fingerprint[:8]})" if row.fingerprint else "")
        checks_values = row not in expected.results.ambiguous_rows
        match = next((p for p in alike if not (checks_values and _difference(row, p))), None)
        if match is None:
            gaps.append(Gap(f"{label}: {_difference(row, alike[0])}" if alike else label, spot))
        elif match.is_deployment_hidden:  # several rows have its key, and it is only one of them
            candidates.remove(match)
    return gaps


def _list_hidden_models(stored: StoredRun) -> set[str]:
    return {point.model for point in stored.points if point.is_deployment_hidden}


def _get_key(spot: Spot, hidden_models: set[str]) -> Identity:
    """Return the identity of `spot`, in no more detail than the dashboard returns for its model."""
    return (mask_deployment(spot) if spot.curve.model in hidden_models else spot).identity


def compare_with_plan(stored: StoredRun, planned: Iterable[Point], names: Names) -> Comparison:
    """Wants a row with some throughput for each planned point. It needs no artifact."""
    measured = (p for p in stored.points if metrics.THROUGHPUT in metrics.published(p))
    hidden_models = _list_hidden_models(stored)
    spare = Counter(_get_key(spot_of_published(point, names), hidden_models) for point in measured)
    # Points that look alike but differ in another field need a row each.
    recipes = {(spot_of_point(point, names), str(point.fields)): point for point in planned}
    if stored.is_pending:
        return _compare_pending(stored, len(recipes), names)
    gaps = []
    for (spot, _), point in recipes.items():
        key = _get_key(spot, hidden_models)
        spare[key] -= 1
        if spare[key] < 0:
            gaps.append(Gap(str(spot.identity), spot, point))
    return Comparison("benchmark", len(recipes), len(recipes) - len(gaps), tuple(gaps))


def _compare_pending(stored: StoredRun, expected_count: int, names: Names) -> Comparison:
    """A pending run has published none of its rows."""
    spots = {spot.curve: spot for spot in (spot_of_published(p, names) for p in stored.points)}
    gaps = (
        Gap(f"{curve}: stored, but pending until an ingest of the run completes", spot)
        for curve, spot in spots.items()
    )
    return Comparison("benchmark", max(expected_count, 1), 0, tuple(gaps))


def missing_traces(stored: StoredRun, names: Names) -> list[Gap]:
    spots = (spot_of_published(point, names) for point in stored.untraced)
    return [Gap(f"the trace of {spot.identity}", spot, category="trace") for spot in spots]


def list_keys_without_evals(
    stored: StoredRun, evaluated_points: Iterable[Point], names: Names
) -> list[Gap]:
    """Return a gap for each key of `evaluated_points` none of whose deployments has an eval."""
    identities = (identity_of_published(row) for row in stored.evals)
    deployments = {_of_eval(identity)._replace(conc=0) for identity in identities}
    spots = [(point.key, spot_of_point(point, names)) for point in evaluated_points]
    keys = {key for key, spot in spots if _of_eval(spot.identity)._replace(conc=0) in deployments}
    return [
        Gap(f"the evals of {key}", spot, category="eval")
        for key, spot in dict(spots).items()
        if key not in keys
    ]


def _of_eval(identity: Identity) -> Identity:
    """Drops what a stored eval does not tell: its lengths, and whether equal workers are apart."""
    decode = None if identity.decode == identity.prefill else identity.decode
    return identity._replace(lengths=None, decode=decode)


def _difference(row: Row, point: PublishedPoint) -> str:
    """Names the first figure that is stored otherwise than measured. Interactivity is derived."""
    stored = metrics.published(point)
    for name, value in metrics.measured(row).items():
        is_kept = name == metrics.THROUGHPUT or point.metrics.get(name) is not None
        if is_kept and "intvty" not in name:
            found = stored.get(name, 0)
            if not math.isclose(found, value, rel_tol=ROUNDING, abs_tol=1e-4):
                return f"{name} is stored as {found:g}, not {value:g}"
    return ""
