"""Small flows, and ways to look at what Prefect recorded of them."""

import time
from dataclasses import dataclass

from prefect.client.schemas.filters import FlowRunFilter, LogFilter
from prefect.client.schemas.sorting import FlowRunSort

from reingest.findings import Outcome
from tasks.runtime.session import flow_services, reporting_flow


@dataclass
class Report:
    outcome: Outcome = Outcome.RECOVERED
    findings: tuple = ()


def flow_of(work):
    @reporting_flow(name="probe")
    def probe():
        with flow_services("The probe") as services:
            return work(services) or Report()

    return probe


def eventually(look, seconds=20, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return seen


def last_run(client):
    return client.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=1)[0]


def logs(client):
    only = LogFilter(flow_run_id={"any_": [last_run(client).id]})
    return [log.message for log in client.read_logs(only)]


def tasks(client, expected):
    """The last run's tasks by name, once that many have ended."""
    only = FlowRunFilter(id={"any_": [last_run(client).id]})

    def ended():
        recorded = client.read_task_runs(flow_run_filter=only)  # some have no state yet
        found = [task for task in recorded if task.state and task.state.is_final()]
        return len(found) >= expected and {task.name: task for task in found}

    return eventually(ended)
