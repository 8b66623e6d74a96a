"""What waits for whom. The status issue and `reingest status` are views of this one report.

It is made from GitHub alone and holds no time left, so it changes only when a fact does.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from statistics import median

from pydantic import BaseModel

from reingest.deadlines import duration
from reingest.github.markers import read_markers
from reingest.github.merge_policy import review_verdicts
from reingest.github.models import PullRequest
from reingest.scan.recovery_times import recovery_times
from reingest.scan.report import Dismissed, Incident, ProvenPurge, ScanReport, Undecided, WrongCurve
from reingest.services import Services
from reingest.text import count

LISTED_AFTER_LEAVING = timedelta(days=30)


class OpenIncident(Incident):
    awaits: str
    next_step: str
    leaves_at: datetime | None


class Sighting(BaseModel):
    """An open incident, as the issue's marker keeps it for when the scan no longer sees it."""

    pr: int | None
    merge: str
    leaves_at: datetime

    @property
    def name(self) -> str:
        return f"PR {self.pr}" if self.pr else f"commit {self.merge[:10]}"


class StatusReport(BaseModel):
    days: int
    incidents: list[OpenIncident]
    wrong_curves: list[WrongCurve]
    unverified_withdrawals: list[ProvenPurge]
    dismissed: list[Dismissed]
    unknown: list[Undecided]
    curves_unknown: str
    left_the_scan: list[Sighting]
    recoveries: int
    median_seconds_to_recover: float | None
    issue_url: str = ""

    @property
    def headline(self) -> str:
        counts = [
            count(len(self.incidents), "incident"),
            "the curves are unknown"
            if self.curves_unknown
            else count(len(self.wrong_curves), "wrong curve"),
            *([f"{len(self.unknown)} unknown"] if self.unknown else []),
        ]
        if self.unverified_withdrawals:
            counts.append(count(len(self.unverified_withdrawals), "unverified withdrawal"))
        return f"In the last {count(self.days, 'day')}: {', '.join(counts)}"

    @property
    def lists(self) -> dict[str, list[str]]:
        """Returns the parts that are plain lines in every view, by their title."""
        curves = [f"The curves: {self.curves_unknown}"] if self.curves_unknown else []
        return {
            "Unverified withdrawals": [
                f"Run {each.run}: {each.summary}" for each in self.unverified_withdrawals
            ],
            "Could not tell": curves + [f"{each.name}: {each.reason}" for each in self.unknown],
            "Left the scan while still open": [
                f"{each.name}, on {each.leaves_at:%Y-%m-%d}. "
                f"To see how it stands: reingest plan {each.pr or each.merge}"
                for each in self.left_the_scan
            ],
            "Dismissed": [f"{each.name}, by {each.by}: {each.reason}" for each in self.dismissed],
        }

    @property
    def time_to_recover(self) -> str:
        if self.median_seconds_to_recover is None:
            return "Median time to recover: no recovery yet"
        span = duration(timedelta(seconds=self.median_seconds_to_recover))
        over = count(self.recoveries, "recovery", "recoveries")
        return f"Median time to recover: {span}, over {over}"


def make_status(services: Services, found: ScanReport, seen: list[Sighting]) -> StatusReport:
    """Adds to a scan who is awaited, and which of the incidents `seen` have slipped out of it."""
    listed = services.github.pulls.newest_first("open", base=services.settings.base_branch)
    pulls = {pull.number: pull for pull in listed}
    in_sight = {each.merge for each in (*found.incidents, *found.unknown)}
    now, times = services.pace.now(), recovery_times(services, found.days)
    return StatusReport(
        days=found.days,
        incidents=[_with_wait(services, each, found.days, pulls) for each in found.open_incidents],
        wrong_curves=found.wrong_curves,
        unverified_withdrawals=found.unverified_withdrawals,
        dismissed=found.dismissed,
        unknown=found.unknown,
        curves_unknown=found.curves_unknown,
        left_the_scan=[
            each
            for each in seen
            if each.merge not in in_sight and now - LISTED_AFTER_LEAVING < each.leaves_at <= now
        ],
        recoveries=len(times),
        median_seconds_to_recover=median(t.total_seconds() for t in times) if times else None,
    )


def _with_wait(
    services: Services, incident: Incident, days: int, pulls: Mapping[int, PullRequest]
) -> OpenIncident:
    awaits, step = _wait(services, incident, pulls.get(incident.recovery_pr or 0))
    return OpenIncident(
        **dict(incident), awaits=awaits, next_step=step, leaves_at=incident.leaves_scan(days)
    )


def _wait(services: Services, incident: Incident, pull: PullRequest | None) -> tuple[str, str]:
    """Returns who is awaited, and what they have to do."""
    recover = f"reingest recover {incident.pr or incident.merge}"
    if incident.state == "no-source":
        return "a maintainer, for a new sweep", incident.remedy
    if incident.state == "claimed":
        return (pull and pull.author) or "its author", f"Finish PR {incident.recovery_pr}"
    if incident.state != "recovering":
        return "a maintainer, for a decision", recover
    if pull and _needs_review(services, pull):
        people = [each["login"] for each in pull.requested_reviewers or ()]
        teams = [f"team {each['slug']}" for each in pull.requested_teams or ()]
        return ", ".join(people + teams) or "a maintainer", f"Review PR {pull.number}"
    return "reingest", f"It is under way{f' in PR {pull.number}' if pull else ''}"


def _needs_review(services: Services, pull: PullRequest) -> bool:
    """Whether the recovery has asked for people, and still lacks their approval."""
    if not read_markers(services.github, pull.number, "waiting"):
        return False
    is_approved = set(review_verdicts(services.github, pull.number).values()) == {"APPROVED"}
    return not is_approved or bool(pull.requested_reviewers or pull.requested_teams)
