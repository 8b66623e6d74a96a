"""Store the CollectiveX results that are committed to git."""

from collections.abc import Sequence
from contextlib import ExitStack

from prefect import get_run_logger
from prefect.runtime import flow_run

from blocks import collectivex as block
from reingest.collectivex.access import Access
from reingest.collectivex.context import IngestContext
from reingest.collectivex.notes import Notes, Variables
from reingest.collectivex.notices import INGEST
from reingest.collectivex.removal import plan_prune
from reingest.collectivex.report import CollectivexReport, Removal
from reingest.collectivex.request import CollectivexRequest
from reingest.consent import Consent
from reingest.errors import BadInput, Failure
from reingest.findings import Halt, Outcome
from reingest.findings.catalog import accepted_ids
from reingest.findings.collectivex import (
    INGEST_FAILED,
    REMOVAL_DECLINED,
    REMOVAL_UNCONFIRMED,
)
from reingest.services import Services
from reingest.text import one_line
from tasks.collectivex import (
    announce_ingest,
    archive_and_delete_runs,
    check_base_has_results,
    check_dispatch_listener,
    check_latest_run,
    check_owed_purge,
    check_removal,
    dispatch_commits,
    find_run_to_delete,
    list_results_commits,
    list_stored_runs,
    mark_settled,
    open_database,
    purge_cache,
    read_archive,
    register_runs,
    restore_runs,
    select_commits,
    validate_and_store_commit,
)
from tasks.runtime.collectivex import PrefectVariables, ask_in_prefect
from tasks.runtime.session import cli_invocation, flow_services, reporting_flow


def _run_name() -> str:
    modes = ("sha", "ref", "new", "backfill", "delete_run", "restore")
    chosen = {mode: value for mode in modes if (value := flow_run.parameters.get(mode))}
    words = (mode if value is True else f"{mode} {value:.40}" for mode, value in chosen.items())
    return one_line(" ".join(["collectivex", *words]))


@reporting_flow(name="collectivex", flow_run_name=_run_name)
def collectivex(
    sha: str = "",
    ref: str = "",
    new: bool = False,
    backfill: bool = False,
    prune: bool = False,
    delete_run: str = "",
    restore: str = "",
    dry_run: bool = False,
    dispatch: bool = False,
    embedded: bool = False,
    accept: Sequence[str] | None = (),
    yes: bool = False,
) -> CollectivexReport:
    """Store the CollectiveX results that are committed to git.

    Args:
        sha: Ingest the newest results commit at or before this commit.
        ref: The same for a branch or a tag. With nothing chosen, the base branch.
        new: Ingest every results commit that has not been dealt with yet. Idle while the base
            branch has no results.
        backfill: Ingest every results commit again.
        prune: After a backfill, remove the runs from git that it would not write.
        delete_run: Remove the run of this id, and keep it from coming back.
        restore: Put back the runs of this archive, a path on the worker.
        dry_run: Say what would happen, and change nothing.
        dispatch: Validate, then ask the app to store the commit.
        embedded: Use a local SQLite file in place of the dashboard's database.
        accept: The ids of findings to waive.
        yes: Remove runs without asking.
    """
    waived = tuple(sorted(accepted_ids(accept)))
    request = CollectivexRequest(
        sha, ref, new, backfill, delete_run, restore, prune, dry_run, dispatch, waived
    )
    command = cli_invocation()
    if new and not (command or embedded or block.has_database()):
        get_run_logger().info("No CollectiveX database is configured, so there is nothing to do")
        return CollectivexReport()
    consent = Consent(yes, frozenset(waived), ask=command.ask if command else ask_in_prefect)
    with flow_services(INGEST) as services:
        access = Access.embedded(services.home) if embedded else block.load()
        return ingest(services, request, access, PrefectVariables(), consent)


def ingest(
    services: Services,
    request: CollectivexRequest,
    access: Access,
    variables: Variables,
    consent: Consent,
) -> CollectivexReport:
    """Opens the database, does what the request asks, and purges the dashboard's cache."""
    if access.url is None and (request.writes or request.delete_run or request.restore):
        raise BadInput(
            "no CollectiveX database is configured: run `reingest setup` or set "
            "REINGEST_COLLECTIVEX_DATABASE_URL, or try it out with --embedded"
        )
    # Read first, since opening an empty database creates its tables.
    saved = read_archive(services, request.restore, access) if request.restore else None
    report = CollectivexReport(request.dry_run, request.accept)
    notes = Notes(variables, access)
    try:
        is_idle = request.new and not check_base_has_results(services)
        if is_idle and notes.purge_owed.read() is None:
            return report
        with ExitStack() as opened:
            store = open_database(services, opened, access, writes=request.writes)
            context = IngestContext(request, access, store, notes, consent, report)
            check_owed_purge(services, context)
            opened.callback(purge_cache, services, context)  # however the work ends
            if saved:
                restore_runs(services, context, saved)
            elif request.delete_run:
                remove(services, context, find_run_to_delete(services, context))
            elif not is_idle:
                ingest_commits(services, context)
    except Halt as halt:
        report.ending = report.ending or halt.outcome
        report.other_findings += halt.findings
    except BadInput:
        raise
    except Failure as failure:
        report.ending = Outcome.FAILED
        report.other_findings.append(INGEST_FAILED(f"Not finished: {failure}."))
    announce_ingest(services, report)
    return report


def ingest_commits(services: Services, context: IngestContext) -> None:
    request = context.request
    # Listed before the history is, so that a run which is stored meanwhile cannot look stale.
    runs_before = list_stored_runs(services, context) if request.prune else []
    history = list_results_commits(services, context)
    if request.writes:
        register_runs(services, context, history)
    for commit in select_commits(services, context, history):
        is_superseded = request.many and commit != history[-1]
        validate_and_store_commit(services, context, commit, superseded=is_superseded)
    if history and request.many and request.writes:
        mark_settled(services, context, history[-1])
    if request.prune:
        purge_cache(services, context)  # the question that follows may wait a long time
        stale, blocked = plan_prune(
            runs_before, context.report.results, services.settings.base_branch
        )
        remove(services, context, stale)
        for commit in blocked if context.report.archive else ():
            validate_and_store_commit(services, context, commit, superseded=False)
    if request.dispatch:
        check_dispatch_listener(services, context)
        if not request.dry_run:
            dispatch_commits(services, context.report)
    if history and request.writes:
        check_latest_run(services, context, history[-1])


def remove(services: Services, context: IngestContext, removals: list[Removal]) -> None:
    """Removes runs, once a person has agreed to the list."""
    context.report.removals = removals
    if not removals:
        return
    check_removal(services, context, removals)
    if not context.request.dry_run:
        context.consent.confirm(removals, declined=REMOVAL_DECLINED, unanswered=REMOVAL_UNCONFIRMED)
        archive_and_delete_runs(services, context)
