"""What the sweep workflow does with an open PR: its gate, its matrix and its place in the queue."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from reingest.drift.recipe_rules import RecipeRules
from reingest.errors import BadInput
from reingest.git.history import Commit
from reingest.merges.ingest_scope import IngestScope
from reingest.merges.trial_merge import TrialMerge
from reingest.preflight.report import Bucket, Matrix, Sweep
from reingest.preflight.stack import Stack
from reingest.preflight.verdict import MergeReadiness, skips_ci
from reingest.results.identity import of_point
from reingest.settings import Settings
from reingest.upstream import gate
from reingest.upstream.changelog.entries import read_changelog
from reingest.upstream.changelog.planner import ChangelogCheck, check_changelog
from reingest.upstream.gate import Event, Gate, Workflow
from reingest.upstream.labels import EVALS_ONLY_LABEL, FORBID_REUSE, USUAL_LABEL
from reingest.upstream.matrix.jobs import PlannedJob, points_of
from reingest.upstream.matrix.priority import PriorityPolicy
from reingest.upstream.rules import Rules, detect
from reingest.upstream.sweep_conditions import find_sweep_conditions

# The workflow has no matrix for any other sequence lengths.
BUCKETS_THAT_RUN = ("1k1k", "8k1k", "agentic")


def workflows_of(rules: Rules) -> Sequence[Workflow]:
    """Every version that the tree may have."""
    if not rules.generation.sweeps_on_push:
        return [gate.MERGE_INGEST]
    return [gate.PUSH_SWEEP] if rules.needs_label else gate.LATE_PUSH_SWEEP


def detect_workflows(commit: Commit, settings: Settings) -> list[Workflow]:
    """Returns every version of the sweep workflow that the tree of `commit` may have."""
    versions = workflows_of(detect(commit, settings))
    conditions = find_sweep_conditions(commit, settings)
    return [version.apply_conditions(conditions) if conditions else version for version in versions]


def forecast(
    trial: TrialMerge, verdict: MergeReadiness, stack: Stack | None, settings: Settings
) -> Sweep:
    workflows = detect_workflows(trial.main, settings)
    push = Event(
        "synchronize",
        labels=frozenset(trial.pull.labels),
        fork=trial.from_fork,
        draft=trial.pull.draft,
        skip_sweep=gate.SKIP_MARKER in trial.head.message,
        reuse_authorized=verdict.pin is not None,
        source_valid=verdict.upstream_accepts,
    )
    labelled = push.has_any(workflows[0].sweep_labels)
    labels = push.labels if labelled else push.labels | {USUAL_LABEL}
    relabel = replace(push, action="labeled", label=USUAL_LABEL, labels=labels)
    check = _check(trial, stack, verdict.scope) if trial.changes_the_changelog else None

    def foresee(event: Event) -> Gate:
        if check is None or trial.conflicts or skips_ci(trial.head.message):
            return Gate(f"no run starts, as {_why_no_run(trial)}")
        validity = {"success": [True], "failure": [False], "unknown": [True, False]}[check.result]
        events = [replace(event, changelog_valid=valid) for valid in validity]
        return gate.consensus(*(gate.decide(e, w) for e in events for w in workflows))

    sweep = Sweep(
        on_push=foresee(push),
        on_label=foresee(relabel),
        label_change="changing a watched label" if labelled else f"adding {USUAL_LABEL}",
        changelog=check,
    )
    if verdict.scope:
        with suppress(BadInput):  # the changelog check has said why
            sweep.matrix = _matrix(trial, verdict.scope, relabel, workflows)
    return sweep


def pick_canary(jobs: Sequence[PlannedJob], workflow: Workflow) -> PlannedJob | None:
    """The lowest concurrency. A tie goes to the earlier bucket, then to the earlier job."""
    buckets = [name for name in BUCKETS_THAT_RUN if name != "agentic" or workflow.agentic_canary]
    single = [job for name in buckets for job in jobs if job.bucket == name and not job.multinode]
    multi = [job for job in jobs if job.agentic and workflow.agentic_canary]
    if workflow.canary_prefers_disagg:
        multi.sort(key=lambda job: not job.fields["disagg"])
    return min(single or multi, key=lambda job: job.concs[0], default=None)


def _check(trial: TrialMerge, stack: Stack | None, scope: IngestScope | None) -> ChangelogCheck:
    if stack and stack.fault:
        return ChangelogCheck("failure", stack.fault)
    if not read_changelog(trial.head).endswith(b"\n"):
        return ChangelogCheck("failure", "the changelog does not end with a newline")
    labels = frozenset(label.lower() for label in trial.pull.labels)
    check = check_changelog(trial.main, trial.head, trial.merge.commit, labels)
    if scope and check.result != "failure":
        with suppress(BadInput):  # the verdict has a finding for unreadable configs
            if errors := RecipeRules(trial.merge.commit).list_errors(scope.points):
                return ChangelogCheck("failure", errors[0])
    return check


def _why_no_run(trial: TrialMerge) -> str:
    if not trial.changes_the_changelog:
        return "the PR does not change the changelog"
    return "the PR has conflicts" if trial.conflicts else "the head commit skips CI"


def _matrix(
    trial: TrialMerge, scope: IngestScope, event: Event, workflows: Sequence[Workflow]
) -> Matrix | None:
    if not (scope.jobs or scope.videos or scope.is_evals_only or scope.is_all_evals):
        return None
    planned = [] if event.has_any(frozenset({EVALS_ONLY_LABEL})) else scope.jobs
    jobs = [job for job in planned if job.bucket in BUCKETS_THAT_RUN]
    trimmed = event.has_any(workflows[0].sweep_labels - gate.FULL_SWEEP_LABELS)
    without_evals = scope.excludes_evals or scope.has_only_videos
    return Matrix(
        buckets=_buckets(planned),
        job_count=len(jobs),
        point_count=len(points_of(jobs)),
        exact=not (trimmed or scope.is_append_only),
        videos=scope.videos,
        evals="none" if without_evals else "unknown",
        canary="unknown" if scope.videos else _canary(jobs, event, workflows),
        fail_fast=event.has_any(gate.FAIL_FAST_LABELS & workflows[0].sweep_labels),
        priority=_priority(jobs, PriorityPolicy.at(trial.merge.commit)),
    )


def _buckets(jobs: Sequence[PlannedJob]) -> list[Bucket]:
    groups: dict[str, list[PlannedJob]] = defaultdict(list)
    for job in jobs:
        idle = "" if job.bucket in BUCKETS_THAT_RUN else " (never runs)"
        groups[f"{'multi' if job.multinode else 'single'}-node {job.bucket}{idle}"].append(job)
    return [
        Bucket(name=name, jobs=len(group), points=len(points_of(group)))
        for name, group in sorted(groups.items())
    ]


def _canary(jobs: Sequence[PlannedJob], event: Event, workflows: Sequence[Workflow]) -> str | None:
    """The job that a push would run first."""
    skipped_with_gate = workflows[0].canary_needs_gate and event.has_any(FORBID_REUSE)
    if skipped_with_gate or not event.has_any(gate.CANARY_LABELS):
        return None
    job, *others = (pick_canary(jobs, workflow) for workflow in workflows)
    if any(other is not job for other in others):
        return "unknown"
    return f"{job.key} {job.bucket} {of_point(job.points[0]).placement}" if job else None


def _priority(jobs: Sequence[PlannedJob], policy: PriorityPolicy | None) -> tuple[str, str] | None:
    scores = [score for job in jobs for score in policy.bounds(job)] if policy else []
    return (str(min(scores)), str(max(scores))) if scores else None
