"""Checks of the Prefect server: would anything run, and would anybody hear of it."""

from collections.abc import Sequence

import httpx
from prefect.client.schemas.objects import DeploymentStatus
from prefect.settings import get_current_settings

from reingest.findings import Finding
from reingest.findings.doctor import NOT_SERVING, NOTIFY_BLOCK_MISSING, SCAN_PAUSED, SERVER_OPEN
from tasks.runtime.deployments import deployed
from tasks.runtime.notices import can_notify


def password() -> str | Finding:
    """Only asks for the server's greeting, as someone without the password."""
    url = get_current_settings().api.url or ""
    if httpx.get(f"{url.rstrip('/')}/hello", timeout=30).is_success:
        return SERVER_OPEN(
            "The Prefect server has no password, so whoever reaches it can read the token."
        )
    return f"answers at {url}, and asks for a password"


def scans() -> str | Finding:
    remedy = "Run `reingest serve`, or `prefect deploy --all` and a worker."
    scan = next(iter(deployed("scan")), None)
    if scan is None or not deployed("recover"):
        return NOT_SERVING("The flows are not deployed, so no scan runs.", remedy=remedy)
    if scan.paused or not any(schedule.active for schedule in scan.schedules):
        return SCAN_PAUSED("The scan's schedule is paused.")
    if scan.status is not DeploymentStatus.READY:
        return NOT_SERVING("Nothing picks up the scan's runs.", remedy=remedy)
    return "scheduled, and being picked up"


def notifications(blocks: Sequence[str]) -> str | Finding:
    if missing := [block for block in blocks if not can_notify(block)]:
        return NOTIFY_BLOCK_MISSING(
            "The setting notify names something that is no notification block.", missing
        )
    return f"go to {', '.join(blocks)}"
