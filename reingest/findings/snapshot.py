"""Findings of the weekly snapshot."""

from reingest.findings import stop, waivable_stop, warn

_START_ANOTHER = "Start another with `reingest snapshot --after RUN`."

KEYS_LEFT_OUT = warn(
    "keys-left-out",
    "A key of the snapshot is retired or malformed, or has no throughput job.",
    "Update `snapshot_keys`.",
)
CURVE_SHARED = warn(
    "curve-shared",
    "A key that is not swept feeds one of the same curves, so the ingest may stop.",
    "Add these keys to the snapshot.",
)
PRIORITY_NOT_LOWERED = stop(
    "priority-not-lowered",
    "Upstream's workflow declares no known input that lowers the priority, so the snapshot would "
    "delay PR sweeps.",
    "Dispatch it yourself with the printed `gh workflow run` command.",
)
NO_KEYS = stop(
    "no-keys",
    "`snapshot_keys` is empty, or none of the snapshot's keys has a job to run.",
    "Run a printed command, which sweeps or stores the keys of the oldest curves that fit the cap.",
    message="None of the snapshot's keys has a job to run.",
)
TOO_MANY_JOBS = stop(
    "too-many-jobs",
    "The snapshot has more GPU jobs than the setting `snapshot_max_jobs` allows.",
    "Name fewer keys, or raise snapshot_max_jobs.",
)
WORKFLOW_UNRECOGNISED = stop(
    "workflow-unrecognised",
    "The workflow lacks an input or the run name that reingest needs, or requires another input.",
    "If it has another name here, set e2e_workflow.",
)
ANOTHER_SNAPSHOT = stop(
    "another-snapshot",
    "A snapshot with other keys or another mode is running.",
    "Run this again when that one has ended.",
)
DISPATCH_UNCONFIRMED = stop(
    "dispatch-unconfirmed",
    "The sweep was dispatched, but no run for it appeared.",
    "If the Actions page has no run of this name and GitHub is healthy, run this again.",
)
SNAPSHOT_CANCELLED = stop(
    "snapshot-cancelled",
    "The snapshot's run was cancelled: by a person, or by the scheduler, which re-runs it later.",
    "Resume it with `gh run rerun RUN --failed`, or start another with `reingest snapshot --after "
    "RUN`.",
)
SNAPSHOT_EMPTY = stop(
    "snapshot-empty", "The snapshot's run has no row that the app would store.", _START_ANOTHER
)
SNAPSHOT_UNTRUSTED = stop(
    "snapshot-untrusted", "The run was started by someone without write access.", _START_ANOTHER
)
COMMIT_NOT_MERGED = stop(
    "commit-not-merged",
    "The run's name gives a commit that is not on `main`.",
    "Only the base branch is published. Start another with `reingest snapshot`.",
)
SNAPSHOT_RERUN = stop(
    "snapshot-rerun", "The run was re-run while it was being judged.", "Run this again."
)
SMOKE_RUN = waivable_stop(
    "smoke-run", "`--run` names a smoke test.", "Start a real one with `reingest snapshot`."
)
