"""Putting the preflight on the PRs, as the commit status `reingest/preflight` and one comment."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from reingest.errors import Failure, TryLater
from reingest.git.history import Commit
from reingest.github.merge_policy import MergePolicy
from reingest.github.models import PullRequest
from reingest.github.statuses import Status
from reingest.http.replies import Refused
from reingest.preflight import posting
from reingest.preflight.report import PreflightReport
from reingest.recovery.branch import Branch
from reingest.services import Services
from reingest.text import count
from tasks.preflight import check_pr
from tasks.runtime.task import task


@dataclass
class Posted:
    """What came of each PR, by its number."""

    checks: dict[int, posting.PostedReport | Failure] = field(default_factory=dict)
    failures: dict[int, Failure] = field(default_factory=dict)  # to write on it


def post_on_prs(services: Services, pulls: Sequence[PullRequest], main: Commit) -> Posted:
    """Checks each PR and posts the result. One odd PR does not hold up the others."""
    by_head: dict[str, list[PullRequest]] = defaultdict(list)
    for pull in pulls:
        by_head[pull.head_sha].append(pull)
    posted = Posted()
    for head, alike in by_head.items():
        try:
            statuses = [_check_and_comment(services, pull, main, posted) for pull in alike]
            # A status belongs to the commit, so PRs that share one share the worst.
            set_status(services, head, min(statuses, key=lambda each: each.state == "success"))
        except Failure as failure:
            posted.failures[alike[0].number] = failure
    return posted


def post_on_pr(services: Services, pull: PullRequest, main: Commit) -> posting.PostedReport:
    """Checks one PR and posts the result, as the watch would. It raises if that fails."""
    posted = post_on_prs(services, [pull], main)
    result = posted.failures.get(pull.number) or posted.checks.get(pull.number)
    if isinstance(result, Failure):
        raise result
    return result or posting.with_accepted(check_pr(services, pull, main), ())


def _check_and_comment(
    services: Services, pull: PullRequest, main: Commit, posted: Posted
) -> Status:
    if is_our_recovery_pr(services, pull):
        return posting.recovery_status(pull)
    try:
        report = check_pr(services, pull, main, read_accepted_stops(services, pull))
    except Exception as error:  # a bug too, or a required check would never come
        failure = error if isinstance(error, Failure) else Failure(f"A bug: {type(error).__name__}")
        posted.checks[pull.number] = failure
        if isinstance(failure, TryLater):  # an outage is not worth a comment on every PR
            return posting.unchecked_status(pull)
        return posting.status_of(
            keep_preflight_comment(services, posting.failed_report(pull, failure))
        )
    posted.checks[pull.number] = commented = keep_preflight_comment(services, report)
    return posting.status_of(commented)


@task
def find_prs_to_post_on(services: Services) -> list[PullRequest]:
    """Lists the open PRs that are no drafts, those that changed last first."""
    pulls = [pull for pull in services.github.pulls.newest_first("open") if not pull.draft]
    return sorted(pulls, key=lambda pull: pull.updated_at, reverse=True)


@task
def confirm_posted(services: Services, posted: Posted) -> None:
    """Fails the run if a PR is left without its status."""
    if posted.failures:
        number, failure = next(iter(posted.failures.items()))
        lacking = count(len(posted.failures), "PR")
        raise Failure(f"{lacking} got no status, such as PR {number}: {failure}")
    if posted.checks:  # our comments change these lists, and the next round should take no quota
        for filters in ({}, {"base": services.settings.base_branch}):
            list(services.github.pulls.newest_first("open", **filters))


@task
def is_our_recovery_pr(services: Services, pull: PullRequest) -> bool:
    """Whether reingest opened the PR. Its recovery has stricter checks than the preflight."""
    return posting.is_our_recovery_pr(services, pull)


@task
def read_accepted_stops(services: Services, pull: PullRequest) -> frozenset[str]:
    """Reads the ids that maintainers have accepted on the PR."""
    return posting.accepted_so_far(services.github, pull.number)


@task
def keep_preflight_comment(services: Services, report: PreflightReport) -> posting.PostedReport:
    """Keeps the PR's comment up to date, and answers each `/reingest accept`."""
    try:
        return posting.post_report(services.github, report)
    except Refused as refusal:  # as in a locked conversation; the status has to come all the same
        services.host.progress(f"Could not comment on PR {report.pr}: {refusal}", report.url)
        return posting.with_accepted(report, ())


@task
def set_status(services: Services, head: str, status: Status) -> None:
    """Sets the commit's status, unless it stands as it should."""
    services.github.statuses.keep(head, status)


@task
def pass_preflight(
    services: Services, pull: PullRequest, branch: Branch, policy: MergePolicy
) -> None:
    """Gives our recovery PR its success at once, since the base branch may require it."""
    github, settings = services.github, services.settings
    is_required = posting.CONTEXT in policy.required_checks or (
        posting.CONTEXT in github.classic_checks(settings.base_branch)
    )
    try:
        if is_required or settings.post_on_github:
            github.statuses.keep(str(branch.tip.id), posting.recovery_status(pull))
    except Refused:
        if is_required:
            raise
