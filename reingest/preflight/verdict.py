"""Would merging this PR now publish its results?"""

from dataclasses import dataclass, field, replace
from itertools import takewhile

from reingest.curves.summary import CurveSummary
from reingest.errors import Unreadable
from reingest.findings import Ending, Finding, Halt
from reingest.findings.preflight import (
    CHANGELOG_REJECTED,
    COMMIT_SKIPS_CI,
    LABEL_FORBIDS_REUSE,
    LABEL_NEEDED,
    MERGE_CONFLICT,
    MERGE_SKIPS_CI,
    NO_PIN,
    PIN_IGNORED,
)
from reingest.github.skip_markers import skip_markers
from reingest.merges.ingest_scope import IngestScope, ingest_owed_by
from reingest.merges.trial_merge import TrialMerge
from reingest.preflight.pinned import Candidates, PinCandidate
from reingest.services import Services
from reingest.sources.selection import Source
from reingest.upstream.changelog.planner import check_changelog
from reingest.upstream.gate import FULL_SWEEP_LABELS, SKIP_MARKER
from reingest.upstream.labels import FORBID_REUSE, SWEEP_LABELS
from reingest.upstream.pins import Pin, is_authorized, pin_command, requested_pins


@dataclass(frozen=True)
class MergeReadiness:
    findings: list[Finding] = field(default_factory=list)
    nothing_owed: bool = False
    scope: IngestScope | None = None
    pin: Pin | None = None
    source: Source | None = None
    upstream_accepts: bool = False
    comment: str = ""
    curves: list[CurveSummary] = field(default_factory=list)


def judge_merge(services: Services, trial: TrialMerge, accepted: frozenset[str]) -> MergeReadiness:
    try:
        scope = ingest_owed_by(services, trial.merge, None, trial.main)
    except Halt as halt:
        return MergeReadiness([replace(f, remedy="Fix the changelog.") for f in halt.findings])
    except Unreadable as fault:
        return MergeReadiness([_rejected(str(fault))])
    if isinstance(scope, Ending):
        return MergeReadiness(list(scope.findings), nothing_owed=True)
    pin, ignored = _read_pins(services, trial)
    findings = [*ignored, *_labels_allow_reuse(trial), *_merge_starts_a_run(trial)]
    if trial.conflicts:
        message = "The PR conflicts with the base branch, so it gets no run and cannot be merged."
        findings.append(MERGE_CONFLICT(message))
    merge = trial.merge.commit
    plan = check_changelog(trial.base, merge, merge)
    if plan.result == "failure":
        return MergeReadiness([_rejected(plan.reason), *findings], scope=scope, pin=pin)

    readiness = _judge_sweeps(Candidates(services, trial, scope), pin, accepted)
    return replace(readiness, findings=[*findings, *readiness.findings])


def _judge_sweeps(
    candidates: Candidates, pin: Pin | None, accepted: frozenset[str]
) -> MergeReadiness:
    """Reviews the curves by the pinned run, or else the best, or else the planned points."""
    pinned = candidates.pinned(pin) if pin else PinCandidate([_no_pin(candidates.trial)])
    findings = list(pinned.findings)
    comment, review = "", pinned.review
    if pinned.shortfall(accepted):
        best = candidates.best()
        if best.source and best.shortfall(accepted) < pinned.shortfall(accepted):
            comment = pin_command(best.source.run.id)
        if pin is None:
            findings += best.findings
            review = best.review
    if review is None:
        review = candidates.curves.review()
        findings += review.findings
    source, curves = pinned.source, review.summaries
    return MergeReadiness(
        findings, False, candidates.scope, pin, source, pinned.upstream_accepts, comment, curves
    )


def skips_ci(message: str) -> bool:
    return bool(skip_markers(message))


def _read_pins(services: Services, trial: TrialMerge) -> tuple[Pin | None, list[Finding]]:
    """Returns the pin that upstream obeys, and a warning of newer ones that it ignores."""
    github, rules = services.github, trial.rules
    pins = requested_pins(github.pulls.comments(trial.pull.number), rules)
    ignored = list(takewhile(lambda pin: not is_authorized(github, pin.comment, rules), pins))
    who = "write access" if rules.judges_by_permission else "public membership, or a collaborator"
    finding = PIN_IGNORED(
        "Upstream ignores a reuse command, because of who posted it.",
        (f"{pin.comment.author}: {pin.comment.html_url}" for pin in ignored),
        remedy=f"It takes someone with {who}.",
    )
    return next(iter(pins[len(ignored) :]), None), [finding] if ignored else []


def _rejected(reason: str) -> Finding:
    message = "The run that publishes the merge would reject its changelog entry."
    return CHANGELOG_REJECTED(message, [reason])


def _no_pin(trial: TrialMerge) -> Finding:
    sweeps_again = trial.rules.generation.sweeps_on_push
    effect = "start a full sweep on the base branch" if sweeps_again else "publish nothing"
    message = f"The PR has no authorized reuse command, so its merge would {effect}."
    return NO_PIN(message)


def _labels_allow_reuse(trial: TrialMerge) -> list[Finding]:
    labels, findings = set(trial.pull.labels), []
    careful = f"First push a commit that says {SKIP_MARKER}, or that starts a new sweep."
    if forbidding := sorted(labels & FORBID_REUSE):
        message = f"Upstream refuses to reuse a sweep under the label {forbidding[0]}."
        remedy = f"Remove it. {careful}" if labels & SWEEP_LABELS else "Remove it."
        findings.append(LABEL_FORBIDS_REUSE(message, remedy=remedy))
    if trial.rules.needs_label and len(labels & FULL_SWEEP_LABELS) != 1:
        message = "Upstream reuses a sweep only for a PR with exactly one full-sweep label."
        findings.append(LABEL_NEEDED(message, remedy=f"Correct the labels. {careful}"))
    return findings


def _merge_starts_a_run(trial: TrialMerge) -> list[Finding]:
    """Checks that the merge would not skip CI.

    By default a squash repeats its commits' messages.
    """
    chosen = trial.pull.auto_merge or {}
    title, body = chosen.get("commit_title") or trial.pull.title, chosen.get("commit_message")
    if skips_ci(f"{title}\n{body or ''}"):
        message = "The merge's message would skip CI, and with it the ingest."
        return [MERGE_SKIPS_CI(message)]
    marked = [str(commit.id) for commit in trial.commits if skips_ci(commit.message)]
    if not marked or body is not None:
        return []
    message = "A commit skips CI. If the merge's message repeats that, nothing is published."
    return [COMMIT_SKIPS_CI(message, marked)]
