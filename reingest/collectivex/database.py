"""The connection to PostgreSQL or SQLite. Nothing raised here repeats any part of the URL."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psycopg
import sqlalchemy as sa

from reingest.collectivex import tables
from reingest.collectivex.access import sqlite_file
from reingest.errors import BadInput, Failure, TryLater

WRITE_LOCK = 7384110219  # the app's own writers take the same one
SECONDS_FOR_LOCK = 600
SECONDS_TO_CONNECT = 20
# The first sign that is found counts: a missing certificate also "does not exist".
_REFUSALS = {
    "root certificate file": (
        "is to be verified, but its root certificate is missing here (sslrootcert=FILE names one)"
    ),
    "certificate verify failed": "has a certificate that the root certificate does not vouch for",
    "authentication failed": "refused the user or the password",
    "no password supplied": "needs a password",
    "does not exist": "knows no such database or user",
}


class Database:
    def __init__(self, url: str | None) -> None:
        """Connects to the URL, or without one to an empty database in memory."""
        connect: Callable[[], object]
        if url and not sqlite_file(url):
            dialect, connect = "postgresql+psycopg://", partial(_postgres, url)
        else:
            dialect, connect = "sqlite://", partial(_sqlite, sqlite_file(url) or ":memory:")
        self._engine = sa.create_engine(
            dialect, creator=connect, poolclass=sa.QueuePool, pool_pre_ping=True
        )

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def locked(self) -> Iterator[sa.Connection]:
        """Opens a transaction during which nobody else writes a run."""
        try:
            with self._engine.begin() as connection:
                if connection.dialect.name == "sqlite":
                    connection.exec_driver_sql("begin immediate")
                else:
                    connection.exec_driver_sql(f"set local lock_timeout = '{SECONDS_FOR_LOCK}s'")
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(WRITE_LOCK)))
                yield connection
        except sa.exc.DBAPIError as error:
            raise _failure(error) from None

    def prepare(self, *, create: bool) -> bool:
        """Checks the tables, or creates them in an empty database.

        Returns whether they exist now.
        """
        with self.locked() as connection:
            if not tables.is_empty(connection):
                tables.verify(connection)
            elif create:
                tables.create(connection)
            else:
                return False
            if create:
                _create_register(connection)
            return True


def _create_register(connection: sa.Connection) -> None:
    try:
        tables.register.create(connection, checkfirst=True)
    except sa.exc.ProgrammingError as error:
        if not isinstance(error.orig, psycopg.errors.InsufficientPrivilege):
            raise
        raise BadInput(
            f"the CollectiveX database's user may not create the table {tables.register.name}, "
            "which keeps deleted runs from coming back; grant it CREATE on the schema"
        ) from None


def _postgres(url: str) -> psycopg.Connection:
    try:
        # Prepared statements do not survive a connection pooler.
        return psycopg.connect(url, connect_timeout=SECONDS_TO_CONNECT, prepare_threshold=None)
    except psycopg.OperationalError as error:
        refusal = next((words for sign, words in _REFUSALS.items() if sign in str(error)), None)
    except (psycopg.Error, UnicodeError):
        refusal = "has a URL that PostgreSQL cannot read"
    if refusal:
        raise BadInput(f"the CollectiveX database {refusal}; correct its URL")
    raise TryLater("the CollectiveX database cannot be reached; check its URL and the network")


def _sqlite(file: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(
        file, timeout=SECONDS_FOR_LOCK, isolation_level=None, check_same_thread=False
    )


def _failure(error: sa.exc.DBAPIError) -> Failure:
    """Turns a database error into ours, without SQLAlchemy's text, which repeats the documents."""
    cause = error.orig
    if not isinstance(cause, psycopg.Error):
        return Failure(f"the embedded database failed: {cause}")
    kind = TryLater if isinstance(cause, psycopg.OperationalError) else Failure
    reason = cause.diag.message_primary or "the connection broke"
    return kind(f"the CollectiveX database failed: {reason}")
