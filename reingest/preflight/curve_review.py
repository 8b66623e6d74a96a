"""What merging an open PR would do to the dashboard's curves."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from reingest.curves.guard import CurveReview, Ingest, review_curves
from reingest.curves.planned import rows_foreseen
from reingest.curves.reading import Reading, read_dashboard
from reingest.curves.ways_out import origin_of
from reingest.errors import BadInput, Failure
from reingest.findings.curves import CURVES_UNKNOWN
from reingest.merges.ingest_scope import IngestScope
from reingest.merges.trial_merge import TrialMerge
from reingest.preflight.appending import may_append
from reingest.results.coverage import measure_coverage
from reingest.services import Services
from reingest.sources.selection import Source
from reingest.upstream.matrix.configs import MasterConfigs


@dataclass(frozen=True)
class CurveReviewer:
    services: Services
    trial: TrialMerge
    scope: IngestScope

    def review(self, source: Source | None = None) -> CurveReview:
        """Judges the source's rows or, without any, those that a flawless sweep would write."""
        scope, now = self.scope, self.services.pace.now()
        if source and source.results and source.coverage:
            rows, coverage, run = list(source.results.rows), source.coverage, source.run.id
        else:
            rows, run, source = rows_foreseen(scope.points), None, None
            coverage = measure_coverage(scope.points, rows)
        if not rows:
            return CurveReview()
        origin = origin_of(scope, self.trial.history, source.commit if source else None)
        ingest = Ingest(
            rows=rows,
            coverage=coverage,
            configs=self._configs,
            due_at=now,
            dated_at=now,
            source=run,
            attempt=source.run.run_attempt if source else None,
            append_only=scope.is_append_only,
            evals_only=scope.is_evals_only,
            is_accounted_for=lambda layer: True,  # nothing is newer than a merge yet to be made
            is_foreseen=source is None,
            origin=replace(origin, is_open=True, may_append=self._may_append),
        )
        try:
            return review_curves(self._reading, ingest)
        except Failure as failure:
            return CurveReview(findings=(CURVES_UNKNOWN(evidence=[str(failure)]),))

    @cached_property
    def _reading(self) -> Reading:
        return read_dashboard(self.services)

    @cached_property
    def _may_append(self) -> bool:
        with suppress(BadInput):
            return may_append(self.scope, self.trial.pull.labels)
        return False

    @cached_property
    def _configs(self) -> MasterConfigs:
        """The configs after the merge. For a PR that conflicts, its changes go on top of main's."""
        ours = MasterConfigs.at(self.trial.merge.commit)
        if self.trial.conflicts:
            with suppress(BadInput):
                fork, main = MasterConfigs.at(self.trial.base), MasterConfigs.at(self.trial.main)
                either = {
                    key: (main if ours.get(key) == fork.get(key) else ours).get(key)
                    for key in (*main.keys(), *ours.keys())
                }
                return replace(ours, configs={k: c for k, c in either.items() if c is not None})
        return ours
