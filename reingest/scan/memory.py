"""What the last scan found, so that a scan with nothing new reads only the runs of its problems."""

import hashlib
from datetime import datetime, timedelta
from itertools import islice

from pydantic import BaseModel

from reingest.curves import snapshot_runs
from reingest.curves.reading import DashboardUnreadable, read_dashboard
from reingest.findings import Outcome
from reingest.git.history import Commit
from reingest.github.commands import newest_comments
from reingest.merges.dismissals import may_decide
from reingest.scan.probes import Probe
from reingest.scan.report import Dismissed, MergeVerdict, ProvenPurge, WrongCurve
from reingest.services import Services
from reingest.upstream import recovery_workflow
from reingest.upstream.rules import detect

REMEMBERED_FOR = timedelta(hours=1)
NEWEST_RUNS = 99  # less than a page, so that the next page is never asked for


class Findings(BaseModel):
    """A scan's verdicts. All of them can be worked out again."""

    verdicts: dict[str, MergeVerdict]  # by the merge's SHA
    wrong_curves: list[WrongCurve] = []
    dismissed_curves: list[Dismissed] = []
    curves_unknown: str = ""
    withdrawals: list[ProvenPurge] = []
    curve_probes: list[Probe] = []


class _Memo(BaseModel):
    findings: Findings
    signals: str
    made_at: datetime


def read_signals(services: Services, main: Commit) -> str:
    """Returns a digest of the base branch, its newest runs and dismissals, and the app's state."""
    settings = services.settings
    rules = detect(main, settings)
    runs = [
        *islice(services.app.actions.runs(event="repository_dispatch"), NEWEST_RUNS),
        *islice(services.github.actions.runs(rules.publishing_workflow, event="push"), NEWEST_RUNS),
        *(each.run for each in snapshot_runs.newest(services, NEWEST_RUNS)),
    ]
    if rules.has_recovery_workflow:
        runs += islice(services.github.actions.runs(recovery_workflow.WORKFLOW_FILE), NEWEST_RUNS)
    states = [(run.id, run.run_attempt, run.completed) for run in runs]
    said = [(c.id, c.updated_at) for c in newest_comments(services.github) if may_decide(c)]
    return hashlib.sha256(
        repr((str(main.id), services.app.head(), states, said)).encode()
    ).hexdigest()


def recall(services: Services, days: int, signals: str) -> Findings | None:
    """Returns the last scan's findings, if they are recent and nothing has moved since."""
    stored = services.cache.get(_key(services, days))
    memo = _Memo.model_validate_json(stored) if stored else None
    if memo is None or memo.signals != signals or memo.findings.curves_unknown:
        return None
    if any(each.outcome != Outcome.WITHDRAWN for each in memo.findings.withdrawals):
        return None  # a purge is applied, or its PR updated, with no sign that a scan sees
    is_recent = timedelta() <= services.pace.now() - memo.made_at < REMEMBERED_FOR
    return memo.findings if is_recent and not _was_stale(services, memo.findings) else None


def _was_stale(services: Services, findings: Findings) -> bool:
    """Read the runs behind each problem again, since a stale response could explain any of them."""
    probes = [probe for verdict in findings.verdicts.values() for probe in verdict.probes]
    reading = read_dashboard(services)
    try:
        return any(probe.has_changed(reading) for probe in (*probes, *findings.curve_probes))
    except DashboardUnreadable:
        return True


def remember(services: Services, days: int, signals: str, findings: Findings) -> None:
    memo = _Memo(findings=findings, signals=signals, made_at=services.pace.now())
    services.cache.put(_key(services, days), memo.model_dump_json().encode())


def _key(services: Services, days: int) -> str:
    return f"scan 5 {days} {services.settings.model_dump_json()}"
