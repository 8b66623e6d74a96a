"""Which sweep a report on a pull request is about."""

from reingest.errors import BadInput
from reingest.github.models import Run
from reingest.merges.lookup import require_pull
from reingest.results.artifacts import has_results
from reingest.services import Services
from reingest.sources.selection import list_sweeps
from reingest.upstream.rules import detect


def latest_sweep_of(services: Services, number: int) -> Run:
    """Returns the PR's newest run with results, or else its newest. A reusing run has none."""
    rules = detect(services.mirror.fetch_base(), services.settings)
    runs = list_sweeps(services, require_pull(services, number), rules)
    if not runs:
        raise BadInput(f"PR {number} has no sweep yet")
    artifacts = services.github.actions.artifacts
    measured = (run for run in runs if has_results(each.name for each in artifacts(run.id)))
    return next(measured, runs[0])
