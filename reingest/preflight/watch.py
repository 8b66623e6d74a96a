"""Warning of the PRs that are about to be merged, and would lose their ingest."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from reingest.deadlines import time_left
from reingest.errors import Failure
from reingest.findings import blocking
from reingest.github.merge_policy import review_verdicts
from reingest.github.models import PullRequest
from reingest.host import Notice
from reingest.markdown import bullets, link, table
from reingest.preflight.report import PreflightReport
from reingest.services import Services
from reingest.text import count, markdown

# A review in the same second as the last change, or not yet listed, would be missed for good.
SETTLED_AFTER = timedelta(minutes=2)


@dataclass
class WatchReport:
    checked: int = 0
    at_risk: list[PreflightReport] = field(default_factory=list)
    unknown: dict[int, str] = field(default_factory=dict)  # PR to reason
    notices: list[Notice] = field(default_factory=list)

    def add(self, pull: PullRequest, result: PreflightReport | Failure, now: datetime) -> None:
        """Takes in the check of one PR, or the reason why it could not be made."""
        if isinstance(result, Failure):
            self.unknown[pull.number] = str(result)
            self.notices.append(_unknown_notice(pull, result))
        elif result.outcome == "stopped" and not result.only_conflicts:
            self.at_risk.append(result)
            self.notices.append(_notice(pull, result, now))

    @property
    def outcome(self) -> str:
        return "at-risk" if self.at_risk else "could-not-tell" if self.unknown else "all-clear"

    @property
    def headline(self) -> str:
        unknown = f", {len(self.unknown)} unknown" if self.unknown else ""
        near = count(self.checked, "approved or auto-merging PR")
        return f"{near}: {len(self.at_risk)} at risk{unknown}"


def near_their_merge(services: Services) -> list[PullRequest]:
    pulls = services.github.pulls.newest_first("open", base=services.settings.base_branch)
    return [p for p in pulls if not p.draft and (p.auto_merge or _is_approved(services, p))]


def _is_approved(services: Services, pull: PullRequest) -> bool:
    """Whether the PR is approved. The answer is cached until its `updated_at` changes."""
    key = f"approved {services.settings.api_url} {pull.html_url} {pull.updated_at}"
    if (known := services.cache.get(key)) is not None:
        return bool(known)
    approved = "APPROVED" in review_verdicts(services.github, pull.number).values()
    if services.pace.now() - pull.updated_at > SETTLED_AFTER:
        services.cache.put(key, b"yes" if approved else b"")
    return approved


def _notice(pull: PullRequest, result: PreflightReport, now: datetime) -> Notice:
    """Builds the notice. Its key changes only with what is wrong, or what to do about it."""
    stops = blocking(result.findings, result.accepted)
    state = "is set to merge by itself" if pull.auto_merge else "is approved"
    todo = [f"Post this comment on the PR: {result.comment}"] if result.comment else []
    causes = sorted({finding.id for finding in stops})
    return Notice(
        key=f"preflight {pull.number} {causes} {result.source_run} {result.comment} {state}",
        subject=f"PR {pull.number} {state}, but its ingest is at risk",
        lines=(
            pull.title,
            *todo,
            *(f"{each.message} {each.remedy}" for each in stops),
            *time_left(result.expires_at, now),
        ),
        links=((f"PR {pull.number}", pull.html_url),),
    )


def _unknown_notice(pull: PullRequest, failure: Failure) -> Notice:
    return Notice(
        key=f"preflight {pull.number} unknown {pull.head_sha}",
        subject=f"PR {pull.number} may be merged soon, and could not be checked",
        lines=(str(failure),),
        links=((f"PR {pull.number}", pull.html_url),),
    )


def page(found: WatchReport) -> str:
    rows = [
        [
            link(f"PR {each.pr}", each.url),
            markdown(each.title),
            markdown(
                " ".join(finding.message for finding in blocking(each.findings, each.accepted))
            ),
            each.comment and f"`{each.comment}`",
        ]
        for each in found.at_risk
    ]
    parts = [
        f"# {found.headline}",
        table(["PR", "Title", "Why", "Comment to post"], rows) if rows else "",
        bullets(f"PR {number}: {reason}" for number, reason in found.unknown.items()),
    ]
    return "\n\n".join(filter(None, parts))
