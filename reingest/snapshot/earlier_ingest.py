"""What the app has already done with a snapshot. No pull request holds a marker of it."""

from datetime import timedelta

from reingest.curves.reading import DashboardUnreadable, read_dashboard
from reingest.ingest.app_runs import AppStatus, IngestRequest, app_status
from reingest.ingest.dispatch import APP_RUN_ENDS, app_run_slow
from reingest.publications.comparison import Expected
from reingest.publications.verification import evaluate_ingest
from reingest.services import Services

QUIET_PERIOD = timedelta(seconds=30)


def earlier_ingest(services: Services, ingest_request: IngestRequest) -> AppStatus:
    """The app's finished run for the sweep's latest attempt, if it has one.

    A run that has not ended has no log to know it by, and one that a dying process has just asked
    for is not even listed. So this waits for both.
    """
    began = services.pace.now()
    for _ in services.pace.polls(APP_RUN_ENDS):
        status = app_status(services, ingest_request)
        if status.busy:
            services.host.progress("Waiting for an ingest of the app's", status.busy.html_url)
        elif status.succeeded or services.pace.has_passed(QUIET_PERIOD, since=began):
            return status
    raise app_run_slow()


def is_on_dashboard(services: Services, expected: Expected) -> bool:
    """It may have been ingested by hand."""
    try:
        return evaluate_ingest(read_dashboard(services), expected).state == "published"
    except DashboardUnreadable:
        return False  # the guard on the curves reports this


def is_pending(services: Services, expected: Expected) -> bool:
    """Whether the app holds the stored run back, which only a repeated ingest ends."""
    try:
        status = evaluate_ingest(read_dashboard(services), expected)
    except DashboardUnreadable:
        return False  # the verification reports this
    return any(stored.is_pending for stored in status.stored_runs)
