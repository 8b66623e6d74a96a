"""The run that a merge would publish, and the one that it should."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from reingest.curves.guard import CurveReview
from reingest.findings import Finding, Halt, blocking
from reingest.findings.preflight import PIN_WITHOUT_RUN, SOURCE_OF_ORIGINAL
from reingest.findings.sources import (
    NO_SOURCE,
    SOURCE_EMPTY,
    SOURCE_FOREIGN,
    SOURCE_NOT_A_SWEEP,
    SOURCE_NOT_LISTED,
    SOURCE_NOT_SUCCESSFUL,
    SOURCE_RUNNING,
)
from reingest.github.pulls import MOST_COMMITS_LISTED
from reingest.merges.ingest_scope import IngestScope
from reingest.merges.merge import pr_named_as_recovered
from reingest.merges.trial_merge import TrialMerge
from reingest.preflight.curve_review import CurveReviewer
from reingest.results.artifacts import has_results
from reingest.services import Services
from reingest.sources.selection import Source, Sweeps, list_sweeps
from reingest.sources.source_rules import is_the_prs_sweep
from reingest.upstream.pins import Pin

_PIN_ANOTHER = "Pin one of this PR's own sweeps."
# The rules for a source speak to someone who recovers a merge. Here it is still to come.
_REMEDIES = {
    NO_SOURCE.id: "Sweep the PR, then pin that run.",
    SOURCE_RUNNING.id: "Wait for it to end.",
    SOURCE_NOT_SUCCESSFUL.id: "Re-run its failed jobs, or pin it to publish its finished points.",
    SOURCE_NOT_A_SWEEP.id: _PIN_ANOTHER,
    SOURCE_EMPTY.id: _PIN_ANOTHER,
    SOURCE_FOREIGN.id: _PIN_ANOTHER,
}


@dataclass(frozen=True)
class PinCandidate:
    findings: list[Finding]
    source: Source | None = None
    upstream_accepts: bool = False
    review: CurveReview | None = None  # None without results to review

    def shortfall(self, accepted: Collection[str]) -> float:
        """How many planned points it lacks; infinite if it cannot be published at all."""
        if not self.upstream_accepts or blocking(self.findings, accepted):
            return math.inf
        return len(self.source.coverage.missing) if self.source and self.source.coverage else 0


@dataclass(frozen=True)
class Candidates:
    services: Services
    trial: TrialMerge
    scope: IngestScope

    def pinned(self, pin: Pin) -> PinCandidate:
        run_id = self._upstreams_pick() if pin.run_id is None else pin.run_id
        if run_id is None or self.services.github.actions.run(run_id) is None:
            what = "finds no successful sweep" if run_id is None else "names no run that exists"
            return PinCandidate([PIN_WITHOUT_RUN(f"The reuse command {what}.")])
        return self._judged(self._sweeps.named(run_id).source)

    def best(self) -> PinCandidate:
        try:
            return self._judged(self._sweeps.best().source)
        except Halt as none:
            return PinCandidate([self._reworded(finding) for finding in none.findings])

    @cached_property
    def curves(self) -> CurveReviewer:
        return CurveReviewer(self.services, self.trial, self.scope)

    @cached_property
    def _sweeps(self) -> Sweeps:
        trial = self.trial
        pull, main = trial.pull, str(trial.main.id)
        # Only the trial merge holds what the base branch has changed since the sweep.
        head = pull.head_sha if trial.conflicts else trial.merge.sha
        return Sweeps(self.services, pull, self.scope, trial.rules, main, head)

    @cached_property
    def _listed(self) -> set[str]:
        """The commits that upstream can see in the PR."""
        return {str(commit.id) for commit in self.trial.commits[:MOST_COMMITS_LISTED]}

    def _upstreams_pick(self) -> int | None:
        """Without an id it takes the newest green run with results, whatever else is wrong."""
        for run in list_sweeps(self.services, self.trial.pull, self.trial.rules):
            if run.conclusion == "success" and run.head_sha in self._listed:
                artifacts = self.services.github.actions.artifacts(run.id)
                if has_results(each.name for each in artifacts if not each.expired):
                    return run.id
        return None

    def _judged(self, source: Source) -> PinCandidate:
        run = source.run
        findings = [self._reworded(finding, run.id) for finding in source.findings]
        reusable = run.conclusion in ("success", "failure", "cancelled") and has_results(
            artifact.name for artifact in source.artifacts if not artifact.expired
        )
        needs_listing = self.trial.rules.needs_carrier and run.event == "pull_request"
        if reusable and needs_listing and run.head_sha not in self._listed:
            message = f"Upstream refuses run {run.id}: its commit is not among the PR's."
            findings.append(SOURCE_NOT_LISTED(message, remedy="Sweep the PR again."))
            reusable = False
        review = self.curves.review(source) if source.results else None
        findings += review.findings if review else ()
        return PinCandidate(findings, source, reusable, review)

    def _reworded(self, finding: Finding, run_id: int | None = None) -> Finding:
        if finding.id == SOURCE_FOREIGN.id and run_id and (original := self._recovered_by(run_id)):
            message = f"Run {run_id} swept PR {original}, which this PR recovers."
            return SOURCE_OF_ORIGINAL(message, remedy=f"To judge it: reingest plan {original}")
        return replace(finding, remedy=_REMEDIES.get(finding.id, finding.remedy))

    def _recovered_by(self, run_id: int) -> int | None:
        number = pr_named_as_recovered(self.trial.pull.title)
        original = self.services.github.pulls.find(number) if number else None
        if original and original.merged_at and is_the_prs_sweep(self.services, run_id, original):
            return number
        return None
