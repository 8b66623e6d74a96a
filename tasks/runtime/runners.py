"""What starts the processes of the runs under `reingest serve`, and ends them with it."""

import asyncio
import os
import signal
from collections.abc import Sequence

from prefect import get_client
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.states import Crashed

from tasks.runtime import deployments
from tasks.runtime.orphans import PARENT_VARIABLE

SECONDS_BETWEEN_POLLS = 2


def runners_for(defined: Sequence[RunnerDeployment]) -> list[Runner]:
    """Deploys these. Recoveries get a runner of their own, so that no scan waits behind them."""
    recoveries, others = (
        Runner(name, SECONDS_BETWEEN_POLLS, prefetch_seconds=0, limit=most, pause_on_shutdown=False)
        for name, most in (("recoveries", deployments.MOST_RECOVERIES), ("reingest", None))
    )
    for deployment in defined:
        (recoveries if deployment.flow_name == "recover" else others).add_deployment(deployment)
    return [recoveries, others]


def mark_cut_off() -> None:
    """Ends the runs that a killed `serve` left as running, so that they are picked up at once."""
    with get_client(sync_client=True) as client:
        for run in deployments.runs(state={"type": {"any_": ["PENDING", "RUNNING"]}}):
            message = "It ended with the `reingest serve` that started it."
            client.set_flow_run_state(run.id, Crashed(message=message), force=True)


def run_until_stopped(runners: Sequence[Runner]) -> None:
    def stop(*_: object) -> None:
        for runner in runners:
            runner.handle_sigterm()

    async def run() -> None:
        async with asyncio.TaskGroup() as group:
            for runner in runners:
                group.create_task(runner.start())
            await asyncio.sleep(0)  # each has now set a handler that would stop only itself
            signal.signal(signal.SIGTERM, stop)

    os.environ[PARENT_VARIABLE] = str(os.getpid())
    asyncio.run(run())
