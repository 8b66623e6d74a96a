"""`reingest check upstream`."""

from functools import partial
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import click

from reingest.cli.connection import rehearsal
from reingest.cli.layout import echo
from reingest.cli.output import git_option, json_option, print_json, styled
from reingest.errors import BadInput, Failure

if TYPE_CHECKING:
    from reingest.sandbox.conformance.repair import RepairRequest
    from reingest.sandbox.conformance.suite import CaseResult


@click.command()
@git_option
@click.option("--ref", default="HEAD", show_default=True, help="The revision to test against.")
@click.option(
    "--case", "case_names", multiple=True, metavar="NAME", help="Run only this. May be repeated."
)
@json_option
def upstream(clone: Path, ref: str, case_names: tuple[str, ...], as_json: bool) -> None:
    """Test reingest against upstream's real workflows.

    This executes the revision's code on this machine, against a local GitHub and without your
    tokens. Name only a revision that you trust. It needs git, jq, node and gh.
    """
    from reingest.cli.server.access import prepare
    from reingest.cli.server.home import ServerHome
    from reingest.sandbox.conformance.revision import Revision
    from reingest.sandbox.conformance.runner.machine import require_tools
    from reingest.sandbox.conformance.suite import CASE_NAMES, run_suite

    if unknown_names := sorted(set(case_names) - set(CASE_NAMES)):
        raise BadInput(f"there is no case {unknown_names[0]}; use {', '.join(CASE_NAMES)}")
    revision = Revision.resolve(clone, ref)
    require_tools()
    results = []
    with rehearsal({}) as variables:
        prepare(ServerHome(Path(variables["REINGEST_HOME"])))  # the flow's module imports Prefect
        recover = partial(_recover_ingest, revision.fingerprint)
        for result in run_suite(revision, recover, case_names or CASE_NAMES):
            echo(_format_result(result), err=as_json)
            results.append(result)
    failure_count = sum(result.outcome == "failed" for result in results)
    is_complete = set(case_names or CASE_NAMES) == set(CASE_NAMES)
    report = {
        "outcome": "failed" if failure_count else "passed",
        "commit": revision.sha,
        "fingerprint": revision.fingerprint,
        "cases": results,
    }
    subject = f"{revision.sha[:10]} (fingerprint {revision.fingerprint})"
    if failure_count:
        summary = f"{failure_count} of {len(results)} cases failed on {subject}."
    elif is_complete:
        command = f"reingest setup --set verified_upstream={revision.fingerprint}"
        summary = f"All cases passed on {subject}.\nTo record that: `{command}`"
    else:
        summary = f"The selected cases passed on {subject}. Omit --case to verify it."
    echo(f"\n{summary}", err=as_json)
    if as_json:
        print_json(report)
    raise SystemExit(1 if failure_count else 0)


def _recover_ingest(fingerprint: str, request: "RepairRequest") -> None:
    """Run the recovery flow's tasks in this process, with consent and without a Prefect server."""
    from flows.recover import run_recovery
    from reingest.consent import Consent
    from reingest.findings import Outcome
    from reingest.recovery.context import RecoveryRequest
    from reingest.recovery.state import Recovery
    from reingest.routes import Route
    from reingest.services import Services
    from reingest.settings import configure

    settings, credentials = configure({}, request.variables, {"verified_upstream": fingerprint})
    recovery = Recovery(RecoveryRequest(request.target, "", Route(request.route)), Consent(True))
    with Services(settings, credentials, clock=request.clock, home=request.home) as services:
        report = run_recovery(services, recovery)
    if (report.outcome, report.route) != (Outcome.RECOVERED, request.route):
        route = report.route or "none"
        raise Failure(f"the recovery ended as {report.outcome}, route {route}: {report.headline}")


def _format_result(result: "CaseResult") -> str:
    if result.outcome == "passed":
        return f"{styled('passed', fg='green')} {result.name}: {styled(result.detail, dim=True)}"
    lines = "\n".join(styled(line) for line in result.detail.splitlines())
    return f"{styled('failed', fg='red', bold=True)} {result.name}\n{indent(lines, '    ')}"
