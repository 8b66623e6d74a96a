"""Whether a request means a snapshot that exists, or a new one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from reingest.curves import snapshot_runs
from reingest.curves.snapshot_runs import Snapshot
from reingest.findings import Halt, Outcome
from reingest.findings.snapshot import ANOTHER_SNAPSHOT, COMMIT_NOT_MERGED
from reingest.git.history import Commit
from reingest.services import Services
from reingest.snapshot.batch import Batch, refuse_unusable, usable
from reingest.snapshot.commands import follow_command
from reingest.snapshot.request import SnapshotRequest
from reingest.upstream.matrix.configs import MasterConfigs

SATURDAY = 5
STILL_FRESH = timedelta(hours=12)


@dataclass(frozen=True)
class SnapshotChoice:
    batch: Batch
    existing: Snapshot | None = None
    others: Sequence[Snapshot] = ()  # that a new one must not overlap


def choose(
    services: Services, request: SnapshotRequest, *, waiving: bool = False
) -> SnapshotChoice:
    """Finds the snapshot that the request means, or else plans a new one.

    Someone who is `waiving` a finding means the snapshot that had it, however old that is.
    """
    if request.run:
        return carry_on(services, snapshot_runs.named(services, request.run))
    after = snapshot_runs.named(services, request.after).run.id if request.after else 0
    known = snapshot_runs.recent(services) + snapshot_runs.old_but_running(services)
    main, now = services.mirror.fetch_base(), services.pace.now()
    candidates = [
        SnapshotChoice(batch, snapshot)
        # A duplicate that was cancelled must not hide the run that it gave way to.
        for snapshot in sorted(known, key=lambda each: each.run.conclusion == "cancelled")
        if snapshot.run.id > after and snapshot.label.smoke == request.skip_ingest
        if (waiving or _is_current(snapshot, now)) and (batch := _batch(services, snapshot, main))
    ]
    wanted = wanted_keys(services, request)
    for choice in candidates:
        # A key of the settings may have been retired, or added, since that snapshot began.
        if choice.batch.keys == (sorted(request.keys) or usable(wanted, choice.batch.configs)):
            return choice
    if waiving and candidates and not request.keys:
        return candidates[0]
    refuse_unusable(request.keys, MasterConfigs.at(main))
    return SnapshotChoice(Batch.of_keys(wanted, main, now, smoke=request.skip_ingest), others=known)


def wanted_keys(services: Services, request: SnapshotRequest) -> list[str]:
    return request.keys or services.settings.snapshot_keys


def carry_on(services: Services, snapshot: Snapshot) -> SnapshotChoice:
    """Chooses a snapshot that exists. It stops if its commit is not on the base branch."""
    if batch := _batch(services, snapshot, services.mirror.fetch_base()):
        return SnapshotChoice(batch, snapshot)
    message = (
        f"Run {snapshot.run.id} names a commit that is not on {services.settings.base_branch}."
    )
    raise Halt(Outcome.STOPPED, COMMIT_NOT_MERGED(message, [snapshot.run.html_url]))


def refuse_overlap(snapshots: Iterable[Snapshot]) -> None:
    """Raises `Halt` if one of the snapshots is still running."""
    if running := [snapshot for snapshot in snapshots if not snapshot.run.completed]:
        first = running[0]
        command = follow_command(first.run.id, smoke=first.label.smoke)
        finding = ANOTHER_SNAPSHOT(
            f"Another snapshot, run {first.run.id}, has not ended.",
            [snapshot.run.html_url for snapshot in running],
            remedy=f"Run this again once it has. `{command}` follows it.",
        )
        raise Halt(Outcome.WAITING, finding)


def _batch(services: Services, snapshot: Snapshot, main: Commit) -> Batch | None:
    return Batch.of_label(snapshot.label, services.mirror.history, main)


def _is_current(snapshot: Snapshot, now: datetime) -> bool:
    """Whether the snapshot is running, has just ended, or began since last Saturday."""
    run, today = snapshot.run, now.astimezone(UTC).date()
    saturday = today - timedelta(days=(today.weekday() - SATURDAY) % 7)
    is_fresh = run.conclusion != "cancelled" and now - run.updated_at < STILL_FRESH
    return not run.completed or run.created_at.date() >= saturday or is_fresh
