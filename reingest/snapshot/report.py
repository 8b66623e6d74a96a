"""The one model behind the terminal, `--json`, the Prefect artifact and the notices."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, Field

from reingest.curves.summary import CurveSummary
from reingest.findings import Finding, Outcome, blocking
from reingest.findings.ingest import APP_RUN_UNNAMED
from reingest.publications.verification import Proof
from reingest.results.coverage import CoverageFacts
from reingest.snapshot.batch import Batch
from reingest.snapshot.commands import follow_command, repeat_command
from reingest.snapshot.progress import Progress
from reingest.text import count
from reingest.upstream.e2e_workflow import LABELS_INPUT, describe_queue
from reingest.upstream.matrix.jobs import PlannedJob, points_of
from reingest.upstream.matrix.priority import PriorityPolicy

_FOLLOW_UP = "Under `reingest serve`, the flow snapshot-follow-up takes it from here."
_MOST_URGENT_FIRST = (
    Outcome.FAILED,
    Outcome.UNVERIFIED,
    Outcome.STOPPED,
    Outcome.PUBLISHED,
    Outcome.WAITING,
    Outcome.ALREADY_PUBLISHED,
    Outcome.NOTHING_OWED,
)


class KeyFacts(BaseModel):
    job_count: int
    point_count: int
    runners: list[str]
    priority: str  # a score or a range; empty where upstream has no queue

    @classmethod
    def of(cls, jobs: Sequence[PlannedJob], scores: Sequence[object]) -> "KeyFacts":
        return cls(
            job_count=len(jobs),
            point_count=len(points_of(jobs)),
            runners=sorted({job.fields["runner"] for job in jobs}),
            priority=" to ".join(dict.fromkeys(map(str, [*scores[:1], *scores[-1:]]))),
        )


class SnapshotReport(BaseModel):
    """What is known of a snapshot, filled in as far as it got."""

    model_config = ConfigDict(serialize_by_alias=True)

    outcome: Outcome = Outcome.PLANNED
    name: str = ""
    commit: str = ""
    smoke: bool = False
    # Prefect calls `dict()` on a flow's result, which a field named `keys` would break.
    config_keys: dict[str, KeyFacts] = Field({}, serialization_alias="keys")
    keys_left_out: list[str] = []
    proposed_keys: list[str] = []
    keys_without_result: list[str] = []
    job_count: int = 0
    point_count: int = 0
    inputs: dict[str, str] = {}
    dispatched: bool = False  # by this very run of reingest
    run: int | None = None
    run_url: str = ""
    attempt: int | None = None
    conclusion: str = ""
    progress: Progress | None = None
    coverage: CoverageFacts | None = None
    curves: list[CurveSummary] = []
    findings: list[Finding] = []
    accepted: list[str] = []
    proof: Proof | None = None

    def describe(self, batch: Batch, inputs: Mapping[str, str]) -> None:
        self.name, self.commit = str(batch.label), str(batch.commit.id)
        self.smoke, self.inputs = batch.label.smoke, dict(inputs)
        self.job_count, self.point_count = len(batch.jobs), len(points_of(batch.jobs))
        policy = PriorityPolicy.at(batch.commit)
        self.config_keys = {}
        for key in batch.keys:
            jobs = [job for job in batch.jobs if job.key == key]
            scores = [
                policy.bounds(job)[0]
                if LABELS_INPUT in inputs
                else policy.score(job, "workflow_dispatch")
                for job in jobs
                if policy
            ]
            self.config_keys[key] = KeyFacts.of(jobs, sorted(scores))

    def end(self, outcome: Outcome, findings: Iterable[Finding] = ()) -> None:
        self.outcome = outcome
        self.findings += findings

    def drop_stops(self) -> None:
        """Forgets the stops. Once a run is ingested, someone has settled them."""
        stops = self.stops
        self.findings = [finding for finding in self.findings if finding not in stops]

    @property
    def is_running(self) -> bool:
        return self.outcome is Outcome.WAITING and self.run is not None and not self.conclusion

    @property
    def size(self) -> str:
        return f"{count(self.job_count, 'GPU job')} for {count(self.point_count, 'point')}"

    @property
    def extent(self) -> dict[str, str]:
        """How much of what was wanted has been measured."""
        facts = {
            "Coverage": str(self.coverage or ""),
            "No result": ", ".join(self.keys_without_result),
            "Left out": ", ".join(self.keys_left_out),
        }
        return {name: text for name, text in facts.items() if text}

    @property
    def is_partial(self) -> bool:
        return self._has_gaps or bool(self.keys_left_out)

    @property
    def facts(self) -> dict[str, str]:
        """The facts that are known so far, in plain text."""
        facts = {
            "Commit": self.commit,
            "Size": self.size if self.config_keys else "",
            "Queue": describe_queue(self.inputs) if self.job_count else "",
            "Jobs": str(self.progress or ""),
            **self.extent,
            "Accepted": ", ".join(self.accepted),
            "Proof": self.proof.summary if self.proof else "",
        }
        return {name: text for name, text in facts.items() if text}

    @property
    def links(self) -> dict[str, str]:
        app_run_url = self.proof.app_run_url if self.proof else self._unnamed_app_run_url
        links = {"Run": self.run_url, "App run": app_run_url}
        return {name: url for name, url in links.items() if url}

    @property
    def stops(self) -> list[Finding]:
        return blocking(self.findings, self.accepted)

    @property
    def headline(self) -> str:
        if self.stops:
            return " ".join(finding.message for finding in self.stops)
        if self.proof:
            return f"{self.proof.summary}."
        if self.is_running:
            return f"Run {self.run} is under way: {self.progress} so far. {_FOLLOW_UP}"
        if self.coverage:
            published = self.outcome is Outcome.ALREADY_PUBLISHED
            whether_published = (
                "They are on the dashboard." if published else "This check started no ingest."
            )
            return f"Run {self.run} has results for {self.coverage}. {whether_published}"
        return (
            f"It would start {self.size}." if self.config_keys else "No snapshot needs attention."
        )

    @property
    def next_step(self) -> str:
        """What to do next, where the findings' own remedies do not say it."""
        if self.run is None:
            return ""
        if self.is_running:
            return f"`{follow_command(self.run, smoke=self.smoke)}` follows it."
        command = follow_command(self.run, smoke=False)
        if self.stops and all(finding.waivable for finding in self.stops):
            waivers = " ".join(dict.fromkeys(f"--accept {finding.id}" for finding in self.stops))
            rerun = "Re-run its failed jobs on GitHub, or publish" if self._has_gaps else "Publish"
            return f"{rerun} it as it is with `{command} {waivers}`."
        if self._unnamed_app_run_url or (self.proof and not self.proof.app_succeeded):
            return f"`{command}` dispatches the ingest again; the follow-up does not."
        if self.outcome is Outcome.ALREADY_PUBLISHED:
            return (
                f"`{repeat_command(self.run, self.config_keys, smoke=self.smoke)}` starts another."
            )
        return ""

    @property
    def _unnamed_app_run_url(self) -> str:
        return next((f.evidence[0] for f in self.findings if f.id == APP_RUN_UNNAMED.id), "")

    @property
    def _has_gaps(self) -> bool:
        return bool(self.coverage and self.coverage.missing)


@dataclass
class FollowUpReport:
    """How each snapshot that the follow-up looked at stands."""

    snapshots: list[SnapshotReport] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        """The outcome that most needs a person."""
        outcomes = [each.outcome for each in self.snapshots] + [Outcome.FAILED] * len(self.errors)
        return min(outcomes, key=_MOST_URGENT_FIRST.index, default=Outcome.NOTHING_OWED)

    @property
    def headline(self) -> str:
        lines = [*self.errors, *(each.headline for each in self.snapshots)]
        return " ".join(lines) or "No snapshot needs attention."
