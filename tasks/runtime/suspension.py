"""Suspending a run with a message. Prefect's own `suspend_flow_run` takes none."""

from collections.abc import Callable
from typing import Any

from prefect import get_client
from prefect._flow_run_suspension import mark_flow_run_suspension_requested
from prefect.exceptions import Abort, Pause
from prefect.input import RunInput, keyset_from_paused_state
from prefect.input.actions import read_flow_run_input
from prefect.runtime import flow_run
from prefect.states import Suspended
from prefect.utilities.engine import propose_state_sync

from reingest.errors import Failure


def suspend_for(form: type[RunInput], key: str, message: str, then: Callable[[], None]) -> Any:
    """Returns the filled-in form if the question of this key has been answered.

    Otherwise it suspends the run, calls `then`, and ends the process.
    """
    waiting: Any = Suspended(pause_key=key, message=message)
    keys = waiting.state_details.run_input_keyset = keyset_from_paused_state(waiting)
    try:
        with get_client(sync_client=True) as client:
            state = propose_state_sync(client, waiting, flow_run_id=flow_run.id)
    except Abort as refusal:
        raise Failure(f"the run cannot wait for an answer: {refusal}") from None
    if state.is_running():  # the server suspends a run only once for each key
        return form.load(keys)
    if not state.is_paused():
        raise Failure(f"the run cannot wait for an answer, as it is {state.name}")
    form.save(keys)
    then()
    mark_flow_run_suspension_requested(flow_run.id, state)
    raise Pause(state=state)


def answer_given(key: str) -> Any:
    """Returns the fields of the form if this run's question of that key has been answered."""
    return read_flow_run_input(keyset_from_paused_state(Suspended(pause_key=key))["response"])
