"""The PR's one report comment. It always shows the newest run that was reported."""

from reingest.findings.report import COMMENT_IS_NEWER
from reingest.github.comments import keep_comment
from reingest.github.markers import Marker, read_markers
from reingest.report.model import SweepReport
from reingest.report.pages import report_comment
from reingest.services import Services

KIND = "sweep-report"


def post_report(services: Services, report: SweepReport, pr: int) -> None:
    """Writes the report into the PR's comment, unless that shows a newer run or attempt."""
    ours = (report.run, report.attempt)

    def keep() -> tuple[int, int]:
        """Returns the run and attempt that the comment shows afterwards."""
        report.comment_url = keep_comment(
            services.github,
            pr,
            KIND,
            report_comment(report),
            leave=lambda marker: _reported(marker) > ours,
            run=report.run,
            attempt=report.attempt,
        ).html_url
        return next(map(_reported, read_markers(services.github, pr, KIND)), ours)

    with services.host.lock(f"report of PR {pr}"):
        shown = keep()
        if shown < ours:  # two first reports at once: the older run's comment was the one to stay
            shown = keep()
    if shown > ours:
        message = f"The PR's comment shows run {shown[0]}, attempt {shown[1]}, which is newer."
        report.findings.append(COMMENT_IS_NEWER(f"{message} It was left as it is."))


def _reported(marker: Marker) -> tuple[int, int]:
    match marker.fields:
        case {"run": int(run), "attempt": int(attempt)}:
            return run, attempt
    return 0, 0
