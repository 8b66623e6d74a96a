"""`--dispatch`: asking the app to store a commit. GitHub accepts an event that starts nothing."""

from dataclasses import replace
from functools import partial

from reingest.collectivex.report import CollectivexReport
from reingest.findings import Finding
from reingest.findings.collectivex import NO_DISPATCH_LISTENER
from reingest.services import Services
from reingest.upstream.collectivex_workflow import (
    EVENT_TYPE,
    WORKFLOW_PATH,
    build_payload,
    is_triggered_by_event,
)


def check_listener(services: Services, report: CollectivexReport) -> list[Finding]:
    """Return a finding if the event starts no workflow: a stop if `report` has a commit to send."""
    if is_triggered_by_event(services.app.file(WORKFLOW_PATH) or b""):
        return []
    message = (
        f"Nothing listens for the event {EVENT_TYPE}: {WORKFLOW_PATH} in "
        f"{services.settings.app_repo} is missing, or has no repository_dispatch trigger for it."
    )
    shas = _list_planned_shas(report)
    if not shas:
        return [NO_DISPATCH_LISTENER(message).as_warning()]
    remedy = f"Write to the database directly: `reingest collectivex --sha {shas[-1]}`."
    return [NO_DISPATCH_LISTENER(message, remedy=remedy)]


def dispatch_planned_commits(services: Services, report: CollectivexReport) -> None:
    """Send one event for each planned commit of `report`. The app's ingest is idempotent."""
    for sha in _list_planned_shas(report):
        send_event = partial(services.app.dispatch, EVENT_TYPE, build_payload(sha))
        services.pace.write_once(lambda: None, send_event)
        detail = f"{services.settings.app_repo} was asked to store it"
        report.results[sha] = replace(report.results[sha], status="dispatched", detail=detail)


def _list_planned_shas(report: CollectivexReport) -> list[str]:
    return [sha for sha, result in report.results.items() if result.status == "planned"]
