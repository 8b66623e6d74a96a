"""The status of a publication. The scan, the plan, the verification and the snapshot all ask here.

Nothing in this module does I/O, or depends on a clock or a cache.
"""

from collections.abc import Set
from dataclasses import replace

from reingest.curves.corrections import OVERRIDES
from reingest.dashboard.curves import Curve
from reingest.publications.comparison import RunComparison
from reingest.publications.facts import (
    IngestFacts,
    Provenance,
    PublicationFacts,
    PublicationStatus,
    SourceFacts,
    VideoFacts,
)
from reingest.upstream.causes import Cause

NOT_YET_COMPARED = "its values are not yet compared with its artifacts; the next scan continues"


def evaluate_publication(facts: PublicationFacts) -> PublicationStatus:
    """Return whether the dashboard has all that the publication requires, and if not, why."""
    if facts.is_deferred:
        return PublicationStatus("unknown", reason=NOT_YET_COMPARED)
    if not facts.expects_rows:
        status = PublicationStatus("published")
    elif facts.read_error:
        status = _evaluate_without_dashboard(facts)
    else:
        status = _evaluate_rows(facts)
    return _evaluate_videos(facts, facts.videos, status) if facts.videos else status


def _evaluate_without_dashboard(facts: PublicationFacts) -> PublicationStatus:
    if ingest := next((i for i in reversed(facts.ingests) if i.is_ingested), None):
        return PublicationStatus(
            "unknown", ingest.id, None, ingest.source_run, reason=facts.read_error
        )
    return _describe_loss(facts, PublicationStatus("lost"), facts.spots_by_key.keys())


def _evaluate_rows(facts: PublicationFacts) -> PublicationStatus:
    """Go through the sources until their stored rows cover every key."""
    loss, published = PublicationStatus("lost"), None
    missing_keys = set(facts.spots_by_key)
    for source in facts.sources:
        compared = source.run_comparison
        if compared is None or _is_wrong_source(source, compared, bool(facts.spots_by_key)):
            loss = _add_wrong_source(loss, source)
            continue
        covers_all_keys = source.keys is None
        if covers_all_keys and compared.stored.is_empty and source.is_purged:
            return PublicationStatus("purged", source.ingest_id, source_run=source.run_id)
        loss = replace(loss, stored_runs=(*loss.stored_runs, compared.stored))
        correction_file = _find_correction(source, compared)
        if compared.comparison.is_complete or correction_file:
            missing_keys -= missing_keys if source.keys is None else source.keys
            published = replace(
                loss,
                state="published",
                ingest_id=source.ingest_id,
                source_run=source.run_id,
                run_comparison=compared,
                correction_file=correction_file,
                is_manual=not source.was_ingested,
            )
            if not missing_keys:
                return published
        elif published and covers_all_keys and _has_all_rows_of(missing_keys, facts, compared):
            return replace(published, stored_runs=loss.stored_runs)
        elif covers_all_keys and source.was_ingested and loss.run_comparison is None:
            loss = replace(
                loss, ingest_id=source.ingest_id, source_run=source.run_id, run_comparison=compared
            )
    return _describe_loss(facts, loss, missing_keys)


def _add_wrong_source(loss: PublicationStatus, source: SourceFacts) -> PublicationStatus:
    loss = replace(loss, wrong_sources=loss.wrong_sources | {source.run_id})
    if not source.was_ingested or source.run_id in loss.wrongly_ingested:
        return loss
    wrongly_ingested = (*loss.wrongly_ingested, source.run_id)
    return replace(
        loss, ingest_id=loss.ingest_id or source.ingest_id, wrongly_ingested=wrongly_ingested
    )


def _find_correction(source: SourceFacts, compared: RunComparison) -> str:
    """Return the app's file that explains why the stored rows differ from the artifacts."""
    stored, comparison = compared.stored, compared.comparison
    if comparison.is_complete or stored.is_pending or not (stored.points or source.was_ingested):
        return ""
    # The overrides change benchmark rows only. The other files can also change an eval's identity.
    explained = {"benchmark"} if source.correction_file == OVERRIDES else {"benchmark", "eval"}
    is_explained = source.is_purged or all(gap.category in explained for gap in comparison.gaps)
    return source.correction_file if is_explained else ""


def _has_all_rows_of(keys: Set[str], facts: PublicationFacts, compared: RunComparison) -> bool:
    """Whether every gap of a partly stored run belongs to another key than `keys`."""
    if compared.stored.is_pending:  # its gaps stand for whole curves, with the rows of every key
        return False
    required = {spot.identity for key in keys for spot in facts.spots_by_key[key]}
    others = {spot.identity for spots in facts.spots_by_key.values() for spot in spots} - required
    return all(gap.spot and gap.spot.identity in others for gap in compared.comparison.gaps)


def _describe_loss(
    facts: PublicationFacts, loss: PublicationStatus, missing_keys: Set[str]
) -> PublicationStatus:
    """Add to `loss` the curves that lack rows, its cause, and the ingest that shows the cause."""
    curves: set[Curve] = {spot.curve for key in missing_keys for spot in facts.spots_by_key[key]}
    ingest_id, cause = loss.ingest_id, None
    if loss.run_comparison:
        gaps = loss.run_comparison.comparison.gaps
        if all(gap.spot for gap in gaps):
            curves &= {gap.spot.curve for gap in gaps if gap.spot}
        has_app_failed = any(
            (i.id, i.cause) == (ingest_id, Cause.APP_FAILED) for i in facts.ingests
        )
        cause = Cause.APP_FAILED if has_app_failed else Cause.ROWS_MISSING
    elif loss.wrongly_ingested:
        cause = Cause.WRONG_SOURCE
    elif ingest := _find_last_failure(facts.ingests):
        ingest_id, cause = ingest.id, ingest.cause
    return replace(loss, ingest_id=ingest_id, cause=cause, incomplete_curves=frozenset(curves))


def _find_last_failure(ingests: tuple[IngestFacts, ...]) -> IngestFacts | None:
    """If the last ingest worked, it covered only some keys, and an earlier one has the cause."""
    if ingests and ingests[-1].is_in_flight:
        return ingests[-1]
    return next((ingest for ingest in reversed(ingests) if ingest.cause), None)


def _is_wrong_source(source: SourceFacts, compared: RunComparison, plans_points: bool) -> bool:
    """Whether the PR has a better run than this one, or this one measured other configs."""
    provenance = source.provenance
    if provenance is None:
        return False
    covered_count = compared.coverage.covered if compared.coverage else compared.comparison.found
    is_unrelated = plans_points and not covered_count and not compared.stored.is_pending
    match provenance.origin:
        case "own":
            return provenance.is_outdated or _has_better_sweep(provenance, compared)
        case "foreign":  # it may be pinned on purpose, but not while the PR has its own sweep
            return is_unrelated or bool(provenance.pr_sweeps)
        case "deleted" if source.is_purged:  # nothing is left to evaluate it by
            return bool(provenance.pr_sweeps)
        case _:
            if is_unrelated or not provenance.has_planned_images:
                return True
            is_corrected = compared.stored.points and source.correction_file
            if compared.comparison.is_complete or is_corrected:
                return provenance.is_outdated
            return any(sweep.is_successful for sweep in provenance.pr_sweeps)


def _has_better_sweep(provenance: Provenance, compared: RunComparison) -> bool:
    if not compared.lacks_planned_points:
        return False
    sweep = provenance.sweep
    others = [
        other for other in provenance.pr_sweeps if other.id != sweep.id and other.is_successful
    ]
    if not sweep.is_successful and any(other.head_sha == sweep.head_sha for other in others):
        return True
    return bool(others) and provenance.has_flawless_sweep


def _evaluate_videos(
    facts: PublicationFacts, videos: VideoFacts, row_status: PublicationStatus
) -> PublicationStatus:
    """A merge is published only if its videos are stored too, be it by a dispatch by hand."""
    original = facts.ingests[0]
    is_foreign = bool(videos.own_sweep_ids) and original.source_run not in videos.own_sweep_ids
    dispatches = [
        ingest
        for ingest in reversed(facts.ingests)
        if ingest.videos and not (is_foreign and ingest is original)
    ]
    candidates = [(ingest.videos, ingest.id) for ingest in dispatches]
    for stored, ingest_id in (*candidates, *((stored, None) for stored in videos.undispatched)):
        if stored and stored.are_complete:
            status = replace(row_status, videos=stored)
            if facts.expects_rows:
                return status
            return replace(
                status, source_run=stored.run_id, ingest_id=ingest_id, is_manual=not ingest_id
            )
    if row_status.state != "published":
        return row_status
    merge_ingests = [ingest for ingest in facts.ingests if not ingest.is_workflow_run]
    ingest = dispatches[0] if dispatches else merge_ingests[-1]
    loss = PublicationStatus("lost", ingest.id, ingest.cause, stored_runs=row_status.stored_runs)
    if (stored := ingest.videos) and stored.fault:
        return replace(
            loss, state="unknown", source_run=stored.run_id, reason=str(stored), videos=stored
        )
    if stored and is_foreign and ingest is original:
        return replace(loss, cause=Cause.WRONG_SOURCE, wrongly_ingested=(stored.run_id,))
    return loss
