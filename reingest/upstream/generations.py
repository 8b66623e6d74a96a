"""Upstream's two generations of publishing workflows, and how a loss looks in the run of each."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from reingest.github.models import PASSING, Job
from reingest.settings import Settings
from reingest.upstream.causes import Cause, Diagnosis
from reingest.upstream.jobs import gpu_jobs

ReadLog = Callable[[Job], str]  # without timestamps; empty where there is none

_TRIGGERS = ("trigger-ingest", "trigger-agentic-ingest")
_LOOKUP_REFUSALS = re.compile(
    "no successful|missing any of|reuse-incompatible|is not in PR #|is not completed"
    "|has conclusion|is not a pull_request run|has no benchmark, eval|multiple PRs"
    "|not marked as merged|Reusable source run|GitHub API"
)
_PLANNER_REFUSALS = re.compile(
    "Deletions are not allowed|No additions found|not found in master configs|append-only"
    r"|No config keys matched|still exist in head|ValidationError|yaml\."
)
_ERROR_LINE = re.compile(r"(?m)^(?:##\[error\]|::error::|error: |[\w.]*Error: ).*")
_CAUSE_BY_FAILED_STEP = {
    "Resolve reused sweep": Cause.PIN_REJECTED,
    "Extract changelog metadata": Cause.CHANGELOG_REJECTED,
    "Upload changelog artifact": Cause.METADATA_NOT_UPLOADED,
    "Trigger database ingest": Cause.DISPATCH_FAILED,
}


class WorkflowGeneration(ABC):
    """The workflow that a push to the base branch starts, and that publishes the merge."""

    name: str
    sweeps_on_push: bool  # whether a merge without a pin starts GPU jobs

    @abstractmethod
    def get_workflow_file(self, settings: Settings) -> str: ...

    @abstractmethod
    def diagnose_run(
        self,
        jobs: Sequence[Job],
        read_log: ReadLog,
        is_agentic: Callable[[], bool],
        known_pin_error: str = "",
    ) -> Diagnosis:
        """Return how far the completed run with `jobs` got toward dispatching its rows.

        `known_pin_error` says why the merge has no pin, if git shows that. It saves reading a log.
        """


class MergeIngest(WorkflowGeneration):
    name = "merge-ingest"
    sweeps_on_push = False

    def get_workflow_file(self, settings: Settings) -> str:
        return settings.merge_workflow

    def diagnose_run(
        self,
        jobs: Sequence[Job],
        read_log: ReadLog,
        is_agentic: Callable[[], bool],
        known_pin_error: str = "",
    ) -> Diagnosis:
        job = next((job for job in jobs if job.name == "ingest"), None)
        if job is None:
            return Diagnosis(Cause.MERGE_RUN_BROKE_OFF)
        if not _has_step(job, "Require sweep reuse", "failure"):
            return diagnose_publishing_steps(job, read_log(job))
        log = "" if known_pin_error else read_log(job)
        return Diagnosis(_why_no_reuse(log, is_agentic), job, known_pin_error or _first_error(log))


class PushSweep(WorkflowGeneration):
    name = "push-sweep"
    sweeps_on_push = True

    def get_workflow_file(self, settings: Settings) -> str:
        return settings.sweep_workflow

    def diagnose_run(
        self,
        jobs: Sequence[Job],
        read_log: ReadLog,
        is_agentic: Callable[[], bool],
        known_pin_error: str = "",
    ) -> Diagnosis:
        by_name = {job.name: job for job in jobs}
        setup = by_name.get("setup")
        if setup is None or setup.conclusion not in ("success", "failure"):
            return Diagnosis(Cause.MERGE_RUN_BROKE_OFF, setup)
        log = read_log(setup)
        if setup.conclusion == "failure":
            return Diagnosis(_why_setup_failed(log), setup, _first_error(log))
        swept = gpu_jobs(jobs)
        reused = not swept and _logged(log, "reuse-enabled") != "false"
        if not reused and not (swept and all(job.conclusion == "success" for job in swept)):
            return Diagnosis(_why_no_reuse(log, is_agentic), setup, _logged(log, "reuse-reason"))
        upload = by_name.get("upload-changelog-metadata")
        if upload is None or upload.conclusion != "success":
            return Diagnosis(
                Cause.METADATA_NOT_UPLOADED
                if upload and upload.conclusion == "failure"
                else Cause.MERGE_RUN_BROKE_OFF,
                upload,
            )
        triggers = [by_name[name] for name in _TRIGGERS if name in by_name]
        dispatched = any(job.conclusion == "success" for job in triggers)
        # In older trees a job relays the source's artifacts, and its failure skips the trigger.
        suspects = triggers if dispatched else [*triggers, *jobs]
        failed = next((job for job in suspects if job.conclusion not in PASSING), None)
        return Diagnosis(
            cause=None if dispatched else Cause.DISPATCH_FAILED,
            job=failed,
            error=_first_error(read_log(failed)) if failed else "",
            source_run=_resolved_source(log),
            swept_itself=not reused,
        )


MERGE_INGEST, PUSH_SWEEP = MergeIngest(), PushSweep()


def diagnose_publishing_steps(job: Job, log: str) -> Diagnosis:
    """Diagnose the steps that Merge Ingest and the recovery workflow have in common."""
    error, source_run = _first_error(log), _resolved_source(log)
    if _has_step(job, "Trigger database ingest", "success"):
        return Diagnosis(None, job, error, source_run)  # a video step may have failed since
    if _has_step(job, "Upload changelog artifact", "success"):
        return Diagnosis(Cause.DISPATCH_FAILED, job, error, source_run)
    failed_step = next((step.name for step in job.steps if step.conclusion == "failure"), "")
    return Diagnosis(_CAUSE_BY_FAILED_STEP.get(failed_step, Cause.MERGE_RUN_BROKE_OFF), job, error)


def _has_step(job: Job, name: str, conclusion: str) -> bool:
    return any((step.name, step.conclusion) == (name, conclusion) for step in job.steps)


def _why_no_reuse(log: str, is_agentic: Callable[[], bool]) -> Cause:
    if _logged(log, "reuse-reason") and not _logged(log, "reuse-source-pr-number"):
        return Cause.PR_NOT_FOUND
    return Cause.NO_PIN_AGENTIC if is_agentic() else Cause.NO_PIN


def _why_setup_failed(log: str) -> Cause:
    """One step runs both the planner and the lookup, so only the log tells which failed."""
    if any(map(_LOOKUP_REFUSALS.search, re.findall(r"(?m)^error: .*", log))):
        return Cause.PIN_REJECTED
    return (
        Cause.CHANGELOG_REJECTED
        if any(map(_PLANNER_REFUSALS.search, _ERROR_LINE.findall(log)))
        else Cause.MERGE_RUN_BROKE_OFF
    )


def _logged(log: str, key: str) -> str:
    """The last such line: a commit message, echoed earlier, could imitate it."""
    values = re.findall(rf'(?m)^ *"{key}": "(.*)",?\s*$', log)
    return str(values[-1]) if values else ""


def _resolved_source(log: str) -> int | None:
    run_id = _logged(log, "reuse-source-run-id")
    return int(run_id) if re.fullmatch("[0-9]{1,19}", run_id) else None


def _first_error(log: str) -> str:
    found = _ERROR_LINE.search(log)
    return re.sub(r"^(##\[error\]|::error::|error: )", "", found[0]).strip()[:300] if found else ""
