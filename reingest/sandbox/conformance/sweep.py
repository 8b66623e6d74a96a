"""run-sweep.yml: its real gate jobs and planner, with simulated GPU jobs."""

import json
from collections.abc import Iterator

from reingest.sandbox.conformance.runner.expressions import WorkflowError
from reingest.sandbox.conformance.runner.job import is_checkout
from reingest.sandbox.conformance.runner.scheduler import RunAttempt
from reingest.sandbox.conformance.runner.workflow_file import JobResult, WorkflowFile
from reingest.sandbox.conformance.video_bundle import build_video_bundle
from reingest.sandbox.github.runs import Process
from reingest.sandbox.upstream.gpu import GpuJobs
from reingest.sandbox.upstream.planner import FIXED, Plan
from reingest.sandbox.wire import Json

SETUP_JOB, METADATA_JOB = "setup", "upload-changelog-metadata"
PLANNER_STEP_ID, MATRIX_OUTPUT = "setup", "search-space-config"


def list_gate_jobs(workflow: WorkflowFile) -> list[str]:
    """Return the ids of the jobs that do not depend on the setup job, in execution order."""
    for job_id in (SETUP_JOB, METADATA_JOB):
        if job_id not in workflow.jobs:
            raise WorkflowError(f"{workflow.name} has no job {job_id}")
    return [
        job_id
        for job_id, job in workflow.jobs.items()
        if SETUP_JOB not in {job_id, *workflow.ancestors[job_id]} and "steps" in job
    ]


def execute_sweep(attempt: RunAttempt) -> Process:
    """Execute the gate jobs, the planner and the metadata upload, and no other job or step.

    A later attempt is a re-run of the GPU jobs, and of the jobs that need them.
    """
    workflow = attempt.workflow
    if attempt.run.attempt == 1:
        attempt.results |= dict.fromkeys(workflow.jobs, JobResult("skipped"))
        for job_id in list_gate_jobs(workflow):
            yield from attempt.execute_job(job_id)
        yield from attempt.execute_job(SETUP_JOB, _is_planning_step)
    else:
        for job_id in (*list_gate_jobs(workflow), SETUP_JOB):
            attempt.carry_over_job(job_id)
    if (setup := attempt.results[SETUP_JOB]).result == "success":
        if not setup.outputs.get(MATRIX_OUTPUT):
            raise WorkflowError(f"job {SETUP_JOB} did not set the output {MATRIX_OUTPUT}")
        yield from _simulate_gpu_jobs(attempt, json.loads(setup.outputs[MATRIX_OUTPUT]))
        yield from attempt.execute_job(METADATA_JOB)
    attempt.scheduler.state.actions.skip(attempt.run, *map(workflow.get_job_name, workflow.jobs))


def _is_planning_step(step: Json) -> bool:
    """The setup job's other steps, such as the security scan, call external services."""
    return is_checkout(step) or step.get("id") == PLANNER_STEP_ID


def _simulate_gpu_jobs(attempt: RunAttempt, matrix: Json) -> Process:
    """Upload synthetic results for the single-node rows of `matrix`, the planner's output."""
    state, run = attempt.scheduler.state, attempt.run
    buckets = dict(matrix["single_node"])
    for row in buckets.pop("video", []):
        job = state.actions.begin_job(run, f"video / {row['exp-name']}", on_gpu=True)
        state.ledger.gpu_jobs_started += 1
        state.actions.upload(run, *build_video_bundle(run, row))
        state.actions.end_job(job, "success")
    points = list(_convert_rows(*buckets.values()))
    evals = list(_convert_rows(matrix["evals"], matrix["agentic_evals"]))
    jobs = GpuJobs(state, run, Plan(matrix["changelog_metadata"]["entries"], points, evals))
    yield from jobs.measure("the conditions of the setup job hold")
    yield from jobs.collect()


def _convert_rows(*row_lists: list[Json]) -> Iterator[Json]:
    """Convert matrix rows to the points of the sandbox's planner."""
    for rows in row_lists:
        yield from (row | {"scenario": row.get("scenario-type", FIXED)} for row in rows)
