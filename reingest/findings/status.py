"""Findings on the status that the preflight sets on a PR."""

from reingest.findings import waivable_stop

PREFLIGHT_FAILED = waivable_stop(
    "preflight-failed",
    "The PR could not be checked, so it is not known whether its merge would be published.",
    "Remove the cause. The next round of the watch checks it again.",
    message="The PR could not be checked.",
)
