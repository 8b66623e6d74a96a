"""The expected publications with their status, and whose rows a displayed run holds."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import starmap

from reingest.curves.reading import DashboardUnreadable
from reingest.curves.shown import Layer, Rank, layers_of
from reingest.dashboard.curves import Curve
from reingest.diagnosis.trace import IngestTrace
from reingest.errors import BadInput
from reingest.findings import Halt
from reingest.git.history import Commit
from reingest.github.models import Run
from reingest.merges.dismissals import Decision, last_decision, subject_of_merge, subject_of_run
from reingest.merges.lookup import pull_of_sweep
from reingest.merges.merge import Merge
from reingest.merges.recovery_prs import is_our_title
from reingest.publications.evaluation import evaluate_publication
from reingest.publications.expected import (
    ExpectedPublications,
    MergePublication,
    Publication,
    SnapshotPublication,
)
from reingest.publications.facts import PublicationStatus
from reingest.publications.loader import PublicationLoader, get_ingest_id
from reingest.publications.records import FindPull, RunRecords
from reingest.results.artifacts import has_results
from reingest.services import Services
from reingest.sources.source_rules import is_on_branch
from reingest.upstream.changelog.scope import subject


class PublicationIndex:
    """The publications of `merges`, the newest of `main`, with one reading of the dashboard."""

    def __init__(
        self,
        services: Services,
        main: Commit,
        merges: Sequence[Merge],
        since: datetime | None = None,
        *,
        find_pull: FindPull | None = None,
        max_downloads: int | None = None,
    ) -> None:
        self.services = services
        self.expected = ExpectedPublications(services, main, merges, since)
        self.records = RunRecords(services, main, find_pull)
        self.reading = self.records.reading
        self.loader = PublicationLoader(self.records, self.expected, max_downloads)
        self._is_expected: dict[Publication, bool] = {}
        self._decisions: dict[str, Decision | None] = {}

    def get_status(
        self, publication: MergePublication, chosen_run: int | None = None
    ) -> PublicationStatus:
        """Evaluate `publication` on as few facts as decide it. Only a loss takes all of them."""
        for facts in self.loader.load_facts(publication, chosen_run):
            status = evaluate_publication(facts)
            if status.state in ("published", "purged") or facts.is_deferred:
                break
        return status

    def get_trace(self, publication: MergePublication, status: PublicationStatus) -> IngestTrace:
        """Return the ingest that `status` rests on, with the cause of a loss."""
        traces = self.loader.trace_ingests(publication)
        trace = next((t for t in traces if get_ingest_id(t) == status.ingest_id), traces[-1])
        return trace.lost_by(status.cause) if status.cause else trace

    def needs_own_ingest(self, merge: Merge) -> bool:
        """Whether `merge` is more than a recovery of other merges.

        A repeat of entries that does not call itself a recovery, and has a sweep, measures again.
        """
        originals = self.expected.originals(merge)
        copied = [entry for original in originals for entry in original.changelog.entries]
        if not originals or not merge.only_copies(copied):
            return True
        return not (merge.says_it_recovers or merge.is_revert) and self._has_own_sweep(merge)

    def is_expected(self, publication: Publication) -> bool:
        """Whether `publication` is no mere recovery, and is not reverted, purged or dismissed."""
        if publication not in self._is_expected:
            if isinstance(publication, SnapshotPublication):
                self._is_expected[publication] = self._is_snapshot_expected(publication)
            else:
                assert isinstance(publication, MergePublication)
                self._is_expected[publication] = self._is_merge_expected(publication)
        return self._is_expected[publication]

    def find_decision(self, merge: Merge) -> Decision | None:
        """Return the last dismissal, decline or undoing of the results of `merge`."""
        if merge.sha not in self._decisions:
            subject = subject_of_merge(self.services, merge)
            self._decisions[merge.sha] = last_decision(self.services.github, subject)
        return self._decisions[merge.sha]

    def find_dismissal(self, merge_or_run_id: Merge | int) -> Decision | None:
        services = self.services
        if isinstance(merge_or_run_id, Merge):
            decision = self.find_decision(merge_or_run_id)
        else:
            run = services.github.actions.run(merge_or_run_id)
            subject = subject_of_run(services, self.expected.main, run) if run else None
            decision = last_decision(services.github, subject)
        return decision if decision and decision.dismisses else None

    def find_newer(
        self, publication: Publication, curves: Iterable[Curve]
    ) -> dict[Curve, Publication]:
        """Return the next newer expected publication for each of `curves` that has one."""
        newer_by_curve = {}
        for curve in sorted(curves, key=str):
            rivals = self.expected.list_rivals(curve)
            newer = (rival for rival in rivals if rival.is_newer_than(publication))
            if rival := next(filter(self.is_expected, newer), None):
                newer_by_curve[curve] = rival
        return newer_by_curve

    def find_superseding(
        self, publication: MergePublication, status: PublicationStatus
    ) -> dict[Curve, Publication]:
        """Return the newer publications, if every curve on which this one lacks rows has one."""
        if publication.scope.videos and not (status.videos and status.videos.are_complete):
            return {}  # no later run replaces videos
        if self._is_inherited(status):
            return {}  # an append displays the incomplete rows along with its own
        newer = self.find_newer(publication, status.incomplete_curves)
        return newer if newer.keys() == status.incomplete_curves else {}

    @staticmethod
    def _is_inherited(status: PublicationStatus) -> bool:
        """Whether a curve on which the source lacks rows displays it beside another run."""
        stored = status.run_comparison.stored if status.run_comparison else None
        displayed = (stored.displayed.get(c, ()) for c in status.incomplete_curves if stored)
        run_ids_by_curve = ({point.run_id for point in points} for points in displayed)
        return any(status.source_run in ids and len(ids) > 1 for ids in run_ids_by_curve)

    def list_older_runs_above(
        self,
        publication: MergePublication,
        rank: Rank,
        source_run: int | None = None,
        curves: Iterable[Curve] | None = None,
    ) -> list[str]:
        """Name the displayed runs of older publications that outrank `rank` on `curves`."""
        displayed = self.reading.shown(publication.scope.models if publication.curves else ())
        names = set()
        for curve in displayed.keys() & set(publication.curves if curves is None else curves):
            lowest = layers_of(displayed[curve], self.reading.names)[0]
            owner = (
                self.find_owner(lowest) if lowest.run != source_run and lowest.rank > rank else None
            )
            if owner and owner.place < publication.place:
                names.add(f"run {lowest.run}, of {owner.name}")
        return sorted(names)

    def find_owner(self, layer: Layer) -> Publication | None:
        """Return the publication that the displayed run of `layer` was made for."""
        if layer.run in self.expected.snapshots:
            return self.expected.snapshots[layer.run]
        merge = self.find_merge(layer)
        if merge is None:
            return None
        owners = [merge] if self.needs_own_ingest(merge) else self.expected.originals(merge)
        return next(self.expected.list_readable(owners), None)

    def find_merge(self, layer: Layer) -> Merge | None:
        """Return the merge whose PR or own run made the rows. To have pinned it is not enough."""
        run = self.services.github.actions.run(layer.run) if layer.run else None
        if run is None:  # it has been deleted, so only the dashboard can tell
            return next((m for m in self._list_ingesting(layer) if self._may_plan(m, layer)), None)
        if run.event == "push":
            return self.expected.find_merge(run.head_sha)
        with suppress(BadInput):
            pull = pull_of_sweep(self.services, run)
            by_sha = self.expected.find_merge(pull.merge_commit_sha) if pull.merged_at else None
            return (
                by_sha or self.expected.merge_of_pr(pull.number) or self._find_successor(layer, run)
            )
        return None

    def _list_ingesting(self, layer: Layer) -> Iterator[Merge]:
        changelogs = self.reading.list_changelogs(layer.rank.day)
        heads = (log.head_ref or "" for log in changelogs if log.source_run_id == layer.run)
        return filter(None, map(self.expected.find_merge, heads))

    def _may_plan(self, merge: Merge, layer: Layer) -> bool:
        curve = layer.dots[0].spot.curve
        return all(
            curve in publication.curves for publication in self.expected.list_readable([merge])
        )

    def _find_successor(self, layer: Layer, run: Run) -> Merge | None:
        """A PR that replaces a closed one from the same branch takes over its sweeps."""
        for merge in self._list_ingesting(layer):
            pull = self.records.find_pull(merge)
            if pull and is_on_branch(run, pull):
                return merge
        return None

    def _is_merge_expected(self, publication: MergePublication) -> bool:
        if publication.later.reverted_by or not self.needs_own_ingest(publication.merge):
            return False
        with suppress(DashboardUnreadable):
            # Stored rows stay the newer ones, even if a curve that they spoil has been dismissed.
            if any(map(self.records.list_ingested_runs, publication.carriers)):
                return True
        return not (self.find_dismissal(publication.merge) or self._is_purged(publication))

    def _is_snapshot_expected(self, snapshot: SnapshotPublication) -> bool:
        """Its results decide, not its conclusion: the workflow can fail with all of them."""
        run = snapshot.run
        if self.records.corrections.purge(run.id, run.run_attempt):
            return False
        with suppress(DashboardUnreadable):
            if self.records.has_published_snapshot(run, snapshot.models):
                return True
        list_artifacts = self.services.github.actions.artifacts
        may_publish = not run.completed or has_results(a.name for a in list_artifacts(run.id))
        return may_publish and not self.find_dismissal(run.id)

    def _is_purged(self, publication: MergePublication) -> bool:
        """Whether the app has purged its right source. Purging a wrong one leaves it expected."""
        with suppress(Halt):
            traces = self.loader.trace_ingests(publication)
            sources = [(t.source_run, t.pinned_attempt) for t in traces if t.source_run]
            if all(starmap(self.records.is_purged, sources)):  # this spares most merges a status
                return self.get_status(publication).state == "purged"
        return False

    def _has_own_sweep(self, merge: Merge) -> bool:
        pull = None if is_our_title(subject(merge.commit)) else self.records.find_pull(merge)
        return pull is not None and bool(self.records.list_sweeps(pull))
