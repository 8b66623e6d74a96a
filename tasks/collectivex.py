"""Storing, removing and restoring CollectiveX runs."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from reingest.collectivex import dispatch, notices, purge, removal
from reingest.collectivex.access import Access
from reingest.collectivex.archive import Archive
from reingest.collectivex.commits import RESULTS_FOLDER, ResultsCommit, results_history
from reingest.collectivex.context import IngestContext
from reingest.collectivex.publishing import has_result_files, ingest_commit
from reingest.collectivex.report import CollectivexReport, Removal
from reingest.collectivex.selection import select
from reingest.collectivex.settling import note_result, update_register
from reingest.collectivex.store import Store, StoredRun
from reingest.collectivex.uploads import check_removal_hides_no_upload
from reingest.findings import Halt, Outcome
from reingest.findings.collectivex import (
    NO_RESULTS_COMMITS,
    NOT_LATEST,
)
from reingest.services import Services
from tasks.runtime.task import task

SERVED_VERSION = 1


@task
def read_archive(services: Services, path: str, access: Access) -> Archive:
    """Reads the archive that is to be restored."""
    return Archive.load(Path(path), embedded=access.is_embedded)


@task
def check_base_has_results(services: Services) -> bool:
    """Fetches the base branch, and returns whether its tip has a result file."""
    tip = services.mirror.fetch_base()
    if has_result_files(services.mirror.history.repo, str(tip.id)):
        return True
    services.host.progress(f"{services.settings.base_branch} has no results in {RESULTS_FOLDER}")
    return False


@task
def open_database(services: Services, opened: ExitStack, access: Access, *, writes: bool) -> Store:
    """Connects, and checks the tables or creates them. `opened` closes the connection."""
    return opened.enter_context(Store.open(access.url, read_only=not writes))


@task
def check_owed_purge(services: Services, context: IngestContext) -> None:
    """Finds out whether an earlier run wrote rows and died before it purged the cache."""
    context.purge_owed = context.request.writes and context.notes.purge_owed.read() is not None


@task
def list_stored_runs(services: Services, context: IngestContext) -> list[StoredRun]:
    """Lists the runs in the database."""
    return context.store.runs()


@task
def list_results_commits(services: Services, context: IngestContext) -> list[ResultsCommit]:
    """Fetches the base branch, and lists the commits that change the results, oldest first."""
    history = results_history(services.mirror.fetch_base())
    if not history and context.request.backfill:
        message = f"No commit of {services.settings.base_branch} touches {RESULTS_FOLDER}."
        context.report.other_findings.append(NO_RESULTS_COMMITS(message))
    return history


@task
def register_runs(services: Services, context: IngestContext, history: list[ResultsCommit]) -> None:
    """Notes in the database which runs it has held, so that a deleted one stays deleted."""
    update_register(services, context, history)


@task
def select_commits(
    services: Services, context: IngestContext, history: list[ResultsCommit]
) -> list[ResultsCommit]:
    """Picks the commits that the request means."""
    return select(services, context, history)


@task
def validate_and_store_commit(
    services: Services, context: IngestContext, commit: ResultsCommit, *, superseded: bool
) -> None:
    """Stores the commit's results as one run if they are valid, and notes how it went."""
    result = replace(ingest_commit(services, context, commit), superseded=superseded)
    context.report.results[commit.sha] = result
    if context.request.writes:
        note_result(context, result)
    services.host.progress(f"Commit {commit.sha[:12]} {result.status}: {result.detail}")


@task
def mark_settled(services: Services, context: IngestContext, newest: ResultsCommit) -> None:
    """Notes that every commit up to this one has had its turn."""
    context.notes.settled.write(newest.sha)


@task
def find_run_to_delete(services: Services, context: IngestContext) -> list[Removal]:
    """Finds the run that the request names for deletion."""
    return removal.removal_of(context, int(context.request.delete_run))


@task
def check_removal(services: Services, context: IngestContext, removals: list[Removal]) -> None:
    """Stops if removing these runs would hide an upload."""
    with context.store.transaction() as transaction:
        findings = check_removal_hides_no_upload(transaction, [each.run for each in removals])
    if context.is_stopped_by(findings):
        raise Halt(Outcome.STOPPED, *findings)
    context.report.other_findings += findings


@task
def archive_and_delete_runs(services: Services, context: IngestContext) -> None:
    """Saves the report's removals to an archive, and then deletes them."""
    removal.archive_and_delete(services, context)


@task
def restore_runs(services: Services, context: IngestContext, saved: Archive) -> None:
    """Puts back those runs of an archive that the database lacks: all of them, or none."""
    removal.restore(services, context, saved)


@task
def check_dispatch_listener(services: Services, context: IngestContext) -> None:
    """Stops if the event would start no workflow of the app."""
    findings = dispatch.check_listener(services, context.report)
    if context.is_stopped_by(findings):
        raise Halt(Outcome.STOPPED, *findings)
    context.report.other_findings += findings


@task
def dispatch_commits(services: Services, report: CollectivexReport) -> None:
    """Asks the app to store each valid commit itself."""
    dispatch.dispatch_planned_commits(services, report)


@task
def check_latest_run(services: Services, context: IngestContext, newest: ResultsCommit) -> None:
    """Warns if the dashboard does not open with the newest results commit."""
    results = context.report.results
    if newest.sha not in results or results[newest.sha].status not in ("stored", "skipped"):
        return
    with context.store.transaction() as transaction:
        latest = transaction.latest(SERVED_VERSION)
    if (
        latest
        and latest.uploaded
        and not has_result_files(services.mirror.history.repo, newest.sha)
    ):
        return  # uploads are the only source of results
    if latest and latest.run_id != newest.run_id:
        retract = "" if latest.uploaded else f"To retract it: --delete-run {latest.run_id}"
        message = f"The dashboard opens with {latest}, not with the newest results commit."
        context.report.other_findings.append(NOT_LATEST(message, remedy=retract))


@task
def purge_cache(services: Services, context: IngestContext) -> None:
    """Has the dashboard drop its cached replies, if rows have changed since it last did."""
    purge.purge_if_owed(services, context)


@task
def announce_ingest(services: Services, report: CollectivexReport) -> None:
    """Tells the people on call of what went wrong, and keeps the report as a page of the run."""
    if not report.dry_run:
        notices.alert(services, report)
    if report.results or report.findings or report.removals or report.restored:
        services.host.show("collectivex", report.as_markdown())
