"""The person at the terminal, as a recovery meets them."""

from typing import TYPE_CHECKING

from reingest.cli.connection import run_flow
from reingest.cli.layout import echo
from reingest.cli.plan_view import format_plan, format_result
from reingest.cli.prompt import ask_yes_or_no
from reingest.consent import Answer, AskOnce, Consent
from reingest.routes import Route

if TYPE_CHECKING:
    from reingest.recovery.context import PlannedRecovery
    from reingest.recovery.plan import Plan, RecoveryReport
    from reingest.services import Services


class Operator:
    """Answers for one incident. Their waivers cover the first plan that they were shown."""

    def __init__(
        self, yes: bool, accepted: frozenset[str], as_json: bool, *, may_prompt: bool = True
    ) -> None:
        self._consent = Consent(yes, accepted)
        self._to_stderr, self._may_prompt = as_json, may_prompt
        self._shown: Plan | None = None
        self.ask = AskOnce(self._ask)

    def run(
        self,
        services: "Services",
        target: str,
        source: str = "",
        *,
        admin: bool = False,
        route: Route | None = None,
    ) -> "RecoveryReport":
        report: RecoveryReport = run_flow(
            services,
            "flows.recover:recover",
            ask=self.ask,
            target=target,
            source=source,
            admin=admin,
            route=route.value if route else "auto",
        )
        return report

    def show(self, plan: "Plan") -> None:
        waivers = self.waivers(plan)
        if self._shown and self._shown.digest == plan.digest:
            return
        news = "\nThe plan has changed.\n\n" if self._shown else ""
        echo(f"{news}{format_plan(plan, waivers)}\n", err=self._to_stderr)
        self._shown = plan

    def approve(self, plan: "Plan") -> None:
        """Takes the yes that was given to this plan in a table. It covers no other plan."""
        self._shown = plan
        if self.allows(plan):
            self.ask.answers[plan.digest] = Answer(True, self.waivers(plan))

    def waivers(self, plan: "Plan") -> frozenset[str]:
        return self._consent.waivers(plan.findings)

    def allows(self, plan: "Plan") -> bool:
        return not self._consent.stops(plan.findings)

    def has_work(self, planned: "PlannedRecovery") -> bool:
        """Whether a run could do anything: repair the ingest, or see to an open PR of ours."""
        ours, repair = planned.recovery_prs, planned.repair
        may_go_on = repair and (repair.record.approval or self.allows(planned.plan))
        return bool(may_go_on or (ours and (ours.open or ours.stranded)))

    def result(self, report: "RecoveryReport") -> str:
        return "\n" + format_result(report, self._shown)

    def _ask(self, plan: "Plan") -> Answer | None:
        self.show(plan)
        if not self.allows(plan):
            return None
        waivers = self.waivers(plan)
        if self._consent.yes:
            return Answer(True, waivers)
        answer = ask_yes_or_no("Carry out this plan?", waivers) if self._may_prompt else None
        return answer or Answer(None, waivers)
