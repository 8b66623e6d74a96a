"""The app's workflow that ingests a CollectiveX results commit on a repository dispatch."""

from reingest.documents.workflow import find_trigger
from reingest.documents.yaml import load_yaml

WORKFLOW_PATH = ".github/workflows/ingest-collectivex.yml"
EVENT_TYPE = "ingest-collectivex"


def build_payload(sha: str) -> dict[str, str]:
    return {"sha": sha}


def is_triggered_by_event(workflow_source: bytes) -> bool:
    """Return whether a repository dispatch of `EVENT_TYPE` starts the workflow."""
    trigger = find_trigger(load_yaml(workflow_source, WORKFLOW_PATH), "repository_dispatch")
    if trigger is None:
        return False
    event_types = trigger.get("types") or [EVENT_TYPE]  # without a filter, every type matches
    return EVENT_TYPE in (event_types if isinstance(event_types, list) else [event_types])
