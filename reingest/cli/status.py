"""`reingest status`"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from reingest.cli.connection import connect, settings_options
from reingest.cli.layout import echo, section
from reingest.cli.output import json_option, print_json, styled
from reingest.cli.scan import RETENTION_DAYS, format_wrong_curves
from reingest.cli.server.access import is_shared, reach
from reingest.cli.server.home import ServerHome
from reingest.text import one_line

if TYPE_CHECKING:
    from reingest.scan.status import OpenIncident, StatusReport


class _Service(NamedTuple):
    """What only Prefect knows."""

    days: int = RETENTION_DAYS
    last_good_scan: datetime | None = None
    questions: tuple[dict[str, str], ...] = ()


@click.command()
@json_option
@settings_options
def status(as_json: bool, overrides: dict[str, str]) -> None:
    """Say what waits for whom. Also gives the time of the last good scan, and only reads."""
    from reingest.scan import survey
    from tasks.status import read_status

    with connect(overrides) as services:
        service = _ask_prefect(services.home)
        report = read_status(services, survey.scan(services, service.days))
        now = services.pace.now()
    if as_json:
        last = service.last_good_scan and service.last_good_scan.isoformat()
        known = {"last_good_scan": last, "questions": service.questions}
        print_json(known | report.model_dump(mode="json"))
    else:
        echo(_format(report, service, now))


def _ask_prefect(home: Path) -> _Service:
    if not (is_shared(home) or ServerHome(home).database.exists()):
        return _Service()
    server = reach(home)
    from tasks.runtime import deployments, good_scans

    waiting = deployments.runs(state={"name": {"any_": ["Suspended"]}})
    questions = tuple({"run": run.name, "url": server.run_url(run.id)} for run in waiting)
    days = good_scans.scheduled_days(RETENTION_DAYS)
    return _Service(days, good_scans.last_good_scan(), questions)


def _format(report: "StatusReport", service: _Service, now: datetime) -> str:
    from reingest.deadlines import duration, stamp

    last = service.last_good_scan
    when = f"{stamp(last)}, {duration(abs(now - last))} ago" if last else "none on record here"
    questions = [f"{each['run']}  {each['url']}" for each in service.questions]
    summary = [
        styled(report.headline, bold=True),
        report.time_to_recover,
        f"Last good scan: {when}",
    ]
    parts = [
        *(_incident(each, now) for each in report.incidents),
        *format_wrong_curves(report.wrong_curves),
        *(section(title, [*map(one_line, lines)]) for title, lines in report.lists.items()),
        section("Waiting for `reingest approve`", [*map(one_line, questions)]),
        "\n".join([*summary, report.issue_url]).strip(),
    ]
    return "\n\n".join(filter(None, parts))


def _incident(incident: "OpenIncident", now: datetime) -> str:
    from reingest.deadlines import stamp, time_left

    lines = [
        f"{incident.cause}: {incident.summary}",
        *time_left(incident.expires_at, now),
        *([f"It leaves the scan on {stamp(incident.leaves_at)}."] if incident.leaves_at else []),
        f"Waits for: {incident.awaits}",
        incident.remedy or f"Next: {incident.next_step}",
    ]
    return section(f"{incident.name}: {incident.state}", [*map(one_line, lines)])
