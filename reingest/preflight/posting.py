"""The preflight on the PR itself: a commit status, and one comment."""

from collections.abc import Collection, Mapping

from reingest.errors import Failure
from reingest.findings import blocking
from reingest.findings.status import PREFLIGHT_FAILED
from reingest.github.commands import acknowledge, read_commands, refuse, refuse_invalid_commands
from reingest.github.comments import keep_comment
from reingest.github.markers import Marker, marked
from reingest.github.models import PullRequest
from reingest.github.repository import Repository
from reingest.github.statuses import Status
from reingest.markdown import findings_section, paragraphs
from reingest.merges.preflight_record import KIND, PreflightRecord, read_preflight_record
from reingest.merges.recovery_prs import is_our_title, original_of_branch
from reingest.preflight.report import PreflightReport
from reingest.services import Services
from reingest.text import markdown

CONTEXT = "reingest/preflight"
NOT_SHOWN = (
    "it must name a stop that the preflight's comment offered to accept, and whose evidence has "
    "not changed since. Read that comment, and post the command again."
)


class PostedReport(PreflightReport):
    comment_url: str = ""  # empty while the PR has never needed a comment


def is_our_recovery_pr(services: Services, pull: PullRequest) -> bool:
    """A branch's name proves nothing in a fork, or if a stranger opened the PR."""
    is_here = pull.head_repo.lower() == services.settings.repo.lower()
    is_named = original_of_branch(pull.head_branch) is not None and is_our_title(pull.title)
    return is_here and is_named and services.github.can_write(pull.author)


def recovery_status(pull: PullRequest) -> Status:
    return Status(CONTEXT, "success", "A recovery, which reingest checks itself", pull.html_url)


def unchecked_status(pull: PullRequest) -> Status:
    description = "A service did not answer. The next round tries again"
    return Status(CONTEXT, "error", description, pull.html_url)


def failed_report(pull: PullRequest, failure: Failure) -> PreflightReport:
    """Returns the report on a PR that cannot be checked, so that a maintainer can let it pass."""
    return PreflightReport(
        outcome="stopped",
        pr=pull.number,
        title=pull.title,
        url=pull.html_url,
        head=pull.head_sha,
        labels=list(pull.labels),
        findings=[PREFLIGHT_FAILED(evidence=[str(failure)])],
    )


def status_of(report: PostedReport) -> Status:
    """Returns a status that is never pending, since it may be a required check."""
    url = report.comment_url or report.url
    if stops := dict.fromkeys(stop.id for stop in blocking(report.findings, report.accepted)):
        state = "error" if PREFLIGHT_FAILED.id in stops else "failure"
        return Status(CONTEXT, state, f"The ingest is at risk: {', '.join(stops)}", url)
    accepted = f"Accepted: {', '.join(report.accepted)}" if report.accepted else ""
    return Status(CONTEXT, "success", accepted or report.headline, url)


def accepted_so_far(github: Repository, pr: int) -> frozenset[str]:
    record = read_preflight_record(github, pr)
    return frozenset(record.accepted(read_commands(github, pr, "accept")) if record else ())


def post_report(github: Repository, report: PreflightReport) -> PostedReport:
    """Keeps the comment and answers the commands. Returns the report with what is accepted."""
    pr, findings = report.pr, report.findings
    earlier = read_preflight_record(github, pr)
    last = max((comment.id for comment in github.pulls.comments(pr)), default=0)
    record = (earlier or PreflightRecord()).showing(findings, report.source_run, after=last)
    commands = read_commands(github, pr, "accept")
    ids = {finding.id for finding in findings}
    accepted = {id: who for id, who in record.accepted(commands).items() if id in ids}
    posted = with_accepted(report, accepted)
    if posted.outcome == "stopped" or earlier:
        body = _comment(report, accepted)

        def is_current(marker: Marker) -> bool:
            is_same_text = marker.comment.body == marked(KIND, body, **marker.fields)
            return is_same_text and PreflightRecord.of(marker) == record

        fields = record.model_dump(mode="json")
        kept = keep_comment(github, pr, KIND, body, leave=is_current, **fields)
        posted.comment_url = kept.html_url
    refuse_invalid_commands(github, pr)
    for command in commands:
        if record.covers(command):
            acknowledge(github, command)
        else:
            refuse(github, command, NOT_SHOWN)
    return posted


def with_accepted(report: PreflightReport, ids: Collection[str]) -> PostedReport:
    """Returns the report as it stands when these stops are waived, and no others."""
    passed = "ready" if report.outcome == "stopped" else report.outcome
    outcome = "stopped" if blocking(report.findings, ids) else passed
    return PostedReport(**dict(report) | {"outcome": outcome, "accepted": sorted(ids)})


def _comment(report: PreflightReport, accepted: Mapping[str, str]) -> str:
    """Upstream obeys a pin that stands alone on a line, so each command is inside a sentence."""
    stops = blocking(report.findings, accepted)
    if not stops and not accepted:
        return "**Preflight:** nothing is wrong any more."
    waivable = dict.fromkeys(stop.id for stop in stops if stop.waivable)
    verdict = "merging this PR now would put its ingest at risk" if stops else "passed"
    pin = f"To pin the best sweep, a maintainer comments `{report.comment}` on a line of its own."
    return paragraphs(
        f"**Preflight:** {verdict}.",
        pin if stops and report.comment else "",
        findings_section(report.findings, accepted),
        *(f"{markdown(who)} has accepted `{id}`." for id, who in sorted(accepted.items())),
        *(f"If that is meant, a maintainer comments `/reingest accept {id}`." for id in waivable),
    )
