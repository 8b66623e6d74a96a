"""What the list of a run's artifacts tells, before any download."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from reingest.findings import Finding
from reingest.findings.sources import ARTIFACTS_EXPIRED, SOURCE_EMPTY
from reingest.github.models import Artifact, Run
from reingest.results.artifacts import has_results, is_result

# Artifacts that go between our merge and the app's download would leave an entry with no data.
TIME_TO_INGEST = timedelta(hours=1)
NEW_SWEEP = "Only a new sweep can give these results."
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def as_the_app_selects(artifacts: Iterable[Artifact]) -> list[Artifact]:
    """Returns the newest unexpired upload of each name, as the app does."""
    newest_first = sorted(artifacts, key=lambda a: a.created_at or _LONG_AGO, reverse=True)
    selected: dict[str, Artifact] = {}
    for artifact in newest_first:
        if not artifact.expired:
            selected.setdefault(artifact.name, artifact)
    return list(selected.values())


def oldest_first(artifacts: Iterable[Artifact]) -> list[Artifact]:
    """Sorts uploads as the app does when two hold the same point: by time, then by id."""
    return sorted(artifacts, key=lambda each: (each.created_at or _LONG_AGO, each.id))


def expiry(artifacts: Iterable[Artifact]) -> datetime | None:
    """Returns when the first of the result artifacts expires."""
    moments = (a.expires_at for a in artifacts if is_result(a.name) and not a.expired)
    return min(filter(None, moments), default=None)


def has_lasting_results(run: Run, artifacts: Sequence[Artifact], now: datetime) -> list[Finding]:
    """Checks that the run has results, and that they will last until the app has read them."""
    live = {artifact.name for artifact in artifacts if not artifact.expired}
    gone = {a.name for a in artifacts if is_result(a.name)} - live
    if not has_results(live | gone):
        message = f"Run {run.id} has no results; it may only have passed the reuse gate."
        return [SOURCE_EMPTY(message)]
    end = expiry(artifacts)
    if gone or (end and end - now < TIME_TO_INGEST):
        message = f"The results of run {run.id} have expired, or will within the hour."
        return [ARTIFACTS_EXPIRED(message, [run.html_url])]
    return []
