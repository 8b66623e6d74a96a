"""What an unattended scan does about an incident, given the runs that it has had."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from uuid import UUID

from reingest.deadlines import reminder_due, stamp, time_left
from reingest.findings.catalog import may_pass
from reingest.findings.recovery import GPU_JOBS_STARTED
from reingest.host import Notice
from reingest.scan.report import Incident, ScanReport
from reingest.text import count

FIRST_PAUSE = {
    "crashed": timedelta(minutes=5),
    "failed": timedelta(minutes=10),
    "stopped": timedelta(minutes=30),
    "unverified": timedelta(hours=1),
    "waiting": timedelta(hours=4),  # a review is news at once; this is for what a scan cannot see
}
LONGEST_PAUSE = timedelta(days=1)
WARN_OF_LEAVING = timedelta(days=3)


@dataclass(frozen=True)
class PastRun:
    id: UUID
    state: str
    ended_at: datetime | None
    facts: str | None = None  # the incident's, when a scan started it
    stops: frozenset[str] = frozenset()

    @property
    def is_refusal(self) -> bool:
        """Running again on the same facts would only repeat a question or a stop."""
        is_passing = bool(self.stops) and all(map(may_pass, self.stops))
        return self.state == "cancelled" or (self.state == "stopped" and not is_passing)


def reason_to_wait(incident: Incident, runs: Sequence[PastRun], now: datetime) -> str:
    """Empty if a run should start now. `runs` are newest first."""
    if active := next((run for run in runs if run.ended_at is None), None):
        return "awaits approval" if active.state == "suspended" else "under way"
    if incident.state == "superseded":
        return "not needed"
    if incident.state == "claimed":
        return f"left to PR {incident.recovery_pr}"
    if not runs:
        return ""
    last = runs[0]
    if GPU_JOBS_STARTED.id in last.stops:  # never again unattended, whatever has changed
        return "started GPU jobs: recover it by hand"
    # Against all runs: a decline closes our PR, which brings earlier facts back.
    is_news = all(run.facts != incident.facts for run in runs)
    if last.state == "not needed" or (is_news and last.state != "unverified"):
        return ""
    ending = "declined" if "declined" in last.stops else last.state
    if last.is_refusal or last.state not in FIRST_PAUSE:
        return ending
    due = _next_try(runs)
    return "" if now >= due else f"{ending}: again at {due:%b %d %H:%M} UTC"


def _next_try(runs: Sequence[PastRun]) -> datetime:
    """The pause doubles while runs end alike. A first crash is picked up at once."""
    last = runs[0]
    assert last.ended_at is not None
    repeats = len(list(takewhile(lambda run: run.state == last.state, runs[1:10])))
    if last.state == "crashed" and not repeats:
        return last.ended_at
    return last.ended_at + min(FIRST_PAUSE[last.state] * (1 << repeats), LONGEST_PAUSE)


def notices(survey: ScanReport, now: datetime) -> list[Notice]:
    found = []
    for incident in survey.open_incidents:
        found += _of_incident(incident, now)
    if survey.unknown:
        subject = f"The scan could not tell about {count(len(survey.unknown), 'merge')}"
        reasons = tuple(f"{merge.name}: {merge.reason}" for merge in survey.unknown)
        found.append(Notice(f"unknown {now.date()}", subject, reasons))
    return found


def _of_incident(incident: Incident, now: datetime) -> list[Notice]:
    """Returns the news of the loss, and the reminder that is due."""
    name, links, expiry = incident.name, ((incident.name, incident.url),), incident.expires_at
    lines = (incident.title, f"{incident.cause}: {incident.summary}", *time_left(expiry, now))
    if incident.state == "no-source":
        subject = f"{name} lost its ingest, and its results are gone"
        return [Notice(f"gone {incident.merge}", subject, (*lines, incident.remedy), links)]
    found = [Notice(f"found {incident.merge}", f"{name} lost its ingest", lines, links)]
    if expiry and (reminder := reminder_due(expiry, now)):
        subject = f"The results of {name} expire on {expiry:%b %d at %H:%M} UTC"
        lines = (*lines, "After that, only a new sweep can restore them.")
        found.append(
            Notice(f"expiring {incident.merge} {expiry} {reminder}", subject, lines, links)
        )
    return found


def leaving_notices(survey: ScanReport, now: datetime) -> list[Notice]:
    """Returns a last notice of each open incident that is about to leave the scan's window."""
    found = []
    for incident in survey.open_incidents:
        leaves_at = incident.leaves_scan(survey.days)
        if leaves_at and leaves_at - now < WARN_OF_LEAVING:
            subject = f"{incident.name} is still not recovered, and will soon be out of sight"
            lines = (
                incident.title,
                f"The scan looks back {count(survey.days, 'day')}, so it lists this merge only "
                f"until {stamp(leaves_at)}.",
                *time_left(incident.expires_at, now),
                incident.remedy or f"Run: reingest recover {incident.pr or incident.merge}",
            )
            links = ((incident.name, incident.url),)
            found.append(Notice(f"leaving {incident.merge}", subject, lines, links))
    return found
