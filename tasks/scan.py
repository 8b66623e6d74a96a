"""Finding the merges whose results are not on the dashboard. It only reads."""

from reingest.scan import survey
from reingest.scan.report import ScanReport
from reingest.services import Services
from tasks.runtime.task import task


@task
def scan_merges(services: Services, days: int) -> ScanReport:
    """Judges every merge of the last days that owes an ingest."""
    return survey.scan(services, days)
