"""Choosing the sweep run whose results will be published, and reading those results."""

from collections.abc import Iterable
from dataclasses import replace

from reingest.github.models import Artifact
from reingest.results.inspection import Results
from reingest.services import Services
from reingest.sources.downloads import download_results
from reingest.sources.selection import Selection, Sweeps
from tasks.runtime.task import task


@task
def select_source_run(
    services: Services,
    sweeps: Sweeps,
    *,
    named: int | None = None,
    attempt: int | None = None,
    pinned: int | None = None,
) -> Selection:
    """Chooses the source: the run that was named, else the one our PR pins, else the best sweep.

    `attempt` is the attempt of `named` that a merge pins. Any other run is read at its latest.

    The PR's sweeps are tried newest first, until one has no flaw. A sweep must have tested this
    PR, and nothing that it measured may have changed before the merge (drift). Each sweep that
    gets that far goes through `download_and_validate_artifacts`.
    """
    sweeps = replace(sweeps, download=download_and_validate_artifacts)
    if named:
        return sweeps.named(named, attempt)
    return sweeps.pinned(pinned) if pinned else sweeps.best()


@task
def download_and_validate_artifacts(services: Services, artifacts: Iterable[Artifact]) -> Results:
    """Downloads a run's results, and returns the rows that the app would store, with findings."""
    return download_results(services, artifacts)
