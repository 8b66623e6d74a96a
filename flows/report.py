"""Report on a finished sweep."""

from reingest.report.model import SweepReport
from reingest.services import Services
from tasks.report import comment_on_pr, review_sweep, show_report
from tasks.runtime.session import flow_services, reporting_flow


@reporting_flow(name="report")
def report(run: str, comment: bool = False) -> SweepReport:
    """Show a finished sweep's success rate and coverage, and plot it beside the dashboard.

    Args:
        run: The sweep run's id or URL, or a PR for its latest sweep.
        comment: Also keep the report as one comment on the run's PR.
    """
    with flow_services(f"The report on {run}") as services:
        return report_sweep(services, run, comment=comment)


def report_sweep(services: Services, pasted: str, *, comment: bool = False) -> SweepReport:
    made = review_sweep(services, pasted, comment=comment)
    if comment:
        comment_on_pr(services, made)
    show_report(services, made)
    return made
