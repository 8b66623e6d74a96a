"""The artifacts of a merge run without which the app refuses a new dispatch."""

from datetime import timedelta

from reingest.github.models import Artifact, Run
from reingest.services import Services
from reingest.upstream.app_events import METADATA_ARTIFACT, VIDEO_SELECTION_ARTIFACT

MIN_REMAINING_RETENTION = timedelta(hours=1)


def find_metadata(services: Services, merge_run: Run) -> Artifact | None:
    return _find_artifact(services, merge_run, METADATA_ARTIFACT)


def find_video_selection(services: Services, merge_run: Run) -> Artifact | None:
    """Return `None` also if `merge_run` did not succeed: the app takes no video from such a run."""
    if merge_run.conclusion != "success":
        return None
    return _find_artifact(services, merge_run, VIDEO_SELECTION_ARTIFACT)


def _find_artifact(services: Services, run: Run, name: str) -> Artifact | None:
    deadline = services.pace.now() + MIN_REMAINING_RETENTION
    uploads = (
        artifact
        for artifact in services.github.actions.artifacts(run.id)
        if artifact.name == name
        and not artifact.expired
        and (artifact.expires_at or deadline) >= deadline
    )
    return max(uploads, key=lambda artifact: artifact.id, default=None)
