"""Findings on a sweep's artifacts and coverage. What the app ingests correctly only warns."""

from reingest.findings import stop, waivable_stop, warn

_RERUN_JOB = "Re-run its job on GitHub: `gh run rerun RUN --job JOB`."

ARTIFACT_UNREADABLE = stop(
    "artifact-unreadable",
    "A result file is not JSON, or a benchmark row holds NaN or Infinity.",
    "Use another run of the sweep as the source.",
    message="A result file cannot be read.",
)
NO_RESULTS = stop(
    "no-results",
    "The app would store no benchmark row and no eval.",
    "Use another run of the sweep as the source.",
    message="The artifacts hold no row that the app would store.",
)
COPIES_DISAGREE = waivable_stop(
    "copies-disagree",
    "Copies of a result differ, and nothing in them says which is later.",
    "Use another run, or accept either copy.",
    message="Copies of one result disagree, and nothing in them says which is the later.",
)
JOB_PARTLY_RETRIED = waivable_stop(
    "job-partly-retried",
    "A retry replaced only some of a job's points, which newer versions of the app refuse.",
    "Use another run of the sweep as the source.",
    message="A retry replaced only some of a job's points, which newer versions of the app refuse.",
)
ROW_MALFORMED = waivable_stop(
    "row-malformed",
    "A row has a field of the wrong type, lacks one, or has no throughput.",
    "Use another run of the sweep as the source.",
    message="The app may publish rows that are not sound measurements.",
)
ROW_SKIPPED = warn(
    "row-skipped",
    "An entry lacks its hardware, model, concurrency or lengths, so the app drops it.",
    message="Some entries are not result rows, and the app will skip them.",
)
ROW_FAILED = warn(
    "row-failed",
    "A benchmark failed, had no successful request, or lacks the valid power measurement that it "
    "requires, so the app drops it.",
    _RERUN_JOB,
    message="Some benchmarks failed, and the app will skip their rows.",
)
POINT_REPEATED = warn(
    "point-repeated",
    "A point was measured more than once, or has rows from several recipes.",
    message="Some points have more than one result.",
)
AGGREGATE_MISMATCH = warn(
    "aggregate-mismatch",
    "A result is in an aggregate or in a job's artifact, but not in both.",
    message="An aggregate and the jobs' own results differ. The app reads both.",
)
ARTIFACT_EMPTY = warn(
    "artifact-empty",
    "A result artifact holds no row.",
    message="Some result artifacts hold no result.",
)
TRACES_MISSING = warn(
    "traces-missing",
    "An agentic point has no `agentic_*` artifact.",
    "Re-run its job for the traces.",
    message="Some agentic points will be stored without their traces.",
)
TRACES_ORPHANED = warn(
    "traces-orphaned",
    "An agentic job left traces but no result.",
    _RERUN_JOB,
    message="Some agentic jobs left traces but no result.",
)
EVAL_INVALID = warn(
    "eval-invalid",
    "An eval did not complete, or lacks its settings or a score from 0 to 1.",
    _RERUN_JOB,
    message="Some evals failed or are incomplete.",
)
RUN_STATS_MISSING = warn(
    "run-stats-missing",
    "There are fixed-length rows but no success rates.",
    message="The run's success rates will not be stored.",
)
METADATA_UNREADABLE = warn(
    "metadata-unreadable",
    "A file of `run-stats` or `changelog-metadata` is not JSON.",
    message="A file that describes the run cannot be read.",
)
POINTS_MISSING = warn(
    "points-missing",
    'Planned points have no row, as in "31 of 37 points".',
    "If the missing points matter, re-run the failed jobs: `gh run rerun RUN --failed`.",
)
ROWS_OUTSIDE_SCOPE = warn(
    "rows-outside-scope",
    "Rows belong to no planned point; the app ingests them too.",
    "Check that these belong on the dashboard.",
)
IMAGE_MISMATCH = warn(
    "image-mismatch",
    "A point ran on another image than its config names.",
    "Check that the run measured the code that was merged.",
)
