"""Findings on changes to InferenceX and its app."""

from reingest.findings import waivable_stop, warn

UPSTREAM_UNVERIFIED = waivable_stop(
    "upstream-unverified",
    "The workflows and scripts on which a repair depends differ from every revision of InferenceX "
    "that has passed the conformance check.",
    "Run `reingest check upstream` on a clone. If it passes, store its fingerprint in the setting "
    "`verified_upstream`. If it fails, upgrade reingest.",
    may_pass=True,
)
UPSTREAM_CHANGED = warn(
    "upstream-changed",
    "The app's ingest workflow, its tables or a response of the dashboard is not what this version "
    "of reingest relies on.",
    "Upgrade reingest. Until then, check the plans that this touches by hand.",
)
