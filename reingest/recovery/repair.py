"""A repair that has been chosen: its route, its source, and the ingest that it stands in for."""

from dataclasses import dataclass

from reingest.diagnosis.trace import IngestTrace
from reingest.findings import Halt, Outcome
from reingest.findings.ingest import ROWS_MISSING
from reingest.github.models import PullRequest
from reingest.ingest.app_runs import IngestRequest
from reingest.merges.approvals import RecoveryRecord
from reingest.merges.ingest_scope import IngestScope
from reingest.merges.merge import Merge
from reingest.merges.recovery_prs import RecoveryPrs
from reingest.publications.comparison import Expected
from reingest.routes import Route
from reingest.sources.selection import Source


@dataclass(frozen=True)
class Repair:
    route: Route
    original: PullRequest
    scope: IngestScope
    source: Source
    trace: IngestTrace  # the one to repeat or to see through, or else the last that failed
    record: RecoveryRecord
    recovery_prs: RecoveryPrs | None = None
    underway: bool = False

    @property
    def attempt(self) -> int:
        """The source's attempt that was approved."""
        earlier = self.record.approval if self.underway else None
        return earlier.source_attempt if earlier else self.source.run.run_attempt

    @property
    def recorded_on(self) -> Merge:
        """The merge whose PR holds the approval and the audit of a route without a PR."""
        return self.scope.merge if self.route is Route.RECOVERY_WORKFLOW else self.trace.merge

    @property
    def expected(self) -> Expected | None:
        run, results = self.source.run, self.source.results
        evals_only = self.scope.is_evals_only
        return Expected(run.id, run.run_attempt, results, evals_only) if results else None

    @property
    def request_to_repeat(self) -> IngestRequest:
        """What the merge run asked of the app. Only the cheap routes have it."""
        assert self.trace.ingest_request is not None
        return self.trace.ingest_request

    @property
    def given_up(self) -> int:
        """The id of the app run that a new dispatch takes the place of, or 0."""
        request = self.trace.ingest_request
        return request.given_up if request and self.route is Route.REDISPATCH else 0

    def rows_to_prove(self) -> Expected:
        """Raises `Halt` for a source that is being re-run: its rows so far prove too little."""
        if self.expected is None or not self.source.run.completed:
            message = (
                "The source's artifacts are gone or being replaced, so no rows can be counted."
            )
            remedy = "Once the source run has ended, `reingest scan` says whether a row is missing."
            raise Halt(Outcome.UNVERIFIED, ROWS_MISSING(message, remedy=remedy))
        return self.expected
