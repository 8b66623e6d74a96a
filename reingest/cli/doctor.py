"""`reingest doctor`."""

import os
from collections.abc import Iterator
from functools import partial
from textwrap import indent
from typing import TYPE_CHECKING

import click

from reingest.cli.connection import configuration, settings_options
from reingest.cli.layout import echo
from reingest.cli.output import EXIT_STOPPED, format_findings, json_option, print_json, styled
from reingest.cli.server.access import is_shared, reach
from reingest.cli.server.stored import COLLECTIVEX, stored_values
from reingest.doctor.checkup import Checkup, check
from reingest.findings import Finding, verdict
from reingest.findings.doctor import CHECK_FAILED, NO_NOTIFICATIONS, NOT_SERVING
from reingest.text import one_line

if TYPE_CHECKING:
    from reingest.services import Services

COLOURS = {"ok": "green", "warn": "yellow", "stop": "red"}
# Somebody is watching, and would rather hear of an outage than sit through the retries.
PATIENCE = 0.05


@click.command()
@settings_options
@json_option
def doctor(overrides: dict[str, str], as_json: bool) -> None:
    """Check the tokens, merge rules, dashboard and Prefect. Changes nothing."""
    from reingest.doctor.upstream import check_upstream
    from reingest.services import Services

    checkups = []
    with Services(*configuration({"patience": str(PATIENCE)} | overrides)) as services:
        for group in (check_upstream(services), _check_here(services)):
            for checkup in group:
                checkups.append(checkup)
                if not as_json:
                    echo(_format(checkup))
    findings = [finding for checkup in checkups for finding in checkup.findings]
    if as_json:
        print_json({"verdict": verdict(findings), "checks": checkups, "findings": findings})
    raise SystemExit(EXIT_STOPPED if verdict(findings) == "stop" else 0)


def _check_here(services: "Services") -> Iterator[Checkup]:
    if problems := services.settings.problems():
        yield Checkup("settings", findings=tuple(map(CHECK_FAILED, problems.values())))
    if not is_shared(services.home):
        message = "No server is running: commands work, but no scan runs by itself."
        yield Checkup("prefect", findings=(NOT_SERVING(message),))
    else:
        yield (server := check("prefect", partial(_server, services)))
        if any(finding.id == CHECK_FAILED.id for finding in server.findings):
            return
        from tasks.runtime import health

        yield check("scans", health.scans)
    yield check("notifications", partial(_notifications, services))
    yield check("collectivex", partial(_collectivex, services))


def _server(services: "Services") -> str | Finding:
    reach(services.home)
    from tasks.runtime import health

    return health.password()


def _notifications(services: "Services") -> str | Finding:
    if not services.settings.notify:
        message = "Nobody is told of an incident, or that an approval is needed."
        return NO_NOTIFICATIONS(message)
    reach(services.home)
    from tasks.runtime import health

    return health.notifications(services.settings.notify)


def _collectivex(services: "Services") -> str | Finding:
    from reingest.collectivex.access import Access
    from reingest.collectivex.checkup import check_database
    from reingest.settings import fields_of, from_environment, validated

    stored = fields_of(Access, stored_values(services.home, COLLECTIVEX))
    return check_database(validated(Access, stored | from_environment(Access, os.environ)))


def _format(checkup: Checkup) -> str:
    level = verdict(checkup.findings)
    line = f"{styled(f'{level:6}', fg=COLOURS[level], bold=True)}{checkup.name:15}"
    if not checkup.findings:
        return line + one_line(checkup.summary)
    return f"{line.rstrip()}\n{indent(format_findings(checkup.findings), ' ' * 6)}"
