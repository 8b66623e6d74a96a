"""What in GitHub's settings would refuse a recovery PR. `doctor` and `plan` both ask here."""

from collections.abc import Iterable

from reingest.findings import Finding
from reingest.findings.recovery import SIGNATURES_REQUIRED, SQUASH_DISABLED, WORKFLOW_SCOPE_MISSING
from reingest.git.history import Commit, entry_at, first_parent
from reingest.github.merge_policy import MergePolicy
from reingest.github.models import Profile

WORKFLOWS = ".github/workflows"


def against_our_merge(profile: Profile, policy: MergePolicy) -> list[Finding]:
    findings = []
    if not (profile.allow_squash_merge and policy.allows_squash):
        who = "A ruleset of " * profile.allow_squash_merge + profile.full_name
        findings.append(SQUASH_DISABLED(f"{who} does not allow the squash that a recovery needs."))
    if policy.needs_signatures:
        findings.append(SIGNATURES_REQUIRED())
    return findings


def against_our_push(profile: Profile, carried: Iterable[Commit]) -> list[Finding]:
    """`carried` are the source's commits that the base branch lacks, merges of it included."""
    if not profile.lacks_workflow_scope:
        return []
    if changing := [str(commit.id) for commit in carried if _changes_a_workflow(commit)]:
        message = "The token lacks the workflow scope, and the source's commits change a workflow."
        return [WORKFLOW_SCOPE_MISSING(message, changing[:5])]
    message = "The token lacks the workflow scope, which a catch-up with the base branch may need."
    return [WORKFLOW_SCOPE_MISSING(message).as_warning()]


def _changes_a_workflow(commit: Commit) -> bool:
    folders = (each and entry_at(each, WORKFLOWS) for each in (commit, first_parent(commit)))
    return len({getattr(folder, "id", None) for folder in folders}) > 1
