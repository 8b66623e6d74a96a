"""Compares reingest's gate forecast with the real `if:` conditions of run-sweep.yml."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations, product, takewhile

from reingest.sandbox.clock import START
from reingest.sandbox.conformance.runner.contexts import build_pull_request_context
from reingest.sandbox.conformance.runner.expressions import WorkflowError, to_string
from reingest.sandbox.conformance.runner.job import JobExecution, is_checkout
from reingest.sandbox.conformance.runner.scheduler import Scheduler
from reingest.sandbox.conformance.runner.workflow_file import JobResult, WorkflowFile
from reingest.sandbox.conformance.sweep import SETUP_JOB
from reingest.sandbox.github.model import OWNER, Account, PullRequest
from reingest.sandbox.wire import Json
from reingest.upstream import gate

CHANGELOG_JOB, REUSE_JOB, CANARY_JOB = "check-changelog", "reuse-sweep-gate", "canary-select"
FORECAST_JOBS = (CHANGELOG_JOB, REUSE_JOB, SETUP_JOB, CANARY_JOB)
SKIP_OUTPUT = "skip-pr-sweep"
LABEL_IN_CONDITION = re.compile(r"labels?(?:\.\*)?\.name\s*(?:[=!]=|,)\s*'([^']+)'")
UNWATCHED_LABEL = "documentation"
OTHER_ACTIONS = ("synchronize", "opened", "reopened", "ready_for_review")
PULL_REQUEST_STATES: tuple[dict[str, bool], ...] = (
    {},
    {"fork": True},
    {"draft": True},
    {"skip_sweep": True},
    {"changelog_valid": False},
    {"reuse_authorized": True},
    {"reuse_authorized": True, "source_valid": False},
)
TEMPLATE_PR = PullRequest(1, "Title", None, Account("author"), "branch", "0" * 40, START, START)


def list_events(workflow: WorkflowFile, forecast: gate.Workflow) -> list[gate.Event]:
    """Return every event, for each subset of the labels that `workflow` or `forecast` knows."""
    conditions = " ".join(str(workflow.jobs[job_id].get("if")) for job_id in FORECAST_JOBS)
    known_labels = {*LABEL_IN_CONDITION.findall(conditions)}
    labels = sorted(known_labels | forecast.sweep_labels | forecast.other_labels)
    events = []
    for size in range(len(labels) + 1):
        for subset in map(frozenset, combinations(labels, size)):
            triggers = [(action, "") for action in OTHER_ACTIONS]
            triggers += [("labeled" if name in subset else "unlabeled", name) for name in labels]
            triggers.append(("unlabeled", UNWATCHED_LABEL))
            for (action, label), state in product(triggers, PULL_REQUEST_STATES):
                events.append(gate.Event(action, label, subset, **state))
    return events


class GateComparison:
    def __init__(self, scheduler: Scheduler, workflow: WorkflowFile) -> None:
        if missing_jobs := set(FORECAST_JOBS) - workflow.jobs.keys():
            raise WorkflowError(f"{workflow.name} has no job {min(missing_jobs)}")
        self._scheduler, self._workflow = scheduler, workflow
        self._is_conflict = cache(self._execute_label_check)

    def compare_event(self, event: gate.Event, forecast: gate.Workflow) -> Iterator[str]:
        """Yield a description of `event` if `forecast` gives any job another result."""
        decision = gate.decide(event, forecast)
        predicted = (
            decision.check_changelog,
            decision.reuse_gate,
            *("success" if runs else "skipped" for runs in (decision.setup, decision.canary)),
        )
        results = self._evaluate_jobs(event)
        for job_id, predicted_result in zip(FORECAST_JOBS, predicted, strict=True):
            if results[job_id].result != predicted_result:
                difference = f"{results[job_id].result}, but {predicted_result} in the forecast"
                yield f"{job_id}: {difference}, for {_describe_event(event)}"
                return

    def _evaluate_jobs(self, event: gate.Event) -> dict[str, JobResult]:
        """Evaluate the real conditions. The result of a job that runs follows from `event`."""
        workflow = self._workflow
        results = dict.fromkeys(workflow.jobs, JobResult("skipped"))
        if not workflow.is_triggered("pull_request", event.action, self._list_changed_paths):
            return results
        contexts = _build_contexts(event)
        for job_id in FORECAST_JOBS:
            if workflow.should_run(job_id, workflow.build_job_scope(job_id, contexts, results)):
                results[job_id] = self._derive_result(job_id, event)
        return results

    def _list_changed_paths(self) -> list[str]:
        return [self._scheduler.state.mix.changelog]

    def _derive_result(self, job_id: str, event: gate.Event) -> JobResult:
        is_valid, skips_sweep = True, False
        if job_id == CHANGELOG_JOB:
            has_conflict = any(map(self._is_conflict, combinations(sorted(event.labels), 2)))
            is_valid, skips_sweep = event.changelog_valid and not has_conflict, event.skip_sweep
        elif job_id == REUSE_JOB:
            is_valid, skips_sweep = event.source_valid, event.reuse_authorized
        outputs = {SKIP_OUTPUT: to_string(skips_sweep)}
        return JobResult("success", outputs) if is_valid else JobResult("failure")

    def _execute_label_check(self, labels: tuple[str, str]) -> bool:
        """Whether the changelog job's steps before its checkout fail for a PR with `labels`."""
        job = self._workflow.jobs[CHANGELOG_JOB]
        steps = list(takewhile(lambda step: not is_checkout(step), job["steps"]))
        contexts = _build_contexts(gate.Event("synchronize", labels=frozenset(labels)))
        scheduler = self._scheduler
        execution = JobExecution(
            scheduler.state, scheduler.machine, job | {"steps": steps}, contexts
        )
        return execution.execute(self._workflow.document.get("env")).result == "failure"


def _build_contexts(event: gate.Event) -> Json:
    pr = replace(
        TEMPLATE_PR,
        draft=event.draft,
        owner="fork-owner" if event.fork else OWNER,
        labels=sorted(event.labels),
    )
    return {"github": build_pull_request_context(pr, event.action, event.label)}


def _describe_event(event: gate.Event) -> str:
    defaults = vars(gate.Event(""))
    fields = vars(event) | {"labels": ",".join(sorted(event.labels)) or defaults["labels"]}
    return " ".join(f"{name}={value}" for name, value in fields.items() if value != defaults[name])
