"""The incidents page: one artifact that each scan writes anew, so that its URL stays the same.

It belongs to no run, and so outlives the scans that are pruned.
"""

from uuid import UUID

from prefect import get_client
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.settings import get_current_settings

from reingest.scan.page import RecoveryStatus, incidents_page
from reingest.scan.report import ScanReport
from reingest.services import Services
from tasks.runtime import recovery_runs
from tasks.runtime.listing import every
from tasks.runtime.task import task

KEY = "reingest-incidents"
BEFORE_ANY_SCAN = "## Incidents\n\nNo scan has ended yet. Reload this page in a minute."


@task
def link_to_incidents(services: Services) -> None:
    """Puts the page's URL in the log, and sees to it that notices have a page to link to."""
    services.host.progress("The incidents page:", url_of(ensure_page()))


@task
def show_incidents(services: Services, found: ScanReport, progress: dict[str, str]) -> None:
    """Writes the page anew, and keeps a copy with this run."""
    recoveries = {merge: _status(merge, said) for merge, said in progress.items()}
    page = incidents_page(found, recoveries, services.settings, services.pace.now())
    with get_client(sync_client=True) as client:
        client.update_artifact(ensure_page(), ArtifactUpdate(data=page))
    services.host.show("incidents", page)


def find_page() -> UUID | None:
    """Returns the page's id. If two processes made one each, the older counts."""
    pages = every("artifacts", artifacts={"key": {"any_": [KEY]}})
    return UUID(min(pages, key=lambda page: page["created"])["id"]) if pages else None


def ensure_page() -> UUID:
    if known := find_page():
        return known
    with get_client(sync_client=True) as client:
        made = client.create_artifact(
            ArtifactCreate(key=KEY, type="markdown", data=BEFORE_ANY_SCAN)
        )
    return find_page() or made.id


def url_of(page: UUID) -> str:
    return f"{get_current_settings().ui_url}/artifacts/artifact/{page}"


def _status(merge: str, progress: str) -> RecoveryStatus:
    runs = recovery_runs.about(merge)
    if not runs:
        return RecoveryStatus(progress)
    state = runs[0].state
    reason = state.message if state and state.is_final() and state.name != "Declined" else ""
    return RecoveryStatus(progress, recovery_runs.page_of(runs[0]), reason or "")
