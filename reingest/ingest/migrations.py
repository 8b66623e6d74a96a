"""Detects an unapplied migration of the app's database, which fails every ingest."""

from itertools import islice

from reingest.findings import Finding
from reingest.findings.ingest import MIGRATION_UNAPPLIED
from reingest.github.models import Run
from reingest.http.transport import unless_missing
from reingest.ingest.app_failures import find_app_failure
from reingest.ingest.app_runs import targets_production
from reingest.merges.merge import Merge
from reingest.services import Services
from reingest.upstream.app_workflow import MIGRATION_COMMAND, MIGRATION_STEP

MAX_RUN_COUNT = 10


def check_migrations(services: Services, merge: Merge) -> list[Finding]:
    """Return a stop if a recent ingest failed the migration check and none has passed it since."""
    runs = _list_recent_ingests(services)
    for run in runs:
        failure = find_app_failure(services, run)
        if not (failure and failure.is_unapplied_migration and targets_production(services, run)):
            continue
        if any(_has_passed_check_after(services, other_run, run) for other_run in runs):
            return []
        remedy = (
            f"Have a maintainer of {services.settings.app_repo} run `{MIGRATION_COMMAND}` on the "
            f"production database. Then: reingest recover {merge.pr or merge.sha} "
            f"--accept {MIGRATION_UNAPPLIED.id}"
        )
        return [MIGRATION_UNAPPLIED(evidence=[run.html_url, failure.error], remedy=remedy)]
    return []


def _list_recent_ingests(services: Services) -> list[Run]:
    """Return the newest completed runs of the app's ingest workflow, newest first."""
    runs = services.app.actions.runs(services.settings.app_workflows[0])
    completed_runs = (run for run in runs if run.completed)
    return unless_missing(lambda: list(islice(completed_runs, MAX_RUN_COUNT))) or []


def _has_passed_check_after(services: Services, run: Run, failed_run: Run) -> bool:
    """A re-run keeps its commit, so one of an older commit does not check the new migration."""
    is_rerun = run.head_sha == failed_run.head_sha and run.run_attempt > 1
    if not (run.id > failed_run.id or (is_rerun and run.updated_at > failed_run.updated_at)):
        return False
    steps = (step for job in services.app.actions.jobs(run) for step in job.steps)
    has_passed = any((step.name, step.conclusion) == (MIGRATION_STEP, "success") for step in steps)
    return has_passed and targets_production(services, run)
