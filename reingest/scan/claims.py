"""Who is at work on an incident already."""

from collections.abc import Sequence

from reingest.github.merge_policy import is_sign_off
from reingest.github.models import PullRequest
from reingest.merges.approvals import read_record
from reingest.merges.merge import Merge
from reingest.merges.recovery_prs import classify_recovery_prs, original_of_branch
from reingest.scan.report import Incident, MergeVerdict
from reingest.services import Services


class Claims:
    """The recovery PRs that are open. They are read afresh in every scan."""

    def __init__(self, services: Services, merges: Sequence[Merge]) -> None:
        self._services, self._merges = services, merges
        self._open = list(
            services.github.pulls.newest_first("open", base=services.settings.base_branch)
        )
        self._named_by_our_branches = {original_of_branch(pull.head_branch) for pull in self._open}

    def still_at_work(self, merge: Merge) -> MergeVerdict | None:
        """Lists a merge that looks settled for as long as a PR of ours is open for it.

        A person may know of a wrong source, and then the PR has to be carried on. Else it has to be
        closed, before someone merges it.
        """
        if merge.pr is None or merge.pr not in self._named_by_our_branches:
            return None
        ours = classify_recovery_prs(self._services, merge.pr, self._open, self._merges).open
        if ours is None:
            return None
        approval = read_record(self._services.github, ours.number).approval
        cause = approval.cause if approval else ""
        return MergeVerdict(state="recovering", pr=merge.pr, cause=cause, facts=f"pr{ours.number}")

    def add_open_pr(self, incident: Incident) -> None:
        """Changes an incident's state if a recovery PR is open for it."""
        if incident.pr is None:
            return
        found = classify_recovery_prs(self._services, incident.pr, self._open, self._merges)
        if found.open_by_others:
            incident.state, incident.recovery_pr = "claimed", found.open_by_others[0].number
            incident.facts += "-claimed"
        elif found.open:
            incident.facts += "-superseded" * (incident.state == "superseded")
            incident.state, incident.recovery_pr = "recovering", found.open.number
            incident.facts += _what_people_gave(self._services, found.open)


def _what_people_gave(services: Services, pull: PullRequest) -> str:
    """Empty until a review or a sign-off arrives: our own writes are no news."""
    github = services.github
    reviews = github.pulls.reviews(pull.number)
    given = [str(r.id) for r in reviews if r.state == "APPROVED" and github.can_write(r.author)]
    checks = github.checks(pull.head_sha)
    if any(is_sign_off(check.name) and check.conclusion == "success" for check in checks):
        given.append(pull.head_sha[:10])
    return "".join(f"-{each}" for each in given)
