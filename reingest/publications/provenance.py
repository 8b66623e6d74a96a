"""Reading where a source run comes from, as far as its evaluation can depend on that."""

from contextlib import suppress

from reingest.findings import Halt
from reingest.findings.drift import DRIFT_CHANGED
from reingest.github.models import PullRequest, Run
from reingest.merges.ingest_scope import IngestScope
from reingest.merges.preflight_record import accepted_before_merge
from reingest.publications.comparison import RunComparison
from reingest.publications.facts import Provenance, SweepFacts
from reingest.publications.records import RunRecords
from reingest.results.benchmarks import image_name
from reingest.sources.selection import Sweeps
from reingest.sources.source_rules import is_the_prs_sweep


def load_provenance(
    records: RunRecords, scope: IngestScope, pull: PullRequest, compared: RunComparison
) -> Provenance:
    """Read how the run of `compared` relates to `pull`. A full sweep of its head is free."""
    services, stored = records.services, compared.stored
    tested_sha = find_tested_commit(records, compared)
    cache_key = f"right sweep {services.settings.api_url} {scope.merge.sha} {stored.id}"
    is_full = not compared.lacks_planned_points
    if is_full and (tested_sha == pull.head_sha or services.cache.get(cache_key)):
        return Provenance("own", SweepFacts(stored.id))

    run, sweeps = services.github.actions.run(stored.id), Sweeps.of_merged(services, pull, scope)
    if run is None:
        planned_images = {image_name(point.fields["image"]) for point in scope.points}
        return Provenance(
            "deleted",
            SweepFacts(stored.id),
            _is_outdated(sweeps, stored.id, tested_sha),
            all(
                p.is_deployment_hidden or image_name(p.image) in planned_images
                for p in stored.points
            ),
            _list_sweeps(records, pull),
        )
    if not (is_the_prs_sweep(services, run.id, pull) or run in records.list_sweeps(pull)):
        return Provenance("foreign", _describe_sweep(run), pr_sweeps=_list_sweeps(records, pull))
    is_outdated = _is_outdated(sweeps, run.id, run.head_sha)
    if is_full and not is_outdated:
        services.cache.put(cache_key, b"yes")  # the PR is merged, so this cannot change
    if is_full or is_outdated or (run.conclusion == "success" and not compared.coverage):
        return Provenance("own", _describe_sweep(run), is_outdated)
    pr_sweeps = _list_sweeps(records, pull)
    has_other_success = any(sweep.is_successful and sweep.id != run.id for sweep in pr_sweeps)
    has_flawless_sweep = bool(compared.coverage) and has_other_success and _has_flawless_run(sweeps)
    return Provenance(
        "own", _describe_sweep(run), pr_sweeps=pr_sweeps, has_flawless_sweep=has_flawless_sweep
    )


def find_tested_commit(records: RunRecords, compared: RunComparison) -> str:
    """Return the SHA that the dashboard has for the stored run, or "" if it has no row."""
    stored = compared.stored
    if not stored.points:
        return ""
    return records.reading.day(stored.points[0].date).commit_tested_by(stored.id)


def _describe_sweep(run: Run) -> SweepFacts:
    return SweepFacts(run.id, run.conclusion == "success", run.head_sha)


def _list_sweeps(records: RunRecords, pull: PullRequest) -> tuple[SweepFacts, ...]:
    return tuple(map(_describe_sweep, records.list_sweeps(pull)))


def _is_outdated(sweeps: Sweeps, run_id: int, tested_sha: str) -> bool:
    """A maintainer who accepted the drift before the merge has chosen the older sweep."""
    return sweeps.is_outdated(run_id, tested_sha) and DRIFT_CHANGED.id not in accepted_before_merge(
        sweeps.services.github, sweeps.pull.number, run_id
    )


def _has_flawless_run(sweeps: Sweeps) -> bool:
    with suppress(Halt):
        return not any(sweeps.best().source.flaws)
    return False
