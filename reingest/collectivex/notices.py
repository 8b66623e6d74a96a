"""What the people on call hear of an ingest that went wrong."""

from reingest.collectivex.report import CollectivexReport
from reingest.errors import Failure
from reingest.findings import Outcome
from reingest.host import Notice
from reingest.notices import notify_of_failure
from reingest.services import Services
from reingest.text import count

INGEST = "The CollectiveX ingest"


def alert(services: Services, report: CollectivexReport) -> None:
    """Sends a notice for an ingest that failed, and one for commits that were not stored."""
    if report.outcome == Outcome.FAILED:
        causes = [finding.message for finding in report.other_findings if finding.level == "stop"]
        notify_of_failure(services, INGEST, Failure(" ".join(causes)))
    unstored = [
        result for result in report.results.values() if result.status in ("invalid", "refused")
    ]
    if not unstored:
        return
    newest, settings = unstored[-1], services.settings
    sha = newest.commit.sha
    notice = Notice(
        key=f"collectivex {newest.status} {sha}",
        subject=f"CollectiveX: {count(len(unstored), 'results commit')} not stored",
        lines=tuple(f"{sha[:12]}: {each.message} {each.remedy}" for each in newest.findings),
        links=(("Commit", f"{settings.web_url}/{settings.repo}/commit/{sha}"),),
    )
    services.host.notify(notice)
