"""Several recoveries in one go: their order, and which of them has to wait for another."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from reingest.dashboard.curves import spot_of_row
from reingest.findings import Finding, Outcome, blocking
from reingest.findings.recovery import QUEUED, REVIEW_NEEDED
from reingest.git.history import committed_at
from reingest.github.merge_policy import MergePolicy, missing_approvals, review_verdicts
from reingest.recovery.context import PlannedRecovery
from reingest.recovery.plan import RecoveryReport
from reingest.recovery.tripwire import has_tripped
from reingest.routes import Route
from reingest.services import Services

LONGEST_WAIT = timedelta(days=1)  # for the next review


def in_order(services: Services, plans: Sequence[PlannedRecovery]) -> list[PlannedRecovery]:
    """Puts cheap routes first, then open PRs, but any newer loss on a shared curve before both."""
    ranks = {route: rank for rank, route in enumerate((*Route, None))}
    by_cost = sorted(plans, key=lambda each: (ranks[each.plan.route], not each.open_pr))
    curves, merged_at = {}, {}
    for each in plans:
        if each.repair and (results := each.repair.source.results):
            merge = each.plan.merge
            curves[merge] = {spot_of_row(row, services.names).curve for row in results.rows}
            merged_at[merge] = committed_at(each.repair.scope.merge.commit)
    placed: dict[str, PlannedRecovery] = {}

    def place(planned: PlannedRecovery) -> None:
        ours = planned.plan.merge
        for other in by_cost:
            theirs = other.plan.merge
            is_shared = curves.get(ours, set()) & curves.get(theirs, set())
            if is_shared and theirs not in placed and merged_at[theirs] > merged_at[ours]:
                place(other)
        placed.setdefault(ours, planned)

    for each in by_cost:
        place(each)
    return list(placed.values())


@dataclass
class Batch:
    """Carries out plans in their order. `recover` runs one of them to its end."""

    services: Services
    plans: Sequence[PlannedRecovery]
    recover: Callable[[PlannedRecovery], RecoveryReport]
    reports: dict[str, RecoveryReport] = field(default_factory=dict)  # by merge
    _tried_at: dict[int, object] = field(default_factory=dict)  # how each PR stood at its retry

    def run(self, *, wait: bool = False) -> list[RecoveryReport]:
        """With `wait`, it carries on with each PR as soon as that has its review."""
        reviewed: Collection[str] = ()
        while True:
            for planned in self.plans:
                last = self.reports.get(merge := planned.plan.merge)
                if last is None or merge in reviewed or _has(last, QUEUED.id):
                    self.reports[merge] = self._take_turn(planned)
            if not (wait and (reviewed := self._await_reviews())):
                return list(self.reports.values())

    def _take_turn(self, planned: PlannedRecovery) -> RecoveryReport:
        reason = self._reason_to_queue(planned)
        return ended(planned, Outcome.WAITING, QUEUED(reason)) if reason else self.recover(planned)

    def _reason_to_queue(self, planned: PlannedRecovery) -> str:
        if not planned.needs_a_pr:
            return ""
        for report in self.reports.values():
            if has_tripped(report.findings):  # the next PR might do the same
                return f"The recovery of {report.name} may have started GPU jobs."
        last = self.reports.get(planned.plan.merge)
        is_open = planned.open_pr or (last and last.recovery_pr)
        if not is_open and (ahead := self._awaiting_review()):
            policy = self._policy()
            # Without a review in the ruleset, classic protection asks for it. We cannot read that.
            if policy.push_voids_review or not policy.approvals:
                return f"Its PR is opened once PR {min(ahead.values())} has been merged."
        return ""

    def _awaiting_review(self) -> dict[str, int]:
        """Returns our PRs that wait for a review, by the merge that they recover."""
        return {
            merge: report.recovery_pr
            for merge, report in self.reports.items()
            if report.recovery_pr and _has(report, REVIEW_NEEDED.id)
        }

    def _await_reviews(self) -> list[str]:
        """Returns the merges whose PR can go on, or none if no review comes in time."""
        if not (waiting := self._awaiting_review()):
            return []
        policy = self._policy()
        for number in waiting.values():
            url = self.services.settings.pull_url(number)
            self.services.host.progress(f"Waiting for a review of PR {number}", url)
        for _ in self.services.pace.polls(LONGEST_WAIT):
            if ready := [merge for merge, pr in waiting.items() if self._can_go_on(pr, policy)]:
                return ready
        return []

    def _can_go_on(self, number: int, policy: MergePolicy) -> bool:
        """Whether the PR lacks nothing or is closed. The same state is not tried twice."""
        github = self.services.github
        pull = github.pulls.get(number)
        if pull.is_open and missing_approvals(github, pull, policy, ()):
            return False
        state = (pull.is_open, pull.head_sha, pull.mergeable_state, review_verdicts(github, number))
        is_new, self._tried_at[number] = self._tried_at.get(number) != state, state
        return is_new

    def _policy(self) -> MergePolicy:
        return MergePolicy.of(self.services.github.branch_rules(self.services.settings.base_branch))


def ended(planned: PlannedRecovery, outcome: Outcome, *findings: Finding) -> RecoveryReport:
    """Returns the report of a plan that was not carried out."""
    more = {"outcome": outcome, "findings": [*planned.plan.findings, *findings]}
    return RecoveryReport(**dict(planned.plan) | more)


def untouched(planned: PlannedRecovery) -> RecoveryReport:
    """Returns the report of a plan that has nothing to do, or a stop that nobody has waived."""
    return ended(planned, Outcome.STOPPED if planned.repair else planned.plan.outcome)


def _has(report: RecoveryReport, stop: str) -> bool:
    return any(finding.id == stop for finding in blocking(report.findings))
