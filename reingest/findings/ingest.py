"""Findings on an ingest that is under way or has ended."""

from reingest.findings import stop, waivable_stop, warn

ATTEMPT_LOST = stop(
    "attempt-lost",
    "Our PR is merged, or our run of the recovery workflow has ended, but its ingest was lost too.",
    "Run this again to plan another attempt.",
)
MERGE_RUN_SLOW = stop(
    "merge-run-slow",
    "The merge run, or that of the recovery workflow, did not end in time.",
    "Run this again once it has: nothing will be repeated.",
)
APP_RUN_SLOW = stop(
    "app-run-slow",
    "The app run did not end in time.",
    "Run this again once it has: nothing will be repeated.",
)
APP_RUN_MISSING = stop(
    "app-run-missing",
    "Our dispatches started no run.",
    "Check that the app's ingest workflow is enabled, then run this again.",
)
APP_RUN_UNNAMED = stop(
    "app-run-unnamed",
    "An app run failed or was cancelled before its log named any run, so it may be ours. The next "
    "plan warns of it, and needs a new yes.",
    "Find out why it ended. If the ingest is still wanted, run this again.",
)
APP_RUN_FAILED = stop(
    "app-run-failed", "The app's ingest failed.", "Fix the cause in the app, then run this again."
)
ROWS_MISSING = stop(
    "rows-missing",
    "The app's run succeeded, but rows, evals or traces are missing, or values differ.",
    "Find the cause in the app's run. Once the app is fixed, run this again to dispatch anew.",
)
ROWS_INCOMPLETE = warn(
    "rows-incomplete",
    "An earlier ingest stored only a part of the run. The plan has it ingested again.",
    "If the app skipped these on account of a bug, fix the app first.",
)
RUN_CORRECTED = warn(
    "run-corrected",
    "The stored rows differ from the artifacts, because maintainers corrected the run in the app.",
)
APP_UNCHANGED = waivable_stop(
    "app-unchanged",
    "Our own dispatch has not helped, and the app's code is the same as it was then.",
    "Fix the app, then run this again. Accept this if the cause lay outside its code.",
    may_pass=True,
)
MIGRATION_UNAPPLIED = waivable_stop(
    "migration-unapplied",
    "The app's database lacks a migration, which fails every ingest. No later ingest shows that "
    "it was applied.",
    "Have a maintainer of the app apply the migration. Then accept this, or wait for any ingest "
    "to succeed.",
    may_pass=True,
)
EARLIER_ATTEMPT_LOST = waivable_stop(
    "earlier-attempt-lost",
    "A recovery PR of ours, or a run of the recovery workflow, lost its ingest too. Another would "
    "do the same.",
    "Fix what made its run fail on `main`. Then accept this to try again.",
)
RUN_STUCK = waivable_stop(
    "run-stuck",
    "A merge run or an app run has not moved for 6 hours, or a sweep on `main` for 3 days. It no "
    "longer counts as in flight.",
    "Cancel it if GitHub lets you. If it starts after all, it may publish under its own date.",
)
ROUTE_UNAVAILABLE = stop(
    "route-unavailable",
    "The route that `--route` names cannot repair this loss.",
    "Leave `--route` out.",
    may_pass=True,
)
WORKFLOW_RUN_MISSING = stop(
    "workflow-run-missing",
    "Our dispatches of the recovery workflow started no run.",
    "Check that the workflow is enabled, then run this again.",
)
SOURCE_UNREVIEWED = warn(
    "source-unreviewed",
    "The recovery workflow has no review, and no writer's comment on the PR pins this source. So "
    "`auto_approve` does not take the plan.",
    "Check the source before you approve.",
)
ATTEMPT_NOT_PINNED = warn(
    "attempt-not-pinned",
    "The merge pins another attempt of the source than this route publishes.",
    "Check that the source's latest attempt is the one to publish.",
)
LATER_ATTEMPT_STORED = stop(
    "later-attempt-stored",
    "The dashboard has a later attempt than the merge pins, and displays only the latest.",
    "Purge the later attempt in the app, or pin it with `--route recovery-pr`.",
)
