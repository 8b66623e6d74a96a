"""The artifacts that the app ingests for one attempt of a run.

GitHub lists the uploads of all attempts together, so their creation times assign them.
"""

from bisect import bisect_right
from datetime import datetime

from reingest.github.models import Artifact, Run
from reingest.results.artifacts import Kind, kind_of
from reingest.services import Services


def read_attempt(
    services: Services, latest: Run, attempt: int | None = None
) -> tuple[Run, list[Artifact]]:
    """Return the run `latest` as it was in `attempt` (by default its last), with its artifacts."""
    actions = services.github.actions
    attempt = min(attempt or latest.run_attempt, latest.run_attempt)
    artifacts = actions.artifacts(latest.id)
    has_traces = any(kind_of(artifact.name) is Kind.TRACES for artifact in artifacts)
    if attempt == latest.run_attempt and not has_traces:
        return latest, artifacts
    numbers = range(2, min(attempt + 1, latest.run_attempt) + 1)
    reruns = [actions.get_attempt(latest, number) for number in numbers]
    start_times = [run.run_started_at or run.created_at for run in reruns]
    return actions.get_attempt(latest, attempt), select_uploads(artifacts, start_times, attempt)


def get_attempt_at(services: Services, latest: Run, timestamp: datetime) -> int:
    """Return the highest attempt of the run `latest` that had started at `timestamp`."""
    for attempt in range(latest.run_attempt, 1, -1):
        run = services.github.actions.get_attempt(latest, attempt)
        if (run.run_started_at or run.created_at) <= timestamp:
            return attempt
    return 1


def select_uploads(
    artifacts: list[Artifact], start_times: list[datetime], attempt: int
) -> list[Artifact]:
    """Return the uploads up to `attempt`. `start_times` are those of attempt 2 and later.

    An agentic job's traces count only if the same attempt uploaded the job's newest rows.
    """
    attempts = {
        artifact: 1 + (bisect_right(start_times, artifact.created_at) if artifact.created_at else 0)
        for artifact in artifacts
    }
    uploads = [artifact for artifact in artifacts if attempts[artifact] <= attempt]
    newest_attempts = {a.name: attempts[a] for a in sorted(uploads, key=attempts.__getitem__)}
    return [
        artifact
        for artifact in uploads
        if kind_of(artifact.name) is not Kind.TRACES
        or newest_attempts.get(f"bmk_{artifact.name}", attempts[artifact]) == attempts[artifact]
    ]
