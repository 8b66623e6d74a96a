"""`reingest withdraw`"""

from typing import TYPE_CHECKING

import click

from reingest.cli.connection import connect, run_flow, settings_options, stop_spinner
from reingest.cli.layout import echo, finish, section
from reingest.cli.output import (
    accept_option,
    format_findings,
    json_option,
    styled,
)
from reingest.cli.prompt import ask_yes_or_no
from reingest.consent import Answer, AskOnce, Consent
from reingest.findings import Halt, Outcome, blocking
from reingest.text import one_line

if TYPE_CHECKING:
    from reingest.cli.demo import Stage
    from reingest.services import Services
    from reingest.withdrawal.report import WithdrawalReport


@click.command()
@click.argument("target")
@click.option("--reason", required=True, metavar="TEXT", help="Why. It goes into the purge list.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation. Waives nothing.")
@accept_option
@json_option
@settings_options
def withdraw(
    target: str,
    reason: str,
    dry_run: bool,
    yes: bool,
    accepted: tuple[str, ...],
    as_json: bool,
    overrides: dict[str, str],
) -> None:
    """Take a run off the dashboard, by a purge PR.

    TARGET is a PR, a run, or the name of a wrong curve as `scan` gives it. Once a person has
    merged the PR, run this again for the proof.
    """
    operator = Operator(yes, frozenset(accepted))
    with connect(overrides) as services:
        report = operator.run(services, target, reason, dry_run=dry_run)
    finish(report.model_dump(mode="json"), lambda: operator.result(report), as_json=as_json)


class Operator:
    """The person at the terminal. Prefect is started only after their yes."""

    def __init__(self, yes: bool, accepted: frozenset[str]) -> None:
        self._yes, self._waivers = yes, Consent(accept=accepted)
        self._shown: WithdrawalReport | None = None

    def run(
        self, services: "Services", target: str, reason: str, *, dry_run: bool = False
    ) -> "WithdrawalReport":
        from reingest.withdrawal.report import WithdrawalRequest
        from tasks.withdrawal import find_source_run, plan_withdrawal, prove_withdrawal

        request = WithdrawalRequest(target, reason)
        source = find_source_run(services, request)
        withdrawal = plan_withdrawal(services, request, source, self._waivers)
        report = withdrawal.report
        if withdrawal.is_listed:
            prove_withdrawal(services, withdrawal, wait=not dry_run)
        if dry_run or report.outcome != Outcome.PLANNED:
            return report
        stop_spinner(services)
        ask = AskOnce(self._ask)
        try:
            Consent(ask=ask).confirm(report)
        except Halt as halt:
            report.outcome = halt.outcome
            report.findings += halt.findings
            return report
        flow = "flows.withdraw:withdraw"
        ended: WithdrawalReport = run_flow(services, flow, ask=ask, target=target, reason=reason)
        return ended

    def result(self, report: "WithdrawalReport") -> str:
        """Returns what the operator has not seen yet, and the outcome."""
        seen = self._shown.findings if self._shown else []
        news = format_findings((f for f in report.findings if f not in seen), report.accepted)
        is_told = blocking(report.findings, report.accepted)  # its headline would repeat the stops
        headline = "" if is_told else f": {one_line(report.headline)}"
        outcome = styled(f"{report.outcome}{headline}", bold=True)
        return "\n\n".join(filter(None, (news if self._shown else format_plan(report), outcome)))

    def _ask(self, report: "WithdrawalReport") -> Answer | None:
        waivers = self._waivers.waivers(report.findings)
        news = "\nThe plan has changed.\n\n" if self._shown else ""
        self._shown = report.model_copy(deep=True)
        self._shown.accepted = sorted(waivers)
        echo(f"{news}{format_plan(self._shown)}\n", err=True)
        if self._waivers.stops(report.findings):
            return None
        question = f"{'Update' if report.purge_pr else 'Open'} the purge PR?"
        return Answer(True, waivers) if self._yes else ask_yes_or_no(question, waivers)


def format_plan(report: "WithdrawalReport") -> str:
    """The findings come first, since one may offer a way that deletes nothing."""
    from reingest.withdrawal.pages import size

    about = [
        report.run_url + (f", of PR {report.pr}" if report.pr else ""),
        f"The purge deletes {size(report)}" if report.points or report.evals else "",
        f"In the purge list: {report.line}" if report.line else "",
        f"Purge PR: {report.purge_pr_url}" if report.purge_pr else "",
    ]
    parts = (
        format_findings(report.findings, report.accepted),
        section(f"Run {report.run}", [one_line(line) for line in about if line and report.run]),
        section("Curves", [one_line(curve.summary) for curve in report.curves]),
    )
    return "\n\n".join(filter(None, parts))


def play(stage: "Stage") -> tuple["WithdrawalReport", str]:
    operator, reason = Operator(True, stage.accepted), "its results should not be on show"
    report = operator.run(stage.services, stage.target, reason)
    if report.purge_pr:
        echo(f"The sandbox's maintainer merges {report.purge_pr_url}\n", err=True)
        stage.merge_app_pr(report.purge_pr)
        report = operator.run(stage.services, stage.target, reason)
    return report, operator.result(report)
