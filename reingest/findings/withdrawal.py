"""Findings on taking a run off the dashboard."""

from reingest.findings import stop, waivable_stop, warn

APPEND_ONLY_INSTEAD = warn(
    "append-only-instead",
    "Making the run append-only would bring the hidden points back, and delete nothing.",
    "Add the run to CHANGELOG_BACKFILLS in the app's run-overrides.ts, with `appendOnly: true`.",
)
POINTS_NOWHERE_ELSE = warn(
    "points-nowhere-else",
    "The purge would delete points that no other stored run has.",
    "Once the run's artifacts have expired, only a new sweep brings them back.",
)
FORECAST_UNCERTAIN = warn(
    "forecast-uncertain",
    "The app skips a run whose ingest is pending, and its API does not tell whether these are.",
    "Make sure that the last ingest of each of these runs succeeded.",
)
UNCOVERS_WRONG_CURVE = waivable_stop(
    "uncovers-wrong-curve",
    "After the purge, a curve would still be wrong.",
    "Withdraw the runs named here first, or sweep all the keys of these curves in one PR.",
)
NOTHING_STORED = stop(
    "nothing-stored",
    "The dashboard has no results of the target, so there is nothing to withdraw.",
    "`reingest scan` names the run on show for each wrong curve.",
)
PURGE_LIST_UNKNOWN = stop(
    "purge-list-unknown",
    "The app's purge list has a shape that reingest does not know, so it does not edit it.",
    "Add this line to PURGED_RUNS in the app's run-overrides.ts by hand.",
)
RUN_HAS_CORRECTIONS = waivable_stop(
    "run-has-corrections",
    "The app has other corrections of this run, and its tests refuse those beside a purge.",
    "Take the run's other entries out of that file, beforehand or on the purge PR's branch.",
)
PURGE_DECLINED = waivable_stop(
    "purge-declined",
    "An earlier purge PR for this run was closed, or its purge was taken back.",
    "Read why on that PR.",
)
FORECAST_CHANGED = warn(
    "forecast-changed",
    "The curves have changed since the open purge PR was written. A yes brings it up to date.",
)
AWAITING_PURGE = stop(
    "awaiting-purge",
    "The purge PR waits for a person to merge it, or the app has yet to apply it.",
    "Review and merge the PR. The next `reingest withdraw` or scan then proves the curves.",
    may_pass=True,
)
CHANGED_SINCE_FORECAST = warn(
    "changed-since-forecast",
    "A later run or purge has changed a curve, so it can no longer be held to the forecast.",
)
PURGE_NOT_APPLIED = stop(
    "purge-not-applied",
    "The run is on the app's purge list, and the dashboard still has its results.",
    "Look at the app's workflow Apply Run Overrides, and start it again.",
)
NOT_AS_FORETOLD = stop(
    "not-as-foretold",
    "The run is gone, but a curve does not show what the purge PR said it would.",
    "Look at these curves on the dashboard. `reingest scan` says whether they are wrong.",
)
