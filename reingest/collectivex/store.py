"""Runs and their documents in the database."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from reingest.collectivex import tables
from reingest.collectivex.access import sqlite_file
from reingest.collectivex.database import Database
from reingest.collectivex.files import File
from reingest.collectivex.summary import CONCLUSION, RUN_ATTEMPT
from reingest.collectivex.validation import ValidResults
from reingest.collectivex.values import compact, dig, is_integer, parse

_runs, _documents = tables.runs.c, tables.documents.c


@dataclass(frozen=True)
class NewRun:
    run_id: int
    sha: str
    branch: str
    committed_at: datetime
    results: ValidResults

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "run_id": str(self.run_id),
            "generated_at": f"{self.committed_at:%Y-%m-%dT%H:%M:%SZ}",
            **self.results.counts,
        }


@dataclass(frozen=True)
class StoredRun:
    run_id: int
    sha: str
    branch: str | None
    version: int
    generated_at: str
    ingested_at: str
    shown: bool  # the dashboard passes over a run that measures nothing

    @property
    def uploaded(self) -> bool:
        """Whether the run was uploaded, and so exists nowhere but in the database."""
        return self.branch is None

    def __str__(self) -> str:
        origin = "uploaded" if self.uploaded else f"commit {self.sha[:12]}"
        return f"run {self.run_id} ({origin}, {self.generated_at})"


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._rows_by_blob: dict[str, int] = {}

    @classmethod
    @contextmanager
    def open(cls, url: str | None, *, read_only: bool = False) -> Iterator["Store"]:
        """Opens the store.

        A reader creates nothing, and gets an empty one if there are no tables.
        """
        file = sqlite_file(url)
        if url and not (read_only and file and not file.exists()):
            with closing(Database(url)) as database:
                if database.prepare(create=not read_only):
                    yield cls(database)
                    return
        with closing(Database(None)) as stand_in:
            stand_in.prepare(create=True)
            yield cls(stand_in)

    @contextmanager
    def transaction(self) -> Iterator["Transaction"]:
        with self._database.locked() as connection:
            transaction = Transaction(connection, self._rows_by_blob)
            yield transaction
        self._rows_by_blob = transaction.rows_by_blob  # only once they are committed

    def runs(self) -> list[StoredRun]:
        with self.transaction() as transaction:
            return transaction.runs()


class Transaction:
    def __init__(self, connection: sa.Connection, rows_by_blob: dict[str, int]) -> None:
        self.connection = connection
        self.rows_by_blob = rows_by_blob  # the documents of the run that was written last

    def runs(self, *conditions: sa.ColumnElement[bool]) -> list[StoredRun]:
        return list(map(_stored_run, self.connection.execute(_RUNS.where(*conditions))))

    def run(self, run_id: int) -> StoredRun | None:
        return next(iter(self.runs(_runs.run_id == run_id)), None)

    def latest(self, version: int, besides: Sequence[int] = ()) -> StoredRun | None:
        """The run that the dashboard opens with."""
        return next(self.shown(version, besides), None)

    def shown(self, version: int, besides: Sequence[int] = ()) -> Iterator[StoredRun]:
        """The runs that the dashboard lists, latest first."""
        wanted = _RUNS.where(_runs.version == version, _runs.run_id.not_in(besides))
        rows = self.connection.execute(wanted).all()
        return (run for run in map(_stored_run, reversed(rows)) if run.shown)

    def documents(self, run_id: int) -> Iterator[Any]:
        texts = sa.select(sa.cast(_documents.doc, sa.Text)).where(_documents.run_id == run_id)
        return map(json.loads, self.connection.scalars(texts.order_by(_documents.id)).all())

    def put(self, run: NewRun) -> None:
        """Stores the run.

        An existing row is updated, as deleting it would delete the app's other rows.
        """
        columns = {
            "run_attempt": RUN_ATTEMPT,
            "version": run.results.version,
            "generated_at": run.committed_at,
            "source_sha": run.sha,
            "source_branch": run.branch,
            "conclusion": CONCLUSION,
            "matrix": _text(run.results.cases_file),
            "summary": compact(run.summary),
            "ingested_at": sa.func.now(),
        }
        update = tables.runs.update().where(_runs.run_id == run.run_id).values(columns)
        if self.connection.execute(update).rowcount:
            tables.clear_page_cache(self.connection, run.run_id)
        else:
            self.connection.execute(tables.runs.insert().values(run_id=run.run_id, **columns))
        self.connection.execute(tables.documents.delete().where(_documents.run_id == run.run_id))
        self._add_documents(run.run_id, run.results.documents)

    def delete(self, run_ids: Sequence[int]) -> None:
        self.connection.execute(tables.documents.delete().where(_documents.run_id.in_(run_ids)))
        self.connection.execute(tables.runs.delete().where(_runs.run_id.in_(run_ids)))

    def _add_documents(self, run_id: int, files: list[File]) -> None:
        """Adds the documents in path order.

        Those of the last run are copied inside the database.
        """
        surviving = set(self._document_ids(_documents.id.in_(self.rows_by_blob.values())))
        known = {blob: row for blob, row in self.rows_by_blob.items() if row in surviving}
        for is_known, stretch in groupby(files, lambda file: file.blob in known):
            if is_known:
                self._copy_documents(run_id, [known[file.blob] for file in stretch])
            else:
                same = {"run_id": run_id, "run_attempt": RUN_ATTEMPT}
                rows = [same | {"doc": _text(file)} for file in stretch]
                self.connection.execute(tables.documents.insert(), rows)
        ids = self._document_ids(_documents.run_id == run_id)
        self.rows_by_blob = {f.blob: row for f, row in zip(files, ids, strict=True) if f.blob}

    def _copy_documents(self, run_id: int, rows: list[int]) -> None:
        """A valid blob can stand at one path only, so its row's order is its path's order."""
        copies = sa.select(sa.literal(run_id), sa.literal(RUN_ATTEMPT), _documents.doc)
        copies = copies.where(_documents.id.in_(rows)).order_by(_documents.id)
        insert = tables.documents.insert().from_select(["run_id", "run_attempt", "doc"], copies)
        self.connection.execute(insert)

    def _document_ids(self, condition: sa.ColumnElement[bool]) -> Sequence[int]:
        ids = sa.select(_documents.id).where(condition).order_by(_documents.id)
        return self.connection.scalars(ids).all()


_RUNS = sa.select(
    *_runs["run_id", "source_sha", "source_branch", "version", "generated_at", "ingested_at"],
    sa.cast(_runs.summary, sa.Text),
).order_by(_runs.run_id)


def _stored_run(row: Any) -> StoredRun:
    run_id, sha, branch, version, generated_at, ingested_at, summary_text = row
    summary = json.loads(summary_text)
    shown = all(is_integer(dig(summary, key), 1) for key in ("requested_cases", "measured_cases"))
    return StoredRun(run_id, sha, branch, version, _iso(generated_at), _iso(ingested_at), shown)


def _iso(moment: datetime) -> str:
    """Formats a time in UTC. SQLite keeps UTC without saying so."""
    in_utc = moment.astimezone(UTC) if moment.tzinfo else moment
    return in_utc.replace(tzinfo=None).isoformat() + "Z"


def _text(file: File) -> str:
    return compact(parse(file.read()))
