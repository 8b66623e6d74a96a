"""The config keys to propose when a snapshot has none: those of the oldest displayed curves."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date

from reingest.curves.reading import DashboardUnreadable, Reading
from reingest.dashboard.curves import Curve, spot_of_point
from reingest.dashboard.names import Names
from reingest.errors import Unreadable
from reingest.findings import Finding
from reingest.findings.snapshot import NO_KEYS
from reingest.snapshot.batch import usable
from reingest.snapshot.commands import format_setup_command, format_start_command
from reingest.snapshot.request import SnapshotRequest
from reingest.text import count
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import expand, points_of


@dataclass(frozen=True)
class KeyGroup:
    """Keys that share curves. Sweeping only some of them would hide the others' points."""

    keys: frozenset[str]
    curves: frozenset[Curve]
    job_count: int


@dataclass(frozen=True)
class Proposal:
    groups: Mapping[KeyGroup, date]  # each with the date of its oldest curve, oldest first
    errors: tuple[str, ...]  # why a key or a model could not be ranked

    @property
    def keys(self) -> list[str]:
        return [key for group in self.groups for key in sorted(group.keys)]

    @property
    def job_count(self) -> int:
        return sum(group.job_count for group in self.groups)


def propose_keys(configs: MasterConfigs, dashboard: Reading, max_jobs: int) -> Proposal:
    """Select key groups by their oldest displayed curve, skipping each that exceeds `max_jobs`.

    If no group fits, the proposal is the smallest one. A group with no displayed curve is never
    proposed: a snapshot refreshes results, and does not publish a config for the first time.
    """
    errors: list[str] = []
    groups = _group_keys(configs, dashboard.names, errors)
    models = {curve.model for group in groups for curve in group.curves}
    curve_dates = _read_curve_dates(dashboard, models, errors)
    group_dates = {
        group: min(dates)
        for group in groups
        if (dates := [curve_dates[curve] for curve in group.curves if curve in curve_dates])
        and group.keys == set(usable(sorted(group.keys), configs))
    }
    ranked_groups = sorted(group_dates, key=lambda group: (group_dates[group], min(group.keys)))
    selected_groups, remaining_jobs = [], max_jobs
    for group in ranked_groups:
        if group.job_count <= remaining_jobs:
            selected_groups.append(group)
            remaining_jobs -= group.job_count
    selected_groups = selected_groups or sorted(ranked_groups, key=lambda g: g.job_count)[:1]
    return Proposal(
        {group: group_dates[group] for group in selected_groups}, tuple(dict.fromkeys(errors))
    )


def build_no_keys_finding(
    proposal: Proposal, request: SnapshotRequest, key_errors: list[str], max_jobs: int
) -> Finding:
    """Return the stop for a snapshot without jobs. `key_errors` says why its keys have none."""
    message = NO_KEYS.message if key_errors else "The setting snapshot_keys is empty."
    evidence = [*key_errors, *proposal.errors]
    if not proposal.groups:
        remedy = (
            "No config key has a curve that could be read from the dashboard, so none is proposed. "
            "`reingest doctor` checks the dashboard; `--config-keys` takes keys of your choice."
        )
        return NO_KEYS(message, evidence, remedy=remedy)
    evidence += [
        f"proposed: {', '.join(sorted(group.keys))} "
        f"({count(group.job_count, 'job')}, last measured {curve_date})"
        for group, curve_date in proposal.groups.items()
    ]
    size = count(proposal.job_count, "GPU job")
    if proposal.job_count <= max_jobs:
        overrides = {}
        summary = f"The keys of the oldest curves that fit the cap of {max_jobs:,} take {size}."
    else:
        overrides = {"snapshot_max_jobs": str(proposal.job_count)}
        summary = f"No curve fits the cap of {max_jobs:,}; the smallest takes {size}."
    start_command = format_start_command(proposal.keys, request, overrides)
    setup_command = format_setup_command(overrides | {"snapshot_keys": ",".join(proposal.keys)})
    remedy = f"{summary} Sweep them once: `{start_command}`. Or store them: `{setup_command}`."
    return NO_KEYS(message, evidence, remedy=remedy)


def _group_keys(configs: MasterConfigs, names: Names, errors: list[str]) -> list[KeyGroup]:
    """Return the connected components of keys and curves. Appends to `errors`."""
    groups: list[KeyGroup] = []
    for key in sorted(configs.keys()):
        try:
            jobs = expand(configs, key)
            curves = frozenset(spot_of_point(point, names).curve for point in points_of(jobs))
        except Unreadable as error:
            errors.append(str(error))
            continue
        overlapping = [group for group in groups if group.curves & curves]
        merged_group = KeyGroup(
            frozenset({key}).union(*(group.keys for group in overlapping)),
            curves.union(*(group.curves for group in overlapping)),
            len(jobs) + sum(group.job_count for group in overlapping),
        )
        groups = [*(group for group in groups if group not in overlapping), merged_group]
    return groups


def _read_curve_dates(
    dashboard: Reading, models: Iterable[str], errors: list[str]
) -> dict[Curve, date]:
    """Return the date of the newest point of each displayed curve. Appends to `errors`."""
    curve_dates = {}
    for model in sorted(models):  # separately: the dashboard rejects a model that it does not know
        try:
            for curve, points in dashboard.shown([model]).items():
                curve_dates[curve] = max(point.date for point in points)
        except DashboardUnreadable as error:
            errors.append(str(error))
    return curve_dates
