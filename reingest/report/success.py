"""How many GPU jobs succeeded: truly, and by upstream's count, which sees only some of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reingest.documents.yaml import load_yaml
from reingest.git.history import Commit, read_file
from reingest.github.models import Job
from reingest.upstream.jobs import find_hardware, gpu_jobs
from reingest.upstream.matrix.configs import find_layout

_LEFT_OUT_UPSTREAM = ("al-gate /", "multi-node al-gate /")


@dataclass(frozen=True)
class Tally:
    succeeded: int = 0
    total: int = 0

    @classmethod
    def of(cls, jobs: Sequence[Job]) -> "Tally":
        return cls(sum(job.conclusion == "success" for job in jobs), len(jobs))

    def __str__(self) -> str:
        # Rounded down, so that a failure never shows as 100%.
        share = f" ({100 * self.succeeded // self.total}%)" if self.total else ""
        return f"{self.succeeded:,} of {self.total:,}{share}"


@dataclass(frozen=True)
class Success:
    hardware: str
    true: Tally
    """Every GPU job, as its last attempt ended."""
    upstream: Tally | None
    """Every attempt of the jobs that name a cluster. None if the clusters are not known."""

    @property
    def cells(self) -> tuple[str, str, str]:
        if self.upstream is None:
            return self.hardware, str(self.true), "unknown"
        upstream = str(self.upstream) if self.upstream.total else "not counted"
        return self.hardware, str(self.true), upstream


def success_rates(
    latest: Iterable[Job], every_attempt: Iterable[Job], clusters: Sequence[str] | None
) -> list[Success]:
    """Returns a row for each hardware, and then one for all."""
    true: dict[str, list[Job]] = defaultdict(list)
    for job in gpu_jobs(latest):
        true[find_hardware(job.name) or "other"].append(job)
    upstream: dict[str, list[Job]] = defaultdict(list)
    for job in every_attempt:
        if cluster := _cluster_of(job, clusters or ()):
            upstream[cluster.partition("-")[0]].append(job)

    def row(name: str, hardware: Sequence[str]) -> Success:
        ours, theirs = ([job for h in hardware for job in jobs[h]] for jobs in (true, upstream))
        return Success(name, Tally.of(ours), None if clusters is None else Tally.of(theirs))

    names = sorted({*true, *upstream})
    return [*(row(name, [name]) for name in names), row("all", names)]


def clusters_at(commit: Commit) -> list[str] | None:
    """Lists the commit's clusters, in the order in which upstream tries them."""
    path = f"{find_layout(commit)[1]}/runners.yaml"
    match load_yaml(read_file(commit, path) or b"", path):
        case {"clusters": dict(clusters)}:
            return sorted(map(str, clusters))
        case {"labels": dict(labels)}:
            named = (str(label).partition("cluster:") for label in labels)
            return sorted(name for before, _, name in named if name and not before)
    return None


def _cluster_of(job: Job, clusters: Iterable[str]) -> str | None:
    if job.conclusion in ("", "skipped") or job.name.startswith(_LEFT_OUT_UPSTREAM):
        return None
    name = job.name.lower()
    for cluster in clusters:
        if cluster in name and re.search(rf"(?<![a-z0-9]){re.escape(cluster)}(?![a-z0-9])", name):
            return cluster
    return None
