"""The one model behind the terminal, `--json`, the Prefect artifact and the notice."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from reingest.curves.summary import CurveSummary
from reingest.findings import Finding, blocking
from reingest.findings.preflight import MERGE_CONFLICT
from reingest.text import count
from reingest.upstream.changelog.planner import ChangelogCheck
from reingest.upstream.gate import Gate


class Bucket(BaseModel):
    name: str
    jobs: int
    points: int


class Matrix(BaseModel):
    """Throughput jobs. Which evals run is left to upstream's planner."""

    buckets: list[Bucket]
    job_count: int
    point_count: int
    exact: bool
    videos: list[str] = []  # the configs that render some, in jobs that are not counted
    evals: Literal["none", "unknown"]
    canary: str | None
    fail_fast: bool
    priority: tuple[str, str] | None  # the lowest and the highest, if the tree scores jobs

    @property
    def facts(self) -> dict[str, str]:
        size = _size(self.job_count, self.point_count)
        return {
            "Throughput": size if self.exact else f"unknown, about {size}",
            **{each.name: _size(each.jobs, each.points) for each in self.buckets},
            **({"Videos": ", ".join(self.videos)} if self.videos else {}),
            "Evals": self.evals,
            "Canary": self.canary or "none",
            "Fail-fast": "on, within each matrix" if self.fail_fast else "off",
            **({"Priority": " to ".join(self.priority)} if self.priority else {}),
        }


class Sweep(BaseModel):
    """What the sweep workflow does with the PR as it stands."""

    on_push: Gate
    on_label: Gate
    label_change: str  # the one that `on_label` is about
    changelog: ChangelogCheck | None = None
    matrix: Matrix | None = None


class PreflightReport(BaseModel):
    outcome: Literal["ready", "stopped", "nothing-owed"] = "ready"
    pr: int
    title: str
    url: str
    head: str
    labels: list[str]
    conflicts: bool = False
    generation: str = ""
    sweep: Sweep | None = None
    pin_url: str = ""  # of the command that upstream would obey
    source_run: int | None = None  # the run that it would publish
    source: str = ""
    expires_at: datetime | None = None  # of its results
    comment: str = ""  # to post on the PR
    curves: list[CurveSummary] = []
    findings: list[Finding] = []
    accepted: list[str] = []

    @property
    def only_conflicts(self) -> bool:
        """Whether a conflict, which GitHub itself will not merge, is all that stops the PR."""
        return {each.id for each in blocking(self.findings, self.accepted)} == {MERGE_CONFLICT.id}

    @property
    def headline(self) -> str:
        if self.only_conflicts:
            pinned = f"Run {self.source_run} is pinned"
            return f"{pinned}, but PR {self.pr} conflicts: check again once that is resolved"
        return {
            "ready": f"PR {self.pr} is ready: merging it publishes run {self.source_run}",
            "stopped": f"Merging PR {self.pr} now would put its ingest at risk",
            "nothing-owed": f"PR {self.pr} has no ingest to lose",
        }[self.outcome]


def _size(jobs: int, points: int) -> str:
    return f"{count(jobs, 'job')}, {count(points, 'point')}"
