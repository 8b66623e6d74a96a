"""From a PR, a run or a commit to the source run, which is what the purge list takes."""

from dataclasses import dataclass
from datetime import timedelta

from reingest.curves.purge_prs import merged_since
from reingest.curves.stored import read_whole_run
from reingest.errors import BadInput
from reingest.git.history import Commit
from reingest.github.models import PullRequest
from reingest.merges.later import review_later_merges
from reingest.merges.lookup import locate_merge, require_pull
from reingest.publications.index import PublicationIndex
from reingest.services import Services
from reingest.target import PrNumber, RunId, Sha, Target

PURGES_ARE_RECALLED_FOR = timedelta(days=30)


@dataclass(frozen=True)
class Source:
    run: int | None  # None if the dashboard has nothing of the target, and never had
    pr: int | None = None


def find_source(services: Services, main: Commit, target: Target) -> Source:
    """A merge's run stands for the sweep that it published."""
    index = PublicationIndex(services, main, [], services.pace.now())
    if isinstance(target, PrNumber):
        return _source_of(index, require_pull(services, target.number))
    if isinstance(target, RunId):
        if _is_or_was_stored(index, target.id):
            return Source(target.id)
        run = services.github.actions.run(target.id)
        if run is None or run.event != "push":
            return Source(None)
        target = Sha(run.head_sha)
    return _source_of(index, target)


def _source_of(index: PublicationIndex, target: PullRequest | Sha) -> Source:
    services = index.services
    pull = target if isinstance(target, PullRequest) else None
    runs: set[int] = set()
    try:
        located = locate_merge(services, index.expected.main, target)
    except BadInput:
        if pull is None:  # else it is not merged, and a sweep of it may be stored all the same
            raise
    else:
        pull = located.pull
        recoveries = review_later_merges(located.merge, located.later).publishing
        runs = {
            run for m in (located.merge, *recoveries) for run in index.records.list_ingested_runs(m)
        }
    if pull and not runs:
        sweeps = index.records.list_sweeps(pull)
        runs = {run.id for run in sweeps if _is_or_was_stored(index, run.id)}
    if pull and not runs:  # a purge leaves no trace of the run on the dashboard
        since = services.pace.now() - PURGES_ARE_RECALLED_FOR
        runs = {f.run for _, f in merged_since(services.app, since) if f.pr == pull.number}
    if len(runs) > 1:
        urls = ", ".join(map(services.settings.run_url, sorted(runs)))
        raise BadInput(f"that has published {len(runs)} runs; name the one to withdraw: {urls}")
    return Source(next(iter(runs), None), pull.number if pull else None)


def _is_or_was_stored(index: PublicationIndex, run: int) -> bool:
    return bool(index.records.corrections.purge(run)) or not (
        read_whole_run(index.reading, run).is_empty
    )
