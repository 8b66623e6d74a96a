"""Which jobs of upstream's sweep workflow run for an event on a PR that changes the changelog."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from reingest.upstream.labels import (
    FORBID_REUSE,
    MODIFIERS,
    QUEUE_LABELS,
    SCHEDULING_LABELS,
    SWEEP_LABELS,
)

if TYPE_CHECKING:  # it imports pydantic, which `check gate` does not need
    from reingest.upstream.sweep_conditions import SweepConditions

Unknown = Literal["unknown"]
Result = Literal["success", "failure", "skipped", "unknown"]

ACTIONS = ("synchronize", "labeled", "unlabeled", "opened", "reopened", "ready_for_review")
SKIP_MARKER = "[skip-sweep]"
FULL_SWEEP_LABELS = SWEEP_LABELS - {"sweep-enabled"}
FAIL_FAST_LABELS = frozenset({"full-sweep-fail-fast", "full-sweep-fail-fast-no-canary"})
CANARY_LABELS = frozenset({"full-sweep-enabled", "full-sweep-fail-fast"})
_FORK = "the PR is from a fork, which only a separate workflow sweeps, on a sweep label"


@dataclass(frozen=True)
class Workflow:
    """One version of the sweep workflow. The defaults are those of the latest."""

    sweep_labels: frozenset[str] = CANARY_LABELS | {"non-canary-full-sweep-enabled"}
    other_labels: frozenset[str] = MODIFIERS | SCHEDULING_LABELS
    skips_drafts: bool = False
    checks_forks: bool = False
    gate_needs_label: bool = False
    gate_checks_source: bool = True
    agentic_canary: bool = True
    canary_needs_gate: bool = False
    canary_prefers_disagg: bool = True

    def apply_conditions(self, conditions: "SweepConditions") -> "Workflow":
        """Returns this version with the rules that one tree's workflow states."""
        return replace(
            self,
            sweep_labels=self.sweep_labels & conditions.watched_labels,
            other_labels=conditions.watched_labels - self.sweep_labels,
            canary_needs_gate=conditions.canary_needs_gate,
            canary_prefers_disagg=conditions.canary_prefers_disagg,
        )


MERGE_INGEST = Workflow()
PUSH_SWEEP = Workflow(
    sweep_labels=SWEEP_LABELS,
    other_labels=MODIFIERS | QUEUE_LABELS,
    skips_drafts=True,
    checks_forks=True,
    gate_needs_label=True,
    gate_checks_source=False,
    agentic_canary=False,
    canary_needs_gate=True,
    canary_prefers_disagg=False,
)
# Once reuse needed no label, these rules changed one by one, and a tree does not show which have.
LATE_PUSH_SWEEP = (
    replace(PUSH_SWEEP, gate_checks_source=True),
    replace(
        PUSH_SWEEP,
        skips_drafts=False,
        checks_forks=False,
        gate_needs_label=False,
        gate_checks_source=True,
        agentic_canary=True,
    ),
)


@dataclass(frozen=True)
class Event:
    action: str
    label: str = ""  # the one added or removed
    labels: frozenset[str] = frozenset()  # after the event
    fork: bool = False
    draft: bool = False
    skip_sweep: bool = False
    reuse_authorized: bool = False
    source_valid: bool = True
    changelog_valid: bool = True

    def has_any(self, labels: frozenset[str]) -> bool:
        """The workflow's expressions ignore case."""
        return any(label.lower() in labels for label in self.labels)


@dataclass(frozen=True)
class Gate:
    reason: str
    check_changelog: Result = "skipped"
    reuse_gate: Result = "skipped"
    setup: bool | Unknown = False  # GPU jobs start, if the plan has any
    canary: bool | Unknown = False

    def __str__(self) -> str:
        effect = {True: "GPU jobs start", False: "No sweep", "unknown": "GPU jobs may start"}
        return f"{effect[self.setup]}: {self.reason}."


def decide(event: Event, workflow: Workflow = MERGE_INGEST) -> Gate:
    if ignored := _why_ignored(event, workflow):
        return Gate(ignored)
    # Unlike the expressions, this one test heeds case.
    if len(conflicting := event.labels & workflow.sweep_labels) > 1:
        return Gate(f"the labels {' and '.join(sorted(conflicting))} conflict", "failure")
    if not event.changelog_valid:
        return Gate("the changelog is rejected", "failure")
    gated = _reuse_gate_runs(event, workflow)
    passed = Gate("", "success", "success" if gated else "skipped")
    if gated and event.reuse_authorized:
        if workflow.gate_checks_source and not event.source_valid:
            return Gate("the pinned run cannot be reused", "success", "failure")
        return replace(passed, reason="a reuse command stands in for the sweep")
    if held := _why_held(event, workflow):
        return replace(passed, reason=held)
    if gated:
        reason = "the PR has a sweep label and no reuse command"
    elif workflow.canary_needs_gate:
        reason = "the reuse gate does not run, so there is no canary and a pin is not read"
        return replace(passed, reason=reason, setup=True)
    else:
        reason = "the reuse gate does not run, so a pin is not read"
    return replace(passed, reason=reason, setup=True, canary=event.has_any(CANARY_LABELS))


def consensus(first: Gate, *others: Gate) -> Gate:
    """What all the possibilities agree on."""
    gates = (first, *others)
    unknown: dict[str, Unknown] = {
        job: "unknown"
        for job in ("check_changelog", "reuse_gate", "setup", "canary")
        if len({getattr(gate, job) for gate in gates}) > 1
    }
    reasons = dict.fromkeys(gate.reason for gate in gates)
    return replace(first, reason=", or ".join(reasons), **unknown)


def _why_ignored(event: Event, workflow: Workflow) -> str:
    if event.action in ("labeled", "unlabeled"):
        if event.label.lower() not in workflow.sweep_labels | workflow.other_labels:
            return "the workflow does not watch that label"
    elif event.action not in ("synchronize", *["ready_for_review"] * workflow.skips_drafts):
        return f"the workflow does not run on {event.action}"
    if event.draft and workflow.skips_drafts:
        return "the PR is a draft"
    return _FORK if event.fork and not workflow.checks_forks else ""


def _reuse_gate_runs(event: Event, workflow: Workflow) -> bool:
    labelled = event.has_any(FULL_SWEEP_LABELS) or not workflow.gate_needs_label
    return event.action == "synchronize" and labelled and not event.has_any(FORBID_REUSE)


def _why_held(event: Event, workflow: Workflow) -> str:
    if event.fork:
        return _FORK
    if not event.has_any(workflow.sweep_labels):
        return "the PR has no sweep label"
    return f"the head commit says {SKIP_MARKER}" if event.skip_sweep else ""
