"""The deployments of `prefect.yaml`, which Prefect's own `serve` does not read."""

from collections.abc import Collection, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import yaml
from prefect import get_client
from prefect.client.schemas.filters import FlowFilter, FlowFilterName
from prefect.client.schemas.objects import ConcurrencyLimitConfig, FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Schedule
from prefect.types.entrypoint import EntrypointType

from reingest.errors import Failure
from tasks.runtime.listing import every

MOST_RECOVERIES = 4  # at once. Each is a process of over 100 MB, and their PRs take turns anyway


def definition_file() -> Path:
    """In this package when it is installed; at the top of a checkout."""
    packaged = Path(__file__).with_name("prefect.yaml")
    return packaged if packaged.exists() else packaged.parents[2] / packaged.name


def defined() -> list[RunnerDeployment]:
    return [_without_pool(**entry) for entry in _entries()]


def _entries() -> Any:
    return yaml.safe_load(definition_file().read_bytes())["deployments"]


def _without_pool(
    entrypoint: str,
    work_pool: object,
    schedules: Sequence[dict[str, Any]] = (),
    concurrency_limit: Any = None,
    **options: Any,
) -> RunnerDeployment:
    if isinstance(concurrency_limit, dict):
        concurrency_limit = ConcurrencyLimitConfig(**concurrency_limit)
    deployment: RunnerDeployment = resolve_name(entrypoint).to_deployment(
        schedules=[Schedule(**schedule) for schedule in schedules],
        concurrency_limit=concurrency_limit,
        entrypoint_type=EntrypointType.MODULE_PATH,
        **options,
    )
    return deployment


def deployed(flow: str) -> list[DeploymentResponse]:
    with get_client(sync_client=True) as client:
        return client.read_deployments(flow_filter=FlowFilter(name=FlowFilterName(any_=[flow])))


def deployment_of(flow: str) -> DeploymentResponse:
    if found := deployed(flow):
        return found[0]
    raise Failure(f"the flow {flow} has no deployment; run `reingest serve` or `prefect deploy`")


def runs(flows: Collection[str] = (), most: int | None = None, **criteria: Any) -> list[FlowRun]:
    """Returns the runs of our deployments, oldest first. The server may have other people's too."""
    entrypoints = {entry["entrypoint"] for entry in _entries()}
    found = every("deployments", flows={"name": {"any_": list(flows)}} if flows else None)
    if not (ours := [each["id"] for each in found if each["entrypoint"] in entrypoints]):
        return []
    criteria["deployment_id"] = {"any_": ours}
    listed = every("flow_runs", most, flow_runs=criteria, sort="EXPECTED_START_TIME_ASC")
    return [FlowRun.model_validate(run) for run in listed]


def limit_recoveries(recover: DeploymentResponse) -> None:
    """Gives the workers' queue of recoveries a limit, unless someone has set one."""
    if recover.work_queue_id is None or recover.work_queue_name != "recoveries":
        return
    with get_client(sync_client=True) as client:
        queue = {"id": recover.work_queue_id}
        found = client.request("GET", "/work_queues/{id}", path_params=queue)
        if found.json()["concurrency_limit"] is None:
            limit = {"concurrency_limit": MOST_RECOVERIES}
            client.request("PATCH", "/work_queues/{id}", path_params=queue, json=limit)
