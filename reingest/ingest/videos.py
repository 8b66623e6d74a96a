"""Asking the app to store a sweep's videos, and seeing whether it has."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from reingest.errors import Failure, UnknownOutcome
from reingest.findings import Finding
from reingest.findings.videos import VIDEOS_MISSING, VIDEOS_UNKNOWN
from reingest.github.comments import comment_once
from reingest.github.markers import Marker, read_markers
from reingest.ingest.app_runs import IngestRequest
from reingest.ingest.merge_artifacts import find_video_selection
from reingest.results.videos import newest_bundles
from reingest.services import Services
from reingest.text import count
from reingest.upstream.app_events import build_video_event

VIDEOS_ARRIVE = timedelta(minutes=30)  # the app gives a run 15, and runs one at a time
MOST_DISPATCHES = 2  # for each commit of the app
_MARKER = "video-dispatch"


@dataclass(frozen=True)
class StoredVideos:
    run_id: int
    stored: int = 0
    missing: tuple[str, ...] = ()
    fault: str = ""  # why the app does not tell

    @property
    def are_complete(self) -> bool:
        return self.stored > 0 and not self.missing

    @property
    def findings(self) -> tuple[Finding, ...]:
        if self.fault:
            return (VIDEOS_UNKNOWN(f"{self}.", [self.fault]),)
        return () if self.are_complete else (VIDEOS_MISSING(f"{self}.", self.missing),)

    def __str__(self) -> str:
        if self.fault:
            return f"The app does not tell whether it has stored the videos of run {self.run_id}"
        bundles = count(self.stored + len(self.missing), "video bundle")
        return f"The app has stored {self.stored} of {bundles} of run {self.run_id}"


def read_stored_videos(services: Services, run_id: int) -> StoredVideos:
    """Counts the run's deployments of which the app has stored a bundle, of whichever attempt."""
    try:
        listed = services.dashboard.videos_of_run(run_id)
    except Failure as failure:
        return StoredVideos(run_id, fault=str(failure))
    stored = newest_bundles(each.name for each in listed if each.stored)
    every = newest_bundles(each.name for each in listed)
    missing = tuple(sorted(name for key, name in every.items() if key not in stored))
    return StoredVideos(run_id, len(stored), missing)


def videos_are_expected(services: Services, request: IngestRequest) -> bool:
    """Whether upstream's dispatch, or one of ours, is so recent that they may yet arrive."""
    ours = (marker.comment.created_at for marker in _our_dispatches(services, request))
    return not services.pace.has_passed(
        VIDEOS_ARRIVE, since=max([request.merge_run.updated_at, *ours])
    )


def dispatch_videos(services: Services, request: IngestRequest) -> bool:
    """Sends the merge run's event again. Returns False once this code of the app had its tries."""
    source, merge, app = request.source_run, request.merge_run.id, services.app.head()
    number = 1 + sum(each.fields.get("app") == app for each in _our_dispatches(services, request))
    selection = find_video_selection(services, request.merge_run)
    if request.pr is None or selection is None or number > MOST_DISPATCHES:
        return False
    note = (
        f"Asking the app to store the videos of run {source} under merge run {merge}.\n\n"
        f"正在请求应用以合并运行 {merge} 保存运行 {source} 的视频。"
    )
    comment_once(
        services.github, request.pr, _MARKER, note, merge_run=merge, app=app, number=number
    )
    services.host.progress(f"Dispatching the videos of run {source}")
    with suppress(UnknownOutcome):  # they arrive, or they do not
        services.app.dispatch(*build_video_event(source, merge, selection.id))
    return True


def _our_dispatches(services: Services, request: IngestRequest) -> list[Marker]:
    if request.pr is None:
        return []
    return read_markers(services.github, request.pr, _MARKER, merge_run=request.merge_run.id)
