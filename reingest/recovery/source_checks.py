"""Findings on how a repair's source run and attempt differ from what people pinned."""

from reingest.curves.corrections import OVERRIDES
from reingest.diagnosis.trace import find_merge_pin
from reingest.findings import Finding
from reingest.findings.ingest import ATTEMPT_NOT_PINNED, LATER_ATTEMPT_STORED, SOURCE_UNREVIEWED
from reingest.recovery.context import PlanningContext
from reingest.recovery.repair import Repair
from reingest.routes import Route
from reingest.services import Services
from reingest.sources import source_rules
from reingest.upstream.pins import effective_pin
from reingest.upstream.rules import detect


def compare_with_comment_pin(
    services: Services, context: PlanningContext, repair: Repair
) -> list[Finding]:
    """Warn if the PR's comment pins another run, or none where the route has no review."""
    passed_over, source_run = context.plan.passed_over, repair.source.run.id
    needs_pin = repair.route is Route.RECOVERY_WORKFLOW
    if not (passed_over or needs_pin):
        return []
    rules = detect(repair.scope.merge.commit, services.settings)
    pin = effective_pin(services.github, repair.original.number, rules)
    findings = source_rules.was_not_passed_over(pin, passed_over)
    if needs_pin and not (pin and pin.run_id == source_run):
        message = (
            f"No writer's comment on PR {repair.original.number} pins run {source_run}, and the "
            "recovery workflow publishes it without a review."
        )
        findings.append(SOURCE_UNREVIEWED(message))
    return findings


def compare_with_pinned_attempt(services: Services, repair: Repair) -> list[Finding]:
    """Warn if the trailers of the repaired merge name the source run, but another attempt."""
    merge = repair.trace.merge if repair.route.reuses_merge_run else repair.scope.merge
    pin, run = find_merge_pin(services, merge), repair.source.run
    if pin is None or pin.run_id != run.id or pin.attempt == run.run_attempt:
        return []
    if not run.completed:  # the plan stops with `source-running`, before any attempt is selected
        return []
    message = (
        f"{merge.name} pins attempt {pin.attempt} of run {run.id}, and this plan publishes "
        f"attempt {run.run_attempt}."
    )
    return [ATTEMPT_NOT_PINNED(message)]


def compare_with_stored_attempt(context: PlanningContext, repair: Repair) -> list[Finding]:
    """Stop if the dashboard has a later attempt of the source, which would hide the repair."""
    run, pr = repair.source.run, repair.original.number
    attempts = (stored.attempt or 0 for stored in context.status.stored_runs if stored.id == run.id)
    stored_attempt = max(attempts, default=0)
    if stored_attempt <= run.run_attempt:
        return []
    message = (
        f"The merge pins attempt {run.run_attempt} of run {run.id}, but the dashboard has "
        f"attempt {stored_attempt}, and displays only a run's latest."
    )
    remedy = (
        f"Purge attempt {stored_attempt} in the app's {OVERRIDES}, and run this again. To keep "
        f"it instead: reingest recover {pr} {run.id} --route {Route.RECOVERY_PR}"
    )
    return [LATER_ATTEMPT_STORED(message, remedy=remedy)]
