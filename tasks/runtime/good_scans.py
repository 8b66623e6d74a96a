"""What Prefect knows of the scans: the schedule's window, and the last one that was good."""

from datetime import datetime
from uuid import UUID

from prefect.client.schemas.objects import FlowRun
from prefect.runtime import flow_run

from reingest.services import Services
from tasks.runtime.deployments import deployed
from tasks.runtime.listing import every
from tasks.runtime.recovery_runs import label
from tasks.runtime.task import task

GOOD = "good-scan"


@task
def read_scheduled_days(services: Services, usual: int) -> int:
    """Reads how far back the scheduled scan looks."""
    return scheduled_days(usual)


def scheduled_days(usual: int) -> int:
    return int(
        max((each.parameters.get("days", usual) for each in deployed("scan")), default=usual)
    )


@task
def tag_as_good(services: Services) -> None:
    """Tags this run, so that `reingest status` finds it."""
    label(UUID(flow_run.id), [GOOD])


def last_good_scan() -> datetime | None:
    good = {"tags": {"all_": [GOOD]}, "state": {"type": {"any_": ["COMPLETED"]}}}
    scans = {"name": {"any_": ["scan"]}}
    found = every("flow_runs", 1, flows=scans, flow_runs=good, sort="END_TIME_DESC")
    return next((FlowRun.model_validate(run).end_time for run in found), None)
