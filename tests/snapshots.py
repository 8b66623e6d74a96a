"""Snapshots at a `Desk`. Each call is a new process on a new machine."""

from flows.snapshot import follow_up, take_snapshot
from reingest.consent import Answer, Consent
from reingest.notices import notifying_of_failure
from reingest.sandbox.github.model import Event
from reingest.sandbox.upstream import e2e
from reingest.snapshot.request import SnapshotRequest

KEY = "qwen3.5-fp4-b200-sglang-mtp"
MTP_KEY = "qwen3.5-fp4-b300-sglang-mtp"
PILOT_JOBS = 16
DAY = 24 * 3600
ASK_APP = r"POST .*-app/dispatches$"


def snapshot(desk, accept=(), ask=lambda report: True, **request):
    desk.move_to_another_machine()

    def answer(report):
        return None if (given := ask(report)) is None else Answer(given)

    with desk.services() as services, notifying_of_failure(services, "The overview snapshot"):
        consent = Consent(accept=frozenset(accept), ask=answer)
        return take_snapshot(services, SnapshotRequest(**request), consent)


def followed_up(desk):
    desk.move_to_another_machine()
    with desk.services() as services:
        return [report.outcome for report in follow_up(services).snapshots]


def swept(desk, **request):
    """Starts a snapshot, and returns its run once that has ended."""
    report = snapshot(desk, **request)
    assert report.dispatched
    desk.world.settle()
    return desk.world.actions.runs[report.run]


def change_main(world, change):
    with world.offstage():
        world.merge(world.propose("Change the configs", change))


def dispatch_by_hand(world, inputs, by="maintainer"):
    with world.locked():
        return e2e.dispatch(world, Event("workflow_dispatch", by, world.store.main, payload=inputs))
