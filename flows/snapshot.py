"""The weekly snapshot. One flow starts its GPU jobs, and another publishes it hours later.

Nothing here waits for the jobs. While they run the outcome is `waiting`, and any later run, on any
machine, carries on from what GitHub shows.
"""

from collections.abc import Sequence
from contextlib import nullcontext

from reingest.consent import Consent
from reingest.errors import Failure
from reingest.findings import Outcome
from reingest.findings.catalog import accepted_ids
from reingest.notices import notify_of_failure
from reingest.services import Services
from reingest.snapshot.backoff import backing_off
from reingest.snapshot.choice import SnapshotChoice, refuse_overlap
from reingest.snapshot.question import question_of
from reingest.snapshot.report import FollowUpReport, SnapshotReport
from reingest.snapshot.request import SnapshotRequest
from tasks.ingest import dispatch_ingest
from tasks.runtime.approval import consent_of_run, is_scheduled
from tasks.runtime.recovery_runs import name_this_run
from tasks.runtime.session import flow_services, reporting_flow
from tasks.snapshot import (
    check_snapshot_curves,
    confirm_not_rerun,
    find_snapshot,
    list_recent_snapshots,
    plan_snapshot,
    preview_snapshot,
    prove_snapshot,
    read_batch,
    read_results,
    reporting,
    review_for_publishing,
)
from tasks.snapshot_launch import (
    await_earlier_dispatch,
    cancel_if_duplicate,
    check_permissions,
    dispatch_sweep,
    find_sweep_run,
)


@reporting_flow(name="snapshot")
def snapshot(
    config_keys: str = "",
    dry_run: bool = False,
    skip_ingest: bool = False,
    run: str = "",
    after: str = "",
    accept: Sequence[str] | None = (),
) -> SnapshotReport:
    """Start this week's snapshot, which spends GPU time, or carry on with it.

    Unless the schedule started it, it shows the preview and waits for a yes.

    Args:
        config_keys: Keys with spaces between them, in place of the setting snapshot_keys.
        dry_run: Say what would happen, and change nothing.
        skip_ingest: A smoke test: run every GPU job, and publish nothing.
        run: The URL or id of a snapshot to carry on with. None is started.
        after: The URL or id of this week's snapshot, to start another all the same.
        accept: The ids of findings to waive, for a snapshot that has ended.
    """
    request = SnapshotRequest(config_keys.strip(), run.strip(), after.strip(), dry_run, skip_ingest)
    consent = Consent(yes=is_scheduled(), accept=accepted_ids(accept))
    with flow_services("The overview snapshot") as services:
        settings = services.settings
        if consent.yes and not (settings.snapshot_schedule and settings.snapshot_max_jobs):
            services.host.progress("The weekly snapshot is switched off in the settings")
            return SnapshotReport(outcome=Outcome.NOTHING_OWED)
        report = take_snapshot(services, request, consent_of_run(services, question_of, consent))
        if report.run and not dry_run:
            name_this_run(services, f"snapshot {report.run}")
        return report


@reporting_flow(name="snapshot-follow-up")
def snapshot_follow_up() -> FollowUpReport:
    """Publish the snapshots whose GPU jobs have ended. It never starts one."""
    with flow_services("The snapshot's follow-up") as services:
        followed = follow_up(services)
        if runs := [str(each.run) for each in followed.snapshots if each.run]:
            name_this_run(services, f"follow up snapshot {', '.join(runs)}")
        return followed


def take_snapshot(services: Services, request: SnapshotRequest, consent: Consent) -> SnapshotReport:
    """Starts a snapshot unless the request means one that exists, and publishes it if it can."""
    if request.dry_run:
        return plan_snapshot(services, request, consent)
    with reporting(services) as report:
        choice = find_snapshot(services, request, waiving=bool(consent.accept))
        if choice.existing is None:
            preview_snapshot(services, request, choice, report)
            check_permissions(services, to_publish=not request.skip_ingest)
            consent.confirm(report)
            choice = start(services, request, choice, report, consent)
        publish(services, request, choice, report, consent)
    return report


def follow_up(services: Services) -> FollowUpReport:
    """Carries on with each snapshot that others began. It waives nothing and repeats no ingest."""
    followed = FollowUpReport()
    for found in list_recent_snapshots(services):
        request = SnapshotRequest(skip_ingest=found.label.smoke)
        try:
            with reporting(services) as report:
                choice = read_batch(services, found)
                publish(services, request, choice, report, Consent(), may_repeat=False)
            followed.snapshots.append(report)
        except Failure as failure:  # one snapshot's error must not hold up the others
            followed.errors.append(f"Run {found.run.id}: {failure}.")
            notify_of_failure(services, f"The follow-up of snapshot {found.run.id}", failure)
    return followed


def start(
    services: Services,
    request: SnapshotRequest,
    new: SnapshotChoice,
    report: SnapshotReport,
    consent: Consent,
) -> SnapshotChoice:
    """Starts the GPU jobs, once. Returns our snapshot, or another run's if that came first."""
    batch = new.batch
    with services.host.lock("snapshot"):
        await_earlier_dispatch(services, batch.label)
        latest = find_snapshot(services, request, waiving=bool(consent.accept))
        if latest.existing:
            return latest
        refuse_overlap(latest.others)
        run_id = dispatch_sweep(services, report.inputs)
        running = cancel_if_duplicate(services, find_sweep_run(services, batch.label, run_id))
    if running.label == batch.label:
        report.dispatched = True
        return SnapshotChoice(batch, running)
    rival = read_batch(services, running)
    if (rival.batch.keys, running.label.smoke) != (batch.keys, batch.label.smoke):
        refuse_overlap([running])
    return rival


def publish(
    services: Services,
    request: SnapshotRequest,
    choice: SnapshotChoice,
    report: SnapshotReport,
    consent: Consent,
    *,
    may_repeat: bool = True,
) -> None:
    """Has the app ingest a snapshot whose jobs have ended, and proves that the rows landed."""
    results = read_results(services, request, choice, report)
    if results is None:
        return
    with services.host.lock("snapshot ingest"):
        ingest = review_for_publishing(services, results, report, consent, may_repeat=may_repeat)
        if ingest is None:
            return
        if report.accepted:
            consent.confirm(report)
            # The curves may have moved while we waited for the answer.
            check_snapshot_curves(services, results, report, consent)
        confirm_not_rerun(services, results.run, report)
        with nullcontext() if may_repeat else backing_off(services, results.run):
            status = dispatch_ingest(services, ingest)
        prove_snapshot(services, status, results, report, Outcome.PUBLISHED)
