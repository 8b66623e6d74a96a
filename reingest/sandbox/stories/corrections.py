"""Maintainers change stored rows on purpose. Each change is a commit to the app."""

from collections.abc import Iterator
from contextlib import contextmanager

from reingest.sandbox.github.runs import Run
from reingest.sandbox.upstream.overrides import Overrides, PointOverride
from reingest.sandbox.wire import Json
from reingest.sandbox.world import MAINTAINER, World


def purge_run(world: World, source: Run) -> None:
    with _correcting(world, f"Purge run {source.id}") as overrides:
        overrides.purged_runs.add(source.id)


def merge_purge_pr(world: World, number: int) -> None:
    """Merge a PR on the app. It returns before the app has applied the purge."""
    with world.locked():
        world.app_pulls.merge(world.app_pulls.pulls[number], world.hub.accounts[MAINTAINER])


def purge_attempt(world: World, source: Run, attempt: int | None = None) -> None:
    """Purge that attempt, or the run's newest. An earlier stored attempt comes back into view."""
    with _correcting(world, f"Purge an attempt of run {source.id}") as overrides:
        overrides.purged_attempts.add((source.id, attempt or source.attempt))


def purge_point(world: World, source: Run, **where: object) -> Json:
    """Delete the run's first stored row that has these values, and return it."""
    with _correcting(world, f"Purge a point of run {source.id}") as overrides:
        overrides.purged_points.append(_select(world, source, where, {}))
        return overrides.purged_points[-1].point


def relabel_point(world: World, source: Run, changes: Json | None = None, **where: object) -> Json:
    """Change the run's first stored row that has these values, by default to offloading."""
    with _correcting(world, f"Relabel a point of run {source.id}") as overrides:
        override = _select(world, source, where, changes or {"offload_mode": "on"})
        overrides.relabelled_points.append(override)
        return override.point


def make_append_only(world: World, source: Run) -> None:
    with _correcting(world, f"Make run {source.id} append-only") as overrides:
        stored = world.dashboard.runs[source.id]
        overrides.made_append_only[source.id, stored.attempt] = [*stored.changelogs.values()][-1]


def _select(world: World, source: Run, where: Json, changes: Json) -> PointOverride:
    stored = world.dashboard.runs[source.id]
    for point in stored.points.values():
        if where.items() <= point.items():
            return PointOverride((source.id, stored.attempt), point, changes)
    raise ValueError(f"run {source.id} has no stored row with {where}")


@contextmanager
def _correcting(world: World, message: str) -> Iterator[Overrides]:
    with world.locked():
        yield world.dashboard.overrides
        world.advance_app(message)
        world.dashboard.keep_stale_copy()
        world.dashboard.apply_overrides()
