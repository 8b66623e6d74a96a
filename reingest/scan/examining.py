"""The status of one publication, as the scan lists it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from reingest.curves.reading import DashboardUnreadable
from reingest.curves.stored import StoredRun
from reingest.dashboard.curves import Curve, Spot, spot_of_published
from reingest.dashboard.names import Names
from reingest.diagnosis.trace import IngestTrace
from reingest.github.models import Artifact, PullRequest
from reingest.http.transport import unless_missing
from reingest.publications.evaluation import NOT_YET_COMPARED
from reingest.publications.expected import MergePublication
from reingest.publications.facts import PublicationStatus
from reingest.publications.index import PublicationIndex
from reingest.publications.loader import get_ingest_id, has_our_recovery_pr
from reingest.publications.unfinished import find_unfinished
from reingest.scan.listings import Listings
from reingest.scan.probes import Probe
from reingest.scan.report import Dismissed, MergeVerdict, State
from reingest.sources.uploads import expiry
from reingest.upstream.causes import Cause

_NOT_STORED = (Cause.ROWS_MISSING, Cause.VIDEOS_MISSING)


@dataclass(frozen=True)
class Examined:
    """A verdict, with what the check of the curves needs to know of the stored rows."""

    verdict: MergeVerdict
    runs: frozenset[int] = frozenset()
    spots: frozenset[Spot] = frozenset()
    lacking: frozenset[Curve] = frozenset()  # where it is not known to be stored whole
    corrected: frozenset[Spot] = frozenset()  # that maintainers took out on purpose

    @classmethod
    def of(
        cls,
        verdict: MergeVerdict,
        stored: Iterable[StoredRun],
        names: Names,
        lacking: frozenset[Curve] = frozenset(),
        corrected: frozenset[Spot] = frozenset(),
    ) -> "Examined":
        runs = [run for run in stored if not (run.is_empty or run.is_pending)]
        spots = frozenset(spot_of_published(point, names) for run in runs for point in run.points)
        return cls(verdict, frozenset(run.id for run in runs), spots, lacking, corrected)

    def has_rows_on(self, curve: Curve) -> bool:
        return any(spot.curve == curve for spot in self.spots)


def examine(index: PublicationIndex, publication: MergePublication, listings: Listings) -> Examined:
    """Add to the publication's status what is being done about it."""
    try:
        index.records.list_ingested_runs(publication.merge)
    except DashboardUnreadable:
        if listings.merge_run_succeeded(publication.merge):
            raise  # only the dashboard could tell more, so GitHub is not asked about each merge
    status = index.get_status(publication)
    if status.state == "published" and not has_our_recovery_pr(publication):
        listed = MergeVerdict(state="healthy")
    elif status.reason == NOT_YET_COMPARED:
        listed = MergeVerdict(state="unknown", reason=status.reason)
    else:
        listed = _list_with_ingests(index, publication, status)
    compared = status.run_comparison
    gaps = compared.comparison.gaps if compared and status.correction_file else ()
    corrected = frozenset(gap.spot for gap in gaps if gap.spot)
    return Examined.of(
        listed, status.stored_runs, index.reading.names, status.incomplete_curves, corrected
    )


def _list_with_ingests(
    index: PublicationIndex, publication: MergePublication, status: PublicationStatus
) -> MergeVerdict:
    traces = index.loader.trace_ingests(publication)
    unfinished = find_unfinished(index, traces, lambda: status.state != "lost")
    is_in_flight = any(trace.in_flight for trace in traces)
    if unfinished and (is_in_flight or status.cause not in _NOT_STORED):
        facts, cause = _digest(unfinished.trace.merge.sha), unfinished.approval.cause
        return MergeVerdict(state="recovering", pr=publication.merge.pr, cause=cause, facts=facts)
    if status.state == "published":
        return MergeVerdict(state="healthy")
    if is_in_flight:
        return MergeVerdict(state="in-flight", reason="still on its way")
    if status.state == "purged":
        return MergeVerdict(state="nothing-owed")
    if status.state == "unknown":
        raise DashboardUnreadable(status.reason)
    return _incident(index, publication, traces, status)


def _incident(
    index: PublicationIndex,
    publication: MergePublication,
    traces: Sequence[IngestTrace],
    status: PublicationStatus,
) -> MergeVerdict:
    decision = index.find_decision(publication.merge)
    if decision and decision.dismisses:
        dismissed = Dismissed.of(publication.name, publication.merge.pr, decision)
        return MergeVerdict(state="nothing-owed", dismissed=dismissed)
    undone = f"-{decision.comment.id}" if decision and decision.undone else ""  # so ask again
    artifacts = _uploads_of_source(
        index, index.records.find_pull(publication.merge), traces, status
    )
    ends = [artifact.expires_at for artifact in artifacts if artifact.expires_at]
    expires_at, cause = expiry(artifacts) or max(ends, default=None), status.cause
    state: State = "unverified" if cause is Cause.ROWS_MISSING else "lost"
    if index.find_superseding(publication, status):
        state = "superseded"
    # Not the app run's attempt: our own re-run would then count as news, and be asked for again.
    decisive = index.get_trace(publication, status)
    told = [decisive if get_ingest_id(each) == get_ingest_id(decisive) else each for each in traces]
    runs = [(each.merge.sha, each.cause, each.run and each.run.id) for each in told]
    models = () if publication.scope.is_evals_only else publication.scope.models
    last_upload = max((artifact.id for artifact in artifacts), default=None)
    return MergeVerdict(
        state=state,
        pr=publication.merge.pr,
        cause=cause.id if cause else "",
        expires_at=expires_at,
        facts=_digest((runs, last_upload, expires_at)) + undone,
        probes=[]
        if state == "superseded"
        else [Probe.of(run, models) for run in status.stored_runs],
    )


def _uploads_of_source(
    index: PublicationIndex,
    pull: PullRequest | None,
    traces: Sequence[IngestTrace],
    status: PublicationStatus,
) -> list[Artifact]:
    """Lists the artifacts of the run that a recovery would most likely publish."""
    actions, sources = index.services.github.actions, (each.source_run for each in traces)
    for source in (each for each in sources if each and each not in status.wrong_sources):
        if artifacts := unless_missing(partial(actions.artifacts, source)):
            return artifacts
    sweeps = index.records.list_sweeps(pull) if pull else {}
    return next((found for run, found in sweeps.items() if run.id not in status.wrong_sources), [])


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
