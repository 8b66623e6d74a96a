"""Deletes our old runs with their logs and artifacts. Prefect's server drops old events itself."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from prefect import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound

from tasks.runtime import deployments
from tasks.runtime.listing import every
from tasks.runtime.recovery_runs import MERGE, tagged, tags_for
from tasks.runtime.session import FLOW_VERSION

ROUTINE_KEPT = timedelta(days=3)
OTHERS_KEPT = timedelta(days=100)  # longer than GitHub keeps what an incident needs
POLLING_FLOWS = ("scan", "collectivex", "snapshot-follow-up", "preflight-watch")
ENDED = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
MOST_AT_ONCE = 50  # what the server deletes in one request; a backlog goes over several scans


def prune_routine_runs() -> None:
    """Deletes the runs that a schedule started in order to look, once they are a few days old."""
    scheduled = {"all_": ["auto-scheduled"]}
    _delete(deployments.runs(POLLING_FLOWS, MOST_AT_ONCE, tags=scheduled, **_older(ROUTINE_KEPT)))


def prune_other_runs(open_merges: Collection[str]) -> None:
    """Deletes the other old runs. Those of these merges stay, as they say what must not start."""
    old = _older(OTHERS_KEPT)
    of_commands = every("flow_runs", flow_runs=old | {"flow_version": {"any_": [FLOW_VERSION]}})
    runs = {
        run.id: run for run in (*deployments.runs(**old), *map(FlowRun.model_validate, of_commands))
    }
    kept = {tags_for(merge, None)[0].removeprefix(MERGE) for merge in open_merges}
    _delete([run for run in runs.values() if kept.isdisjoint(tagged(run, MERGE))][:MOST_AT_ONCE])


def _older(age: timedelta) -> dict[str, Any]:
    before = {"before_": (datetime.now(UTC) - age).isoformat()}
    return {"state": ENDED, "expected_start_time": before}


def _delete(runs: list[FlowRun]) -> None:
    if not runs:
        return
    ids = {"any_": [str(run.id) for run in runs]}
    with get_client(sync_client=True) as client:
        for artifact in every("artifacts", artifacts={"flow_run_id": ids}):  # they would stay
            with suppress(ObjectNotFound):
                client.delete_artifact(artifact["id"])
        path: Any = "/flow_runs/bulk_delete"  # the client's list of routes lacks it
        client.request("POST", path, json={"flow_runs": {"id": ids}})
