"""Rounds under `post_on_github`, without Prefect: what a scan and the run that it starts do."""

import re

from flows.recover import run_recovery
from reingest.consent import Consent
from reingest.recovery.context import RecoveryRequest
from reingest.recovery.state import Recovery
from reingest.scan.answering import answer_commands
from tasks.scan import scan_merges
from tasks.stray_sweeps import tripwire_set


def one_round(desk):
    """Returns the reports of the recoveries."""
    desk.settings["post_on_github"] = True
    with desk.services() as services, tripwire_set(services):
        found = scan_merges(services, 90)
        answer_commands(services, found)
    reports = []
    for incident in found.open_incidents:
        with desk.services() as services:
            recovery = Recovery(RecoveryRequest(incident.target), Consent(), started_by="scan")
            reports.append(run_recovery(services, recovery))
    return reports


def offered_command(desk):
    """Returns the command that the plan's comment gives, as a person would copy it."""
    shown = (re.search("`(/reingest approve.*?)`", each.body) for each in desk.comments("plan"))
    return next((found[1] for found in shown if found), None)
