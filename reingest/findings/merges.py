"""Findings on a merge and its changelog entries: is a repair due?"""

from reingest.findings import stop, waivable_stop, warn

RECOVER_BY_HAND = (
    "Recover it by hand, as in upstream's runbook: https://github.com/SemiAnalysisAI/InferenceX/"
    "blob/main/.claude/commands/recover-failed-ingest.md"
)

NOTHING_OWED = warn("nothing-owed", "The merge has no results to publish.")
ALREADY_PUBLISHED = warn("already-published", "The rows are on the dashboard.")
IN_FLIGHT = stop(
    "in-flight",
    "The merge's run, the recovery workflow's or the app's has not ended, or may yet start.",
    "Run this again when it has ended.",
    may_pass=True,
)
NO_PUSH_RUN = waivable_stop(
    "no-push-run",
    "GitHub has no run for the merge.",
    "It never started, or has been deleted. Make sure that it will not start late.",
)
PR_UNKNOWN = stop(
    "pr-unknown",
    "GitHub maps this commit to no merged PR, or to several.",
    "Give the PR's number as the target, or one of its sweep runs as SOURCE.",
)
MERGE_UNRECORDED = waivable_stop(
    "merge-unrecorded",
    "GitHub does not record this commit as the PR's merge.",
    "Make sure that the commit is that PR's work.",
)
ORIGINAL_REVERTED = stop(
    "original-reverted", "The PR was reverted.", "Its results should not be published."
)
MAYBE_REVERTED = waivable_stop(
    "maybe-reverted",
    "A revert names the PR, but may undo only a part of it, or something else.",
    "Make sure that it did not undo what was measured.",
)
ROWS_UNKNOWN = stop(
    "rows-unknown",
    "The app's ingest succeeded, but the dashboard cannot be read.",
    "Run this again when the dashboard can be read.",
)
WRONG_SOURCE = waivable_stop(
    "wrong-source",
    "Another run has been published for this merge.",
    "Make sure that this plan's source is the right one. The other run's rows stay stored.",
)
SOURCE_UNKNOWN = stop(
    "source-unknown",
    "Neither the merge run's log nor the PR says which run was reused.",
    "If the run has only just ended, try again in a minute; else check the dashboard by hand.",
    may_pass=True,
)
RECOVERY_OPEN = stop(
    "recovery-open", "Someone else's recovery PR is open.", "Merge or close that PR first."
)
RECOVERY_ABANDONED = warn(
    "recovery-abandoned",
    "An earlier recovery PR was closed.",
    "Read why on that PR before you go on.",
)
RECOVERY_REVERTED = warn(
    "recovery-reverted",
    "An earlier recovery was reverted.",
    "Read why on that PR before you go on.",
)
UNRECOGNISED_TREE = stop(
    "unrecognised-tree",
    "The workflows or the changelog are not in a form that reingest knows.",
    f"In a fork, first check the workflow settings. {RECOVER_BY_HAND}",
)
SCOPE_AMBIGUOUS = stop(
    "scope-ambiguous",
    "It is not clear which entries the merge meant to add, or what a field of one means.",
    RECOVER_BY_HAND,
)
ENTRY_REPEATED = waivable_stop(
    "entry-repeated",
    "A later merge repeats some of the entries, or all of them beside work of its own.",
    "Make sure that it was not meant as the recovery.",
)
ENTRY_REMOVED = waivable_stop(
    "entry-removed",
    "A later merge took an entry out, without being a revert.",
    "Make sure that it did not withdraw the results.",
)
ENTRY_INVALID = stop(
    "entry-invalid", "Upstream's gate would refuse a copy of the entry.", RECOVER_BY_HAND
)
CHANGELOG_DAMAGED = stop(
    "changelog-damaged",
    "Nothing can be appended to the changelog on `main`; the line is named.",
    "Repair it in a PR of its own.",
)
APPEND_ONLY = stop(
    "append-only",
    "An `append-only` entry cannot be repeated in a recovery PR.",
    "Use the route `recovery-workflow`. Where that cannot work, sweep the whole curve anew.",
)
CONFIG_REMOVED = stop(
    "config-removed",
    "An entry names a config that `main` no longer has.",
    f"Was the config renamed? {RECOVER_BY_HAND}",
)
BENCHMARKS_SKIPPED = warn(
    "benchmarks-skipped",
    "One entry is `evals-only`, so the app skips the other entries' benchmarks.",
    "Publish the other entries on their own.",
)
