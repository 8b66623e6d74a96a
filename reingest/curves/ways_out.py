"""Why a curve would lose planned points, and what to do about it."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from reingest.curves.planned import planned_on
from reingest.dashboard.curves import Curve, spot_of_point
from reingest.dashboard.names import Names
from reingest.errors import BadInput
from reingest.git.history import Commit, History
from reingest.merges.ingest_scope import IngestScope, entries_of_branch
from reingest.text import count
from reingest.upstream.changelog_entry import SCENARIOS
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import PlannedJob, Point, expand, points_of

MOST_KEYS_NAMED = 20


@dataclass(frozen=True)
class Origin:
    """What is known of the PR behind an ingest. It only decides the advice."""

    is_open: bool = False
    scenarios: Collection[str] = SCENARIOS
    may_append: bool = False  # upstream would accept its entries as append-only
    dropped_append_only: bool = False


@dataclass
class Reasons:
    """Why planned points would be lost."""

    swept: Collection[str]  # the keys that the sweep plans
    appends: bool
    failed_jobs: bool = False
    unswept: list[Point] = field(default_factory=list)  # lost points that it had no job for
    append_would_do: bool = False  # as an append, the same rows would lose no planned point


def origin_of(scope: IngestScope, history: History, tested: Commit | None) -> Origin:
    """Compares the entries of a merge with those of the commit that its sweep tested."""
    base, pr = scope.merge.base, scope.merge.pr
    then = entries_of_branch(history, base, tested, pr) if base and tested and pr else ()
    was_append = any(entry.is_append_only for entry in then)
    return Origin(
        scenarios=scope.scenarios,
        dropped_append_only=was_append and not scope.is_append_only,
    )


def way_out(
    reasons: Reasons, origin: Origin, swept: Collection[Curve], configs: MasterConfigs, names: Names
) -> str:
    """Returns the remedy for `partial-coverage`, with a sentence or two for each reason."""
    if origin.dropped_append_only:
        return "The PR was swept as `append-only`, and has lost that since. " + (
            "Put `append-only: true` back into each of its entries."
            if origin.is_open
            else "Sweep the whole curves in a new PR, or accept this and have the app's "
            "CHANGELOG_BACKFILLS make the run append-only."
        )
    advice = []
    if reasons.failed_jobs:
        advice.append(
            "Some jobs left no result. Re-run them, or use a sweep that has results for them."
        )
    if reasons.appends and reasons.unswept:
        advice.append(
            "The PR is `append-only`, but its image is not the one on show, so it replaces the "
            "curve. Sweep all the curve's keys, without `append-only`."
        )
    elif reasons.unswept:
        advice += _sweep_more(reasons, origin, swept, configs, names)
    if origin.may_append and reasons.append_would_do:
        advice.append("Or, as the PR only adds points, give each entry `append-only: true`.")
    return " ".join(advice)


def _sweep_more(
    reasons: Reasons, origin: Origin, swept: Collection[Curve], configs: MasterConfigs, names: Names
) -> Iterator[str]:
    """Names the keys, or the scenarios of its own keys, that the sweep lacks."""
    left_out = [point for point in reasons.unswept if point.key not in reasons.swept]
    if not left_out:
        keys = _named({point.key for point in reasons.unswept})
        yield (
            f"The sweep has only a part of {keys}: a scenario-type left points out, or the configs "
            "have gained points since. Sweep these keys whole."
        )
        return
    scenarios = {*origin.scenarios, *(point.scenario for point in left_out)}
    jobs = _jobs_to_add({point.key for point in left_out}, scenarios, swept, configs, names)
    keys, cost = _named({job.key for job in jobs}), count(len(jobs), "more job")
    yield "The sweep leaves out keys that feed the same curves."
    if origin.is_open:
        yield f"Add {keys} to the entry's config-keys, and then sweep ({cost})."
    else:
        yield f"Sweep this run's keys in a new PR, together with {keys} ({cost})."


def _jobs_to_add(
    keys: Iterable[str],
    scenarios: Collection[str],
    swept: Collection[Curve],
    configs: MasterConfigs,
    names: Names,
) -> list[PlannedJob]:
    """Returns the keys' jobs. Where those replace a further curve, its other keys come too."""
    jobs: list[PlannedJob] = []
    wanted, added, curves = set(keys), set[str](), set(swept)
    while wanted:
        for key in wanted:
            with suppress(BadInput):
                jobs += expand(configs, key, scenarios)
        added |= wanted
        further = {spot_of_point(point, names).curve for point in points_of(jobs)} - curves
        curves |= further
        planned = planned_on(further, configs, names).values()
        wanted = {point.key for alike in planned for point in alike} - added
    return jobs


def _named(keys: Iterable[str]) -> str:
    ordered = sorted(keys)
    rest = len(ordered) - MOST_KEYS_NAMED
    return ", ".join(ordered[:MOST_KEYS_NAMED]) + (f" and {rest} more" if rest > 0 else "")
