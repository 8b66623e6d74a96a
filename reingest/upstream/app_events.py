"""The events with which InferenceX asks its app to publish a run."""

from typing import NamedTuple

METADATA_ARTIFACT = "changelog-metadata"  # the app reads both from the merge run
VIDEO_SELECTION_ARTIFACT = "video-publication-selection"
VIDEO_EVENT_TYPE = "publish-video-results"


class AppEvent(NamedTuple):
    event_type: str
    payload: dict[str, str]


def build_ingest_event(
    source_run: int, source_attempt: int | None, merge_run: int, *, is_agentic: bool
) -> AppEvent:
    """Without `source_attempt`, the app ingests the latest attempt."""
    payload = {"source-run-id": str(source_run), "merge-run-id": str(merge_run)}
    if source_attempt is not None:
        payload["source-run-attempt"] = str(source_attempt)
    if is_agentic:
        return AppEvent("ingest-agentic-results", payload | {"database-target": "production"})
    return AppEvent("ingest-results", payload)


def build_video_event(source_run: int, merge_run: int, selection_artifact: int) -> AppEvent:
    payload = {
        "source_run_id": str(source_run),
        "merge_run_id": str(merge_run),
        "selection_artifact_id": str(selection_artifact),
    }
    return AppEvent(VIDEO_EVENT_TYPE, payload)
