"""The rules of the sweep workflow that changed within a generation, read from its `if:` texts."""

import re
from dataclasses import dataclass

from reingest.documents.yaml import load_yaml
from reingest.git.history import Commit, read_file
from reingest.settings import Settings
from reingest.upstream.rules import WORKFLOWS

_CANARY_JOB = "canary-select"
_EVENT_LABEL = re.compile(r"github\.event\.label\.name == '([^'\n]+)'")
_STATUS_FUNCTION = re.compile(r"\b(?:always|cancelled)\(\)")
_DISAGG_TIE_BREAK = ".disagg != true"


@dataclass(frozen=True)
class SweepConditions:
    watched_labels: frozenset[str]
    """In lower case. Adding or removing one of them starts a run."""
    canary_needs_gate: bool
    """Without a status function in its condition, GitHub skips a job after a skipped ancestor."""
    canary_prefers_disagg: bool


def find_sweep_conditions(commit: Commit, settings: Settings) -> SweepConditions | None:
    """Returns None if the sweep workflow of `commit` has no canary job or names no label."""
    path = f"{WORKFLOWS}/{settings.sweep_workflow}"
    workflow = load_yaml(read_file(commit, path) or b"", path)
    jobs = workflow.get("jobs") if isinstance(workflow, dict) else None
    jobs = jobs if isinstance(jobs, dict) else {}
    conditions = {name: str(job.get("if")) for name, job in jobs.items() if isinstance(job, dict)}
    watched_labels = frozenset(_EVENT_LABEL.findall(" ".join(conditions.values()).lower()))
    if not watched_labels or _CANARY_JOB not in conditions:
        return None
    return SweepConditions(
        watched_labels=watched_labels,
        canary_needs_gate=not _STATUS_FUNCTION.search(conditions[_CANARY_JOB]),
        canary_prefers_disagg=_DISAGG_TIE_BREAK in str(jobs[_CANARY_JOB]),
    )
