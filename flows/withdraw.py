"""Take a run off the dashboard. It opens the purge PR, and leaves the merge to a person."""

from reingest.consent import Consent
from reingest.findings import Halt
from reingest.findings.catalog import accepted_ids
from reingest.services import Services
from reingest.withdrawal.pages import question_of
from reingest.withdrawal.report import WithdrawalReport, WithdrawalRequest
from tasks.runtime.approval import consent_of_run
from tasks.runtime.session import flow_services, reporting_flow
from tasks.withdrawal import (
    commit_purge,
    find_source_run,
    open_purge_pr,
    plan_withdrawal,
    prove_withdrawal,
)


@reporting_flow(name="withdraw", flow_run_name="withdraw {target}")
def withdraw(
    target: str, reason: str, dry_run: bool = False, accept: list[str] | None = None
) -> WithdrawalReport:
    """Show what a run's curves would fall back to, and after a yes open the PR that purges it.

    Once a person has merged that PR, run it again for the proof, or leave that to the scan.

    Args:
        target: A PR, a run's URL, or the name of a wrong curve as the scan gives it.
        reason: Why. It goes into the app's purge list.
        dry_run: Say what would happen, and change nothing.
        accept: The ids of findings to waive.
    """
    request, consent = WithdrawalRequest(target, reason), Consent(accept=accepted_ids(accept))
    with flow_services("The withdrawal") as services:
        consent = consent_of_run(services, question_of, consent)
        return run_withdrawal(services, request, consent, dry_run=dry_run)


def run_withdrawal(
    services: Services, request: WithdrawalRequest, consent: Consent, *, dry_run: bool = False
) -> WithdrawalReport:
    """Carries on from what GitHub shows: no purge PR yet, an open one, or a merged one."""
    source = find_source_run(services, request)
    withdrawal = plan_withdrawal(services, request, source, consent)
    report = withdrawal.report
    if withdrawal.is_listed:
        prove_withdrawal(services, withdrawal, wait=not dry_run)
    elif withdrawal.needs_a_yes and not dry_run:
        try:
            consent.confirm(report, report.findings)
            report.accepted = sorted(consent.waivers(report.findings))
            commit_purge(services, withdrawal)
            open_purge_pr(services, withdrawal)
        except Halt as halt:
            report.outcome = halt.outcome
            report.findings += halt.findings
    return report
