"""What every flow needs: its services, and a final state that reads well.

    @reporting_flow(name="example")
    def example(pr: int) -> Report:
        with flow_services("The example") as services:
            return do_the_work(services, pr)

A deployment's run is configured by the blocks. A command hands its own configuration over in
memory, so that no token is ever a flow parameter.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import wraps
from typing import Any, ParamSpec, Protocol
from uuid import UUID

import httpx
from prefect import Flow, State, flow, get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.runtime import deployment, flow_run
from prefect.states import Cancelled, Completed, Failed

from blocks import configuration
from reingest.consent import Ask
from reingest.errors import BadInput, Failure
from reingest.findings import Halt, Outcome, blocking
from reingest.findings.approval import DECLINED
from reingest.findings.collectivex import REMOVAL_DECLINED
from reingest.host import Host, Notice
from reingest.notices import notifying_of_failure
from reingest.services import Services
from reingest.settings import credentials_from, settings_from
from reingest.text import one_line
from tasks.runtime.host import PrefectHost
from tasks.runtime.orphans import end_with_serve
from tasks.runtime.retries import state_name
from tasks.runtime.wording import in_field_names, run_name

P = ParamSpec("P")

SECONDS_TO_RECORD = 10
FLOW_VERSION = "reingest"  # marks our runs on a server that has other people's too


class FlowReport(Protocol):
    """Its `headline` or `findings`, where it has them, give the run's message."""

    @property
    def outcome(self) -> Outcome | str: ...


class FlowFailed(Failure):
    """Raised to a Python caller of a flow that ended as `failed` or `unverified`."""

    def __init__(self, message: str, report: FlowReport) -> None:
        super().__init__(message)
        self.report = report


@dataclass
class CliInvocation:
    """What a command and the flow that it runs in its own process pass to each other."""

    services: Services
    ask: Ask | None = None
    own_server: bool = False  # the server lives and dies with this process
    # Filled in by the flow:
    run_id: UUID | None = None
    host: PrefectHost | None = None
    ending: FlowReport | Failure | Halt | None = None


_cli_invocation: ContextVar[CliInvocation | None] = ContextVar("handover", default=None)


def cli_invocation() -> CliInvocation | None:
    """Returns the command that started this run, or None under a deployment."""
    return _cli_invocation.get()


@contextmanager
def flow_services(work: str) -> Iterator[Services]:
    """Yields the run's services. If a deployment's run fails, a notice says that `work` did."""
    if given := cli_invocation():
        theirs = given.services
        # A dead command's lease would outlive its server, while a file lock dies with it.
        given.host = PrefectHost(theirs.settings, theirs.host, local_locks=given.own_server)
        services = Services(
            theirs.settings,
            theirs.credentials,
            host=given.host,
            clock=theirs.pace.clock,
            home=theirs.home,
        )
    else:
        services = _stored_services()
    # At a terminal, the operator reads the error there.
    notice = nullcontext() if given else notifying_of_failure(services, work, flow_run.ui_url or "")
    with services, notice, _errors_in_field_names():
        yield services


@contextmanager
def _errors_in_field_names() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        if not cli_invocation():
            error.args = (in_field_names(str(error)),)
        raise


def _stored_services() -> Services:
    """Returns the services that the blocks describe. A bad value in them sends a notice."""
    stored = configuration.stored_values()
    settings = settings_from(stored, os.environ, {})
    host = PrefectHost(settings, Host())
    for name, problem in settings.problems().items():
        host.notify(_bad_value(name, problem))
    try:
        return Services(settings, credentials_from(stored, os.environ), host=host)
    except BadInput as error:
        host.notify(_bad_value("a setting or a token", str(error)))
        raise


def _bad_value(name: str, problem: str) -> Notice:
    key = f"bad value {problem} {datetime.now(UTC).date()}"
    return Notice(key, f"reingest cannot use {name}", (problem,))


def reporting_flow(**options: Any) -> Callable[[Callable[P, FlowReport]], Flow[P, State]]:
    """Prefect's `@flow`, for a function that returns a report."""

    def decorate(function: Callable[P, FlowReport]) -> Flow[P, State]:
        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> State:
            end_with_serve()
            if given := cli_invocation():
                given.run_id = UUID(flow_run.id)
            ending: FlowReport | Failure | Halt
            try:
                with _errors_in_field_names():
                    ending = function(*args, **kwargs)
            except (Failure, Halt) as error:
                ending = error
            if given:
                given.ending = ending
            return _final_state(ending)

        options.setdefault("flow_run_name", run_name)
        return flow(persist_result=False, version=FLOW_VERSION, **options)(run)

    return decorate


def run_with(given: CliInvocation, target: Flow[..., State], parameters: dict[str, Any]) -> Any:
    """Runs a flow in this process. Returns its report, or raises what it raised."""
    reset = _cli_invocation.set(given)
    try:
        state = target(**parameters, return_state=True)
    except httpx.HTTPError:  # Prefect's own; our requests raise a `Failure`
        away = "Prefect's server has stopped answering; run the same command again to carry on"
        given.ending = given.ending or Failure(away)
    finally:
        _cli_invocation.reset(reset)
        flush_logs_and_events()
        if given.own_server and given.host:
            _await_recording(given.run_id, given.host.tasks_run)
    if given.ending is None:
        state.result()  # raises: the flow has a bug
    if isinstance(given.ending, Exception):
        raise given.ending
    return given.ending


def _final_state(ending: FlowReport | Failure | Halt) -> State:
    """Names the state for the outcome. A Python caller gets the report, or a `Failure`."""
    if isinstance(ending, Failure):
        return Failed(message=one_line(str(ending)), data=ending)
    findings = getattr(ending, "findings", ())
    stops = " ".join(stop.message for stop in blocking(findings))
    message = one_line(getattr(ending, "headline", "") or stops) or None
    name = state_name(ending.outcome)
    if ending.outcome in (Outcome.FAILED, Outcome.UNVERIFIED):
        return Failed(name=name, message=message, data=FlowFailed(message or name, ending))
    if any(each.id in (DECLINED.id, REMOVAL_DECLINED.id) for each in findings):
        name = "Declined"
        if deployment.id or cli_invocation():  # to a Python caller, Prefect would raise for this
            return Cancelled(name=name, message=message, data=FlowFailed(name, ending))
    return Completed(name=name, message=message, data=ending)


def flush_logs_and_events() -> None:
    EventsWorker.drain_all()
    APILogWorker.drain_all()


def _await_recording(run_id: UUID | None, tasks: int) -> None:
    """The server records tasks in the background, so ours has to catch up before we exit."""
    finished = {
        "flow_run_id": {"any_": [str(run_id)]},
        "state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}},
    }
    deadline = time.monotonic() + SECONDS_TO_RECORD
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            recorded = client.request("POST", "/task_runs/count", json={"task_runs": finished})
            if recorded.json() >= tasks:
                return
            time.sleep(0.1)
