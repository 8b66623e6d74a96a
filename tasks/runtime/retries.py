"""Running a task under Prefect, which retries it after a passing fault."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from prefect import State, Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import TaskRun
from prefect.context import TaskRunContext
from prefect.states import Completed

from reingest.errors import Failure, TryLater
from reingest.findings import Halt, Outcome
from reingest.text import one_line

T = TypeVar("T")

RETRY_DELAYS = (10, 30, 90)


def run_as_task(name: str, work: Callable[[], T], patience: float) -> T:
    """Arguments and result stay in a closure, where Prefect can neither walk nor store them."""
    results: list[T] = []
    halts: list[Halt] = []

    def attempt() -> State | None:
        try:
            results.append(work())
        except Halt as halt:
            halts.append(halt)
            return Completed(name=state_name(halt.outcome), message=one_line(str(halt)))
        return None

    # Only the outermost task retries, or the tries would multiply.
    _task(name, patience, outermost=TaskRunContext.get() is None)(attempt)
    if halts:
        raise halts[0]
    return results[0]


def state_name(outcome: Outcome | str) -> str:
    return outcome.replace("-", " ").capitalize()


@cache
def _task(name: str, patience: float, *, outermost: bool) -> Task[..., Any]:
    def call(attempt: Callable[[], State | None]) -> State | None:
        return attempt()

    def may_pass(task: Task[..., Any], run: TaskRun, state: State) -> bool:
        return outermost and isinstance(state.data, TryLater)

    return Task(
        call,
        name=name,
        task_run_name=name.replace("{", "{{").replace("}", "}}"),
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=[delay * patience for delay in RETRY_DELAYS],
        retry_condition_fn=may_pass,
    )


def _is_worth_reading(record: logging.LogRecord) -> bool:
    """A failure's message is in the last line of its run, and a traceback would add nothing. Nor
    would a line for each task that went well, among which the progress would be lost."""
    is_failure = record.exc_info and isinstance(record.exc_info[1], Failure)
    said = str(record.msg)
    is_told_by_the_flow = "Task run encountered an exception BadInput:" in said
    return not (is_failure or is_told_by_the_flow or said == "Finished in state Completed()")


for _logger in ("prefect.task_runs", "prefect.flow_runs", "prefect.engine"):
    logging.getLogger(_logger).addFilter(_is_worth_reading)
