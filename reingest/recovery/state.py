"""What one run of a recovery remembers from round to round. Losing it loses nothing: the next
run finds the same facts on GitHub."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from reingest.consent import Consent
from reingest.findings import Ending, Halt, Outcome, blocking
from reingest.findings.catalog import may_pass
from reingest.findings.recovery import GPU_JOBS_STARTED, PR_CLOSED
from reingest.github.commands import Command
from reingest.github.models import PullRequest
from reingest.ingest.videos import StoredVideos
from reingest.merges.approvals import Approval
from reingest.recovery import plan_details
from reingest.recovery.context import PlannedRecovery, RecoveryRequest
from reingest.recovery.plan import Plan, RecoveryReport

Starter = Literal["terminal", "deployment", "scan"]


def needs_an_answer(planned: PlannedRecovery, *, automatic: bool) -> bool:
    """Whether a run would ask before it carries out this plan."""
    if planned.repair is None or planned.repair.underway:
        return False
    run = Recovery(RecoveryRequest(planned.plan.merge), Consent())
    run.report = RecoveryReport(**dict(planned.plan))
    return run.standing_approval(planned.repair.record.approval, automatic=automatic) is None


@dataclass
class Recovery:
    request: RecoveryRequest
    consent: Consent
    on_new_plan: Callable[[Plan], None] = lambda plan: None
    started_by: Starter = "terminal"
    report: RecoveryReport = field(default_factory=RecoveryReport)
    planned_at: datetime = field(init=False)
    open_pr: int | None = None  # ours, which a final stop closes
    surplus_prs: list[int] = field(default_factory=list)
    _worked_on: int | None = None  # the PR that this run has opened or carried on with
    approval: Approval | None = None  # the last that this run has acted on
    workflow_dispatch_count: int = 0
    workflow_dispatched_at: datetime | None = None  # the latest time at which it may have been
    _given_up: int = 0

    def adopt(self, planned: PlannedRecovery, planned_at: datetime) -> bool:
        """Takes a new plan in place of the last one. Returns whether they differ."""
        is_new = planned.plan.digest != self.report.digest
        accepted = [] if is_new else self.report.accepted
        self.report = RecoveryReport(**dict(planned.plan), accepted=accepted)
        self.planned_at = planned_at
        self._given_up = planned.repair.given_up if planned.repair else 0
        if found := planned.recovery_prs:
            self.surplus_prs = [pull.number for pull in found.stranded]
            if planned.open_pr and planned.repair and not planned.needs_a_pr:
                self.surplus_prs.append(planned.open_pr)
            # A slip in the SOURCE argument must not close a PR that pins another.
            is_slip = self.request.source and not planned.repair and not self._worked_on
            self.open_pr = None if is_slip else planned.open_pr
        return is_new

    def work_on(self, pull: PullRequest) -> None:
        self._worked_on = self.open_pr = pull.number
        plan_details.add_recovery_pr(self.report, pull)

    def stop_if_pr_was_closed(self, planned: PlannedRecovery) -> None:
        """Raises `Halt` rather than open a second PR after someone has closed the first."""
        if self._worked_on and planned.needs_a_pr and not planned.open_pr:
            message = f"PR {self._worked_on} was closed by someone else, or merged to no effect."
            raise Halt(Outcome.STOPPED, PR_CLOSED(message))

    def standing_approval(
        self, recorded: Approval | None, command: Command | None = None, *, automatic: bool
    ) -> Approval | None:
        """Returns an approval of this very plan that needs no question, if there is one.

        It may be recorded on GitHub, have been given earlier in this run or by a `command` that
        accepts every stop, or be `automatic`.
        """
        plan, consent = self.report, self.consent
        if consent.has_declined(plan):
            return None
        for earlier in (recorded, self.approval):
            if earlier and earlier.plan == plan.digest:
                consent.waive(plan.findings, earlier.accepted)
                plan.accepted = earlier.accepted
                self.approval = earlier
                return earlier
        if command:
            consent.waive(plan.findings, [finding.id for finding in plan.findings])
            return self._approve(automatic=False, command=command)
        if consent.stops(plan.findings):
            return None
        if consent.yes or (automatic and not plan.findings):
            return self._approve(automatic=not consent.yes)
        return None

    def ask_for_approval(self) -> Approval:
        """Shows the plan to a person. Raises `Halt` unless they approve it and waive its stops."""
        try:
            self.consent.confirm(self.report, self.report.findings)
        finally:
            self.report.accepted = sorted(self.consent.waivers(self.report.findings))
        return self._approve(automatic=False)

    def end(self, ending: Ending | Halt) -> None:
        self.report.outcome = ending.outcome
        self.report.findings += ending.findings

    def add_videos(self, videos: StoredVideos) -> None:
        """Ends with the worse of the rows' outcome, if there were any, and the videos'."""
        outcome = self.report.outcome if self.report.proof else Outcome.RECOVERED
        if outcome is Outcome.RECOVERED and not videos.are_complete:
            outcome = Outcome.UNVERIFIED
        self.report.videos = str(videos)
        self.end(Ending(outcome, videos.findings))

    @property
    def has_ended_for_good(self) -> bool:
        """Whether no later run could carry on with our open PR."""
        report = self.report
        stops = {finding.id for finding in blocking(report.findings) if not finding.waivable}
        if report.outcome is Outcome.STOPPED:
            return not all(map(may_pass, stops))
        return GPU_JOBS_STARTED.id in stops or report.outcome is Outcome.ALREADY_PUBLISHED

    def _approve(self, *, automatic: bool, command: Command | None = None) -> Approval:
        plan = self.report
        assert plan.route is not None
        assert plan.source_run is not None
        assert plan.source is not None
        plan.accepted = sorted(self.consent.waivers(plan.findings))
        self.approval = Approval(
            plan=plan.digest,
            route=plan.route,
            source_run=plan.source_run,
            source_attempt=plan.source.attempt,
            cause=plan.cause.id if plan.cause else "",
            cause_url=plan.cause.url if plan.cause else "",
            accepted=plan.accepted,
            automatic=automatic,
            by=command.comment.author if command else "",
            command_url=command.comment.html_url if command else "",
            given_up=self._given_up,
        )
        return self.approval
