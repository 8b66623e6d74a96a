"""From what a person pasted to the merge whose ingest is in question."""

from reingest.git.history import Commit
from reingest.github.models import PullRequest
from reingest.merges.lookup import (
    LocatedMerge,
    locate_merge,
    pull_of_sweep,
    repeated_by,
    require_pull,
    require_run,
)
from reingest.services import Services
from reingest.target import PrNumber, RunId, Sha, parse_target
from tasks.runtime.task import task


@task
def resolve_target(services: Services, pasted: str) -> PullRequest | Sha:
    """Finds the PR or the commit that a pasted URL, number or SHA stands for."""
    target = parse_target(pasted, services.settings)
    services.github.refuse_old_name("repo")
    match target:
        case PrNumber(number):
            return require_pull(services, number)
        case RunId(run_id):
            run = require_run(services, run_id)
            return Sha(run.head_sha) if run.event == "push" else pull_of_sweep(services, run)
        case Sha() as sha:
            return sha


@task
def derive_merge_sha(
    services: Services, target: PullRequest | Sha, source: int | None
) -> LocatedMerge:
    """Fetches the base branch, and finds the target's merge and the merges after it.

    A recovery PR stands for the PR that it recovers. `source` helps where a commit has no PR.
    """
    return locate_merge(services, services.mirror.fetch_base(), target, source)


@task
def find_repeated_merge(services: Services, located: LocatedMerge) -> LocatedMerge | None:
    """Finds the earlier merge whose changelog entries this merge only repeats."""
    return repeated_by(services, located)


@task
def fetch_base_branch(services: Services) -> Commit:
    """Fetches the base branch, and returns its tip."""
    return services.mirror.fetch_base()
