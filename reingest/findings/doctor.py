"""Findings of `reingest doctor`."""

from reingest.findings import stop, warn

CHECK_FAILED = stop(
    "check-failed",
    "The token was refused or lacks a permission, a server did not answer, or the CollectiveX "
    "database has other tables.",
)
PIN_UNTESTED = warn(
    "pin-untested",
    "Upstream obeys a pin only if GitHub shows its author as a member or collaborator. The "
    "token's owner has no recent comment that would tell.",
    "Comment on any PR and run this again. A recovery checks it before it pushes.",
)
NO_REVIEWERS = warn(
    "no-reviewers",
    "A review is required, and no code owner is named.",
    "Name someone in the setting reviewers.",
)
APP_UNREADABLE = stop(
    "app-unreadable", "The app's runs cannot be read.", "Check `app_repo`, or set `app_token`."
)
APP_READ_ONLY = warn(
    "app-read-only",
    "The token may not make all writes to the app that the routes `redispatch` and `rerun-app`, "
    "and `withdraw`, need.",
    "Set an `app_token` that may write.",
)
DASHBOARD_UNREADABLE = stop(
    "dashboard-unreadable",
    "The dashboard's API does not answer as expected.",
    "Check the setting dashboard_url.",
)
SERVER_OPEN = stop(
    "server-open",
    "The Prefect server has no password.",
    "Start it with PREFECT_SERVER_API_AUTH_STRING set.",
)
NOT_SERVING = warn(
    "not-serving", "No server, deployment or worker would run a scan.", "Run `reingest serve`."
)
SCAN_PAUSED = warn("scan-paused", "The scan's schedule is paused.", "Resume it in Prefect's UI.")
NO_NOTIFICATIONS = warn(
    "no-notifications",
    "Nobody is told of an incident.",
    "Run `reingest setup`, and give it a Slack webhook.",
)
NOTIFY_BLOCK_MISSING = stop(
    "notify-block-missing",
    "`notify` names no notification block.",
    "Write each as type/name, as `prefect block ls` shows it.",
)
