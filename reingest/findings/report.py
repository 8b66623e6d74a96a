"""Findings of the report on a sweep."""

from reingest.findings import stop, warn

RUN_UNFINISHED = stop(
    "run-unfinished", "The run is queued or running.", "Run this again when it has ended."
)
RESULTS_EXPIRED = warn(
    "results-expired", "The run's artifacts have expired, so only its jobs can be reported."
)
NOT_COMPARED = warn(
    "not-compared",
    "The dashboard cannot be read, or lacks a model.",
    "Try again, or set `model_names`.",
)
ALREADY_SHOWN = warn("already-shown", "The dashboard shows this very run.")
COMMENT_IS_NEWER = warn(
    "comment-is-newer",
    "The PR's comment shows a later run or attempt, and was left as it is.",
    "To refresh it, run `reingest report RUN --comment` for that later run.",
)
COMMENT_NOT_POSTED = warn(
    "comment-not-posted",
    "The run has no GPU job, or its results cannot be read.",
    "Run `reingest report RUN --comment` for the run that has the GPU jobs.",
)
