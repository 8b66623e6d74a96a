"""Check a PR before it is merged: on demand, and for those that are about to be."""

from reingest.errors import Failure
from reingest.findings.catalog import accepted_ids
from reingest.preflight.report import PreflightReport
from reingest.preflight.watch import WatchReport
from reingest.services import Services
from tasks.preflight import (
    announce_risks,
    check_pr,
    find_open_pr,
    find_prs_near_merge,
    show_preflight,
)
from tasks.preflight_status import Posted, confirm_posted, find_prs_to_post_on, post_on_prs
from tasks.runtime.session import flow_services, reporting_flow
from tasks.targets import fetch_base_branch


@reporting_flow(name="preflight")
def preflight(pr: str, accept: list[str] | None = None) -> PreflightReport:
    """Say what the sweep does with an open PR, and whether merging it would lose its ingest.

    Args:
        pr: The PR's number or URL.
        accept: The ids of findings to waive.
    """
    with flow_services(f"The preflight of {pr}") as services:
        return run_preflight(services, pr, accepted_ids(accept))


@reporting_flow(name="preflight-watch")
def preflight_watch() -> WatchReport:
    """Tell of each approved or auto-merging PR that would lose its ingest.

    With the setting `post_on_github`, also set the status `reingest/preflight` on each open PR.
    """
    with flow_services("The preflight watch") as services:
        return watch(services)


def run_preflight(
    services: Services, pasted: str, accepted: frozenset[str] = frozenset()
) -> PreflightReport:
    pull = find_open_pr(services, pasted)
    report = check_pr(services, pull, fetch_base_branch(services), accepted)
    show_preflight(services, report)
    return report


def watch(services: Services) -> WatchReport:
    near = find_prs_near_merge(services)
    every = find_prs_to_post_on(services) if services.settings.post_on_github else []
    found, posted = WatchReport(checked=len(near)), Posted()
    if near or every:
        main = fetch_base_branch(services)
        posted = post_on_prs(services, every, main)
        for pull in near:
            try:
                result = posted.checks.get(pull.number) or check_pr(services, pull, main)
            except Failure as failure:  # one odd PR must not hide the others
                result = failure
            found.add(pull, result, services.pace.now())
    announce_risks(services, found)
    confirm_posted(services, posted)
    return found
