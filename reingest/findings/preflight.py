"""Findings on an open PR."""

from reingest.findings import stop, waivable_stop, warn

NO_PIN = stop(
    "no-pin",
    "The PR has no pin that upstream obeys. Its merge would publish nothing or, under push-sweep,"
    " start a sweep on `main`.",
    "Before the merge, have a maintainer comment `/reuse-sweep-run RUN` for a sound sweep.",
)
PIN_WITHOUT_RUN = stop(
    "pin-without-run",
    "The pinned run does not exist, or a pin without an id finds no successful sweep.",
    "Comment `/reuse-sweep-run RUN` for one of this PR's own sweeps.",
)
LABEL_FORBIDS_REUSE = stop(
    "label-forbids-reuse",
    "The PR has the label `evals-only` or `agentx-fast`, under which upstream reuses no sweep.",
    "Remove it.",
)
LABEL_NEEDED = stop(
    "label-needed",
    "Upstream reuses a sweep only for a PR with exactly one full-sweep label.",
    "Correct the labels.",
)
CHANGELOG_REJECTED = stop(
    "changelog-rejected",
    "The publishing run's planner would fail.",
    "Fix the entry or its configs.",
)
PARENT_UNMERGED = stop(
    "parent-unmerged",
    "The PR appends to a curve of another PR, which is still open.",
    "Merge that PR first, then merge the base branch into this one.",
)
MERGE_SKIPS_CI = stop(
    "merge-skips-ci",
    "The title or the auto-merge message has `[skip ci]` or the like.",
    "Take the marker out of the title, or out of the auto-merge message.",
)
COMMIT_SKIPS_CI = waivable_stop(
    "commit-skips-ci",
    "A commit's message has `[skip ci]` or the like, which the default squash message repeats.",
    "Edit the message when you merge.",
)
PIN_IGNORED = warn(
    "pin-ignored",
    "A newer pin is from someone whom upstream does not obey.",
    "Have a maintainer post it.",
)
MERGE_CONFLICT = stop(
    "merge-conflict",
    "The PR conflicts with the base branch, so it gets no run and cannot be merged yet.",
    "Merge the base branch in; do not rebase.",
)
SOURCE_OF_ORIGINAL = warn(
    "source-of-original",
    "A recovery PR pins the original PR's run, which is not judged here.",
    "To judge it, run `reingest plan PR` for the original PR.",
)
