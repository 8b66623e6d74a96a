"""The base branch's merge rules. We read them ourselves: an admin's token may skip them unasked."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from reingest.github.models import BranchRule, PullRequest, Review
from reingest.github.repository import Repository
from reingest.text import count

_VOIDING_A_REVIEW = ("dismiss_stale_reviews_on_push", "require_last_push_approval")
_UNNAMED_CHECKS = ("workflows", "code_scanning", "required_deployments")


@dataclass(frozen=True)
class MergePolicy:
    approvals: int = 0
    required_checks: tuple[str, ...] = ()
    must_be_up_to_date: bool = False
    merge_queue: bool = False
    allows_squash: bool = True
    needs_signatures: bool = False
    push_voids_review: bool = False
    has_unnamed_checks: bool = False
    """Whether a rule requires a workflow, a code scan or a deployment, judged by GitHub alone."""

    @classmethod
    def of(cls, rules: Iterable[BranchRule]) -> "MergePolicy":
        rules = list(rules)
        reviews = [rule.parameters for rule in rules if rule.type == "pull_request"]
        checks = [rule.parameters for rule in rules if rule.type == "required_status_checks"]
        return cls(
            approvals=max(map(_approvals_needed, reviews), default=0),
            required_checks=tuple(
                check["context"] for rule in checks for check in rule["required_status_checks"]
            ),
            must_be_up_to_date=any(r.get("strict_required_status_checks_policy") for r in checks),
            merge_queue=any(rule.type == "merge_queue" for rule in rules),
            allows_squash=all(
                "squash" in r.get("allowed_merge_methods", ["squash"]) for r in reviews
            ),
            push_voids_review=any(r.get(name) for r in reviews for name in _VOIDING_A_REVIEW),
            needs_signatures=any(rule.type == "required_signatures" for rule in rules),
            has_unnamed_checks=any(rule.type in _UNNAMED_CHECKS for rule in rules),
        )


def missing_approvals(
    github: Repository, pull: PullRequest, policy: MergePolicy, never_reported: Iterable[str]
) -> list[str]:
    """Lists what a person still has to give before the merge."""
    verdicts = review_verdicts(github, pull.number)
    lacking = policy.approvals - list(verdicts.values()).count("APPROVED")
    found = [f"{count(lacking, 'approving review')} from a code owner or maintainer"] * (
        lacking > 0
    )
    found += [
        f"the changes that {who} asked for"
        for who, verdict in verdicts.items()
        if verdict == "CHANGES_REQUESTED"
    ]
    found += [f"the required status {name}" for name in never_reported]
    if policy.merge_queue:
        found.append("a maintainer to put it into the merge queue")
    # Code owners and classic protection are beyond the rules that any token can read.
    if not found and pull.mergeable_state == "blocked":
        found.append("whatever GitHub lists in the PR's merge box, such as a code owner's review")
    return found


def review_verdicts(github: Repository, number: int) -> dict[str, str]:
    """Returns the last verdict of each reviewer with write access.

    Anyone may review a public PR.
    """
    last = {r.author: r.state for r in github.pulls.reviews(number) if _is_verdict(r)}
    return {author: state for author, state in last.items() if github.can_write(author)}


def _is_verdict(review: Review) -> bool:
    return review.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


def _approvals_needed(parameters: dict[str, int]) -> int:
    by_owner = parameters.get("require_code_owner_review", False)
    return max(parameters.get("required_approving_review_count", 0), int(by_owner))


def is_sign_off(check: str) -> bool:
    """Whether the check is a sign-off, which appears only once a person has posted a checklist."""
    return re.search("sign-?off", check, re.IGNORECASE) is not None
