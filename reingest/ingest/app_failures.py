"""Why a run of the app's ingest workflow did not conclude as successful."""

from contextlib import suppress

from pydantic import BaseModel

from reingest.errors import TryLater, Unreadable
from reingest.github.models import PASSING, Run
from reingest.services import Services
from reingest.upstream import app_workflow


class AppFailure(BaseModel, frozen=True):
    conclusion: str
    step: str = ""
    error: str = ""  # untrusted text from the job's log
    is_after_ingest: bool = False  # the rows were written and reported before the failure

    @property
    def is_unapplied_migration(self) -> bool:
        return app_workflow.is_unapplied_migration(self.step, self.error)

    def __str__(self) -> str:
        location = f" at '{self.step}'" if self.step else ""
        detail = f": {self.error}" if self.error else ""
        return f"The app's run ended as {self.conclusion}{location}{detail}"


def find_app_failure(services: Services, run: Run) -> AppFailure | None:
    """Return the failure of the latest attempt of `run`, or `None` if it is running or passed."""
    if not run.completed or run.conclusion == "success":
        return None
    key = f"{services.settings.api_url} {run.html_url} {run.created_at} {run.run_attempt} failure"
    if cached_failure := services.cache.get(key):
        return AppFailure.model_validate_json(cached_failure)
    actions = services.app.actions
    job = next((job for job in actions.jobs(run) if job.conclusion not in PASSING), None)
    if job is None:
        return AppFailure(conclusion=run.conclusion)
    log = ""
    with suppress(TryLater, Unreadable):  # the steps alone decide whether the ingest succeeded
        log = actions.log(job)
    failure = AppFailure(
        conclusion=run.conclusion,
        step=next((step.name for step in job.steps if step.conclusion not in (*PASSING, "")), ""),
        error=app_workflow.extract_error(log),
        is_after_ingest=app_workflow.has_reported_success(job.steps),
    )
    if log:
        services.cache.put(key, failure.model_dump_json().encode())
    return failure
