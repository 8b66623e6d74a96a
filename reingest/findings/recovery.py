"""Findings on our recovery PR."""

from reingest.findings import stop, waivable_stop, warn

ABANDONED = warn("abandoned", "Our PR was closed by `reingest abandon`.")
NOT_NEEDED = warn(
    "not-needed",
    "Our PR was closed because the ingest no longer depends on it.",
    message="The ingest no longer depends on this PR.",
)
PIN_UNAUTHORIZED = stop(
    "pin-unauthorized",
    "Upstream would ignore our pin, because of the account that posts it.",
    "Use the token of a public member or a collaborator.",
)
PIN_CHANGED = stop(
    "pin-changed",
    "Someone edited, deleted or overrode the pin.",
    "Run this again to start over with a new PR.",
)
LABELS_CHANGED = stop(
    "labels-changed",
    "Someone changed a sweep label, or made the PR a draft.",
    "Run this again to start over with a new PR.",
)
LABEL_STARTED_SWEEP = stop(
    "label-started-sweep",
    "A label started a sweep on our PR, which is not ours to cancel.",
    "Cancel that run, unless it is wanted. Then run this again for a new PR.",
)
BRANCH_CHANGED = stop(
    "branch-changed",
    "Someone pushed other changes to our branch.",
    "Run this again to start a new PR.",
)
PR_CLOSED = stop("pr-closed", "Someone closed our PR.", "Run this again to plan another attempt.")
CHECKS_FAILED = stop(
    "checks-failed",
    "A check of our PR failed. The PR stays open.",
    "If it failed by chance, re-run it on GitHub and run this again. To give up, run `reingest "
    "abandon PR`.",
    may_pass=True,
)
GATE_MISSING = stop(
    "gate-missing",
    "Our push to the recovery PR started no run of the sweep workflow.",
    "A workflow's GITHUB_TOKEN starts no runs. Run `reingest abandon PR`, and recover again with "
    "a user's token.",
)
REVIEW_NEEDED = stop(
    "review-needed",
    "Our PR has passed its checks, but lacks a review or sign-off.",
    "Get the PR reviewed. Then run this again, or let the next scan carry on.",
)
QUEUED = stop(
    "queued",
    "`recover --all` has not opened this PR yet. A push would void its review while another "
    "recovery PR is open, or another recovery has started GPU jobs.",
    "See to the other recovery, then run this again. With --wait, it carries on after the review.",
    may_pass=True,
)
RECOVERY_ERROR = stop(
    "recovery-error",
    "Under --all, an error ended the work on this incident. The others went on.",
    "Mend what the message names, and run this again.",
    may_pass=True,
)
CHECKS_SLOW = stop(
    "checks-slow",
    "The PR's checks did not end in time.",
    "Run this again once they have: it carries on with the same PR.",
)
MERGEABILITY_UNKNOWN = stop(
    "mergeability-unknown",
    "GitHub did not work out in time whether the PR can be merged.",
    "Run this again later.",
)
RUN_SLOW = stop(
    "run-slow",
    "A run that our push or merge started has not ended, and may still start a sweep.",
    "Run this again to keep watching it.",
)
KEPT_MOVING = stop(
    "kept-moving", "The PR or `main` changed before each try to merge.", "Run this again later."
)
GPU_JOBS_STARTED = stop(
    "gpu-jobs-started",
    "Our push or merge started a sweep, which was force-cancelled.",
    "Open the run's log, and find out why upstream ignored the pin. Once that is fixed, run this "
    "again.",
)
PUSH_REFUSED = stop(
    "push-refused",
    "GitHub refused our push.",
    "Lift the rule that it names for the branches recover/*, or use a token that may push them. "
    "Then run this again.",
    may_pass=True,
)
SQUASH_DISABLED = stop(
    "squash-disabled",
    "The repository or a ruleset does not allow squash merges.",
    "Allow them in the repository's settings and in the base branch's rulesets.",
    may_pass=True,
)
SIGNATURES_REQUIRED = waivable_stop(
    "signatures-required",
    "A ruleset requires signed commits. Ours are not signed, so the PR may stay blocked.",
    "Let the token's owner bypass that rule, and pass --accept signatures-required --admin.",
)
WORKFLOW_SCOPE_MISSING = waivable_stop(
    "workflow-scope-missing",
    "The token lacks the workflow scope, without which GitHub refuses a push that brings a change "
    "to a workflow. In a plan whose push brings none, this only warns.",
    "Add the scope to the token, for one with: gh auth refresh --scopes workflow",
)
