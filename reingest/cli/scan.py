"""`reingest scan`"""

from typing import TYPE_CHECKING

import click

from reingest.cli.connection import connect, settings_options
from reingest.cli.layout import echo, few, section, table
from reingest.cli.output import EXIT_STOPPED, format_findings, json_option, print_json, styled
from reingest.cli.plan_view import time_until
from reingest.text import one_line

if TYPE_CHECKING:
    from reingest.cli.demo import Stage
    from reingest.scan.report import Incident, ProvenPurge, ScanReport, WrongCurve

RETENTION_DAYS = 90


@click.command()
@click.option(
    "--days",
    type=click.IntRange(1, 3650),
    default=RETENTION_DAYS,
    show_default=True,
    help="How far to look back.",
)
@click.option("--exit-code", is_flag=True, help="Exit with 3 if anything needs a person.")
@json_option
@settings_options
def scan(days: int, exit_code: bool, as_json: bool, overrides: dict[str, str]) -> None:
    """List the lost ingests and the wrong curves. Only reads."""
    from reingest.diagnosis.differences import find_differences
    from reingest.scan import survey

    with connect(overrides) as services:
        found = survey.scan(services, days)
        changes = find_differences(services, services.mirror.last_base())
    if as_json:
        print_json(found.model_dump(mode="json") | {"upstream_changes": changes})
    else:
        if changes:
            echo(f"{format_findings(changes)}\n")
        echo(format_survey(found))
    if exit_code and (found.open_incidents or found.wrong_curves or found.unverified_withdrawals):
        raise SystemExit(EXIT_STOPPED)
    raise SystemExit(1 if found.unknown or found.curves_unknown else 0)


def play(stage: "Stage") -> tuple["ScanReport", str]:
    from reingest.scan import survey

    found = survey.scan(stage.services, RETENTION_DAYS)
    return found, format_survey(found)


def format_survey(survey: "ScanReport") -> str:
    merges: list[tuple[str, ...]] = [
        (each.target[:10], each.state, _expires(each), f"{each.cause}: {each.summary}")
        for each in survey.incidents
    ]
    merges += [
        (f"#{each.pr}" if each.pr else each.merge[:10], "unknown", "", each.reason)
        for each in survey.unknown
    ]
    recoverable = [each for each in survey.open_incidents if not each.remedy]
    dismissed = [one_line(f"{d.name}, by {d.by}: {d.reason}") for d in survey.dismissed]
    parts = [
        "\n".join(table(merges, ("PR", "State", "Expires", "Cause"))),
        *(
            section(f"The results of {each.name} are gone", [one_line(each.remedy)])
            for each in survey.incidents
            if each.remedy
        ),
        *format_wrong_curves(survey.wrong_curves),
        section("Dismissed", dismissed) if dismissed else "",
        *map(_withdrawal, survey.withdrawals),
        one_line(f"The curves are unknown: {survey.curves_unknown}") * bool(survey.curves_unknown),
        styled(survey.headline, bold=True),
        f"Next: reingest plan '{recoverable[0].target}'" if recoverable else "",
    ]
    return "\n\n".join(filter(None, parts))


def _expires(incident: "Incident") -> str:
    return time_until(incident.expires_at) if incident.expires_at else ""


def _withdrawal(purge: "ProvenPurge") -> str:
    details = format_findings(purge.findings) or purge.summary
    return section(f"{purge.outcome}: {one_line(purge.url)}", details.splitlines())


def format_wrong_curves(curves: list["WrongCurve"]) -> list[str]:
    """Returns one section for each run and problem."""
    alike: dict[tuple[str, str], list[str]] = {}
    for wrong in curves:
        alike.setdefault((f"{wrong.problem}: {wrong.summary}", wrong.remedy), []).append(
            wrong.curve
        )
    return [
        section(one_line(title), [*few(names), one_line(f"Next: {remedy}")])
        for (title, remedy), names in alike.items()
    ]
