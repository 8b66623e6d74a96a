"""Putting an archive's rows back into a database, which may have been refilled since."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import REGCLASS

from reingest.collectivex import tables
from reingest.collectivex.archive import Archive, Row
from reingest.collectivex.store import Transaction
from reingest.errors import BadInput, Unreadable


def reinsert(transaction: Transaction, archive: Archive, run_ids: Sequence[int]) -> None:
    try:
        _insert(transaction.connection, archive, run_ids)
    except (sa.exc.DataError, OverflowError):
        raise Unreadable(f"{archive.path} is damaged: the database refuses a value") from None
    for run_id in run_ids:
        if not _reads_back(transaction, run_id):
            raise Unreadable(f"{archive.path} is damaged: run {run_id} cannot be read back")


def advance_sequences(connection: sa.Connection) -> None:
    """Moves PostgreSQL's id counters past the restored ids. No rollback undoes this."""
    if connection.dialect.name != "postgresql":
        return
    for table, _ in tables.tables_of_a_run(connection).values():
        if "id" in table.c:
            _advance_sequence(connection, table)


def _insert(connection: sa.Connection, archive: Archive, run_ids: Sequence[int]) -> None:
    targets, wanted = tables.tables_of_a_run(connection), set(map(str, run_ids))
    new_ids = {
        name: _new_ids(connection, targets[name][0], list(by_run.values()))
        for name, by_run in _old_ids(archive, targets, wanted).items()
    }
    for line in archive.rows():
        table, link = targets[line.table]
        if line.row.get(link) in wanted:
            connection.execute(table.insert().values(_values(line, new_ids.get(line.table, {}))))


def _old_ids(
    archive: Archive, targets: dict[str, tuple[sa.TableClause, str]], wanted: set[str]
) -> dict[str, dict[str, list[int]]]:
    """Lists the archive's row ids by table and run. It refuses a row that fits no table."""
    archived = set(map(str, archive.run_ids))
    old_ids: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for line in archive.rows():
        table, link = targets.get(line.table, (sa.table(line.table), ""))
        if unknown := sorted(line.row.keys() - table.c.keys()):
            raise BadInput(
                f"the database has no column {line.table}.{unknown[0]}, "
                f"which {archive.path} needs; run the app's migrations"
            )
        if (run_id := line.row.get(link)) not in archived:
            raise Unreadable(f"{archive.path} is damaged: a row belongs to none of its runs")
        if run_id in wanted and line.id is not None:
            old_ids[line.table][run_id].append(line.id)
    return old_ids


def _new_ids(
    connection: sa.Connection, table: sa.TableClause, ids_of_runs: list[list[int]]
) -> dict[int, int]:
    """Maps old ids to free ones. If one id of a run is taken they all move, to keep their order."""
    taken = {id for id in connection.scalars(sa.select(table.c.id)) if isinstance(id, int)}
    free = count(max(taken.union(*ids_of_runs)) + 1)
    return {
        id: next(free) for ids in ids_of_runs if not taken.isdisjoint(ids) for id in sorted(ids)
    }


def _values(line: Row, new_ids: dict[int, int]) -> dict[str, sa.BindParameter[None]]:
    texts = line.row | {"id": str(new_ids[line.id])} if line.id in new_ids else line.row
    return {name: sa.bindparam(name, text, sa.types.NullType()) for name, text in texts.items()}


def _reads_back(transaction: Transaction, run_id: int) -> bool:
    """Whether the run can be read.

    SQLite stores any text, and PostgreSQL dates that Python cannot.
    """
    try:
        list(transaction.documents(run_id))
        return transaction.run(run_id) is not None
    except (ValueError, TypeError, OverflowError, RecursionError, sa.exc.DataError):
        return False


def _advance_sequence(connection: sa.Connection, table: sa.TableClause) -> None:
    sequence = connection.scalar(sa.select(sa.func.pg_get_serial_sequence(table.name, "id")))
    if sequence and (highest := connection.scalar(sa.select(sa.func.max(table.c.id)))):
        name = sa.cast(sequence, REGCLASS)
        if highest > (connection.scalar(sa.select(sa.func.pg_sequence_last_value(name))) or 0):
            connection.execute(sa.select(sa.func.setval(name, highest)))
