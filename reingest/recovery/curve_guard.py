"""What a repair would do to the curves, and whose results are really the newer."""

from contextlib import suppress
from datetime import date

from reingest.curves.corrections import OVERRIDES, purge_of
from reingest.curves.guard import CurveReview, Ingest, newer_results_of, review_curves
from reingest.curves.reading import DashboardUnreadable
from reingest.curves.shown import Layer, Rank
from reingest.curves.ways_out import origin_of
from reingest.dashboard.curves import spot_of_row
from reingest.diagnosis.trace import IngestTrace
from reingest.findings import Finding
from reingest.findings.curves import BEHIND_OLDER, CURVES_UNKNOWN, OLDER_ON_SHOW, SUPERSEDED
from reingest.recovery.context import PlanningContext
from reingest.recovery.repair import Repair
from reingest.upstream.matrix.configs import MasterConfigs


def needs_a_later_date(context: PlanningContext, trace: IngestTrace) -> list[Finding]:
    """Finds older results that a repeat of this ingest would stay behind, and a PR would not."""
    assert trace.run is not None
    assert trace.source_run is not None
    with suppress(DashboardUnreadable):  # `review_repair` reports that
        if context.scope.is_append_only or _stored_on(
            context, trace.source_run, trace.pinned_attempt
        ):
            return []
        rank = Rank(trace.run.created_at.date(), trace.run.created_at.timestamp())
        index, publication = context.index, context.publication
        # A later date would put it on top of newer results, wherever those are due.
        newest_on = publication.curves - index.find_newer(publication, publication.curves).keys()
        if ahead := index.list_older_runs_above(publication, rank, curves=newest_on):
            return [BEHIND_OLDER(evidence=ahead)]
    return []


def review_repair(context: PlanningContext, repair: Repair) -> CurveReview:
    """Returns the curves that the repair would change, and what speaks against that."""
    index, publication, source = context.index, context.publication, repair.source
    services, scope, run = index.services, repair.scope, repair.trace.run
    assert source.results is not None
    assert source.coverage is not None
    keeps_date = repair.route.reuses_merge_run and run is not None
    dated_at = run.created_at if run and keeps_date else services.pace.now()
    curves = publication.curves | {
        spot_of_row(r, services.names).curve for r in source.results.rows
    }
    newer = index.find_newer(publication, curves)
    outranked = {curve: rival.name for curve, rival in newer.items() if rival.due_at <= dated_at}
    findings = purge_of(source.run, services.app.file(OVERRIDES) or b"")

    def is_accounted_for(layer: Layer) -> bool:
        return layer.run in context.status.wrong_sources or index.find_owner(layer) is not None

    try:
        ingest = Ingest(
            rows=source.results.rows,
            coverage=source.coverage,
            configs=MasterConfigs.at(scope.main),
            due_at=publication.due_at,
            dated_at=dated_at,
            source=source.run.id,
            attempt=source.run.run_attempt,
            stored_on=_stored_on(context, source.run.id, source.run.run_attempt),
            append_only=scope.is_append_only,
            evals_only=scope.is_evals_only,
            newer=outranked,
            is_accounted_for=is_accounted_for,
            origin=origin_of(scope, services.mirror.history, source.commit),
        )
        review = review_curves(index.reading, ingest)
        if ahead := index.list_older_runs_above(publication, ingest.rank, source.run.id):
            findings.append(OLDER_ON_SHOW(evidence=ahead))
    except DashboardUnreadable as fault:
        evidence = sorted(newer_results_of(curve, name) for curve, name in outranked.items())
        superseded = [SUPERSEDED(evidence=evidence)] if evidence else []
        return CurveReview((), (*findings, *superseded, CURVES_UNKNOWN(evidence=[str(fault)])))
    return CurveReview(review.changes, (*findings, *review.findings))


def _stored_on(context: PlanningContext, source: int, attempt: int | None = None) -> date | None:
    """Returns the day under which the app has registered this attempt of the run, if it has."""
    index = context.index
    ingests = map(index.records.list_runs_ingested_by, context.traces)
    days = [found[source] for found in ingests if source in found]
    days += [
        run.points[0].date for run in context.status.stored_runs if run.id == source and run.points
    ]
    return next(
        (
            day
            for day in sorted(days)
            for run in index.reading.day(day).runs
            if run.github_run_id == source and attempt in (None, run.run_attempt or attempt)
        ),
        None,
    )
