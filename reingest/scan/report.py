"""What a scan says about a merge."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, computed_field

from reingest.findings import Finding, Outcome
from reingest.merges.dismissals import Decision
from reingest.scan.probes import Probe
from reingest.text import count

State = Literal[
    "lost",  # and can be recovered, as far as a scan can tell
    "no-source",  # lost, with no unexpired results
    "unverified",  # ingested, with rows missing
    "recovering",  # by us
    "claimed",  # someone else has a recovery PR open
    "superseded",  # lost, but newer results are due wherever it lacks rows
]
Problem = Literal["points-hidden", "older-on-show", "reverted-on-show", "stray-on-show"]


class Dismissed(BaseModel):
    """A loss or a wrong curve that a person has said to leave alone."""

    pr: int | None
    by: str
    reason: str
    url: str  # of the comment that says so
    name: str  # of the PR, the commit or the run

    @classmethod
    def of(cls, name: str, pr: int | None, decision: Decision) -> "Dismissed":
        said = decision.comment
        return cls(pr=pr, by=said.author, reason=decision.reason, url=said.html_url, name=name)


class MergeVerdict(BaseModel):
    """Of one merge. What it holds for an incident is as in `Incident`."""

    state: State | Literal["healthy", "nothing-owed", "in-flight", "unknown"]
    pr: int | None = None
    cause: str = ""
    expires_at: datetime | None = None
    facts: str = ""
    reason: str = ""  # why it is in flight, or unknown
    dismissed: Dismissed | None = None  # why it owes nothing, although it is lost
    probes: list[Probe] = []

    @property
    def is_passing(self) -> bool:
        """Whether it can end with no sign that a scan sees: by a deadline, or by a comment."""
        return self.state in ("in-flight", "recovering", "unknown")


class _AboutMerge(BaseModel):
    pr: int | None
    merge: str
    title: str
    url: str

    @property
    def name(self) -> str:
        return f"PR {self.pr}" if self.pr else f"commit {self.merge[:10]}"


class Incident(_AboutMerge):
    cause: str
    summary: str
    state: State
    expires_at: datetime | None
    recovery_pr: int | None = None
    facts: str = ""  # changes when there is reason to try again, such as a new review
    merged_at: datetime | None = None
    remedy: str = ""  # the way to sweep anew, once its results are gone

    def leaves_scan(self, days: int) -> datetime | None:
        """Returns when a scan of so many days will no longer list it."""
        return self.merged_at and self.merged_at + timedelta(days=days)

    @property
    def target(self) -> str:
        return f"#{self.pr}" if self.pr else self.merge


class Undecided(_AboutMerge):
    reason: str


class WrongCurve(BaseModel):
    problem: Problem
    curve: str
    run: int
    """The run on show that is wrong there."""
    pr: int | None = None
    """The PR that this run was made for."""
    keys: list[str] = []
    """The config keys whose points are hidden."""
    remedy: str

    @property
    def summary(self) -> str:
        whose = f"run {self.run}" + (f" of PR {self.pr}" if self.pr else "")
        return {
            "points-hidden": f"{whose} hides points of {', '.join(self.keys)}",
            "older-on-show": f"{whose} is shown in place of newer results",
            "reverted-on-show": f"{whose} is shown, although that PR was reverted",
            "stray-on-show": f"{whose} is shown, and no merge or snapshot accounts for it",
        }[self.problem]


class ProvenPurge(BaseModel):
    """A purge PR, held to its forecast."""

    run: int
    purge_pr: int
    url: str
    outcome: Outcome  # withdrawn, waiting or unverified; stopped if it is open, and out of date
    findings: list[Finding] = []

    @property
    def summary(self) -> str:
        said = " ".join(finding.message for finding in self.findings)
        return said or f"Run {self.run} is off the dashboard, and its curves match the forecast."


class ScanReport(BaseModel):
    days: int
    merges: int = 0
    healthy: int = 0
    nothing_owed: int = 0
    in_flight: list[Undecided] = []
    unknown: list[Undecided] = []
    incidents: list[Incident] = []
    dismissed: list[Dismissed] = []
    wrong_curves: list[WrongCurve] = []
    curves_unknown: str = ""  # why the curves could not be judged
    withdrawals: list[ProvenPurge] = []

    @property
    def unverified_withdrawals(self) -> list[ProvenPurge]:
        return [each for each in self.withdrawals if each.outcome == Outcome.UNVERIFIED]

    @property
    def open_incidents(self) -> list[Incident]:
        """The incidents that ask something of a person."""
        return [incident for incident in self.incidents if incident.state != "superseded"]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> Literal["incidents", "wrong-curves", "unknown", "healthy"]:
        if self.open_incidents or self.wrong_curves or self.unverified_withdrawals:
            return "incidents" if self.open_incidents else "wrong-curves"
        return "unknown" if self.unknown or self.curves_unknown else "healthy"

    @property
    def headline(self) -> str:
        superseded = len(self.incidents) - len(self.open_incidents)
        curves = count(len(self.wrong_curves), "wrong curve")
        return (
            f"{count(self.merges, 'merge')} in {count(self.days, 'day')}: "
            f"{count(len(self.open_incidents), 'incident')}, {superseded} superseded, "
            f"{len(self.unknown)} unknown, {len(self.in_flight)} in flight, "
            f"{self.healthy} published, {self.nothing_owed} owe nothing; "
            f"{'the curves are unknown' if self.curves_unknown else curves}"
            f"{f'; {len(self.dismissed)} dismissed' if self.dismissed else ''}"
        )
