"""Reading the facts about a merge's publication, cheapest first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from reingest.curves.reading import DashboardUnreadable
from reingest.dashboard.curves import Spot, spot_of_point
from reingest.diagnosis.trace import IngestTrace, find_merge_pin, trace_ingest
from reingest.diagnosis.workflow_runs import trace_workflow_runs
from reingest.git.history import committed_at
from reingest.github.models import PullRequest
from reingest.ingest.videos import read_stored_videos
from reingest.merges.approvals import read_record
from reingest.merges.ingest_scope import IngestScope
from reingest.merges.merge import Merge
from reingest.merges.recovery_prs import is_our_title
from reingest.publications.comparison import RunComparison
from reingest.publications.expected import ExpectedPublications, MergePublication
from reingest.publications.facts import IngestFacts, PublicationFacts, SourceFacts, VideoFacts
from reingest.publications.provenance import find_tested_commit, load_provenance
from reingest.publications.records import RunRecords
from reingest.publications.run_comparison import (
    compare_by_dashboard,
    compare_run,
    list_readings,
)
from reingest.sources.attempts import get_attempt_at
from reingest.sources.downloads import count_uncached_downloads
from reingest.sources.source_rules import is_the_prs_sweep
from reingest.upstream.causes import Cause
from reingest.upstream.changelog.scope import subject


class PublicationLoader:
    def __init__(
        self, records: RunRecords, expected: ExpectedPublications, max_downloads: int | None = None
    ) -> None:
        """After `max_downloads`, a run that has all its planned points is deferred."""
        self._records, self._expected, self._services = records, expected, records.services
        self._remaining_downloads = max_downloads
        self._traces: dict[MergePublication, list[IngestTrace]] = {}

    def load_facts(
        self, publication: MergePublication, chosen_run: int | None = None
    ) -> Iterator[PublicationFacts]:
        """Yield the facts, each time with more of them. The caller stops once they suffice.

        `chosen_run` is the source that a person named or approved.
        """
        scope = publication.scope
        facts = PublicationFacts(
            self._group_spots(publication), expects_rows=not scope.has_only_videos
        )
        try:
            if not (chosen_run or scope.videos or has_our_recovery_pr(publication)):
                yield from self._load_from_dashboard(publication, facts)
        except DashboardUnreadable:
            pass  # it is met again below, beside what GitHub says
        traces = self.trace_ingests(publication)
        chosen_run = chosen_run or self.find_approved_source(publication)
        ingests = tuple(map(_describe_ingest, traces))
        facts = replace(facts, ingests=ingests, videos=self._load_videos(publication, traces))
        try:
            candidates = self._list_candidates(publication, traces, chosen_run)
            for source, trace in candidates if facts.expects_rows else ():
                source = self._load_source(publication, source, trace, chosen_run)
                yield (facts := replace(facts, sources=(*facts.sources, source)))
        except DashboardUnreadable as error:
            facts = replace(facts, read_error=str(error))
        yield facts

    def trace_ingests(self, publication: MergePublication) -> list[IngestTrace]:
        """Follow the merge, and each recovery of it, to where its ingest ended."""
        if publication not in self._traces:
            services, scope = self._services, publication.scope
            first, *others = (
                trace_ingest(services, merge, scope) for merge in publication.carriers
            )
            # Reverting a revert is no attempt to recover, so it may well publish nothing.
            others = [t for t in others if not t.merge.is_revert or t.ingest_request or t.in_flight]
            others += trace_workflow_runs(services, scope, [first, *others])
            self._traces[publication] = [first, *sorted(others, key=_get_start_time)]
        return self._traces[publication]

    def find_approved_source(
        self, publication: MergePublication, open_pr: int | None = None
    ) -> int | None:
        """Return the run that a person approved for a repair of ours, once anything is ingested."""
        github, traces = self._services.github, self.trace_ingests(publication)
        if open_pr is None and (last := traces[-1]).workflow_run and last.ingested:
            approval = read_record(github, last.merge.pr).approval
            if approval and approval.source_run == last.source_run:
                return approval.source_run
        ingested_prs = {trace.merge.pr for trace in traces if trace.ingested}
        merged_prs = [
            trace.merge.pr
            for trace in traces[1:]
            if _is_ours(trace.merge) and trace.merge.says_it_recovers == publication.merge.known_as
        ]
        for pr in (open_pr, *reversed(merged_prs)) if ingested_prs else ():
            approval = read_record(github, pr).approval
            if approval and (approval.cause == Cause.WRONG_SOURCE.id or pr in ingested_prs):
                return approval.source_run
        return None

    def _group_spots(self, publication: MergePublication) -> dict[str, frozenset[Spot]]:
        spots = defaultdict(set)
        for point in publication.points:
            spots[point.key].add(spot_of_point(point, self._services.names))
        return {key: frozenset(key_spots) for key, key_spots in spots.items()}

    def _load_from_dashboard(
        self, publication: MergePublication, facts: PublicationFacts
    ) -> Iterator[PublicationFacts]:
        """Yield the facts on each run that the dashboard has in full for one of the merges.

        GitHub is asked only for the artifacts of a displayed run, and for a sweep of an older head.
        """
        records, scope = self._records, publication.scope
        for merge in publication.carriers:
            pin = find_merge_pin(self._services, merge)
            attempt = pin.attempt if pin else None
            for run_id in records.list_ingested_runs(merge):
                if pin and pin.run_id != run_id:
                    continue
                compared = compare_by_dashboard(records.reading, scope, run_id, attempt)
                if not compared.comparison.is_complete:
                    continue
                provenance = None
                if find_tested_commit(records, compared) != merge.sha:  # else it swept on main
                    pull = records.find_pull(publication.merge)
                    provenance = load_provenance(records, scope, pull, compared) if pull else None
                    if provenance is None or provenance.origin != "own":
                        continue
                if compared.stored.is_displayed or not publication.points:  # evals always are
                    if not self._reserve_downloads(run_id):
                        yield replace(facts, is_deferred=True)
                    compared = compare_run(
                        self._services, records.reading, scope, run_id, attempt, was_ingested=True
                    )
                source = SourceFacts(run_id, compared, merge.sha, True, provenance)
                yield replace(facts, sources=(source,))

    def _reserve_downloads(self, run_id: int) -> bool:
        """Take the run's downloads from the budget. The run that exhausts it is still compared."""
        if self._remaining_downloads is None:
            return True
        actions = self._services.github.actions
        artifacts = actions.artifacts(run_id) if actions.run(run_id) else []
        download_count = count_uncached_downloads(self._services, artifacts)
        if download_count and self._remaining_downloads <= 0:
            return False
        self._remaining_downloads -= download_count
        return True

    def _list_candidates(
        self, publication: MergePublication, traces: Sequence[IngestTrace], chosen_run: int | None
    ) -> Iterator[tuple[SourceFacts, IngestTrace | None]]:
        """Yield the runs that were handed to the app, newest first, and then the PR's others."""
        seen: set[int] = set()
        for trace in reversed(traces):
            ingested = set(self._records.list_runs_ingested_by(trace))
            if trace.run and trace.run.id != trace.source_run:
                ingested.discard(trace.run.id)  # a sweep on the base branch that was cut short
            if trace.source_run and trace.ingested:
                ingested.add(trace.source_run)
            for run_id in sorted({*ingested, *filter(None, [trace.source_run])}, reverse=True):
                if run_id not in seen or run_id in ingested:
                    seen.add(run_id)
                    yield SourceFacts(run_id, None, get_ingest_id(trace), run_id in ingested), trace
        # A dispatch by hand, or a one-off workflow, leaves only rows.
        pull = None if chosen_run else self._records.find_pull(publication.merge)
        sweep_ids = [run.id for run in self._records.list_sweeps(pull)] if pull else []
        for run_id in [chosen_run] if chosen_run else sweep_ids:
            if run_id not in seen:
                yield SourceFacts(run_id, None), None

    def _load_source(
        self,
        publication: MergePublication,
        source: SourceFacts,
        trace: IngestTrace | None,
        chosen_run: int | None,
    ) -> SourceFacts:
        records, run_id = self._records, source.run_id
        if chosen_run not in (None, run_id):
            return source
        pull, scope = records.find_pull(publication.merge), publication.scope
        if trace and trace.merge is not publication.merge and not chosen_run:
            scope = self._find_swept_scope(trace, run_id, pull) or scope
        attempt = (
            self._find_required_attempt(trace) if trace and trace.source_run == run_id else None
        )
        compared = self._compare_until_current(source, scope, attempt, trace)
        is_whole = scope is publication.scope
        if trace:
            is_in_doubt = is_whole and not (chosen_run or trace.diagnosis.swept_itself)
        else:
            is_in_doubt = not compared.stored.is_empty
        may_differ = compared.comparison.gaps and (compared.stored.points or source.was_ingested)
        correction_file = records.corrections.file_that_changes_rows(run_id) if may_differ else None
        return replace(
            source,
            run_comparison=compared,
            provenance=load_provenance(records, scope, pull, compared)
            if pull and is_in_doubt
            else None,
            keys=None if is_whole else frozenset(point.key for point in scope.points),
            is_purged=records.is_purged(run_id, attempt),
            correction_file=correction_file or "",
        )

    def _find_required_attempt(self, trace: IngestTrace) -> int | None:
        """Return the attempt that `trace` pins, or that it selected in place of a pinned one.

        The recovery workflow sends no attempt, but cannot select one that started after its ingest.
        """
        services, app_run = self._services, trace.app.run
        if trace.pinned_attempt or not (trace.workflow_run and trace.ingested and app_run):
            return trace.pinned_attempt
        pin = find_merge_pin(services, trace.merge)
        is_pinned_run = pin and pin.run_id == trace.source_run
        latest = services.github.actions.run(pin.run_id) if pin and is_pinned_run else None
        return get_attempt_at(services, latest, app_run.updated_at) if latest else None

    def _find_swept_scope(
        self, trace: IngestTrace, run_id: int, original: PullRequest | None
    ) -> IngestScope | None:
        """Return the entries of the recovery in `trace`, if `run_id` is its own sweep."""
        services = self._services
        if not trace.diagnosis.swept_itself:
            if original and is_the_prs_sweep(services, run_id, original):
                return None
            recovery_pr = self._records.find_pull(trace.merge)
            if recovery_pr is None or not is_the_prs_sweep(services, run_id, recovery_pr):
                return None
        recovery = next(self._expected.list_readable([trace.merge]), None)
        return recovery.scope if recovery else None

    def _compare_until_current(
        self,
        source: SourceFacts,
        scope: IngestScope,
        attempt: int | None,
        trace: IngestTrace | None,
    ) -> RunComparison:
        """Compare again for as long as a stale response could explain a gap."""
        app_run = trace.app.run if trace and trace.ingested else None
        for reading in list_readings(self._services, self._records.reading, app_run):
            compared = compare_run(
                self._services,
                reading,
                scope,
                source.run_id,
                attempt,
                was_ingested=source.was_ingested,
            )
            if compared.comparison.is_complete or app_run is None:
                break
        return compared

    def _load_videos(
        self, publication: MergePublication, traces: Sequence[IngestTrace]
    ) -> VideoFacts | None:
        if not publication.scope.videos:
            return None
        pull = self._records.find_pull(publication.merge)
        sweep_ids = [run.id for run in self._records.list_sweeps(pull)] if pull else []
        dispatched = {trace.videos.run_id for trace in traces if trace.videos}
        others = (run_id for run_id in sweep_ids if run_id not in dispatched)
        undispatched = tuple(read_stored_videos(self._services, run_id) for run_id in others)
        return VideoFacts(frozenset(sweep_ids), undispatched)


def has_our_recovery_pr(publication: MergePublication) -> bool:
    """Whether a PR of ours was merged for it, whose approval decides the source."""
    return any(map(_is_ours, publication.carriers))


def get_ingest_id(trace: IngestTrace) -> str:
    return f"workflow run {trace.workflow_run.id}" if trace.workflow_run else trace.merge.sha


def _is_ours(merge: Merge) -> bool:
    return is_our_title(subject(merge.commit))


def _describe_ingest(trace: IngestTrace) -> IngestFacts:
    return IngestFacts(
        id=get_ingest_id(trace),
        cause=trace.cause,
        source_run=trace.source_run,
        is_ingested=trace.ingested,
        is_in_flight=trace.in_flight,
        is_workflow_run=trace.workflow_run is not None,
        videos=trace.videos,
    )


def _get_start_time(trace: IngestTrace) -> datetime:
    return trace.workflow_run.created_at if trace.workflow_run else committed_at(trace.merge.commit)
