"""A parsed workflow file: its triggers, its inputs and its job graph."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from graphlib import TopologicalSorter

import yaml

from reingest.sandbox.conformance.runner.expressions import (
    Scope,
    WorkflowError,
    evaluate_condition,
)
from reingest.sandbox.github.model import MAIN, Refusal
from reingest.sandbox.github.store import Store
from reingest.sandbox.wire import Json

WORKFLOW_DIRECTORY = ".github/workflows"
DEFAULT_PULL_REQUEST_TYPES = ("opened", "synchronize", "reopened")


@dataclass(frozen=True)
class JobResult:
    result: str  # success, failure or skipped
    outputs: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class WorkflowFile:
    name: str
    source: str
    document: Json

    @cached_property
    def jobs(self) -> dict[str, Json]:
        """The jobs by id, each after the jobs that it needs."""
        jobs = self.document["jobs"]
        graph = {job_id: _to_list(job.get("needs")) for job_id, job in jobs.items()}
        return {job_id: jobs[job_id] for job_id in TopologicalSorter(graph).static_order()}

    @cached_property
    def ancestors(self) -> dict[str, set[str]]:
        """The ids of the jobs that each job needs, directly or transitively."""
        ancestors: dict[str, set[str]] = {}
        for job_id, job in self.jobs.items():
            needs = _to_list(job.get("needs"))
            ancestors[job_id] = set(needs).union(*(ancestors[parent] for parent in needs))
        return ancestors

    @cached_property
    def triggers(self) -> dict[str, Json]:
        triggers = self.document.get("on")
        if not isinstance(triggers, dict):
            return {event_name: {} for event_name in _to_list(triggers)}
        return {event_name: filters or {} for event_name, filters in triggers.items()}

    def get_job_name(self, job_id: str) -> str:
        return str(self.jobs[job_id].get("name", job_id))

    def is_triggered(
        self, event_name: str, action: str, list_changed_paths: Callable[[], Iterable[str]]
    ) -> bool:
        """Whether a push to main, or an event of a pull request into main, starts a run."""
        filters = self.triggers.get(event_name)
        if filters is None or not _matches_any([MAIN], filters.get("branches", "*")):
            return False
        if action and action not in _to_list(filters.get("types", DEFAULT_PULL_REQUEST_TYPES)):
            return False
        return "paths" not in filters or _matches_any(list_changed_paths(), filters["paths"])

    def resolve_inputs(self, inputs: Json) -> Json:
        """Add the defaults to the `inputs` of a dispatch. Raises `Refusal` as GitHub does."""
        if "workflow_dispatch" not in self.triggers:
            raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
        declared = self.triggers["workflow_dispatch"].get("inputs") or {}
        if unexpected := sorted(inputs.keys() - declared.keys()):
            raise Refusal(422, f"Unexpected inputs provided: {unexpected}")
        for name, declaration in declared.items():
            if declaration.get("required") and name not in inputs and "default" not in declaration:
                raise Refusal(422, f"Required input '{name}' not provided")
        return {name: inputs.get(name, declared[name].get("default", "")) for name in declared}

    def build_job_scope(
        self, job_id: str, contexts: Json, results: Mapping[str, JobResult]
    ) -> Scope:
        """Add the `needs` context of `job_id`. Any unsuccessful ancestor sets the status."""
        needs = {name: vars(results[name]) for name in _to_list(self.jobs[job_id].get("needs"))}
        ancestor_results = {results[name].result for name in self.ancestors[job_id]}
        status = next((s for s in ("failure", "skipped") if s in ancestor_results), "success")
        return Scope(contexts | {"needs": needs}, status)

    def should_run(self, job_id: str, scope: Scope) -> bool:
        return evaluate_condition(self.jobs[job_id].get("if"), scope)


def find_workflow(store: Store, sha: str, name: str) -> WorkflowFile | None:
    source = store.read(sha, f"{WORKFLOW_DIRECTORY}/{name}")
    return None if source is None else parse_workflow(name, source)


@lru_cache
def parse_workflow(name: str, source: bytes) -> WorkflowFile:
    try:
        document = yaml.load(source, yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise WorkflowError(f"{name} is not valid YAML: {error}") from None
    if not isinstance(document, dict) or not isinstance(document.get("jobs"), dict):
        raise WorkflowError(f"{name} has no mapping of jobs")
    for job_id, job in document["jobs"].items():
        if unknown := set(_to_list(job.get("needs"))) - document["jobs"].keys():
            raise WorkflowError(f"job {job_id} of {name} needs the unknown job {min(unknown)}")
    if True in document:  # YAML 1.1 parses the key `on` as a boolean
        document["on"] = document.pop(True)
    return WorkflowFile(name, source.decode(errors="replace"), document)


def _to_list(value: str | Iterable[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or [])


def _matches_any(names: Iterable[str], patterns: str | list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for name in names for pattern in _to_list(patterns))
