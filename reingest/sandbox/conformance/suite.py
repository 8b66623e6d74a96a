"""The conformance suite: the gate forecast, and each story with real and modelled workflows."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Literal

from reingest.clock import Clock
from reingest.git.history import committed_at
from reingest.preflight.forecast import detect_workflows
from reingest.sandbox.clock import VirtualClock
from reingest.sandbox.conformance.comparison import compare_runs
from reingest.sandbox.conformance.config_selection import ConfigSelector
from reingest.sandbox.conformance.gate_forecast import GateComparison, list_events
from reingest.sandbox.conformance.repair import (
    Recover,
    StoryResult,
    describe_error,
    describe_failed_steps,
    play_story,
)
from reingest.sandbox.conformance.revision import PUBLISHING_WORKFLOWS, SWEEP_WORKFLOW, Revision
from reingest.sandbox.conformance.runner.clock import RunnerClock
from reingest.sandbox.conformance.runner.machine import open_machine
from reingest.sandbox.conformance.runner.scheduler import RunAttempt, RunScript, Scheduler
from reingest.sandbox.conformance.stories import STORIES
from reingest.sandbox.conformance.sweep import execute_sweep
from reingest.sandbox.server import Sandbox
from reingest.sandbox.upstream import planner
from reingest.settings import Settings

GATE_CASE = "gate-forecast"
CASE_NAMES = (GATE_CASE, *(story.name for story in STORIES))
SWEEP_SECONDS = 60
MAX_ERRORS_IN_DETAIL = 6
SCRIPTS: dict[str, RunScript] = {
    SWEEP_WORKFLOW: execute_sweep,
    **dict.fromkeys(PUBLISHING_WORKFLOWS, RunAttempt.execute_all_jobs),
}


@dataclass(frozen=True)
class CaseResult:
    name: str
    outcome: Literal["passed", "failed"]
    detail: str

    @classmethod
    def from_errors(cls, name: str, errors: list[str], summary: str) -> "CaseResult":
        """The detail is `summary` if there are no `errors`."""
        if not errors:
            return cls(name, "passed", summary)
        lines = list(dict.fromkeys(errors))
        if omitted := lines[MAX_ERRORS_IN_DETAIL:]:
            lines[MAX_ERRORS_IN_DETAIL:] = [f"... and {len(omitted)} more"]
        return cls(name, "failed", "\n".join(lines))


def run_suite(revision: Revision, recover: Recover, names: Collection[str]) -> Iterator[CaseResult]:
    """Yield the results of the cases in `names`. A story also yields its model comparison."""
    start = committed_at(revision.commit) + timedelta(days=1)
    real_clock = RunnerClock(start)
    with (
        _open_sandbox(revision, real_clock) as real,
        _open_sandbox(revision, VirtualClock(start)) as model,
        open_machine(real.world) as machine,
    ):
        scheduler = Scheduler(real.world, machine, real_clock, SCRIPTS)
        scheduler.install()
        if GATE_CASE in names:
            yield _check_gate_forecast(revision, scheduler)
        selector = ConfigSelector(planner.configs_at(real.world.store, revision.sha))
        for story in STORIES:
            key = selector.select_key(*story.scenarios)  # the same key under any filter
            if story.name in names:
                play = partial(play_story, story=story, key=key, recover=recover)
                real_result = play(real)
                summary = f"recovered {key} by {story.route}"
                yield CaseResult.from_errors(story.name, real_result.errors, summary)
                yield _check_model(story.name, play(model), real_result)


@contextmanager
def _open_sandbox(revision: Revision, clock: Clock) -> Iterator[Sandbox]:
    with Sandbox.open(revision.import_into, clock) as sandbox:
        sandbox.world.sweep_seconds = SWEEP_SECONDS
        yield sandbox


def _check_gate_forecast(revision: Revision, scheduler: Scheduler) -> CaseResult:
    try:
        workflow = revision.read_workflow(SWEEP_WORKFLOW)
        [forecast] = detect_workflows(revision.commit, Settings())
        comparison, events = GateComparison(scheduler, workflow), list_events(workflow, forecast)
        errors = [text for event in events for text in comparison.compare_event(event, forecast)]
    except Exception as error:
        return CaseResult(GATE_CASE, "failed", describe_error(error))
    return CaseResult.from_errors(GATE_CASE, errors, f"{len(events)} events agree")


def _check_model(story_name: str, model: StoryResult, real: StoryResult) -> CaseResult:
    errors = [f"in the model: {error}" for error in model.errors]
    if differences := list(compare_runs(model.runs, real.runs)):
        errors += [*describe_failed_steps(real.runs), *differences]
    return CaseResult.from_errors(f"{story_name}/model", errors, f"{len(real.runs)} runs agree")
