"""Findings on whether a sweep still describes the merged code."""

from reingest.findings import waivable_stop, warn

DRIFT_CHANGED = waivable_stop(
    "drift-changed",
    "After the sweep, the PR changed what the sweep measured. Edits whose effect is unclear are "
    "listed here too, so one waiver is enough.",
    "Use a run of a later commit, or sweep the merged code again.",
)
DRIFT_UNKNOWN = waivable_stop(
    "drift-unknown",
    "After the sweep, the PR made edits that may or may not affect what was measured.",
    "Read the evidence. If any of it can affect these configs, sweep them again.",
)
DRIFT_FROM_MAIN = warn(
    "drift-from-main",
    "`main` changed the key's config, script or recipe after the source.",
    "Check that the numbers from before that change are still worth publishing.",
)
DRIFT_POINTS_ADDED = warn(
    "drift-points-added",
    "The pull request added points that the source has no data for.",
    "Sweep the added points if they are wanted on the dashboard.",
)
DRIFT_SHARED_CODE = warn(
    "drift-shared-code",
    "`main` changed the benchmark client, or a script that these jobs share, after the source.",
    "Read `git log` for these files. If the change affects how results are measured, sweep again.",
)
