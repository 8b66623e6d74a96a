"""The safety rules that guard the base branch and the GPUs. docs/promises.md lists them all."""

from collections.abc import Iterable

from reingest.cache import DiskCache
from reingest.diagnosis.trace import IngestTrace
from reingest.findings import Finding
from reingest.findings.ingest import APP_RUN_UNNAMED
from reingest.findings.merges import (
    APPEND_ONLY,
    CHANGELOG_DAMAGED,
    CONFIG_REMOVED,
    ENTRY_INVALID,
    ENTRY_REMOVED,
    ENTRY_REPEATED,
    IN_FLIGHT,
    MAYBE_REVERTED,
    MERGE_UNRECORDED,
    NO_PUSH_RUN,
    ORIGINAL_REVERTED,
    RECOVER_BY_HAND,
    RECOVERY_REVERTED,
)
from reingest.findings.recovery import LABELS_CHANGED, PIN_CHANGED
from reingest.findings.sources import SOURCE_NOT_LISTED
from reingest.git.history import Commit, History
from reingest.github.models import PullRequest
from reingest.github.pulls import MOST_COMMITS_LISTED
from reingest.github.skip_markers import skip_markers
from reingest.merges.ingest_scope import IngestScope
from reingest.merges.later import LaterMerges
from reingest.merges.merge import Merge
from reingest.routes import Route
from reingest.upstream.causes import Cause
from reingest.upstream.changelog.append import misfit
from reingest.upstream.changelog.cached import cached_damage
from reingest.upstream.changelog.scope import subject
from reingest.upstream.gate import SKIP_MARKER
from reingest.upstream.labels import FORBID_REUSE, RECOVERY_LABEL, SWEEP_LABELS
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.pins import Pin
from reingest.upstream.rules import Rules

ROOM_FOR_OUR_COMMITS = 3
_AGAIN = "Run this again to start over with a new PR."


def nothing_is_in_flight(traces: Iterable[IngestTrace]) -> list[Finding]:
    """S2: stops while a run that could still publish the results has not ended."""
    return [
        IN_FLIGHT(
            f"The ingest of {trace.merge.name} may still be on its way.",
            [run.html_url for run in (trace.app.busy or trace.workflow_run or trace.run,) if run],
        )
        for trace in traces
        if trace.in_flight
    ]


def merge_has_a_run(trace: IngestTrace) -> list[Finding]:
    """S2: stops if the merge has no run, since then nothing shows that its ingest failed."""
    if trace.cause is not Cause.NO_MERGE_RUN:
        return []
    message = f"GitHub has no run for the merge of {trace.merge.name}."
    markers = skip_markers(trace.merge.commit.message)
    evidence = [trace.merge.sha, *(f"its message holds {marker}" for marker in markers)]
    return [NO_PUSH_RUN(message, dict.fromkeys(evidence))]


def no_ingest_broke_off(trace: IngestTrace) -> list[Finding]:
    """Warns of an app run that may have been this ingest, so that a person must approve anew."""
    run = trace.app.unnamed
    if run is None or trace.app.run:
        return []
    message = f"The app's run {run.id} ended as {run.conclusion}, and may have been this ingest."
    remedy = "Make sure that nobody stopped it on purpose."
    return [APP_RUN_UNNAMED(message, [run.html_url], remedy=remedy).as_warning()]


def merge_is_the_prs(merge: Merge, pull: PullRequest) -> list[Finding]:
    """S3: stops unless GitHub records the commit as the PR's merge. Else the scope is a guess."""
    if pull.merged_at and pull.merge_commit_sha == merge.sha:
        return []
    message = f"GitHub does not record {merge.sha[:10]} as the merge of PR {pull.number}."
    return [MERGE_UNRECORDED(message)]


def original_stands(merge: Merge, later_merges: LaterMerges) -> list[Finding]:
    if later_merges.reverted_by is None:
        return []
    message = f"{merge.name} was reverted by {later_merges.reverted_by.name}."
    return [ORIGINAL_REVERTED(message)]


def work_stands(merge: Merge, later_merges: LaterMerges) -> list[Finding]:
    if (revert := later_merges.maybe_reverted_by) is None:
        return []
    message = f"{revert.name} is a revert that names {merge.name}, but leaves its entries."
    return [MAYBE_REVERTED(message, [subject(revert.commit)])]


def entries_stand(merge: Merge, later_merges: LaterMerges) -> list[Finding]:
    """Stops if a later merge took an entry out, which may have been to withdraw the results."""
    if later_merges.removed_by is None:
        return []
    message = (
        f"{later_merges.removed_by.name} has taken an entry of {merge.name} out of the changelog."
    )
    return [ENTRY_REMOVED(message)]


def entries_are_not_repeated(merge: Merge, later_merges: LaterMerges) -> list[Finding]:
    """S7: stops if a later merge repeats entries without being a whole recovery."""
    repeated = [
        ENTRY_REPEATED(
            f"{later.name} has added one or more of these entries again.", later.repeats(merge)
        )
        for later in later_merges.other_repeats
    ]
    return repeated + [
        RECOVERY_REVERTED(f"{revert.name} reverted the recovery in {recovery.name}.")
        for recovery, revert in later_merges.reverted_recoveries
    ]


def entries_can_be_appended(
    scope: IngestScope, cache: DiskCache, workflow_obstacle: str | None
) -> list[Finding]:
    """S8: finds what upstream's gate would refuse, before a PR is opened.

    `workflow_obstacle` says why the recovery workflow, which needs no PR, cannot work either.
    """
    findings = []
    if broken := cached_damage(cache, scope.main):
        message = "The changelog on the base branch is damaged, so nothing can be appended."
        findings.append(CHANGELOG_DAMAGED(message, [broken]))
    if misfits := list(filter(None, map(misfit, scope.entries))):
        message = "An entry does not fit upstream's schema, so its copy would be refused."
        findings.append(ENTRY_INVALID(message, misfits))
    command = f"Run: reingest recover {scope.merge.pr} --route {Route.RECOVERY_WORKFLOW}"
    no_workflow = f"The recovery workflow cannot work either: {workflow_obstacle}."
    if scope.is_append_only:
        message = "An append-only entry cannot be repeated: its points are already in the configs."
        remedy = f"{no_workflow} What remains is a new sweep of the whole curve."
        findings.append(APPEND_ONLY(message, remedy=remedy if workflow_obstacle else command))
    if removed := list_removed_keys(scope):
        message = "An entry names a config that the base branch does not have."
        remedy = f"{no_workflow} Was the config renamed? {RECOVER_BY_HAND}"
        findings.append(
            CONFIG_REMOVED(message, removed, remedy=remedy if workflow_obstacle else command)
        )
    return findings


def list_removed_keys(scope: IngestScope) -> list[str]:
    configs = MasterConfigs.at(scope.main)
    return [key for key in scope.keys if not configs.matching(key)]


def source_will_be_listed(
    history: History, main: Commit, tested: Commit, rules: Rules
) -> list[Finding]:
    """S12: checks that the source's commit will be in the PR's list, which GitHub cuts short."""
    listed = len(history.commits_between(str(main.id), str(tested.id)))
    if not rules.needs_carrier or 0 < listed <= MOST_COMMITS_LISTED - ROOM_FOR_OUR_COMMITS:
        return []
    why = f"it comes with {listed} commits" if listed else "it is already on the base branch"
    message = f"Upstream would not find the source's commit in a recovery PR: {why}."
    return [SOURCE_NOT_LISTED(message, remedy=RECOVER_BY_HAND)]


def pin_holds(pin: Pin | None, source_run: int) -> list[Finding]:
    """S9 and S15: checks that the pin which upstream would obey names our source by its id."""
    if pin is not None and pin.run_id == source_run:
        return []
    message = f"The recovery PR's reuse command no longer pins run {source_run}."
    return [PIN_CHANGED(message, [pin.comment.html_url] if pin else [])]


def labels_are_exact(pull: PullRequest, rules: Rules) -> list[Finding]:
    """S10 and S11: stops if the labels have changed. Putting them back would start a sweep."""
    watched = {label.lower() for label in pull.labels} & (SWEEP_LABELS | FORBID_REUSE)
    wanted = {RECOVERY_LABEL} if rules.needs_label else set()
    if watched == wanted and not pull.draft:
        return []
    state = "a draft" if pull.draft else f"labelled {', '.join(sorted(watched)) or 'with none'}"
    message = "Someone changed the recovery PR's sweep labels, or made it a draft."
    return [LABELS_CHANGED(message, [f"it is {state}"])]


def message_skips_nothing(message: str) -> str:
    """S13: returns the message if it has no skip marker, which on `main` would lose the ingest."""
    if markers := skip_markers(message) + [SKIP_MARKER] * (SKIP_MARKER in message):
        raise ValueError(f"a commit message of ours holds {markers[0]}")
    return message
