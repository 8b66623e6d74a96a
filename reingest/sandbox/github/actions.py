"""GitHub Actions: drives workflows along the timeline, and cancels and re-runs them."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count
from typing import Any

from reingest.sandbox.github.model import DEFAULT_BRANCH, Event, Refusal
from reingest.sandbox.github.runs import RETENTION, Artifact, Job, Process, Run, Workflow
from reingest.sandbox.timeline import Timeline

APPEARS_AFTER = 3
CANCELS_AFTER = 5
RERUN_WINDOW = timedelta(days=30)


class Cancelled(Exception):
    """Thrown into a workflow, which may catch it to run its `always()` jobs."""


class StepFailed(Exception):
    """The message goes to the job's log."""

    def __init__(self, message: str, is_annotation: bool = False) -> None:
        super().__init__(message)
        self.log_line = f"##[error]{message}" if is_annotation else f"error: {message}"


class JobTimeoutError(Exception):
    """The job's timeout expires during a step. GitHub reports the step and the job as cancelled."""


@dataclass(frozen=True)
class Step:
    name: str
    action: Callable[[], str | None] = lambda: None  # returns what it prints
    when: Callable[[], object] = lambda: True
    always: bool = False


class Actions:
    def __init__(self, timeline: Timeline, breaks: Callable[[str], bool]) -> None:
        self.timeline, self._breaks = timeline, breaks
        self.runs: dict[int, Run] = {}  # oldest first
        self.jobs: dict[int, Job] = {}
        self.artifacts: dict[int, Artifact] = {}
        self._active: list[Run] = []
        self.run_ids = count(30_000_000_001, 1_013)
        self._ids = count(80_000_000_001)

    def start(
        self,
        workflow: Workflow,
        event: Event,
        title: str,
        script: Callable[[Run], Process],
        delay: float = 0,
    ) -> Run:
        """The run is returned at once, but the API shows it only a moment later."""
        at = self.timeline.later(APPEARS_AFTER + delay)
        pr = event.pr if event.name == "pull_request" else None
        branch = pr.branch if pr else DEFAULT_BRANCH[workflow.repo]
        run_id = next(self.run_ids)
        run = Run(run_id, workflow, event, title, branch, script, at, at, at, event.actor)
        self.timeline.after(APPEARS_AFTER + delay, lambda: self._begin(run))
        return run

    def runs_at(self, sha: str) -> list[Run]:
        return [run for run in self.runs.values() if run.event.sha == sha]

    def cancel(self, run: Run, force: bool = False) -> None:
        if run.status == "completed":
            raise Refusal(409, "Cannot cancel a workflow run that is completed.")
        if run.stuck:
            raise Refusal(409, "Cannot cancel a workflow run that has not been queued yet.")
        self.timeline.after(CANCELS_AFTER, lambda: self._interrupt(run, force))

    def rerun(self, run: Run, by: str, failed_only: bool = False, partial: bool = False) -> None:
        """Start the next attempt. Unless `failed_only` or `partial`, it deletes the artifacts."""
        if run.status != "completed":
            raise Refusal(403, "This workflow is already running")
        if failed_only and run.conclusion == "success":
            raise Refusal(403, "This workflow run cannot be retried")
        if self.timeline.now - run.created_at > RERUN_WINDOW:
            raise Refusal(403, "Unable to retry this workflow run because it is over a month old")
        while run.artifacts and not (failed_only or partial):
            del self.artifacts[run.artifacts.pop().id]
        run.earlier_attempts.append(replace(run))
        run.attempt += 1
        run.status, run.conclusion, run.cancelled = "queued", None, False
        run.triggered_by = by
        run.started_at = run.updated_at = self.timeline.now
        self._begin(run)

    def delete(self, run: Run) -> None:
        if run.status != "completed":
            raise Refusal(403, "Could not delete the workflow run")
        del self.runs[run.id]
        while run.artifacts:
            del self.artifacts[run.artifacts.pop().id]
        for job in run.all_jobs:
            del self.jobs[job.id]

    def job(
        self, run: Run, name: str, seconds: float, steps: Sequence[Step]
    ) -> Generator[float, None, bool]:
        """Run the steps in turn, and tell whether all went well."""
        job = self.begin_job(run, name)
        job.steps = dict.fromkeys(step.name for step in steps)
        passed = True
        for step in steps:
            yield seconds / len(steps)
            if (passed or step.always) and step.when():
                passed &= self._step(job, step)
            else:
                job.steps[step.name] = "skipped"
        has_timed_out = "cancelled" in job.steps.values()
        self.end_job(job, "cancelled" if has_timed_out else "success" if passed else "failure")
        return passed

    def begin_job(self, run: Run, name: str, on_gpu: bool = False) -> Job:
        job = Job(next(self._ids), run, name, run.attempt, self.timeline.now, on_gpu)
        run.all_jobs.append(job)
        self.jobs[job.id] = job
        return job

    def end_job(self, job: Job, conclusion: str) -> None:
        job.conclusion, job.completed_at = conclusion, self.timeline.now
        job.steps = {name: result or "skipped" for name, result in job.steps.items()}

    def skip(self, run: Run, *names: str) -> None:
        """Show these jobs as skipped, unless the run has them already."""
        shown = [job.name for job in run.jobs]
        for name in names:
            if not any(job.startswith(name) for job in shown):
                self.end_job(self.begin_job(run, name), "skipped")

    def upload(self, run: Run, name: str, files: dict[str, Any], bulk: int = 0) -> Artifact:
        expiry = run.created_at + RETENTION
        artifact = Artifact(
            next(self._ids), run, name, files, self.timeline.now, expiry, bulk, run.attempt
        )
        run.artifacts.append(artifact)
        self.artifacts[artifact.id] = artifact
        return artifact

    def _step(self, job: Job, step: Step) -> bool:
        try:
            if self._breaks(step.name):
                raise StepFailed("The request to the server timed out")
            printed, conclusion = step.action() or "", "success"
        except StepFailed as error:
            printed = f"{error.log_line}\n##[error]Process completed with exit code 1."
            conclusion = "failure"
        except JobTimeoutError:
            printed, conclusion = "##[error]The operation was canceled.", "cancelled"
        job.log.append((self.timeline.now, f"##[group]Run {step.name}\n##[endgroup]\n{printed}"))
        job.steps[step.name] = conclusion
        return conclusion == "success"

    def _begin(self, run: Run) -> None:
        for other in list(self._active):
            if run.concurrency_group and other.concurrency_group == run.concurrency_group:
                self._interrupt(other, force=False)
        self.runs[run.id] = run
        if run.stuck:
            return
        self._active.append(run)
        run.process = run.script(run)
        self._wake_later(run, 2)

    def _wake_later(self, run: Run, seconds: float) -> None:
        state = (run.process, run.cancelled)

        def wake() -> None:
            if state == (run.process, run.cancelled):
                self._resume(run)

        self.timeline.after(seconds, wake)

    def _resume(self, run: Run, cancelling: bool = False) -> None:
        assert run.process is not None
        if run.status == "queued":
            run.status, run.updated_at = "in_progress", self.timeline.now
        try:
            seconds = run.process.throw(Cancelled()) if cancelling else next(run.process)
        except (StopIteration, Cancelled):
            self._finish(run)
        else:
            self._wake_later(run, seconds)

    def _interrupt(self, run: Run, force: bool) -> None:
        if run.process is None or (run.cancelled and not force):
            return
        run.cancelled = True
        for job in run.jobs:
            if job.conclusion is None:
                self.end_job(job, "cancelled")
        if force:
            self._finish(run)
        else:
            self._resume(run, cancelling=True)

    def _finish(self, run: Run) -> None:
        results = {"cancelled"} if run.cancelled else {job.conclusion for job in run.jobs}
        worst_first = ("cancelled", "failure", "success")
        run.conclusion = next((result for result in worst_first if result in results), "skipped")
        run.status, run.updated_at, run.process = "completed", self.timeline.now, None
        self._active.remove(run)
