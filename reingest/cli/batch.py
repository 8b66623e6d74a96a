"""`reingest plan --all` and `reingest recover --all`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import click

from reingest.cli.connection import connect, stop_spinner
from reingest.cli.layout import echo, section, table
from reingest.cli.operator import Operator
from reingest.cli.output import EXIT_CODES, format_findings, print_json
from reingest.cli.plan_view import time_until
from reingest.cli.prompt import ask_yes_or_no
from reingest.errors import BadInput, Failure
from reingest.findings import Outcome, blocking
from reingest.findings.approval import APPROVAL_NEEDED, DECLINED
from reingest.findings.recovery import RECOVERY_ERROR
from reingest.routes import Route
from reingest.text import count, one_line

if TYPE_CHECKING:
    from reingest.recovery.context import PlannedRecovery
    from reingest.recovery.plan import Plan, RecoveryReport
    from reingest.scan.report import ScanReport
    from reingest.services import Services

DAYS = 90
WORST_FIRST = (Outcome.FAILED, Outcome.UNVERIFIED, Outcome.STOPPED, Outcome.WAITING)

all_option = click.option(
    "--all", "every", is_flag=True, help="Take every open incident that a scan finds."
)
route_option = click.option(
    "--route",
    type=click.Choice([route.value for route in Route]),
    callback=lambda _context, _option, name: Route(name) if name else None,
    help="Take this route in place of the cheapest, and stop if it cannot work.",
)


@dataclass(frozen=True)
class BatchOptions:
    accepted: frozenset[str]
    as_json: bool
    route: Route | None
    yes: bool = False
    admin: bool = False
    wait: bool = False


def require_target_or_all(target: str, every: bool) -> None:
    if every and target:
        raise BadInput("--all takes every incident, so give it no TARGET")
    if not every and not target:
        raise BadInput("give a TARGET, such as a PR's number, or --all")


def show_all(overrides: Mapping[str, str], options: BatchOptions, next_command: str) -> int:
    """Prints the plans of all incidents, and returns the exit code."""
    with connect(overrides) as services:
        found, planned = _plan(services, options.route)
    plans = [_judged(each.plan, options.accepted) for each in planned]
    if not options.as_json:
        echo(_format_plans(found, plans, options.accepted))
        if any(plan.outcome is Outcome.PLANNED for plan in plans):
            click.echo(f"Next: {next_command}")
    return _finish(found, plans, options)


def recover_all(overrides: Mapping[str, str], options: BatchOptions) -> int:
    """Shows all plans, asks once, and carries them out. Returns the exit code."""
    from reingest.recovery.batch import Batch, ended, untouched

    with connect(overrides) as services:
        found, planned = _plan(services, options.route)
        stop_spinner(services)
        plans = [_judged(each.plan, options.accepted) for each in planned]
        echo(_format_plans(found, plans, options.accepted) + "\n", err=options.as_json)
        # No operator has `yes`, which would also cover a plan that was never in the table.
        operator = partial(
            Operator, False, options.accepted, options.as_json, may_prompt=not options.yes
        )
        operators = {plan.merge: operator() for plan in plans}
        work = [each for each in planned if operators[each.plan.merge].has_work(each)]
        approved = bool(work) and (options.yes or _confirm(len(work)))
        if approved:
            for each in work:
                operators[each.plan.merge].approve(each.plan)
            recover = partial(_recover, services, operators, options)
            done = Batch(services, work, recover).run(wait=options.wait)
        elif approved is None:
            done = [ended(each, Outcome.WAITING, APPROVAL_NEEDED()) for each in work]
        else:
            done = [ended(each, Outcome.STOPPED, DECLINED()) for each in work]
    by_merge = {each.plan.merge: report for each, report in zip(work, done, strict=True)}
    reports = [by_merge.get(each.plan.merge) or untouched(each) for each in planned]
    for report, plan in zip(reports, plans, strict=True):
        report.accepted = report.accepted or sorted(operators[plan.merge].waivers(report))
    if approved is None:
        click.echo(f"{APPROVAL_NEEDED().message} {APPROVAL_NEEDED().remedy}", err=True)
    elif approved and not options.as_json:
        echo("\n" + _format_reports(reports, plans))
    code = _finish(found, reports, options)
    return EXIT_CODES[Outcome.WAITING] if approved is None else code


def _plan(
    services: "Services", route: Route | None
) -> tuple["ScanReport", list["PlannedRecovery"]]:
    from tasks.batch import plan_all
    from tasks.scan import scan_merges

    found = scan_merges(services, DAYS)
    return found, plan_all(services, found, route)


def _confirm(plans: int) -> bool | None:
    answer = ask_yes_or_no(f"Carry out {count(plans, 'plan')}?")
    return answer.approved if answer else None


def _recover(
    services: "Services",
    operators: Mapping[str, Operator],
    options: BatchOptions,
    planned: "PlannedRecovery",
) -> "RecoveryReport":
    from reingest.recovery.batch import ended

    plan = planned.plan
    services.host.progress(f"Recovering {plan.name}", plan.url)
    try:
        target = f"#{plan.pr}" if plan.pr else plan.merge
        return operators[plan.merge].run(services, target, admin=options.admin, route=options.route)
    except Failure as failure:  # one error must not hold up the others
        return ended(planned, Outcome.FAILED, RECOVERY_ERROR(str(failure)))


def _judged(plan: "Plan", accepted: frozenset[str]) -> "Plan":
    """Returns the plan as `plan` gives it: stopped, if a stop is not waived."""
    is_stopped = plan.outcome is Outcome.PLANNED and blocking(plan.findings, accepted)
    return plan.model_copy(update={"outcome": Outcome.STOPPED}) if is_stopped else plan


def _finish(found: "ScanReport", plans: Sequence["Plan"], options: BatchOptions) -> int:
    """Prints the JSON if it is wanted, and returns the exit code of the worst outcome."""
    if options.as_json:
        lists = {"incidents": plans, "unknown": found.unknown}
        print_json({key: [e.model_dump(mode="json") for e in each] for key, each in lists.items()})
    outcomes = {plan.outcome for plan in plans} | ({Outcome.FAILED} if found.unknown else set())
    return next((EXIT_CODES[outcome] for outcome in WORST_FIRST if outcome in outcomes), 0)


def _format_plans(found: "ScanReport", plans: Sequence["Plan"], accepted: frozenset[str]) -> str:
    rows = [
        (
            plan.name,
            plan.outcome,
            plan.route or "",
            plan.cause.id if plan.cause else "",
            str(plan.source_run or ""),
            time_until(plan.source.expires_at) if plan.source and plan.source.expires_at else "",
            plan.title,
        )
        for plan in plans
    ]
    header = ("Incident", "Plan", "Route", "Cause", "Source", "Expires", "Title")
    parts = [
        *(section(p.name, format_findings(p.findings, accepted).splitlines()) for p in plans),
        section("Unknown", [one_line(f"{each.name}: {each.reason}") for each in found.unknown]),
        "\n".join(table(rows, header)),
        found.headline,
    ]
    return "\n\n".join(filter(None, parts))


def _format_reports(reports: Sequence["RecoveryReport"], shown: Sequence["Plan"]) -> str:
    """Formats how each recovery ended, without the findings that were shown with the plans."""
    parts, rows = [], []
    for report, plan in zip(reports, shown, strict=True):
        news = [finding for finding in report.findings if finding not in plan.findings]
        parts.append(section(report.name, format_findings(news, report.accepted).splitlines()))
        stops = ", ".join(dict.fromkeys(f.id for f in blocking(report.findings, report.accepted)))
        link = report.audit_url or report.recovery_pr_url
        rows.append((report.name, report.outcome, stops or report.headline, link))
    parts.append("\n".join(table(rows, ("Incident", "Outcome", "Why", "Link"))))
    return "\n\n".join(filter(None, parts))
