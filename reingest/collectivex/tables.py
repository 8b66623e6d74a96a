"""The dashboard's tables, as its first five migrations leave them."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.types import UserDefinedType

from reingest.collectivex.commits import RUN_ID_LIMIT
from reingest.errors import BadInput

# The app's runner applies every file that is not recorded, and these cannot be applied twice.
MIGRATIONS = (
    "001_initial_schema.sql",
    "002_docs_attempt.sql",
    "003_docs_attempt_index.sql",
    "004_committed_results.sql",
    "005_remove_lazy_ingest_runs.sql",
)
# Migration 008 adds these to cx_runs. While they are set, the app serves the run's page from them
# and does not read its documents.
PAGE_CACHE_COLUMNS = ("compact_br", "compact_version")


class _Jsonb(UserDefinedType[str]):
    """Takes JSON that is already text. SQLAlchemy's own type would encode it again."""

    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "JSONB"


def _column(
    name: str, kind: sa.types.TypeEngine[Any], *more: Any, **options: Any
) -> sa.Column[Any]:
    return sa.Column(name, kind, *more, nullable=False, **options)


_JSON = sa.Text().with_variant(_Jsonb(), "postgresql")
_MOMENT = sa.DateTime(timezone=True)
_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_schema = sa.MetaData()
runs = sa.Table(
    "cx_runs",
    _schema,
    _column("run_id", sa.BigInteger(), primary_key=True, autoincrement=False),
    _column("run_attempt", sa.Integer()),
    _column("version", sa.Integer()),
    _column("generated_at", _MOMENT),
    _column("source_sha", sa.Text()),
    sa.Column("source_branch", sa.Text()),
    sa.Column("conclusion", sa.Text()),
    _column("matrix", _JSON),
    _column("summary", _JSON),
    _column("ingested_at", _MOMENT, server_default=sa.func.now()),
    sa.CheckConstraint(f"run_id > 0 and run_id < {RUN_ID_LIMIT}", name="cx_runs_committed_run_id"),
)
documents = sa.Table(
    "cx_run_docs",
    _schema,
    _column("id", _SERIAL, primary_key=True),
    _column("run_id", sa.BigInteger(), sa.ForeignKey(runs.c.run_id, ondelete="cascade")),
    _column("doc", _JSON),
    _column("run_attempt", sa.Integer()),
    sqlite_autoincrement=True,  # as in PostgreSQL, an id is never used again
)
_migrations = sa.Table(
    "schema_migrations",
    _schema,
    _column("filename", sa.Text(), primary_key=True),
    _column("applied_at", _MOMENT, server_default=sa.func.now()),
)
# Ours, and not the app's. It has no foreign key, so that its rows outlive the runs.
register = sa.Table(
    "reingest_known_runs",
    sa.MetaData(),
    _column("run_id", sa.BigInteger(), primary_key=True, autoincrement=False),
    _column("sha", sa.Text(), primary_key=True),
)
sa.Index("cx_runs_version_latest", runs.c.version, runs.c.run_id.desc())
sa.Index("cx_run_docs_run", documents.c.run_id)
sa.Index(
    "cx_run_docs_run_attempt_id_idx", documents.c.run_id, documents.c.run_attempt, documents.c.id
)


def is_empty(connection: sa.Connection) -> bool:
    """Whether no migration has been applied. The app's runner may have made its own table."""
    names = [name for name in sa.inspect(connection).get_table_names() if name != register.name]
    if names == [_migrations.name]:
        return connection.scalar(sa.select(_migrations.c.filename).limit(1)) is None
    return not names


def create(connection: sa.Connection) -> None:
    _schema.create_all(connection)
    connection.execute(_migrations.insert(), [{"filename": name} for name in MIGRATIONS])


def verify(connection: sa.Connection) -> None:
    if problems := [*_mismatches(connection, runs), *_mismatches(connection, documents)]:
        raise BadInput(
            f"the database does not have the CollectiveX schema: {'; '.join(problems)}. "
            "Check that the URL names the CollectiveX database, and run the app's migrations"
        )


def _mismatches(connection: sa.Connection, table: sa.Table) -> Iterator[str]:
    inspector, dialect = sa.inspect(connection), connection.dialect
    if not inspector.has_table(table.name):
        yield f"the table {table.name} is missing"
        return
    found = {column["name"]: column for column in inspector.get_columns(table.name)}
    for column in table.columns:
        actual, kind = found.pop(column.name, None), column.type.compile(dialect)
        if actual is None:
            yield f"the column {column} is missing"
        elif actual["type"].compile(dialect) != kind:
            yield f"the column {column} is not of type {kind.lower()}"
    for name, extra in found.items():
        if name == "deleted_at":  # a run that is written again would stay hidden
            yield f"{MIGRATIONS[3]} is not applied"
        elif not extra["nullable"] and extra["default"] is None:
            yield f"the column {table.name}.{name} needs a value that reingest does not know"


def clear_page_cache(connection: sa.Connection, run_id: int) -> None:
    """Set the `PAGE_CACHE_COLUMNS` of the run `run_id` to null, if the schema has them."""
    existing_names = {column["name"] for column in sa.inspect(connection).get_columns(runs.name)}
    if names := [name for name in PAGE_CACHE_COLUMNS if name in existing_names]:
        table = sa.table(runs.name, sa.column("run_id", sa.BigInteger), *map(sa.column, names))
        null_values = dict.fromkeys(names, sa.null())
        connection.execute(table.update().where(table.c.run_id == run_id).values(null_values))


def tables_of_a_run(connection: sa.Connection) -> dict[str, tuple[sa.TableClause, str]]:
    """Each table that loses rows with a run, and its column for the run's id. Runs come first.

    Read from the database, since the app adds tables and columns. They have no types here, so
    values pass through as the database's own text.
    """
    inspector = sa.inspect(connection)
    links = {runs.name: "run_id", documents.name: "run_id"}
    for (_, name), keys in inspector.get_multi_foreign_keys().items():
        for key in keys:
            if key["referred_table"] == runs.name:
                links[name] = key["constrained_columns"][0]
    return {
        name: (sa.table(name, *(sa.column(c["name"]) for c in inspector.get_columns(name))), link)
        for name, link in links.items()
    }
