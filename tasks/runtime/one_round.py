"""One round of the deployments, run in this process, for `reingest serve --once`."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import cast
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import Pause
from prefect.flow_engine import run_flow

from reingest.cache import DiskCache
from reingest.findings import Outcome
from tasks.runtime import deployments, recovery_runs
from tasks.runtime.round_notices import remembering_notices
from tasks.runtime.runners import mark_cut_off
from tasks.runtime.session import flush_logs_and_events

STARTS_GPU_JOBS = "snapshot"
ROUTINE = ["auto-scheduled"]  # such runs are deleted after a few days
UNANSWERED = "It needs a yes. The next round asks again."


@dataclass(frozen=True)
class FlowOutcome:
    flow: str
    run: str  # the run's name, which says what it was about
    outcome: str
    message: str


def run_round(home: Path) -> Iterator[FlowOutcome]:
    """Runs each scheduled flow but the snapshot, then each recovery that is due."""
    defined = deployments.defined()
    ids = [cast(UUID, each.apply()) for each in defined]
    mark_cut_off()
    with ExitStack() as stack:
        stack.callback(flush_logs_and_events)
        stack.callback(_withdraw_questions)
        stack.enter_context(remembering_notices(DiskCache(home / "cache")))
        for deployment, id in zip(defined, ids, strict=True):
            if deployment.schedules and deployment.flow_name != STARTS_GPU_JOBS:
                with get_client(sync_client=True) as client:
                    run = client.create_flow_run_from_deployment(
                        id, name=deployment.flow_name, tags=ROUTINE
                    )
                yield _carry_out(run)
        for run in deployments.runs(["recover"], state={"type": {"any_": ["SCHEDULED"]}}):
            yield _carry_out(run)


def _withdraw_questions() -> None:
    """Ends the suspended recoveries, since no server will be there to take an answer."""
    for run in recovery_runs.suspended():
        recovery_runs.withdraw(run, UNANSWERED)


def _carry_out(run: FlowRun) -> FlowOutcome:
    assert run.deployment_id is not None
    with get_client(sync_client=True) as client:
        flow = resolve_name(client.read_deployment(run.deployment_id).entrypoint or "")
    with suppress(Pause):
        run_flow(flow, run, run.parameters, return_type="state")
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(run.id)
    assert run.state is not None
    if run.state.is_paused():
        return FlowOutcome(flow.name, run.name, Outcome.WAITING, UNANSWERED)
    outcome = (run.state.name or "").lower().replace(" ", "-")
    return FlowOutcome(flow.name, run.name, outcome, run.state.message or "")
