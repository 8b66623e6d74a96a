"""What the scheduled scan does about what it found. These tasks need Prefect's server."""

from dataclasses import replace
from datetime import timedelta

from reingest import disk
from reingest.git.history import committed_at
from reingest.host import Notice
from reingest.scan import follow_up
from reingest.scan.report import Incident, ScanReport
from reingest.services import Services
from tasks.runtime import deployments, pruning, recovery_runs
from tasks.runtime.deployments import deployment_of
from tasks.runtime.good_scans import scheduled_days
from tasks.runtime.notices import can_notify, send_unsent
from tasks.runtime.task import task

USUAL_DAYS = 90


@task
def prune_routine_runs(services: Services) -> None:
    """Deletes the old runs of the schedules, and warns if the disk is filling up all the same."""
    pruning.prune_routine_runs()
    if (free := disk.free_bytes(services.home)) < disk.LOW_BELOW:
        line = f"The disk of {services.home} has {free // disk.MEGABYTE} MB free."
        key = f"disk {services.pace.now().date()}"
        services.host.notify(Notice(key, "reingest is running out of disk space", (line,)))


@task
def prune_settled_runs(services: Services, found: ScanReport) -> None:
    """Deletes other old runs, except those about a merge that still needs attention."""
    # A shorter scan than the schedule's does not know of every open incident.
    if found.days >= scheduled_days(USUAL_DAYS):
        pruning.prune_other_runs(_unsettled(found))


@task
def resend_notices(services: Services) -> None:
    """Sends the notices that earlier runs could not, and tells of a block that has gone."""
    wanted = [] if "notify" in services.settings.problems() else services.settings.notify
    blocks = [block for block in wanted if can_notify(block)]
    send_unsent(blocks)
    for gone in sorted({*wanted} - {*blocks}):
        line = f"The setting notify names {gone}, which is no notification block."
        services.host.progress(line)
        services.host.notify(Notice(f"no block {gone}", "Notices are being lost", (line,)))


@task
def announce_findings(services: Services, found: ScanReport) -> None:
    """Tells the people on call of each new incident, and of results that will soon expire."""
    for notice in follow_up.notices(found, services.pace.now()):
        services.host.notify(notice)


@task
def start_recoveries(services: Services, found: ScanReport) -> dict[str, str]:
    """Starts a recovery for each incident that needs one. Returns how each stands, by merge."""
    recovery_runs.mark_zombies()
    if found.incidents:
        deployments.limit_recoveries(deployment_of("recover"))
    return {incident.merge: _follow_up(services, incident) for incident in found.incidents}


def _follow_up(services: Services, incident: Incident) -> str:
    runs = recovery_runs.history(incident.merge)
    if runs and runs[0].is_refusal and runs[0].facts is None:
        # Someone started that run by hand. What they refused is the incident as it is now.
        recovery_runs.label(runs[0].id, [recovery_runs.FACTS + incident.facts])
        runs[0] = replace(runs[0], facts=incident.facts)
    if reason := follow_up.reason_to_wait(incident, runs, services.pace.now()):
        return reason
    recovery_runs.start(deployment_of("recover").id, incident, after=runs[0].id if runs else None)
    services.host.progress(f"Started a recovery of {incident.name}", incident.url)
    return "started"


@task
def withdraw_stale_questions(services: Services, found: ScanReport) -> None:
    """Cancels the runs that wait for a yes to recover what has been published since."""
    unsettled = _unsettled(found)
    since = services.pace.now() - timedelta(days=found.days)
    for run in recovery_runs.suspended():
        # A run that a person started may know better than a scan, as with a wrong source.
        if recovery_runs.tagged(run, recovery_runs.FACTS):
            merge = services.mirror.history.find(recovery_runs.tagged(run, recovery_runs.MERGE)[0])
            if merge and committed_at(merge) >= since and str(merge.id) not in unsettled:
                recovery_runs.withdraw(run, "This merge no longer owes an ingest.")


def _unsettled(found: ScanReport) -> set[str]:
    return {each.merge for each in (*found.incidents, *found.unknown, *found.in_flight)}
