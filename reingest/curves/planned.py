"""The points that a commit's configs plan on a curve, whichever keys they belong to."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from reingest.dashboard.curves import Curve, Spot, spot_of_point
from reingest.dashboard.names import Names
from reingest.errors import Unreadable
from reingest.results.benchmarks import Row, image_name
from reingest.results.identity import Identity, Workers, of_point
from reingest.upstream.matrix.configs import Config, MasterConfigs
from reingest.upstream.matrix.jobs import Point, expand, points_of


@dataclass
class PlannedCurves:
    points: dict[Spot, list[Point]] = field(default_factory=dict)
    unreadable_keys: dict[Curve, dict[str, str]] = field(default_factory=dict)
    """By curve, the error of each config that may plan points on it and cannot be expanded."""

    def list_errors(self, curves: Iterable[Curve]) -> list[str]:
        """Returns why the planned points of `curves` are incomplete, or an empty list."""
        by_key = (self.unreadable_keys.get(curve, {}) for curve in curves)
        return sorted({error for errors in by_key for error in errors.values()})


def plan_curves(curves: Collection[Curve], configs: MasterConfigs, names: Names) -> PlannedCurves:
    """Expands every config that may feed one of `curves`. No such config is skipped."""
    planned, curves_by_model = PlannedCurves(), defaultdict(set)
    for curve in curves:
        curves_by_model[curve.model].add(curve)
    for key in configs.keys() if curves else ():
        prefix = configs[key].get("model-prefix")
        model = names.model_key(prefix.lower()) if isinstance(prefix, str) else None
        if not (candidates := curves_by_model.get(model) if model else set(curves)):
            continue
        try:
            located = [(spot_of_point(p, names), p) for p in points_of(expand(configs, key))]
        except Unreadable as error:
            for curve in candidates:
                if _may_feed_curve(configs[key], curve, names):
                    planned.unreadable_keys.setdefault(curve, {})[key] = str(error)
            continue
        for spot, point in located:
            if spot.curve in candidates:
                planned.points.setdefault(spot, []).append(point)
    return planned


def planned_on(
    curves: Collection[Curve], configs: MasterConfigs, names: Names
) -> dict[Spot, list[Point]]:
    """Returns the points of the readable configs. A check needs `plan_curves`, for the rest."""
    return plan_curves(curves, configs, names).points


def _may_feed_curve(config: Config, curve: Curve, names: Names) -> bool:
    """Compares the top-level fields of `config`. One that is not text matches every curve."""
    expected = {
        "runner": curve.hardware,
        "framework": curve.framework,
        "precision": curve.precision,
    }
    hardware, framework, precision = (
        value.lower() if isinstance(value := config.get(name), str) else default
        for name, default in expected.items()
    )
    placeholder = ("none", None, False, Workers(1), None, "none", 1)  # `stored` ignores these
    stored = names.stored(Identity(curve.model, hardware, framework, precision, *placeholder))
    return [stored.hardware, stored.framework, stored.precision] == [*expected.values()]


def rows_foreseen(points: Iterable[Point]) -> list[Row]:
    """Returns the rows that a flawless sweep of these points would write, without any figure."""
    return [
        Row(
            of_point(point),
            disagg=bool(point.fields["disagg"]),
            fingerprint=str(point.fields),
            variant="",
            image=image_name(point.fields["image"]),
            failed=False,
            raw={},
        )
        for point in points
    ]
