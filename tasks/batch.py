"""Planning the recovery of every incident that a scan found. It only reads."""

from reingest.errors import Failure
from reingest.findings import Outcome
from reingest.findings.recovery import RECOVERY_ERROR
from reingest.recovery.batch import in_order
from reingest.recovery.context import PlannedRecovery, RecoveryRequest
from reingest.recovery.plan import Plan
from reingest.routes import Route
from reingest.scan.report import Incident, ScanReport
from reingest.services import Services
from tasks.planning import plan_recovery


def plan_all(
    services: Services, found: ScanReport, route: Route | None = None
) -> list[PlannedRecovery]:
    """Returns a plan for each open incident, in the order in which to carry them out."""
    return in_order(services, [_plan(services, each, route) for each in found.open_incidents])


def _plan(services: Services, incident: Incident, route: Route | None) -> PlannedRecovery:
    try:
        return plan_recovery(services, RecoveryRequest(incident.target, route=route))
    except Failure as failure:  # one error must not hide the other plans
        about = incident.model_dump(include={"pr", "merge", "title", "url"})
        findings = [RECOVERY_ERROR(str(failure))]
        return PlannedRecovery(Plan(**about, outcome=Outcome.FAILED, findings=findings))
