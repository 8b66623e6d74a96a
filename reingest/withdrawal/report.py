"""What a withdrawal is asked to do, what it would do, and how it ended."""

import hashlib
from dataclasses import dataclass

from pydantic import BaseModel

from reingest.curves.purge_forecast import Forecast
from reingest.curves.purge_prs import PurgePr
from reingest.curves.summary import CurveSummary
from reingest.errors import BadInput
from reingest.findings import Finding, Outcome, blocking
from reingest.text import one_line

LONGEST_REASON = 500


@dataclass(frozen=True)
class WithdrawalRequest:
    target: str
    reason: str

    def __post_init__(self) -> None:
        if not 0 < len(one_line(self.reason)) <= LONGEST_REASON:
            raise BadInput(f"give a reason of 1 to {LONGEST_REASON} characters for the purge list")


class WithdrawalReport(BaseModel):
    outcome: Outcome = Outcome.PLANNED
    run: int | None = None  # the source run
    run_url: str = ""
    pr: int | None = None  # the PR that it was made for
    points: int = 0  # that the purge deletes
    evals: int = 0
    line: str = ""  # for the purge list
    findings: list[Finding] = []
    accepted: list[str] = []
    curves: list[CurveSummary] = []
    purge_pr: int | None = None
    purge_pr_url: str = ""

    @property
    def digest(self) -> str:
        """Changes with whatever a yes would be given to."""
        facts = self.run, self.findings, [curve.summary for curve in self.curves]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    @property
    def headline(self) -> str:
        if self.outcome == Outcome.WITHDRAWN:
            is_as_forecast = self.curves and not self.findings
            proof = ", and its curves match the forecast" if is_as_forecast else ""
            return f"Run {self.run} is off the dashboard{proof}."
        stops = " ".join(stop.message for stop in blocking(self.findings, self.accepted))
        return stops or f"Run {self.run} can be withdrawn. Nothing has been changed."


@dataclass
class Withdrawal:
    """A run's withdrawal as far as GitHub shows it, with its report."""

    report: WithdrawalReport
    forecast: Forecast | None = None  # None if there is nothing to withdraw
    branch: str = ""
    purge_pr: PurgePr | None = None  # the open one, or the one that listed the run
    is_listed: bool = False

    @property
    def needs_a_yes(self) -> bool:
        """Whether a PR is to be opened or brought up to date, and a person could allow that."""
        is_open_to_question = all(stop.waivable for stop in blocking(self.report.findings))
        return not self.is_listed and is_open_to_question
