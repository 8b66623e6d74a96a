"""Which commits `--new` still owes.

One note marks how far the history is settled. A commit behind the mark that awaits another try
has a note of its own.
"""

from reingest.collectivex import register
from reingest.collectivex.commits import ResultsCommit, results_log
from reingest.collectivex.context import IngestContext
from reingest.collectivex.report import CommitResult
from reingest.services import Services

OWED = "owed"
STORED = "stored"  # only version 0.1.0 wrote this


def unsettled(
    services: Services, context: IngestContext, history: list[ResultsCommit]
) -> list[ResultsCommit]:
    notes = context.notes
    settled = _up_to(services, notes.settled.read() or notes.settled_before_register.read())
    with context.store.transaction() as transaction:
        known = register.known(transaction.connection)
        known |= {(run.run_id, run.sha) for run in transaction.runs()}

    def is_owed(commit: ResultsCommit) -> bool:
        standing = notes.standing(commit.sha).read()
        return standing == OWED if standing else commit.sha not in settled

    return [c for c in history if (c.run_id, c.sha) not in known and is_owed(c)]


def note_result(context: IngestContext, result: CommitResult) -> None:
    standing = context.notes.standing(result.commit.sha)
    if context.request.many and result.worth_retrying:
        standing.write(OWED)
    elif context.request.many or result.status == "stored":
        standing.erase()


def update_register(
    services: Services, context: IngestContext, history: list[ResultsCommit]
) -> None:
    """Registers the stored runs, and the deletions that version 0.1.0 kept in variables."""
    notes = context.notes
    mark, index = notes.settled_before_register.read(), notes.index()
    had = {sha for sha, standing in index.items() if standing == STORED}
    had |= _up_to(services, mark) - index.keys()
    deleted = notes.deletions()
    with context.store.transaction() as transaction:
        if stored := {run.sha for run in transaction.runs()}:  # an empty one is to be refilled
            gone = had - stored
            deleted += [(c.run_id, c.sha) for c in history if c.run_id and c.sha in gone]
        register.add(transaction.connection, deleted)
        register.add_stored(transaction.connection)
    for sha in had & index.keys():
        notes.standing(sha).erase()
    if mark:
        notes.settled.write(mark)
        notes.settled_before_register.erase()


def _up_to(services: Services, mark: str | None) -> set[str]:
    last = services.mirror.history.find(mark) if mark else None
    return {str(commit.id) for commit in results_log(last)} if last else set()
