"""Pruning, deleting and restoring runs. Nothing is removed before it is in an archive."""

from reingest.collectivex import archive, register
from reingest.collectivex.commits import ResultsCommit
from reingest.collectivex.context import IngestContext
from reingest.collectivex.reinsertion import advance_sequences, reinsert
from reingest.collectivex.report import CommitResult, Removal
from reingest.collectivex.store import StoredRun, Transaction
from reingest.collectivex.uploads import check_removal_hides_no_upload, check_upload_stays_visible
from reingest.findings import Finding, Halt, Outcome
from reingest.findings.collectivex import (
    NO_SUCH_RUN,
    NOTHING_TO_KEEP,
    RUN_CHANGED,
    RUN_ID_TAKEN,
    UPLOADED_RUN,
)
from reingest.services import Services


def stale_runs(
    runs: list[StoredRun], results: dict[str, CommitResult], branch: str
) -> list[Removal]:
    """Lists the runs from git that a backfill with these results would not write."""
    removals = []
    for run in runs:
        result = results.get(run.sha)
        if run.branch != branch:
            continue
        if result is None:
            removals.append(Removal(run, f"its commit is not a results commit of {branch}"))
        elif result.commit.run_id != run.run_id:
            removals.append(Removal(run, "its commit has another run id now"))
        elif result.status in ("invalid", "skipped"):
            removals.append(Removal(run, f"its commit {result.detail}"))
    return removals


def plan_prune(
    runs: list[StoredRun], results: dict[str, CommitResult], branch: str
) -> tuple[list[Removal], list[ResultsCommit]]:
    """Returns the runs to remove after a backfill, and the commits whose ids those runs block."""
    stale = stale_runs(runs, results, branch)
    freed = {removal.run.run_id for removal in stale}
    refused = (result.commit for result in results.values() if result.status == "refused")
    blocked = [commit for commit in refused if commit.run_id in freed]
    keeps_any = any(result.status in ("stored", "planned") for result in results.values())
    if stale and not blocked and not keeps_any:
        message = (
            "The backfill stored no run, so pruning would remove every run that came from git."
        )
        raise Halt(Outcome.STOPPED, NOTHING_TO_KEEP(message))
    return stale, blocked


def removal_of(context: IngestContext, run_id: int) -> list[Removal]:
    """Returns the run that `--delete-run` names, unless it is missing or a finding protects it."""
    run = next((run for run in context.store.runs() if run.run_id == run_id), None)
    if run is None:
        context.report.other_findings.append(NO_SUCH_RUN(f"There is no run {run_id}."))
        return []
    findings = [_uploaded(run)] if run.uploaded else []
    context.report.other_findings += findings
    return [] if context.is_stopped_by(findings) else [Removal(run, "asked for")]


def archive_and_delete(services: Services, context: IngestContext) -> None:
    runs = [removal.run for removal in context.report.removals]
    run_ids = [run.run_id for run in runs]
    with context.store.transaction() as transaction:
        if changed := [run for run in runs if transaction.run(run.run_id) != run]:
            raise Halt(Outcome.STOPPED, _changed(changed))
        findings = check_removal_hides_no_upload(transaction, runs)
        if unseen := [each for each in findings if each not in context.report.other_findings]:
            raise Halt(Outcome.STOPPED, *unseen)
        folder = services.home / "archives"
        path = archive.save(transaction.connection, run_ids, folder, services.pace.now())
        services.host.progress(f"Saved the rows to {path}")
        context.about_to_write()
        register.add_stored(transaction.connection)
        if context.request.prune:
            register.forget(transaction.connection, [(run.run_id, run.sha) for run in runs])
        transaction.delete(run_ids)
    context.report.archive = str(path)


def restore(services: Services, context: IngestContext, saved: archive.Archive) -> None:
    """Puts back all of the archive's missing runs, or none. A dry run rolls that back."""
    with context.store.transaction() as transaction:
        found = {run_id: transaction.run(run_id) for run_id in saved.run_ids}
        missing = [run_id for run_id, run in found.items() if run is None]
        findings = [_occupied(run) for run in found.values() if run]
        reinsert(transaction, saved, missing)
        restored = [run for run in transaction.runs() if run.run_id in missing]
        findings += _uploads_hidden(transaction, restored)
        if context.is_stopped_by(findings):
            raise Halt(Outcome.STOPPED, *findings)
        if missing and context.request.writes:
            context.about_to_write()
            register.add_stored(transaction.connection)
            advance_sequences(transaction.connection)
        else:
            transaction.connection.rollback()
    context.report.restored = missing
    context.report.other_findings += findings
    for run in restored if context.request.writes else ():
        context.notes.deleted(run.run_id).erase()


def _uploads_hidden(transaction: Transaction, restored: list[StoredRun]) -> list[Finding]:
    newest = {run.version: run for run in restored if run.shown}
    return [
        finding
        for run in newest.values()
        if not run.uploaded
        for finding in check_upload_stays_visible(
            transaction,
            transaction.latest(run.version, besides=[each.run_id for each in restored]),
            run.run_id,
            transaction.documents(run.run_id),
        )
    ]


def _uploaded(run: StoredRun) -> Finding:
    return UPLOADED_RUN(f"Run {run.run_id} was uploaded, so git has no copy of it.")


def _changed(runs: list[StoredRun]) -> Finding:
    return RUN_CHANGED(
        "Somebody else wrote or removed a listed run in the meantime, so nothing was removed.",
        map(str, runs),
    )


def _occupied(run: StoredRun) -> Finding:
    return RUN_ID_TAKEN(
        f"The database already has {run}, so the archive's run of that id was left out."
    )
