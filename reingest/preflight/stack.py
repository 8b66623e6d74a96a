"""Stacked PRs: one that appends points to a curve that another open PR introduces."""

from dataclasses import dataclass

from reingest.errors import Unreadable
from reingest.findings import Finding
from reingest.findings.preflight import PARENT_UNMERGED
from reingest.git.history import Commit
from reingest.github.models import PullRequest
from reingest.merges.trial_merge import TrialMerge
from reingest.services import Services
from reingest.upstream.changelog.planner import added_entries


@dataclass(frozen=True)
class Stack:
    """The PR's entries say that it sits on another."""

    parent: PullRequest | None = None  # if it is open
    base: Commit | None = None  # the parent's head, if upstream plans the sweep from there
    fault: str = ""  # else, why its changelog check fails

    @property
    def findings(self) -> list[Finding]:
        if self.parent is None:
            return []
        number = self.parent.number
        return [
            PARENT_UNMERGED(
                f"The PR sits on PR {number}, which is not merged. Its own merge would bring the "
                "entries of both, and upstream would publish neither.",
                [self.parent.html_url],
                remedy=f"Merge PR {number} first, then merge the base branch into this PR.",
            )
        ]


def find_stack(services: Services, trial: TrialMerge) -> Stack | None:
    """Follows upstream's rule for the commit that a sweep is planned from."""
    if not trial.rules.plans_stacked_prs:
        return None
    linked = _parents_linked(services, trial, trial.main)
    if not linked:
        return None
    if len(linked) > 1:
        return Stack(fault=f"it sits on more than one PR: {', '.join(map(str, linked))}")
    parent = services.github.pulls.find(linked[0])
    if parent is None or not parent.is_open:
        return Stack(fault=f"it carries an entry of PR {linked[0]}, which is not open")
    head = services.mirror.fetch_commit(parent.head_sha)
    if fault := _why_unusable(services, trial, parent, head):
        return Stack(parent, fault=fault)
    return Stack(parent, head)


def _parents_linked(services: Services, trial: TrialMerge, base: Commit) -> list[int] | None:
    """The other PRs that the added entries link. None unless the PR's own are all append-only."""
    try:
        entries = added_entries(base, trial.head)
    except Unreadable:
        return None  # the changelog check says why
    own, others = [], set()
    for entry in entries:
        number = str(entry.pr_link).strip().rpartition("/")[2]
        is_link = number.isascii() and number.isdecimal() and len(number) < 10
        link = services.settings.pull_url(int(number)).lower() if is_link else None
        if link == str(entry.pr_link).strip().lower() and int(number) != trial.pull.number:
            others.add(int(number))
        else:
            own.append(entry)
    only_appends = own and all(entry.is_append_only for entry in own)
    return sorted(others) if only_appends else None


def _why_unusable(
    services: Services, trial: TrialMerge, parent: PullRequest, head: Commit | None
) -> str:
    contains, name = trial.history.contains, f"its parent, PR {parent.number},"
    if parent.head_repo.lower() != services.settings.repo.lower():
        return f"{name} is from a fork"
    if parent.base_branch != trial.pull.base_branch:
        return f"{name} is aimed at another branch"
    if head and not contains(parent.head_sha, str(trial.main.id)):
        return f"{name} is behind the base branch"
    if head is None or not contains(str(trial.head.id), parent.head_sha):
        return f"it lacks the head of its parent, PR {parent.number}"
    if _parents_linked(services, trial, head) != []:
        return f"on top of PR {parent.number} it adds more than append-only entries of its own"
    return ""
