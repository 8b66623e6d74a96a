"""Starts runs from workflow files on the sandbox's events, and schedules their jobs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from reingest.sandbox.conformance.runner.clock import RunnerClock
from reingest.sandbox.conformance.runner.contexts import build_github_context
from reingest.sandbox.conformance.runner.expressions import Scope, render_template
from reingest.sandbox.conformance.runner.job import JobExecution
from reingest.sandbox.conformance.runner.machine import Machine
from reingest.sandbox.conformance.runner.workflow_file import (
    JobResult,
    WorkflowFile,
    find_workflow,
)
from reingest.sandbox.github.model import (
    BOT,
    REPO,
    SCOPES,
    Account,
    Event,
    Token,
    not_found,
)
from reingest.sandbox.github.runs import Process, Run, Workflow
from reingest.sandbox.state import State
from reingest.sandbox.wire import Json

JOB_SECONDS = 10
# `github.token` can only read. Every secret is a token that can also dispatch to the app.
READ_GRANTS = {REPO: dict.fromkeys(SCOPES, "read")}
GITHUB_TOKEN = Token("sandbox-github-token", Account(BOT, "write"), READ_GRANTS)
SECRET_TOKEN = Token("sandbox-secret-token", Account("ingest-token", "write"))


@dataclass
class RunAttempt:
    """One attempt of a run."""

    scheduler: "Scheduler"
    run: Run
    workflow: WorkflowFile
    contexts: Json
    results: dict[str, JobResult]  # the latest of each job, also from earlier attempts

    def execute_all_jobs(self) -> Process:
        for job_id in self.workflow.jobs:
            yield from self.execute_job(job_id)

    def carry_over_job(self, job_id: str) -> None:
        """List `job_id` with its result of the previous attempt, as a partial re-run does."""
        actions, name = self.scheduler.state.actions, self.workflow.get_job_name(job_id)
        previous = next(job for job in reversed(self.run.all_jobs) if job.name == name)
        job = actions.begin_job(self.run, name)
        job.steps, job.log = previous.steps, previous.log
        actions.end_job(job, self.results[job_id].result)

    def execute_job(
        self, job_id: str, select_step: Callable[[Json], bool] = lambda step: True
    ) -> Process:
        """Evaluate the condition of `job_id`, and execute those of its steps that are selected."""
        scheduler, definition = self.scheduler, self.workflow.jobs[job_id]
        state, name = scheduler.state, self.workflow.get_job_name(job_id)
        scope = self.workflow.build_job_scope(job_id, self.contexts, self.results)
        job, result = state.actions.begin_job(self.run, name), JobResult("skipped")
        if self.workflow.should_run(job_id, scope):
            yield JOB_SECONDS
            selection = definition | {"steps": list(filter(select_step, definition["steps"]))}
            execution = JobExecution(state, scheduler.machine, selection, dict(scope.contexts))
            execute = partial(execution.execute, self.workflow.document.get("env"))
            result = yield from scheduler.clock.call_unlocked(execute)
            job.steps.update(execution.conclusions)
            job.log += [(state.now, log) for log in execution.logs]
        state.actions.end_job(job, result.result)
        self.results[job_id] = result


# Decides which jobs of an attempt are executed, as `RunAttempt.execute_all_jobs` does.
RunScript = Callable[[RunAttempt], Process]


@dataclass(frozen=True)
class Scheduler:
    state: State
    machine: Machine
    clock: RunnerClock
    scripts: Mapping[str, RunScript]  # by the file name of each workflow to execute

    def install(self) -> None:
        """Replace the sandbox's models of upstream's workflows with the files in `scripts`."""
        self.clock.state = self.state
        self.state.hub.tokens |= {token.secret: token for token in (GITHUB_TOKEN, SECRET_TOKEN)}
        self.state.listeners = [self._handle_event]
        self.state.dispatchable = {name: partial(self._dispatch, name) for name in self.scripts}

    def _handle_event(self, state: State, event: Event) -> None:
        if event.name not in ("push", "pull_request"):
            return
        store, github = state.store, build_github_context(state, event)
        base = event.before or store.merge_base(store.main, event.sha)
        list_changed_paths = partial(store.list_changed_paths, base, event.sha)
        for name in self.scripts:
            workflow = find_workflow(store, github["sha"], name)
            if workflow and workflow.is_triggered(event.name, event.action, list_changed_paths):
                self._start_run(workflow, event, github, {})

    def _dispatch(self, name: str, state: State, event: Event) -> Run:
        workflow = find_workflow(state.store, event.sha, name)
        if workflow is None:
            raise not_found()
        inputs = workflow.resolve_inputs(event.payload)
        return self._start_run(workflow, event, build_github_context(state, event), inputs)

    def _start_run(self, workflow: WorkflowFile, event: Event, github: Json, inputs: Json) -> Run:
        secret_names = re.findall(r"\bsecrets\.(\w+)", workflow.source)
        secrets = dict.fromkeys(secret_names, SECRET_TOKEN.secret)
        secrets["GITHUB_TOKEN"] = GITHUB_TOKEN.secret

        results: dict[str, JobResult] = {}

        def build_contexts(run: Run) -> Json:
            ids = {"run_id": str(run.id), "run_attempt": str(run.attempt)}
            run_context = github | ids | {"token": GITHUB_TOKEN.secret}
            return {"github": run_context, "inputs": inputs, "secrets": secrets, "vars": {}}

        def start_attempt(run: Run) -> Process:
            attempt = RunAttempt(self, run, workflow, build_contexts(run), results)
            return self.scripts[workflow.name](attempt)

        name = workflow.document.get("name", workflow.name)
        identity = Workflow(REPO, workflow.name, name)
        run = self.state.actions.start(identity, event, name, start_attempt)
        scope = Scope(build_contexts(run))
        run.title = render_template(workflow.document.get("run-name", name), scope)
        match workflow.document.get("concurrency"):
            case {"group": group, "cancel-in-progress": True}:
                run.concurrency_group = render_template(group, scope)
        return run
