"""Finding the merge that a PR, a run or a commit stands for."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import chain, takewhile

from reingest.errors import BadInput
from reingest.git.history import Commit, committed_at
from reingest.github.models import PullRequest, Run
from reingest.merges.later import merges_after
from reingest.merges.merge import Merge
from reingest.merges.recovery_prs import original_of_branch
from reingest.services import Services
from reingest.target import Sha
from reingest.upstream.changelog.scope import pr_in_subject
from reingest.upstream.forks import fork_run_target

ARTIFACT_RETENTION = timedelta(days=90)


@dataclass(frozen=True)
class LocatedMerge:
    """A merge, with its PR and the merges that came after it."""

    merge: Merge
    pull: PullRequest | None  # None until a person names it
    main: Commit
    later: list[Merge]  # oldest first


def locate_merge(
    services: Services, main: Commit, target: PullRequest | Sha, source: int | None = None
) -> LocatedMerge:
    """Finds the target's merge. A recovery PR stands for the PR that it says it recovers."""
    if isinstance(target, Sha):
        merge, pull = _from_commit(services, main, target.hex, source)
    else:
        ours = target.head_repo.lower() == services.settings.repo.lower()
        original = original_of_branch(target.head_branch) if ours else None
        pull = require_pull(services, original) if original else target
        merge = _merge_of(services, main, pull)
    merge, pull = _recovered_by(services, main, merge) or (merge, pull)
    commits = services.mirror.history.first_parents(str(main.id))
    return LocatedMerge(merge, pull, main, merges_after(commits, merge.sha, services.cache))


def repeated_by(services: Services, located: LocatedMerge) -> LocatedMerge | None:
    """Finds the earliest merge whose entries this one repeats, if its artifacts may still exist."""
    repeat = located.merge
    if repeat.base is None or repeat.changes_code:
        return None
    since = committed_at(repeat.commit) - ARTIFACT_RETENTION
    commits = services.mirror.history.first_parents(str(repeat.base.id))
    earlier = [Merge.of(c, services.cache) for c in commits if committed_at(c) >= since]
    original = next((merge for merge in reversed(earlier) if repeat.recovers(merge)), None)
    return locate_merge(services, located.main, Sha(original.sha)) if original else None


def require_pull(services: Services, number: int) -> PullRequest:
    pull = services.github.pulls.find(number)
    if pull is None:
        raise BadInput(f"{services.settings.repo} has no PR {number} that this token can see")
    return pull


def require_run(services: Services, run_id: int) -> Run:
    run = services.github.actions.run(run_id)
    if run is None:
        raise BadInput(
            f"{services.settings.repo} has no run {run_id} that this token can see; "
            "old runs are deleted, so try the PR's number"
        )
    return run


def pull_of_sweep(services: Services, run: Run) -> PullRequest:
    """Finds the PR that a run swept. Raises `BadInput` if there is none."""
    if fork := fork_run_target(run, services.settings):
        return require_pull(services, fork.pr)
    if run.event != "pull_request":
        raise BadInput(f"run {run.id} is a {run.event} run: paste a merge's run, or a PR's sweep")
    # The run's own list of PRs empties with the next push, and a commit can be in several PRs.
    pulls = services.github.pulls
    for listed in (pulls.of_commit(run.head_sha), pulls.from_branch(run.head_branch)):
        for pull in sorted(listed, key=lambda pull: pull.number, reverse=True):
            if pull.head_branch == run.head_branch and pull.created_at <= run.created_at:
                return pull
    raise BadInput(f"run {run.id} belongs to no PR that can be found: paste the PR's number")


def _from_commit(
    services: Services, main: Commit, sha: str, source: int | None
) -> tuple[Merge, PullRequest | None]:
    if not services.mirror.history.contains(str(main.id), sha):
        branch = services.settings.base_branch
        raise BadInput(f"{sha} is not a commit on {branch}: paste the merge's SHA, or the PR")
    commit = _commit_on_base_branch(services, main, sha)
    pull = _pull_of_merge(services, commit)
    if pull and _is_merged_into(services, main, pull):
        merge, history = _merge_of(services, main, pull), services.mirror.history
        before = str(merge.base.id) if merge.base else merge.sha
        if history.contains(merge.sha, sha) and not history.contains(before, sha):
            return merge, pull
    if pull is None and source is not None:
        pull = pull_of_sweep(services, require_run(services, source))
    return Merge(commit, pull.number if pull else None), pull


def _merge_of(services: Services, main: Commit, pull: PullRequest) -> Merge:
    if _is_merged_into(services, main, pull):
        commit = _commit_on_base_branch(services, main, pull.merge_commit_sha)
        return Merge(commit, pull.number, rebased_onto=_rebased_onto(services, commit, pull))
    # GitHub has put a PR's commit on main without recording the merge.
    commits = list(services.mirror.history.first_parents(str(main.id)))
    named = (each for each in commits if pr_in_subject(each) == pull.number)
    since = (each for each in commits if not pull.is_open and committed_at(each) >= pull.created_at)
    linked = (each for each in since if Merge.of(each, services.cache).known_as == pull.number)
    if found := next(chain(named, linked), None):
        return Merge(found, pull.number)
    raise BadInput(
        f"PR {pull.number} is not merged into {services.settings.base_branch}, so no ingest is "
        "due; `reingest preflight` checks an open PR"
    )


def _is_merged_into(services: Services, main: Commit, pull: PullRequest) -> bool:
    history = services.mirror.history
    return pull.merged_at is not None and history.contains(str(main.id), pull.merge_commit_sha)


def _commit_on_base_branch(services: Services, main: Commit, sha: str) -> Commit:
    """Returns the commit itself, or the merge commit that brought it to the base branch."""
    history = services.mirror.history
    commit = history.commit(sha)
    if any(each.id == commit.id for each in history.first_parents(str(main.id))):
        return commit
    line = history.first_parents(str(main.id))
    return list(takewhile(lambda each: history.contains(str(each.id), sha), line))[-1]


def _rebased_onto(services: Services, last: Commit, pull: PullRequest) -> Commit | None:
    """Returns the commit that a rebase merge was put on, or None for another kind of merge.

    A rebase merge puts several commits on main, and only the last is the merge's SHA.
    """
    first = last
    while len(first.parent_ids) == 1 and pr_in_subject(first) != pull.number:
        parent = first.parents[0]
        owners = [] if pr_in_subject(parent) else services.github.pulls.of_commit(str(parent.id))
        if all(owner.number != pull.number for owner in owners):
            return None if first is last else parent
        first = parent
    return None


def _pull_of_merge(services: Services, commit: Commit) -> PullRequest | None:
    pulls = services.github.pulls
    number = pr_in_subject(commit)
    named = pulls.find(number) if number else None
    if named and named.merged_at and named.merge_commit_sha == str(commit.id):
        return named
    merged = [pull for pull in pulls.of_commit(str(commit.id)) if pull.merged_at]
    exact = [pull for pull in merged if pull.merge_commit_sha == str(commit.id)] or merged
    if len(exact) == 1:
        return exact[0]
    return named if named and not named.merged_at else None


def _recovered_by(
    services: Services, main: Commit, recovery: Merge
) -> tuple[Merge, PullRequest] | None:
    """Finds the merge that a recovery names, if the recovery only copies that merge's entries."""
    number = recovery.says_it_recovers
    pull = services.github.pulls.find(number) if number and number != recovery.pr else None
    if pull is None:
        return None
    try:
        original = _merge_of(services, main, pull)
    except BadInput:
        return None
    return (original, pull) if recovery.only_copies(original.changelog.entries) else None
