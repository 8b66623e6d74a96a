"""One commit, from its files to its stored run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pygit2

from reingest.collectivex import register
from reingest.collectivex.commits import ResultsCommit, files_at
from reingest.collectivex.context import IngestContext
from reingest.collectivex.report import CommitResult
from reingest.collectivex.store import NewRun, StoredRun, Transaction
from reingest.collectivex.uploads import check_upload_stays_visible
from reingest.collectivex.validation import Validator, ValidResults
from reingest.collectivex.values import parse
from reingest.errors import Failure
from reingest.findings import Finding
from reingest.findings.collectivex import (
    DELETED_RUN,
    FUTURE_COMMIT_DATE,
    RUN_ID_CONFLICT,
    RUN_ID_OUT_OF_RANGE,
)
from reingest.services import Services
from reingest.text import count

CLOCK_SKEW = timedelta(hours=1)


def ingest_commit(
    services: Services, context: IngestContext, commit: ResultsCommit
) -> CommitResult:
    if commit.run_id is None:
        return CommitResult(commit, "invalid", "has no run id", (_no_run_id(),))
    with _reading_commit(commit.sha):
        files = files_at(services.mirror.history.repo, commit.sha)
        # Without a result no run is stored, so an error in cases.json has no effect.
        has_results = any(map(context.validator.is_result, files or ()))
        results = context.validator.validate(files) if files and has_results else None
    committed_at = datetime.fromtimestamp(commit.time, UTC)
    if results is None:
        detail = "removes the results" if files is None else "measures nothing"
        return CommitResult(commit, "skipped", detail)
    if not isinstance(results, ValidResults):
        outcome = CommitResult(
            commit, "invalid", f"has {count(len(results), 'problem')}", tuple(results)
        )
    elif not results.measures_anything:
        outcome = CommitResult(commit, "skipped", "measures nothing")
    else:
        branch = services.settings.base_branch
        outcome = _store(
            context, commit, NewRun(commit.run_id, commit.sha, branch, committed_at, results)
        )
    if committed_at > services.pace.now() + CLOCK_SKEW:
        return replace(outcome, findings=(*outcome.findings, _dated_ahead(committed_at)))
    return outcome


def has_result_files(repo: pygit2.Repository, sha: str) -> bool:
    with _reading_commit(sha):
        return any(map(Validator().is_result, files_at(repo, sha) or ()))


@contextmanager
def _reading_commit(sha: str) -> Iterator[None]:
    """Raise a git error as `Failure`. If it made the commit invalid, its run would be pruned."""
    try:
        yield
    except (KeyError, OSError, pygit2.GitError):
        raise Failure(f"commit {sha} cannot be read from the git cache") from None


def _store(context: IngestContext, commit: ResultsCommit, run: NewRun) -> CommitResult:
    """Stores the run unless a rule forbids it. The transaction keeps uploads out."""
    deletion = context.notes.deleted(run.run_id)
    with context.store.transaction() as transaction:
        existing = transaction.run(run.run_id)
        was_deleted = existing is None and (
            (run.run_id, run.sha) in register.known(transaction.connection)
            or deletion.read() == run.sha
        )
        findings = [_deleted(run)] if was_deleted else []
        if context.request.many and context.is_stopped_by(findings):
            detail = f"its run was deleted (--accept {DELETED_RUN.id} stores it again)"
            return CommitResult(commit, "skipped", detail)
        findings += _conflict(run, existing) if existing else _hiding(transaction, run)
        if context.is_stopped_by(findings):
            detail = ", ".join(finding.id for finding in findings)
            can_pass = not (existing and existing.uploaded)  # an upload keeps its id for good
            return CommitResult(commit, "refused", detail, tuple(findings), worth_retrying=can_pass)
        measured = count(run.results.counts["measured_cases"], "measured case")
        detail = f"{measured}{', in place of its earlier run' if existing else ''}"
        if not context.request.writes:
            return CommitResult(commit, "planned", detail, tuple(findings))
        context.about_to_write()
        transaction.put(run)
        register.add(transaction.connection, [(run.run_id, run.sha)])
    if was_deleted:
        deletion.erase()
    return CommitResult(commit, "stored", detail, tuple(findings))


def _hiding(transaction: Transaction, run: NewRun) -> list[Finding]:
    documents = (parse(file.read()) for file in run.results.documents)
    latest = transaction.latest(run.results.version)
    return check_upload_stays_visible(transaction, latest, run.run_id, documents)


def _conflict(run: NewRun, existing: StoredRun) -> list[Finding]:
    if (existing.sha, existing.branch) == (run.sha, run.branch):
        return []
    remedy = (
        "The upload keeps its id. The next results commit gets another."
        if existing.uploaded
        else "History was rewritten. Run --backfill --prune, which replaces the old run."
    )
    return [RUN_ID_CONFLICT(f"The id is taken by {existing}.", remedy=remedy)]


def _deleted(run: NewRun) -> Finding:
    return DELETED_RUN(f"Run {run.run_id} was deleted on purpose.")


def _no_run_id() -> Finding:
    return RUN_ID_OUT_OF_RANGE("The commit is dated so far ahead that the table has no id for it.")


def _dated_ahead(committed_at: datetime) -> Finding:
    return FUTURE_COMMIT_DATE(
        f"The commit is dated {committed_at:%Y-%m-%d %H:%M} UTC. Until then, later runs get "
        "ids that lie ahead of their time; their order and their dates stay right."
    )
