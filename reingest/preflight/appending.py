"""Whether upstream would accept a PR's entries as `append-only`."""

from collections import defaultdict
from collections.abc import Iterable

from reingest.merges.ingest_scope import IngestScope
from reingest.upstream.changelog_entry import EVAL_OPTIONS
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import Point, expand, points_of

_SERIES = ("model", "model-prefix", "precision", "framework", "runner", "disagg", "isl", "osl")


def may_append(scope: IngestScope, labels: Iterable[str]) -> bool:
    """Whether the PR only adds points to its own keys, on series that keep their one image."""
    asked = {name for entry in scope.entries for name in entry.eval_options}
    if scope.merge.base is None or scope.videos or {*asked, *labels} & {*EVAL_OPTIONS}:
        return False
    old, new = MasterConfigs.at(scope.merge.base), MasterConfigs.at(scope.merge.commit)
    keys = new.resolve(*scope.keys)
    changed = {key for key in {*old.keys(), *new.keys()} if old.get(key) != new.get(key)}
    if not changed <= {*keys} <= old.keys():
        return False
    added = [_added_points(old, new, key) for key in keys]
    swept = set(scope.points)
    return any(added) and all(points is not None and points <= swept for points in added)


def _added_points(old: MasterConfigs, new: MasterConfigs, key: str) -> set[Point] | None:
    """Returns the key's new points, or None if it changes in any other way."""
    before, after = (set(points_of(expand(configs, key))) for configs in (old, new))
    images = defaultdict(set)
    for point in before:
        images[_series(point)].add(point.fields["image"])
    added = after - before
    fits = all(images[_series(point)] == {point.fields["image"]} for point in added)
    return added if before <= after and fits else None


def _series(point: Point) -> tuple[object, ...]:
    """What upstream's planner takes for one curve. It is finer than the dashboard's."""
    fields = point.fields
    return (
        *(str(fields.get(name)) for name in _SERIES),
        fields.get("kv-offloading", "none") == "none",
        None if point.agentic else fields["spec-decoding"],
        *(str((workers or {}).get("hardware")) for workers in (point.prefill, point.decode)),
    )
