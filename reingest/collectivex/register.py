"""Our own table of the runs that the database has held. One that it no longer holds was deleted.

The app deletes a run without a trace, so a list of deletions alone would miss those.
"""

from collections.abc import Iterable

import sqlalchemy as sa

from reingest.collectivex import tables

RunKey = tuple[int, str]  # the run's id, and its commit
_known, _runs = tables.register.c, tables.runs.c


def known(connection: sa.Connection) -> set[RunKey]:
    """Returns the runs that are in the database or have been deleted from it."""
    if not sa.inspect(connection).has_table(tables.register.name):  # only a writer creates it
        return set()
    return {(id, sha) for id, sha in connection.execute(sa.select(_known.run_id, _known.sha))}


def add(connection: sa.Connection, runs: Iterable[RunKey]) -> None:
    if new := set(runs) - known(connection):
        connection.execute(tables.register.insert(), [{"run_id": id, "sha": s} for id, s in new])


def add_stored(connection: sa.Connection) -> None:
    """Adds every run from git that is there now, whoever stored it."""
    from_git = sa.select(_runs.run_id, _runs.source_sha).where(_runs.source_branch.is_not(None))
    add(connection, [(id, sha) for id, sha in connection.execute(from_git)])


def forget(connection: sa.Connection, runs: Iterable[RunKey]) -> None:
    """Drops pruned runs, which may come back if their commits do."""
    for id, sha in runs:
        connection.execute(tables.register.delete().where(_known.run_id == id, _known.sha == sha))
