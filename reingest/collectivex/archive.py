"""Rows saved before they are deleted, as gzipped JSON lines.

The first line names the format and the runs, and the last counts the rows. Each line between is
one row, with every value as the database's own text, so that nothing is rounded on the way.
"""

import gzip
import json
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import IO, Annotated, Any

import sqlalchemy as sa
from pydantic import BaseModel, Field, TypeAdapter

from reingest import limits
from reingest.collectivex import tables
from reingest.collectivex.commits import RUN_ID_LIMIT
from reingest.errors import BadInput, Failure, Unreadable

FORMAT = "reingest-collectivex-archive"
VERSION = 1
_ROWS_IN_MEMORY = 20


class _Header(BaseModel):
    format: str
    version: int
    database: str = ""
    runs: list[Annotated[int, Field(gt=0, lt=RUN_ID_LIMIT)]] = []


class Row(BaseModel):
    table: str
    row: dict[str, str | None] = Field(min_length=1)

    @property
    def id(self) -> int | None:
        """The row's id, if its table numbers its rows."""
        text = self.row.get("id") or ""
        return int(text) if re.fullmatch("[0-9]{1,19}", text) else None


class _End(BaseModel):
    rows: int


_LINE: TypeAdapter[Row | _End] = TypeAdapter(Row | _End)


@dataclass(frozen=True)
class Archive:
    """An archive file that has been read to its end, and found whole."""

    path: Path
    run_ids: list[int]

    @classmethod
    def load(cls, path: Path, *, embedded: bool) -> "Archive":
        with _opened(path) as (header, rows):
            if (header.database == "sqlite") != embedded:  # a trial must not reach the dashboard
                raise BadInput(f"{path} is from {header.database}, and goes back only into that")
            for _ in rows:
                pass
        return cls(path, header.runs)

    def rows(self) -> Iterator[Row]:
        with _opened(self.path) as (_, rows):
            yield from rows


def save(connection: sa.Connection, run_ids: list[int], folder: Path, now: datetime) -> Path:
    """Writes the runs' rows to a new archive, and returns its path once it is safely on disk."""
    path = folder / f"collectivex-{now:%Y%m%dT%H%M%SZ}-{token_hex(3)}.jsonl.gz"
    draft = path.with_suffix(".part")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with gzip.open(draft, "wt", compresslevel=3, encoding="utf-8") as file:
            file.writelines(json.dumps(line) + "\n" for line in _contents(connection, run_ids))
        _sync(draft)
        draft.rename(path)
        _sync(folder)
    except OSError as error:
        raise Failure(f"nothing was removed: {path} cannot be written: {error.strerror}") from None
    return path


def _contents(connection: sa.Connection, run_ids: Sequence[int]) -> Iterator[dict[str, Any]]:
    database, written = connection.dialect.name, 0
    yield {"format": FORMAT, "version": VERSION, "database": database, "runs": run_ids}
    for name, (table, link) in tables.tables_of_a_run(connection).items():
        texts = sa.select(*(sa.cast(column, sa.Text) for column in table.c))
        texts = texts.where(table.c[link].in_(run_ids)).order_by(table.c[0])
        for row in connection.execute(texts.execution_options(yield_per=_ROWS_IN_MEMORY)):
            yield {"table": name, "row": dict(zip(table.c.keys(), row, strict=True))}
            written += 1
    yield {"rows": written}


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[_Header, Iterator[Row]]]:
    try:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            lines = _lines(file)
            header = _Header.model_validate_json(next(lines, ""))
            if header.format != FORMAT:
                raise ValueError
            if header.version != VERSION:
                raise Unreadable(f"{path} is in a later format; upgrade reingest to restore it")
            yield header, _counted_rows(path, lines)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError):
        raise Unreadable(f"{path} is damaged, or is no archive that reingest wrote") from None
    except OSError as error:
        raise Unreadable(f"{path} cannot be read: {error.strerror}") from None


def _lines(file: IO[str]) -> Iterator[str]:
    """Yields the lines that are not blank. One past the limit is cut, and so fails to parse."""
    return filter(str.strip, iter(lambda: file.readline(limits.JSON_BYTES), ""))


def _counted_rows(path: Path, lines: Iterator[str]) -> Iterator[Row]:
    """Yields the rows, and checks their count. Gzip's checksum misses lines lost in a repacking."""
    for before, line in enumerate(map(_LINE.validate_json, lines)):
        if isinstance(line, Row):
            yield line
        elif line.rows < before or next(lines, None):
            raise ValueError
        elif line.rows == before:
            return
    raise Unreadable(f"{path} is incomplete: some of its lines are missing")
