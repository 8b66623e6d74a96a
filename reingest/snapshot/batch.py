"""The GPU jobs that a snapshot asks for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from reingest.dashboard.curves import spot_of_point
from reingest.dashboard.names import Names
from reingest.errors import BadInput
from reingest.findings import Finding
from reingest.findings.snapshot import CURVE_SHARED, KEYS_LEFT_OUT, TOO_MANY_JOBS
from reingest.git.history import Commit, History
from reingest.text import count
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import PlannedJob, expand, points_of
from reingest.upstream.snapshot_label import Label

# Upstream pastes the keys into a shell script, on the way to runners that hold secrets.
SAFE_KEY = re.compile(r"[a-z0-9][a-z0-9.-]*")
LONGEST_KEY_SHOWN = 100


@dataclass(frozen=True)
class Batch:
    """The config keys that one snapshot sweeps, at one commit."""

    label: Label
    commit: Commit
    configs: MasterConfigs

    @classmethod
    def of_label(cls, label: Label, history: History, main: Commit) -> "Batch | None":
        """Reads the batch from a run's name.

        Returns None if its commit is not on the base branch.
        """
        if not history.contains(str(main.id), label.commit):
            return None
        commit = history.commit(label.commit)
        return cls(label, commit, MasterConfigs.at(commit))

    @classmethod
    def of_keys(cls, keys: Sequence[str], commit: Commit, now: datetime, *, smoke: bool) -> "Batch":
        """Makes a batch of those keys that are usable."""
        configs = MasterConfigs.at(commit)
        label = Label.of(now, str(commit.id), configs, usable(keys, configs), smoke=smoke)
        return cls(label, commit, configs)

    @cached_property
    def keys(self) -> list[str]:
        return self.label.keys(self.configs)

    @cached_property
    def jobs(self) -> list[PlannedJob]:
        return [job for key in self.keys for job in expand(self.configs, key)]


def usable(keys: Sequence[str], configs: MasterConfigs) -> list[str]:
    """Returns the keys that name a config and are safe to send to the workflow."""
    return sorted({key for key in keys if SAFE_KEY.fullmatch(key) and key in configs})


def refuse_unusable(keys: Sequence[str], configs: MasterConfigs) -> None:
    for key in keys:
        if not usable([key], configs):
            raise BadInput(_why_unusable(key, configs))


def keys_left_out(wanted: Sequence[str], batch: Batch) -> list[str]:
    """Lists the wanted keys that the batch lacks, unless someone chose other keys for it."""
    if batch.keys != usable(wanted, batch.configs):
        return []
    return [key[:LONGEST_KEY_SHOWN] for key in dict.fromkeys(wanted) if key not in batch.keys]


def list_key_errors(requested_keys: Sequence[str], batch: Batch) -> list[str]:
    """Return why each of `requested_keys` that has no job in `batch` has none."""
    keys_with_jobs = {job.key for job in batch.jobs}
    return [
        f"{key} has no throughput job" if key in batch.keys else _why_unusable(key, batch.configs)
        for key in requested_keys
        if key not in keys_with_jobs
    ]


def check_keys_left_out(key_errors: Sequence[str]) -> list[Finding]:
    if not key_errors:
        return []
    message = f"The snapshot leaves out {count(len(key_errors), 'key')}."
    remedy = "Bring the setting snapshot_keys up to date, or pass --config-keys."
    return [KEYS_LEFT_OUT(message, key_errors, remedy=remedy)]


def within_cap(batch: Batch, most_jobs: int) -> list[Finding]:
    if len(batch.jobs) <= most_jobs:
        return []
    message = f"The snapshot has {count(len(batch.jobs), 'job')}, and the cap is {most_jobs:,}."
    return [TOO_MANY_JOBS(message)]


def shared_curves(batch: Batch, names: Names) -> list[Finding]:
    """Warns, before GPU time is spent, of other keys whose points this snapshot would hide."""
    ours = {spot_of_point(point, names) for point in points_of(batch.jobs)}
    curves = {spot.curve for spot in ours}
    models = {job.fields["model-prefix"] for job in batch.jobs}
    others = (
        job
        for key in batch.configs.keys() - batch.keys
        if str(batch.configs[key].get("model-prefix")) in models
        for job in expand(batch.configs, key)
    )
    hidden = {
        f"{point.key} also feeds {spot.curve}"
        for point in points_of(others)
        if (spot := spot_of_point(point, names)).curve in curves and spot not in ours
    }
    if not hidden:
        return []
    message = (
        "Other keys feed the same curves. If their points are published, the ingest will stop."
    )
    return [CURVE_SHARED(message, sorted(hidden))]


def _why_unusable(key: str, configs: MasterConfigs) -> str:
    shown = key[:LONGEST_KEY_SHOWN]
    if SAFE_KEY.fullmatch(key):
        problem = f"{shown} names no config in {configs.folder}"
    else:
        problem = f"{shown!r} is not a key of lower-case letters, digits, dots and hyphens"
    nearest = [name for name in configs.nearest(shown) if SAFE_KEY.fullmatch(name)]
    return f"{problem}; the nearest are {', '.join(nearest)}" if nearest else problem
