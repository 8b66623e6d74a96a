"""Compares the runs of the sandbox's model with those of the real workflows, for one story.

Whatever the model has must exist in the real run too. The real run may have further jobs, steps
and JSON keys: reingest is tested against the model, so it does not depend on those.
"""

from collections.abc import Iterator

from reingest.sandbox.conformance.revision import SWEEP_WORKFLOW, WORKFLOWS
from reingest.sandbox.conformance.sweep import METADATA_JOB, SETUP_JOB
from reingest.sandbox.github.model import APP_REPO
from reingest.sandbox.github.runs import Artifact, Job, Run
from reingest.sandbox.upstream import run_sweep, videos

# The other jobs and artifacts of a sweep are simulated in both runs.
EXECUTED_SWEEP_JOBS = (*run_sweep.GATES, "video-reuse-check", SETUP_JOB, METADATA_JOB)
UPLOADED_SWEEP_ARTIFACTS = ("changelog-metadata", videos.MANIFEST)


def compare_runs(model_runs: list[Run], real_runs: list[Run]) -> Iterator[str]:
    """Yield each difference between `model_runs` and `real_runs`."""
    for file in WORKFLOWS:
        model, real = (_filter_runs(runs, file) for runs in (model_runs, real_runs))
        yield from _compare_values(f"number of runs of {file}", len(model), len(real))
        for model_run, real_run in zip(model, real, strict=False):
            yield from (f"{file}: {text}" for text in _compare_run(model_run, real_run))
    model_events, real_events = _list_app_events(model_runs), _list_app_events(real_runs)
    yield from _compare_values("events sent to the app", model_events, real_events)


def _compare_run(model: Run, real: Run) -> Iterator[str]:
    yield from _compare_values("conclusion", model.conclusion, real.conclusion)
    real_jobs = {job.name: job for job in real.jobs}
    for job in model.jobs:
        if model.workflow.file == SWEEP_WORKFLOW and job.name not in EXECUTED_SWEEP_JOBS:
            continue
        if job.name in real_jobs:
            yield from _compare_job(job, real_jobs[job.name])
        else:
            yield f"the model's job '{job.name}' does not exist"
    model_artifacts, real_artifacts = _index_artifacts(model), _index_artifacts(real)
    yield from _compare_values("artifacts", sorted(model_artifacts), sorted(real_artifacts))
    for name in sorted(model_artifacts.keys() & real_artifacts.keys()):
        if keys := _list_keys(model_artifacts[name]) - _list_keys(real_artifacts[name]):
            yield f"artifact {name} lacks the model's {', '.join(sorted(keys))}"


def _compare_job(model: Job, real: Job) -> Iterator[str]:
    yield from _compare_values(f"job '{model.name}'", model.conclusion, real.conclusion)
    if model.conclusion == "skipped" or real.conclusion == "skipped":
        return
    for name, conclusion in model.steps.items():
        if name in real.steps:
            yield from _compare_values(f"step '{name}'", conclusion, real.steps[name])
        else:
            yield f"the model's step '{name}' does not exist in job '{real.name}'"
    model_order = [name for name in model.steps if name in real.steps]
    real_order = [name for name in real.steps if name in model.steps]
    for model_name, real_name in zip(model_order, real_order, strict=True):
        if model_name != real_name:
            yield f"step '{real_name}' precedes '{model_name}', but follows it in the model"
            break


def _compare_values(subject: str, model: object, real: object) -> Iterator[str]:
    if model != real:
        yield f"{subject}: {real}, but {model} in the model"


def _filter_runs(runs: list[Run], file: str) -> list[Run]:
    return [run for run in runs if run.workflow.file == file]


def _index_artifacts(run: Run) -> dict[str, Artifact]:
    return {
        artifact.name: artifact
        for artifact in run.artifacts
        if run.workflow.file != SWEEP_WORKFLOW or artifact.name in UPLOADED_SWEEP_ARTIFACTS
    }


def _list_keys(artifact: Artifact) -> set[str]:
    """Return each file's name, and `name:key` for the top-level keys of each JSON object."""
    objects = {name: value for name, value in artifact.files.items() if isinstance(value, dict)}
    return {*artifact.files, *(f"{name}:{key}" for name in objects for key in objects[name])}


def _list_app_events(runs: list[Run]) -> list[tuple[str, dict[str, object]]]:
    """Return each event's type and payload. Names replace the ids, which differ by sandbox."""
    names: dict[str, str] = {}
    for run in runs:
        ordinal = _filter_runs(runs, run.workflow.file).index(run) + 1
        names[str(run.id)] = run_name = f"{run.workflow.file} run {ordinal}"
        names |= {str(upload.id): f"{upload.name} of {run_name}" for upload in run.artifacts}
    events = [run.event for run in runs if run.workflow.repo == APP_REPO]
    return [
        (event.action, {key: _replace_id(value, names) for key, value in event.payload.items()})
        for event in events
    ]


def _replace_id(value: object, names: dict[str, str]) -> object:
    return names.get(value, value) if isinstance(value, str) else value
