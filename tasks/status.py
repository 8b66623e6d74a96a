"""Saying how things stand: in the status issue, and to the dead man's switch."""

from reingest import heartbeat
from reingest.errors import Failure
from reingest.http.replies import Refused
from reingest.notices import notify_of_failure
from reingest.scan import follow_up, status_issue
from reingest.scan.report import ScanReport
from reingest.scan.status import StatusReport, make_status
from reingest.services import Services
from tasks.runtime.task import task


@task
def read_status(services: Services, found: ScanReport) -> StatusReport:
    """Makes the report that the status issue shows. It only reads."""
    try:
        issues = status_issue.find_issues(services.github)
    except Refused:  # a token that never posts need not read issues
        issues = []
    report = make_status(services, found, status_issue.sightings_in(issues))
    report.issue_url = issues[0].html_url if issues else ""
    return report


@task
def keep_status_issue(services: Services, found: ScanReport) -> None:
    """Brings the status issue up to date, if the setting `post_on_github` is on."""
    if services.settings.post_on_github:
        seen = status_issue.sightings_in(status_issue.find_issues(services.github, thoroughly=True))
        body = status_issue.issue_body(make_status(services, found, seen), seen)
        status_issue.keep_issue(services.github, body)


@task
def announce_leaving(services: Services, found: ScanReport) -> None:
    """Tells the people on call of each incident that the scan will soon no longer see."""
    for notice in follow_up.leaving_notices(found, services.pace.now()):
        services.host.notify(notice)


@task
def call_heartbeat(services: Services) -> None:
    """Calls `heartbeat_url`, if it is set. A failure sends a notice, and does not fail the scan."""
    if url := services.credentials.heartbeat_url:
        try:
            heartbeat.call(url)
        except Failure as failure:
            services.host.progress(str(failure))
            notify_of_failure(services, "The heartbeat", failure)
