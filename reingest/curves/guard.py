"""What an ingest would do to the published curves, and whether a person has to accept that."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from math import inf

from reingest.curves.comparison import AXES, CurveComparison, compare
from reingest.curves.curve_history import CurveHistory
from reingest.curves.hidden_releases import find_hidden_releases
from reingest.curves.planned import plan_curves
from reingest.curves.purge_forecast import showing_of
from reingest.curves.reading import Reading
from reingest.curves.shown import Dot, Layer, Rank, layers_of, predict_ingest, shown_layers
from reingest.curves.summary import CurveSummary, Effect, LostPoint
from reingest.curves.ways_out import Origin, Reasons, way_out
from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.curves import Curve, Spot, get_chart_line, spot_of_point, spot_of_row
from reingest.dashboard.names import Names
from reingest.findings import Finding
from reingest.findings.curves import (
    CURVE_SHRINKS,
    CURVES_UNKNOWN,
    LARGE_DROP,
    PARTIAL_COVERAGE,
    SUPERSEDED,
)
from reingest.results.benchmarks import Row
from reingest.results.coverage import Coverage
from reingest.results.identity import of_point
from reingest.text import count
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import Point

LARGE_DROP_PERCENT = 20


@dataclass(frozen=True)
class Ingest:
    """An ingest that has not happened yet."""

    rows: Sequence[Row]
    coverage: Coverage
    configs: MasterConfigs
    """What the base branch plans, or will plan after the merge. No curve may lose any of it."""
    due_at: datetime
    """When the rows should have been published: the original merge, or a snapshot's start."""
    dated_at: datetime
    """The time that the rows will get: that of the merge run, be it the original or a new one."""
    source: int | None = None
    attempt: int | None = None
    """The attempt of `source`. None stands for the highest one that is stored."""
    stored_on: date | None = None
    """The day of an earlier ingest of this attempt. The app keeps that day."""
    append_only: bool = False
    evals_only: bool = False
    newer: Mapping[Curve, str] = field(default_factory=dict)
    """By curve, the name of a newer publication that is due there and would be outranked."""
    is_accounted_for: Callable[[Layer], bool] = lambda layer: False
    """Whether a run on show belongs to a publication. Any other is newer if it is dated later."""
    is_foreseen: bool = False
    """Whether the rows only stand in for a sweep that is yet to be made."""
    origin: Origin = field(default_factory=Origin)

    @property
    def rank(self) -> Rank:
        return Rank(self.stored_on or _day(self.dated_at), self.dated_at.timestamp())


@dataclass(frozen=True)
class CurveChange:
    """One curve, as it is shown now and as it would be shown after the ingest."""

    curve: Curve
    before: Sequence[Layer]
    after: Sequence[Layer]
    ours: Layer
    """It has no point where the ingest only removes a lower attempt of its run."""
    comparison: CurveComparison | None = None
    planned: Mapping[Spot, Sequence[Point]] = field(default_factory=dict)
    """What the configs plan, at least where the curve would lose a point."""

    @property
    def effect(self) -> Effect:
        if not self.ours.dots:
            return "falls-back" if self.after else "emptied"
        if not self.after or self.after[-1] is not self.ours:
            return "stays-behind"
        if not self.before:
            return "new"
        return "extends" if len(self.after) > 1 else "replaces"

    @property
    def points_after(self) -> int:
        return _spots(self.after).total()

    @property
    def lost(self) -> list[Spot]:
        gone = _spots(self.before) - _spots(self.after)
        return sorted(gone, key=lambda spot: (spot.identity.conc, spot.identity.placement))

    @property
    def lost_though_planned(self) -> list[Spot]:
        """The lost points, where the configs plan more recipes than the curve would keep."""
        kept = _spots(self.after)
        return [
            spot
            for spot in self.lost
            if len({str(point.fields) for point in self.planned.get(spot, ())}) > kept[spot]
        ]

    @property
    def as_an_append(self) -> "CurveChange":
        ours = replace(self.ours, append_only=True)
        return replace(self, ours=ours, after=shown_layers([*self.before, ours]))

    @property
    def summary(self) -> CurveSummary:
        lost = [
            LostPoint(
                placement=spot.identity.placement,
                keys=sorted({point.key for point in self.planned.get(spot, ())}),
            )
            for spot in self.lost
        ]
        return CurveSummary.of(
            self.curve, self.effect, str(self), self.before, self.after, lost, self.comparison
        )

    @property
    def displaced(self) -> list[Layer]:
        """The runs on show that would lose any of their points."""
        kept = {layer.run: len(layer.dots) for layer in self.after if layer is not self.ours}
        return [layer for layer in self.before if kept.get(layer.run, 0) < len(layer.dots)]

    def __str__(self) -> str:
        after = count(self.points_after, "point")
        if self.effect == "new":
            return f"{self.curve}: a new curve of {after}"
        if not self.before:
            return f"{self.curve}: stays empty"
        top, size = self.before[-1], count(_spots(self.before).total(), "point")
        now = f"{size} from run {top.run or 'unknown'} of {top.rank.day}"
        if self.effect == "stays-behind" and self.points_after == _spots(self.before).total():
            return f"{self.curve}: keeps its newer {now}"
        verb = {"extends": "extended to", "replaces": "replaced by"}.get(self.effect, "changed to")
        return f"{self.curve}: {now}, {verb} {after}"


@dataclass(frozen=True)
class CurveReview:
    changes: tuple[CurveChange, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def summaries(self) -> list[CurveSummary]:
        return [change.summary for change in self.changes]


def review_curves(reading: Reading, ingest: Ingest) -> CurveReview:
    """Reads the curves that the ingest has rows for, and judges what it would do to them."""
    if ingest.evals_only:
        return CurveReview()
    # A lower attempt of the run may have rows for a model whose points this attempt lacks.
    incomplete_models = {
        reading.names.model_key(of_point(gap.point).model) for gap in ingest.coverage.missing
    }
    models = {row.identity.model for row in ingest.rows}
    shown = reading.shown(models | (incomplete_models & reading.names.display.keys()))
    curves = {spot_of_row(row, reading.names).curve for row in ingest.rows}
    for curve, points in shown.items() if ingest.source else ():
        # A lower attempt can end a chain of appends on a curve without being displayed there.
        stored_rows = reading.history(curve) if (ingest.attempt or 1) > 1 else []
        if any(row.run_id == ingest.source for row in (*points, *stored_rows)):
            curves.add(curve)
    histories = {curve: CurveHistory(reading, curve, shown) for curve in curves}
    chart_lines = {get_chart_line(curve, reading.names) for curve in curves}
    close_days = {_day(ingest.due_at), ingest.rank.day}
    timed_rows = {
        curve: _with_start_times(reading, points, close_days)
        for curve, points in shown.items()
        if get_chart_line(curve, reading.names) in chart_lines
    }
    stored = {curve: _load_layers(history, ingest) for curve, history in histories.items()}
    review = judge_curves(timed_rows, reading.names, ingest, stored)
    evidence = [
        f"{change.curve}: {reason}"
        for change in review.changes
        for reason in _list_uncertainties(change, histories[change.curve], shown, ingest)
    ]
    if not evidence:
        return review
    finding = CURVES_UNKNOWN(
        "The dashboard's responses do not determine what these curves would display.",
        evidence,
        remedy="Compare these curves on the dashboard with the run's points.",
    )
    return replace(review, findings=(*review.findings, finding))


def judge_curves(
    shown: Mapping[Curve, Sequence[PublishedPoint]],
    names: Names,
    ingest: Ingest,
    stored: Mapping[Curve, Sequence[Layer]] | None = None,
) -> CurveReview:
    """Predicts each curve after the ingest, and finds what a person would have to accept.

    `stored` has the layers that can affect each curve's prediction. The default is those displayed.
    """
    displayed = {curve: layers_of(points, names) for curve, points in shown.items()}
    stored = displayed if stored is None else stored
    is_obsolete = _has_higher_attempt(stored.values(), ingest)
    rank = Rank.create(_day(ingest.dated_at), ingest.dated_at)
    changes = []
    for curve, rows in _group_rows(stored, names, ingest).items():
        dots = tuple(Dot.from_row(row, names) for row in rows)
        ingested = Layer(ingest.source, rank, dots, ingest.append_only, ingest.attempt)
        ours, after = predict_ingest(stored.get(curve, ()), ingested)
        before = displayed.get(curve, [])
        change = CurveChange(curve, before, before if is_obsolete else after, ours)
        if rows and not ingest.is_foreseen and change.effect in ("replaces", "extends"):
            change = replace(change, comparison=compare(rows, shown[curve], names)[0])
        if rows or showing_of(change.after) != showing_of(before):
            changes.append(change)
    shrinking_curves = {change.curve for change in changes if change.lost}
    planned = plan_curves(shrinking_curves, ingest.configs, names)
    changes = [replace(change, planned=planned.points) for change in changes]
    ingested_ranks = {
        change.curve: change.ours.rank
        for change in changes
        if change.effect in ("new", "replaces", "extends") and change.curve not in ingest.newer
    }
    findings = [
        _superseded(changes, ingest),
        *_lost_points(changes, names, ingest),
        CURVES_UNKNOWN(
            "Curves would lose points, and a config that may plan them cannot be read.",
            planned.list_errors(shrinking_curves),
            remedy="Fix the config, or compare its points with the lost ones yourself.",
        ),
        find_hidden_releases(displayed, ingested_ranks, names),
        LARGE_DROP(evidence=[drop for change in changes for drop in _large_drops(change)]),
    ]
    return CurveReview(tuple(changes), tuple(each for each in findings if each.evidence))


def _group_rows(
    stored: Mapping[Curve, Sequence[Layer]], names: Names, ingest: Ingest
) -> dict[Curve, list[Row]]:
    """Returns the ingest's rows by curve, and an empty list for other curves that store its run."""
    if ingest.evals_only:
        return {}
    rows: dict[Curve, list[Row]] = {
        curve: []
        for curve, layers in stored.items()
        if ingest.source and any(layer.run == ingest.source for layer in layers)
    }
    for row in ingest.rows:
        rows.setdefault(spot_of_row(row, names).curve, []).append(row)
    return {curve: rows[curve] for curve in sorted(rows, key=str)}


def _load_layers(history: CurveHistory, ingest: Ingest) -> list[Layer]:
    """Returns the stored layers that can affect what the curve displays after `ingest`."""
    if _adds_top_run(history, ingest) and not ingest.append_only:
        return []
    # The ingest publishes its own attempt if that is pending. A higher pending one stays so.
    own_layers = [
        layer
        for layer in history.stored_layers
        if layer.run and layer.run == ingest.source
        if not (_is_higher_attempt(layer, ingest) and history.is_pending(layer))
    ]
    return [*history.list_top_layers(ingest.source), *own_layers]


def _adds_top_run(history: CurveHistory, ingest: Ingest) -> bool:
    """Returns whether the source run is new to the curve, and outranks all its stored runs."""
    return all(
        layer.rank < ingest.rank and not (layer.run and layer.run == ingest.source)
        for layer in history.stored_layers
    )


def _list_uncertainties(
    change: CurveChange,
    history: CurveHistory,
    shown: Mapping[Curve, Sequence[PublishedPoint]],
    ingest: Ingest,
) -> list[str]:
    if any(point.is_deployment_hidden for point in shown.get(change.curve, ())):
        return ["the dashboard omits the deployment and the image of its rows"]
    if _adds_top_run(history, ingest):
        return []  # it can inherit only what is displayed now
    return history.list_uncertainties(change.after, ingest.source)


def _is_higher_attempt(layer: Layer, ingest: Ingest) -> bool:
    return layer.run == ingest.source and (layer.attempt or 0) > (ingest.attempt or inf)


def _has_higher_attempt(stored: Iterable[Sequence[Layer]], ingest: Ingest) -> bool:
    """Only the highest published attempt counts, so the ingest of a lower one changes nothing."""
    return any(_is_higher_attempt(layer, ingest) for layers in stored for layer in layers)


def _large_drops(change: CurveChange) -> list[str]:
    """Names the points that get much slower. Of recipes that share a spot, the best counts."""
    moves: dict[tuple[str, str], list[float]] = defaultdict(list)
    for point in change.comparison.points if change.comparison else ():
        for name in AXES:
            if name in point.percent:
                moves[point.placement, AXES[name]].append(point.percent[name])
    return [
        f"{change.curve} {placement}: {axis} {max(percents):+.0f}%"
        for (placement, axis), percents in moves.items()
        if max(percents) <= -LARGE_DROP_PERCENT
    ]


def _with_start_times(
    reading: Reading, points: Sequence[PublishedPoint], days: set[date]
) -> list[PublishedPoint]:
    """Within a day, start times decide. Older versions of the API give them only by day."""
    unknown = days & {point.date for point in points if point.run_started_at is None}
    starts: dict[int | None, datetime | None] = {
        config.github_run_id: config.run_started_at
        for day in sorted(unknown)
        for config in reading.day(day).run_configs
    }
    return [
        point.model_copy(
            update={"run_started_at": point.run_started_at or starts.get(point.run_id)}
        )
        for point in points
    ]


def _superseded(changes: Iterable[CurveChange], ingest: Ingest) -> Finding:
    newer = []
    for change in changes:
        if change.curve in ingest.newer and change.effect != "stays-behind":
            newer.append(newer_results_of(change.curve, ingest.newer[change.curve]))
            continue
        newer += [
            f"{change.curve}: published on {layer.rank.day} by run {layer.run or 'unknown'}"
            for layer in change.displaced
            if _may_be_later(layer.rank, ingest.due_at)
            if layer.run != ingest.source or layer.run is None
            if not ingest.is_accounted_for(layer)
        ]
    return SUPERSEDED(evidence=sorted(newer))


def newer_results_of(curve: Curve, publication: str) -> str:
    """The evidence for `superseded`. It does not change when that publication lands."""
    return f"{curve}: {publication} has newer results"


def _lost_points(changes: Sequence[CurveChange], names: Names, ingest: Ingest) -> list[Finding]:
    """Applies the one rule for lost points: a curve keeps each point that is still planned."""
    # By concurrency, not topology: a missing point may be the successor of a published one.
    failed = {_place(spot_of_point(gap.point, names)) for gap in ingest.coverage.missing}
    stopping: list[str] = []
    shrinking: list[str] = []
    swept = ingest.coverage.keys
    reasons = Reasons(swept, ingest.append_only)
    for change in changes:
        still_planned = set(change.lost_though_planned)
        for spot in change.lost:
            loss = f"{spot.curve} would lose {spot.identity.placement}"
            if _place(spot) in failed:
                stopping.append(loss)
                reasons.failed_jobs = True
            elif spot in still_planned:
                keys = {point.key for point in change.planned[spot]}
                stopping.append(f"{loss}, a point of {' and '.join(sorted(keys - swept or keys))}")
                reasons.unswept += change.planned[spot]
            else:
                shrinking.append(loss)
    if not stopping:
        return [CURVE_SHRINKS(evidence=shrinking)]
    reasons.append_would_do = not any(c.as_an_append.lost_though_planned for c in changes)
    remedy = way_out(reasons, ingest.origin, [c.curve for c in changes], ingest.configs, names)
    has = f"The run has results for {ingest.coverage}."
    if ingest.is_foreseen:
        has = f"A sweep would have {count(ingest.coverage.planned, 'point')}."
    return [
        PARTIAL_COVERAGE(f"Published curves would lose points. {has}", stopping, remedy=remedy),
        CURVE_SHRINKS(evidence=shrinking),
    ]


def _spots(layers: Iterable[Layer]) -> Counter[Spot]:
    return Counter(dot.spot for layer in layers for dot in layer.dots)


def _place(spot: Spot) -> tuple[Curve, int]:
    """A planned point's `disagg` is only a forecast of its row's, so it is left out."""
    return spot.curve._replace(disagg=False), spot.identity.conc


def _may_be_later(rank: Rank, moment: datetime) -> bool:
    """Whether a run is dated after the moment. On the same day, an unknown start counts."""
    is_unknown = rank.day == _day(moment) and not rank.started
    return is_unknown or rank > Rank(_day(moment), moment.timestamp())


def _day(moment: datetime) -> date:
    return moment.astimezone(UTC).date()
