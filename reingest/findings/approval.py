"""Findings on asking a person."""

from reingest.findings import stop, waivable_stop

APPROVAL_NEEDED = stop(
    "approval-needed",
    "The plan needs a person's yes, and nobody could be asked.",
    "Run this in a terminal, or pass --yes.",
    message="The plan needs a yes.",
)
DECLINED = stop(
    "declined", "A person was shown the plan, and said no.", message="The plan was declined."
)
DISMISSED = waivable_stop(
    "dismissed",
    "A person has dismissed this loss, or has declined to publish this source.",
    "Leave it. If that no longer holds, take it back: `reingest dismiss TARGET --undo`.",
)
