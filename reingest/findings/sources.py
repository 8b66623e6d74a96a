"""Findings on the sweep run whose results would be published."""

from reingest.findings import stop, waivable_stop, warn

NO_SOURCE = stop(
    "no-source",
    "No sweep of the PR has results that can be reused.",
    "Only a new sweep can give them. If a run is missing below, name it as SOURCE.",
)
ARTIFACTS_EXPIRED = stop(
    "artifacts-expired",
    "The results have expired, or will within the hour.",
    "Only a new sweep can give these results.",
)
SOURCE_NOT_SUCCESSFUL = stop(
    "source-not-successful",
    "The only run with results failed or was cancelled.",
    "Name it as `SOURCE`.",
)
SOURCE_PARTIAL = warn(
    "source-partial",
    "The named run failed or was cancelled.",
    "Only its finished points are published.",
)
SOURCE_RUNNING = stop(
    "source-running", "The run has not ended.", "Run this again when it has ended.", may_pass=True
)
SOURCE_CHANGED = stop(
    "source-changed",
    "The run was re-run after the plan was approved.",
    "Run this again to judge its results as they are now.",
    may_pass=True,
)
SOURCE_REBASED = waivable_stop(
    "source-rebased",
    "A rebase dropped the tested commit from the PR.",
    "Make sure that it measured this PR's work.",
)
SOURCE_UNRELATED = waivable_stop(
    "source-unrelated",
    "None of the run's results is for a planned point.",
    "Make sure that it swept these configs.",
)
SOURCE_NOT_PINNED = warn(
    "source-not-pinned",
    "The PR had pinned another of its runs.",
    "If that one should be published, name it as SOURCE.",
)
SOURCE_FOREIGN = stop(
    "source-foreign", "The run tested another PR.", "Name one of the PR's own runs, or none."
)
SOURCE_NOT_A_SWEEP = stop(
    "source-not-a-sweep", "The run is no PR's sweep.", "Name one of the PR's sweep runs, or none."
)
SOURCE_EMPTY = stop("source-empty", "The run has no results.", "Name another run, or none.")
SOURCE_NOT_REUSABLE = stop(
    "source-not-reusable",
    "Upstream does not reuse it: it timed out, say, or is a fork's sweep with an invalid identity.",
    "Only a new sweep can give these results.",
)
SOURCE_COMMIT_GONE = stop(
    "source-commit-gone",
    "GitHub no longer has the tested commit.",
    "Only a new sweep can give these results.",
)
SOURCE_SHORTENED = stop(
    "source-shortened",
    "It ran under the label `agentx-fast`.",
    "Only a new sweep can give these results.",
)
SOURCE_EVALS_ONLY = stop(
    "source-evals-only",
    "It has evals but no benchmark result.",
    "Only a new sweep can give these results.",
)
SOURCE_LACKS_EVALS = stop(
    "source-lacks-evals",
    "The entry is `evals-only`, and the run has no eval.",
    "Only a new sweep can give these results.",
)
SOURCE_PURGED = stop(
    "source-purged",
    "The app lists the run as purged, so it has deleted its rows or would skip them.",
    "Take it off that list, if it should be shown.",
)
SOURCE_NOT_LISTED = stop(
    "source-not-listed",
    "Upstream would not find the tested commit among the PR's, of which GitHub lists 250.",
    "Run this again to start a new PR.",
)
