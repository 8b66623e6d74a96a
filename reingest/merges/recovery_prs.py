"""Recovery PRs, whoever made them. GitHub is where a recovery keeps its state."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

from reingest.findings import Finding
from reingest.findings.merges import RECOVERY_ABANDONED, RECOVERY_OPEN
from reingest.github.models import PullRequest
from reingest.merges.merge import Merge, pr_named_as_recovered
from reingest.services import Services

RECOVERY_TITLE = "fix: recover PR {0} ingest / 恢复 PR {0} 的结果入库"

_OUR_BRANCH = re.compile(r"recover/pr-(\d{1,9})-(\d{1,6})")
_OTHERS_BRANCH = re.compile(r"recover(?:y/reuse-pr)?-(\d{1,9})\b")


@dataclass(frozen=True)
class RecoveryPrs:
    """The PRs that try to recover one original PR, grouped by how they stand."""

    branch: str  # of our open PR, or else of the next one
    open: PullRequest | None = None  # ours
    stranded: tuple[PullRequest, ...] = ()  # ours, left open though their commit is on main
    open_by_others: tuple[PullRequest, ...] = ()
    abandoned: tuple[PullRequest, ...] = ()
    ours: tuple[PullRequest, ...] = ()  # in any state
    merges: tuple[Merge, ...] = ()  # of our PRs

    @property
    def open_number(self) -> int | None:
        return self.open.number if self.open else None

    @property
    def findings(self) -> list[Finding]:
        others = [
            RECOVERY_OPEN(
                f"{pull.author} is already recovering this in PR {pull.number}.", [pull.html_url]
            )
            for pull in self.open_by_others
        ]
        return others + [
            RECOVERY_ABANDONED(f"PR {pull.number} tried this and was closed.", [pull.html_url])
            for pull in self.abandoned
        ]


def original_of_branch(branch: str) -> int | None:
    """Returns the number of the PR that a branch of ours recovers, or None for another branch."""
    found = _OUR_BRANCH.fullmatch(branch)
    return int(found[1]) if found else None


def list_recovery_prs(
    services: Services, original: PullRequest, later: Iterable[Merge]
) -> RecoveryPrs:
    """Lists the recovery PRs that were opened since the original was merged."""
    listed = services.github.pulls.newest_first(base=services.settings.base_branch)
    since = original.merged_at or original.created_at
    recent = takewhile(lambda pull: pull.created_at >= since, listed)
    return classify_recovery_prs(services, original.number, recent, later)


def classify_recovery_prs(
    services: Services, original: int, pulls: Iterable[PullRequest], later: Iterable[Merge]
) -> RecoveryPrs:
    """Groups the PRs that say they recover the original. Only authors with write access count."""
    repo = services.settings.repo.lower()
    named = {
        p.number: p for p in pulls if p.head_repo.lower() == repo and _says_it_recovers(p, original)
    }
    trusted = [pull for pull in named.values() if services.github.can_write(pull.author)]
    on_main = {merge.pr: merge for merge in reversed(list(later))}  # a second merge is empty
    unmerged = [pull for pull in trusted if not pull.merged_at and pull.number not in on_main]
    ours = [pull for pull in trusted if original_of_branch(pull.head_branch)]
    usable = [pull for pull in ours if pull.is_open and pull in unmerged]
    current = min(usable, key=lambda pull: pull.number, default=None)
    # A stranger's PR from one of our branches uses that name up, too.
    taken = (_OUR_BRANCH.fullmatch(pull.head_branch) for pull in named.values())
    number = 1 + max((int(found[2]) for found in taken if found), default=0)
    return RecoveryPrs(
        branch=current.head_branch if current else f"recover/pr-{original}-{number}",
        open=current,
        stranded=tuple(pull for pull in ours if pull.is_open and pull is not current),
        open_by_others=tuple(pull for pull in unmerged if pull.is_open and pull not in ours),
        abandoned=tuple(pull for pull in unmerged if not pull.is_open),
        ours=tuple(ours),
        merges=tuple(on_main[pull.number] for pull in ours if pull.number in on_main),
    )


def _says_it_recovers(pull: PullRequest, original: int) -> bool:
    if ours := original_of_branch(pull.head_branch):
        return ours == original
    branch = _OTHERS_BRANCH.search(pull.head_branch)
    is_revert = pull.title.lower().startswith("revert")
    return not is_revert and original in (
        pr_named_as_recovered(pull.title),
        branch and int(branch[1]),
    )


def is_our_title(title: str) -> bool:
    original = pr_named_as_recovered(title)
    return original is not None and title.startswith(RECOVERY_TITLE.format(original))
