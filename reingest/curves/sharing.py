"""Which keys share the curves of a merge. It reads only git, so it cannot know what is on show."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from reingest.curves.planned import plan_curves
from reingest.dashboard.curves import Curve, spot_of_point
from reingest.dashboard.names import Names
from reingest.drift.recipe_rules import RecipeRules
from reingest.errors import Unreadable
from reingest.findings import Ending, Halt
from reingest.git.history import Commit
from reingest.merges.ingest_scope import IngestScope, ingest_scope_of
from reingest.merges.merge import Merge
from reingest.settings import Settings
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import Point, planned_jobs, points_of


class SharedCurve(BaseModel):
    curve: str
    effect: Literal["replaces", "extends"]
    keys: list[str]  # those that the merge sweeps on this curve
    points: int
    keys_left_out: list[str]
    points_left_out: int
    errors: list[str] = []  # of the configs that may feed this curve and cannot be expanded


class MergeCurves(BaseModel):
    merge: str
    keys_left_out: list[str] | None = []  # None if it cannot be told
    curves: list[SharedCurve] = []
    reason: str = ""  # why it has no curves, or why `keys_left_out` is None
    planner_errors: list[str] = []  # with any, the merge itself published none of its curves


def curves_of_merge(commit: Commit, settings: Settings, names: Names) -> MergeCurves:
    """Finds the keys that feed a curve which the merge replaces, and that it does not sweep."""
    merge = str(commit.id)
    try:
        scope = ingest_scope_of(Merge.of(commit), commit, settings)
        if isinstance(scope, Ending):
            return MergeCurves(merge=merge, reason=scope.findings[0].message)
        curves = _shared_curves(scope, names)
        planner_errors = RecipeRules(commit).list_errors(points_published_by(scope))
    except Halt as unclear:
        reason = " ".join([str(unclear), *unclear.findings[0].evidence])
        return MergeCurves(merge=merge, keys_left_out=None, reason=reason)
    except Unreadable as fault:
        return MergeCurves(merge=merge, keys_left_out=None, reason=str(fault))
    errors = sorted({error for curve in curves for error in curve.errors})
    keys_left_out = sorted({key for curve in curves for key in curve.keys_left_out})
    return MergeCurves(
        merge=merge,
        keys_left_out=None if errors else keys_left_out,
        curves=curves,
        reason="; ".join(errors) if curves else "Its entries publish no benchmark.",
        planner_errors=planner_errors,
    )


def points_published_by(scope: IngestScope) -> list[Point]:
    """Returns the merge's planned points. A misspelled key does not hide those of the others."""
    if scope.is_evals_only:
        return []
    configs, before = MasterConfigs.at(scope.merge.commit), scope.merge.base
    entries = [
        entry.with_keys([key for key in entry.keys if configs.matching(key)])
        for entry in scope.entries
    ]
    base = MasterConfigs.at(before) if before and scope.is_append_only else None
    return points_of(planned_jobs(configs, entries, base))


def _shared_curves(scope: IngestScope, names: Names) -> list[SharedCurve]:
    swept, appends = _by_curve(points_published_by(scope), names), scope.is_append_only
    replaced = plan_curves(() if appends else swept, MasterConfigs.at(scope.merge.commit), names)
    planned = _by_curve((point for alike in replaced.points.values() for point in alike), names)
    curves = []
    for curve in sorted(swept, key=str):
        keys = {point.key for point in swept[curve]}
        left_out = [point.key for point in planned[curve] if point.key not in keys]
        curves.append(
            SharedCurve(
                curve=str(curve),
                effect="extends" if appends else "replaces",
                keys=sorted(keys),
                points=len(swept[curve]),
                keys_left_out=sorted(set(left_out)),
                points_left_out=len(left_out),
                errors=replaced.list_errors([curve]),
            )
        )
    return curves


def _by_curve(points: Iterable[Point], names: Names) -> dict[Curve, list[Point]]:
    by_curve = defaultdict(list)
    for point in points:
        by_curve[spot_of_point(point, names).curve].append(point)
    return by_curve
