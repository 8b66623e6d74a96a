"""Find the lost ingests, and see to it that each has one recovery."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from tasks.incidents import (
    USUAL_DAYS,
    announce_findings,
    prune_routine_runs,
    prune_settled_runs,
    resend_notices,
    start_recoveries,
    withdraw_stale_questions,
)
from tasks.runtime.commands import act_on_commands
from tasks.runtime.curve_notices import announce_curves
from tasks.runtime.good_scans import read_scheduled_days, tag_as_good
from tasks.runtime.incidents_page import link_to_incidents, show_incidents
from tasks.runtime.session import flow_services, reporting_flow
from tasks.scan import scan_merges
from tasks.status import announce_leaving, call_heartbeat, keep_status_issue
from tasks.stray_sweeps import tripwire_set
from tasks.upstream import announce_upstream_changes


@dataclass(frozen=True)
class ScanSummary:
    outcome: str
    headline: str


@reporting_flow(name="scan", flow_run_name="scan {days} days")
def scan(days: Annotated[int, Field(ge=1, le=3650)] = USUAL_DAYS) -> ScanSummary:
    """Find the merges whose ingest was lost, and start one recovery for each.

    Args:
        days: How far to look back. GitHub keeps artifacts for 90 days at most.
    """
    with flow_services("The scan") as services:
        prune_routine_runs(services)  # first, as a scan that keeps failing leaves runs too
        with tripwire_set(services):
            link_to_incidents(services)
            resend_notices(services)
            try:
                found = scan_merges(services, days)
            finally:
                announce_upstream_changes(services)  # such a change may be why the scan failed
        announce_findings(services, found)
        announce_curves(services, found)
        act_on_commands(services, found)
        progress = start_recoveries(services, found)
        withdraw_stale_questions(services, found)
        show_incidents(services, found, progress)
        prune_settled_runs(services, found)
        if days == read_scheduled_days(services, USUAL_DAYS):  # another window has other incidents
            announce_leaving(services, found)
            keep_status_issue(services, found)
        if not found.curves_unknown:  # a scan that cannot see the dashboard is no good
            tag_as_good(services)
            call_heartbeat(services)
    return ScanSummary(
        "could-not-tell" if found.outcome == "unknown" else found.outcome, found.headline
    )
