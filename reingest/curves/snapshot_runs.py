"""The snapshots that GitHub knows of."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice, takewhile

from reingest.errors import BadInput
from reingest.github.models import Run
from reingest.http.transport import unless_missing
from reingest.services import Services
from reingest.target import parse_run
from reingest.upstream.snapshot_label import Label

LOOKBACK = timedelta(days=14)


@dataclass(frozen=True)
class Snapshot:
    run: Run
    label: Label


def created_since(services: Services, start: datetime) -> list[Snapshot]:
    """Lists the snapshots, newest first. It filters by itself, as GitHub's filter lags behind."""
    runs = services.github.actions.runs(services.settings.e2e_workflow)
    young = unless_missing(lambda: list(takewhile(lambda run: run.created_at >= start, runs)))
    return _snapshots(services, young or ())


def newest(services: Services, most_runs: int) -> list[Snapshot]:
    """The snapshots among the workflow's newest runs."""
    runs = services.github.actions.runs(services.settings.e2e_workflow)
    return _snapshots(services, unless_missing(lambda: list(islice(runs, most_runs))) or ())


def recent(services: Services) -> list[Snapshot]:
    return created_since(services, services.pace.now() - LOOKBACK)


def old_but_running(services: Services) -> list[Snapshot]:
    """Lists older snapshots that have not ended. A run may last 35 days, and be re-run for 30."""
    before = f"<{services.pace.now() - LOOKBACK + timedelta(days=1):%Y-%m-%d}"
    actions, workflow = services.github.actions, services.settings.e2e_workflow
    runs = (
        run
        for status in ("queued", "in_progress")
        for run in actions.runs(workflow, status=status, created=before)
    )
    return _snapshots(services, unless_missing(lambda: list(runs)) or ())


def named(services: Services, pasted: str) -> Snapshot:
    """Finds the snapshot that a pasted run id or URL stands for."""
    run_id = parse_run(pasted, services.settings)
    run = services.github.actions.run(run_id)
    if run is None:
        raise BadInput(f"{services.settings.repo} has no run {run_id}")
    if found := _snapshots(services, [run]):
        return found[0]
    raise BadInput(f"run {run_id} is not a snapshot that reingest started")


def _snapshots(services: Services, runs: Iterable[Run]) -> list[Snapshot]:
    """Keeps the runs that are snapshots.

    A PR can fake a run's name, but not that it was dispatched.
    """
    settings = services.settings
    dispatched = ("workflow_dispatch", settings.e2e_workflow, settings.base_branch)
    found = {
        run.id: Snapshot(run, label)
        for run in runs
        if (run.event, run.workflow, run.head_branch) == dispatched
        and (label := Label.in_title(run.display_title))
    }
    return [found[run_id] for run_id in sorted(found, reverse=True)]
