"""What maintainers have changed on purpose in the app: purged runs, and corrected rows."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from reingest.findings import Finding
from reingest.findings.sources import SOURCE_PURGED
from reingest.github.models import Run

OVERRIDES = "packages/db/src/etl/run-overrides.ts"
_OTHER_CORRECTIONS = ("power-p90-backfills", "run-framework-overrides", "spec-method-backfills")
_LEAVE_ROWS_ALONE = ("PURGED_RUN_ATTEMPTS", "CONCLUSION_OVERRIDES", "CHANGELOG_BACKFILLS")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)


class Corrections:
    """The app's correction files, each read when it is first needed."""

    def __init__(self, read_app_file: Callable[[str], bytes | None]) -> None:
        self._read = cache(lambda path: read_app_file(path) or b"")

    def purge(self, run_id: int, attempt: int | None = None) -> str | None:
        """Returns the line that purges the run, or that attempt of it."""
        return listing(self._read(OVERRIDES), run_id, attempt)

    def file_that_changes_rows(self, run_id: int) -> str | None:
        """Returns a file that may explain why a stored row of the run is gone or differs."""
        return self.file_that_corrects(run_id, but_for=_LEAVE_ROWS_ALONE)

    def file_that_corrects(self, run_id: int, but_for: Iterable[str] = ()) -> str | None:
        """Returns a file that names the run outside a comment. Code builds the tables' values."""
        folder = OVERRIDES.rpartition("/")[0]
        for path in (*(f"{folder}/{name}.ts" for name in _OTHER_CORRECTIONS), OVERRIDES):
            code = _COMMENT.sub("", self._read(path).decode("utf-8-sig", "replace"))
            for table in but_for:
                code = code.replace(_constant(code, table), "")
            if re.search(rf"\b{run_id}\b", code):
                return path
        return None


def purge_of(run: Run, overrides: bytes) -> list[Finding]:
    line = listing(overrides, run.id, run.run_attempt)
    if line is None:
        return []
    message = f"The app has purged run {run.id}, and would skip its ingest."
    return [SOURCE_PURGED(message, [line], remedy=f"Take it off the list in {OVERRIDES}.")]


def listing(overrides: bytes, run_id: int, attempt: int | None = None) -> str | None:
    """The line that purges the run, or that attempt of it, or any attempt if none is given."""
    text = overrides.decode("utf-8-sig", "replace")
    attempts = rf"[\d, ]*\b{attempt}\b" if attempt else ""
    found = re.search(
        rf"(?m)^[ \t]*\[{run_id}, new Set\(\[{attempts}.*", _constant(text, "PURGED_RUN_ATTEMPTS")
    )
    return listing_of_whole_run(overrides, run_id) or (found[0].strip() if found else None)


def listing_of_whole_run(overrides: bytes, run_id: int) -> str | None:
    """The line that purges every attempt of the run. A line may list several runs."""
    for line in _constant(overrides.decode("utf-8-sig", "replace"), "PURGED_RUNS").splitlines():
        if str(run_id) in line and re.match(rf"(?:[\d,\s]*|[^/*]*\[[\d, ]*)\b{run_id}\b", line):
            return line.strip()
    return None


def _constant(text: str, name: str) -> str:
    found = re.search(rf"(?ms)^export const {name}\b.*?(?=^export |\Z)", text)
    return found[0] if found else ""
