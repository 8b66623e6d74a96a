"""Starting the GPU jobs, once. A dispatch has no idempotency key, and its run shows up late."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta

from reingest.curves import snapshot_runs
from reingest.curves.snapshot_runs import Snapshot
from reingest.errors import Failure, UnknownOutcome
from reingest.findings import Halt, Outcome
from reingest.findings.snapshot import DISPATCH_UNCONFIRMED
from reingest.github.cancel import force_cancel
from reingest.http.replies import Forbidden
from reingest.services import Services
from reingest.upstream.snapshot_label import Label
from tasks.runtime.task import task

QUIET_PERIOD = timedelta(minutes=2)
RUN_APPEARS = timedelta(minutes=10)
CLOCK_SKEW = timedelta(hours=1)


@task
def check_permissions(services: Services, *, to_publish: bool) -> None:
    """Checks the token's permissions now, and not after hours of GPU time."""
    github = services.github
    if not github.can_write(github.user.login):
        raise Forbidden(f"{github.user.login} has no write access to {github.name}")
    github.require_permission("control runs")
    if to_publish:
        services.app.require_permission("dispatch events")


@task
def await_earlier_dispatch(services: Services, label: Label) -> None:
    """Waits for the run of a process that may have died just after its dispatch."""
    services.host.progress("Making sure that no other snapshot is just starting")
    for _ in services.pace.polls(QUIET_PERIOD):
        if _running(services, label):
            return


@task
def dispatch_sweep(services: Services, inputs: Mapping[str, str]) -> int | None:
    """Starts the GPU jobs, and returns the run's id if GitHub tells it.

    It is never repeated after a lost reply: a missed snapshot is cheaper than a second one.
    """
    settings, actions = services.settings, services.github.actions
    services.host.progress(f"Dispatching {settings.e2e_workflow}")
    with suppress(UnknownOutcome):
        return actions.dispatch_workflow(settings.e2e_workflow, settings.base_branch, inputs)
    services.host.progress("GitHub's reply was lost; looking for the run by its name")
    return None


@task
def find_sweep_run(services: Services, label: Label, run_id: int | None) -> Snapshot:
    """Waits until GitHub lists the run, which is where the next snapshot will look for it."""
    for _ in services.pace.polls(RUN_APPEARS):
        for snapshot in snapshot_runs.created_since(services, label.planned_at - CLOCK_SKEW):
            if snapshot.label == label and run_id in (None, snapshot.run.id):
                return snapshot
    finding = DISPATCH_UNCONFIRMED(
        "The sweep was dispatched, but GitHub lists no run for it.",
        [str(label), *([services.settings.run_url(run_id)] if run_id else [])],
    )
    raise Halt(Outcome.FAILED, finding)


@task
def cancel_if_duplicate(services: Services, ours: Snapshot) -> Snapshot:
    """Returns the snapshot that runs. If another machine's started first, ours is cancelled."""
    *later, first = _running(services, ours.label) or [ours]
    for double in (each.run for each in later if each.label == ours.label):
        services.host.progress(
            "Another snapshot started first, so ours is cancelled", double.html_url
        )
        if not force_cancel(services.github, double.id):
            raise Failure(
                f"{double.html_url} doubles another snapshot and has not ended; cancel it"
            )
    return first


def _running(services: Services, label: Label) -> list[Snapshot]:
    young = snapshot_runs.created_since(services, label.planned_at - CLOCK_SKEW)
    return [snapshot for snapshot in young if not snapshot.run.completed]
