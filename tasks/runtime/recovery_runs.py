"""The runs of the recover flow, as Prefect remembers them. Their tags say what each was about."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.runtime import flow_run
from prefect.states import Cancelled, Crashed
from prefect.utilities.urls import url_for

from reingest.findings import blocking
from reingest.recovery.plan import Plan, RecoveryReport
from reingest.scan.follow_up import PastRun
from reingest.scan.report import Incident
from reingest.services import Services
from tasks.runtime.listing import every
from tasks.runtime.task import task

MERGE, PR, FACTS, STOP = "merge:", "pr:", "facts:", "stop:"
# A living run has a heartbeat every three minutes.
LONGEST_SILENCE = timedelta(minutes=10)


def pr_tag(number: int) -> str:
    return f"{PR}{number}"


def tags_for(merge: str, pr: int | None) -> list[str]:
    return [MERGE + merge[:10], *([pr_tag(pr)] if pr else [])]


def tagged(run: FlowRun, prefix: str) -> list[str]:
    return [tag.removeprefix(prefix) for tag in run.tags if tag.startswith(prefix)]


def label(run_id: UUID, tags: Iterable[str], name: str | None = None) -> None:
    with get_client(sync_client=True) as client:
        known = client.read_flow_run(run_id).tags
        client.update_flow_run(run_id, name=name, tags=sorted({*known, *tags}))


@task
def name_this_run(services: Services, name: str) -> None:
    """Gives this run a name, and no tag: a scan must not take it for a recovery."""
    label(UUID(flow_run.id), [], name)


@task
def tag_with_plan(services: Services, plan: Plan) -> None:
    """Names this run for its merge, and tags it so that a scan finds it."""
    label(UUID(flow_run.id), tags_for(plan.merge, plan.pr), f"recover {plan.name}")


@task
def tag_with_stops(services: Services, report: RecoveryReport) -> None:
    """Tags this run with what stopped it, which tells a scan whether to try again."""
    stops = blocking(report.findings, report.accepted)
    label(UUID(flow_run.id), [STOP + stop.id for stop in stops])


def history(merge: str) -> list[PastRun]:
    """Returns the runs that were about this merge, newest first."""
    return [_past(run) for run in about(merge)]


def about(merge: str) -> list[FlowRun]:
    return _runs(tags={"all_": tags_for(merge, None)})


def suspended() -> list[FlowRun]:
    return _runs(state={"type": {"any_": ["PAUSED"]}})


def start(deployment_id: UUID, incident: Incident, after: UUID | str | None) -> FlowRun:
    """Two scans that saw the same last run, or the same command, start one run between them."""
    with get_client(sync_client=True) as client:
        return client.create_flow_run_from_deployment(
            deployment_id,
            name=f"recover {incident.name}",
            parameters={"target": incident.target},
            tags=[*tags_for(incident.merge, incident.pr), FACTS + incident.facts],
            idempotency_key=f"{incident.merge} after {after}",
        )


def withdraw(run: FlowRun, reason: str) -> None:
    with get_client(sync_client=True) as client:
        client.set_flow_run_state(run.id, Cancelled(name="Not needed", message=reason))


def withdraw_double_questions() -> None:
    """Of the runs that ask about this run's merge, leaves only the newest waiting.

    Each run calls this once it is suspended, so the last of them sees all the others.
    """
    waiting = suspended()
    ours = [tagged(run, MERGE) for run in waiting if str(run.id) == flow_run.id]
    asking = [run for run in waiting if tagged(run, MERGE) in filter(None, ours)]
    for older in asking[1:]:
        withdraw(older, f"A newer run asks about this merge instead: {page_of(asking[0])}")


def page_of(run: FlowRun) -> str:
    """Returns the URL of the run in Prefect's UI."""
    return url_for("flow-run", obj_id=run.id) or ""


def mark_zombies(silence: timedelta = LONGEST_SILENCE) -> None:
    """A run whose machine died stays Running for good: Prefect does not look for those."""
    since = datetime.now(UTC) - silence
    for run in _runs(state={"type": {"any_": ["PENDING", "RUNNING"]}}):
        if run.state and run.state.timestamp < since and not has_heartbeat(run.id, since):
            with get_client(sync_client=True) as client:
                client.set_flow_run_state(run.id, Crashed(message="Its process has gone silent."))


def has_heartbeat(run_id: UUID, since: datetime) -> bool:
    heartbeats = {
        "occurred": {"since": since.isoformat()},
        "event": {"name": ["prefect.flow-run.heartbeat"]},
        "resource": {"id": [f"prefect.flow-run.{run_id}"]},
    }
    with get_client(sync_client=True) as client:
        found = client.request("POST", "/events/filter", json={"filter": heartbeats, "limit": 1})
    return bool(found.json()["events"])


def _runs(**criteria: Any) -> list[FlowRun]:
    recover = {"name": {"any_": ["recover"]}}
    found = every("flow_runs", flows=recover, flow_runs=criteria, sort="EXPECTED_START_TIME_DESC")
    return [FlowRun.model_validate(run) for run in found]


def _past(run: FlowRun) -> PastRun:
    assert run.state is not None
    # A `serve` that is stopped cancels its runs, and that is nobody's refusal.
    was_cut_off = run.state.is_cancelled() and "shutting down" in (run.state.message or "")
    name = (run.state.name or "").lower()
    return PastRun(
        id=run.id,
        state="crashed" if was_cut_off else "stopped" if name == "declined" else name,
        ended_at=run.state.timestamp if run.state.is_final() else None,
        facts=next(iter(tagged(run, FACTS)), None),
        stops=frozenset(tagged(run, STOP)),
    )
