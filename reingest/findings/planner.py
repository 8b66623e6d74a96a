"""Findings on what upstream's planner accepts."""

from reingest.findings import waivable_stop

PLANNER_REJECTS = waivable_stop(
    "planner-rejects",
    "Upstream's planner rejects the entry's configs or recipes, so a PR that changes only the "
    "changelog would fail.",
    "Fix them on the base branch. Accept only if the planner itself has been changed since.",
)
