"""How a task of the recovery loop can end, other than by a stop."""

from dataclasses import dataclass

from reingest.merges.merge import Merge
from reingest.recovery.branch import Branch
from reingest.recovery.pull_request import RecordedApproval
from reingest.recovery.repair import Repair


@dataclass(frozen=True)
class Replan:
    """Something has moved, or may have. Every guard has to run again before the next write."""

    reason: str


@dataclass(frozen=True)
class ChecksPassed:
    """Every check has passed at the tip of the recovery PR's branch."""

    branch: Branch  # as it was checked


@dataclass(frozen=True)
class NeedsReview:
    """The PR has passed its checks, and only a person can give what is missing."""

    repair: Repair
    pr: int
    missing: list[str]


@dataclass(frozen=True)
class MergeSent:
    """GitHub has squashed the PR, or may have. Git has not been asked yet."""

    repair: Repair
    pr: int
    branch: Branch
    sha: str | None  # None if the reply was lost


@dataclass(frozen=True)
class Merged:
    """The merge whose ingest is to be proven is on the base branch: ours, or the original."""

    repair: Repair
    merge: Merge
    approval: RecordedApproval | None = None  # of a repair without a PR that this run carries out
