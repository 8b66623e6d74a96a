"""Findings on what an ingest would do to the dashboard's curves."""

from reingest.findings import waivable_stop, warn

SUPERSEDED = waivable_stop(
    "superseded",
    "Newer results are due on the same curves: those of a later merge or snapshot, be they stored, "
    "under way or lost. A run that nothing accounts for counts if it is dated after the merge.",
    "Leave the newer results in place, unless the older ones should be shown.",
    message="Newer results are due on the curves of these results.",
)
PARTIAL_COVERAGE = waivable_stop(
    "partial-coverage",
    "A curve would lose a point that `main` still plans for it.",
    "It names the reason: re-run failed jobs, sweep the keys left out, or use `append-only`.",
)
LARGE_DROP = warn(
    "large-drop",
    "At a point that the dashboard shows, throughput or interactivity would fall by 20% or more.",
    "Make sure that the new numbers are right.",
    message="Some points would be much slower than those on show.",
)
CURVE_SHRINKS = warn(
    "curve-shrinks",
    "A curve would lose points that `main` no longer plans.",
    "Make sure that they were meant to go.",
    message="Published curves would lose points that are no longer planned.",
)
RELEASE_HIDDEN = warn(
    "release-hidden",
    "Interchangeable releases of a model share a chart line, which draws the one that ran last.",
    "Make sure that this release should take the line. The other one's rows stay stored.",
    message="The chart would no longer draw another release of the model.",
)
BEHIND_OLDER = warn(
    "behind-older",
    "The dashboard shows older results under a later date. A new dispatch would stay behind them, "
    "so the plan takes a PR.",
    "The plan uses a recovery PR instead.",
    message="Under the merge's own date these results would stay behind older ones.",
)
OLDER_ON_SHOW = waivable_stop(
    "older-on-show",
    "Older results are on show under a later date, and no ingest of this run can get ahead of "
    "them: the app keeps a stored run's first date.",
    "Take the older run off the dashboard with `reingest withdraw`, or sweep these configs again.",
    message="These results stay behind older ones on the dashboard.",
)
CURVES_UNKNOWN = waivable_stop(
    "curves-unknown",
    "The dashboard or a config cannot be read, so it is not known what the curves would lose.",
    "Try again later, or look at the dashboard yourself.",
    message="The dashboard's curves cannot be read, so points might be lost.",
)
