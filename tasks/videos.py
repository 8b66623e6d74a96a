"""Getting the app to store a source's videos, and proving that it did."""

from reingest.ingest.app_runs import IngestRequest
from reingest.ingest.dispatch import confirm_source
from reingest.ingest.videos import (
    MOST_DISPATCHES,
    VIDEOS_ARRIVE,
    StoredVideos,
    dispatch_videos,
    read_stored_videos,
    videos_are_expected,
)
from reingest.services import Services
from tasks.runtime.task import task

SECONDS_BETWEEN_LOOKS = 30  # each makes the app ask GitHub


@task
def publish_videos(services: Services, request: IngestRequest) -> StoredVideos:
    """Waits until the app has the videos. It dispatches them only if they do not arrive in time."""
    found = StoredVideos(request.source_run)
    for _ in services.pace.polls(VIDEOS_ARRIVE * (MOST_DISPATCHES + 2)):
        found = read_stored_videos(services, request.source_run)
        if found.are_complete or found.fault:
            break
        if not videos_are_expected(services, request):
            confirm_source(services, request)
            if not dispatch_videos(services, request):
                break
        services.host.progress("Waiting for the app to store the videos")
        services.pace.pause(SECONDS_BETWEEN_LOOKS)
    return found
