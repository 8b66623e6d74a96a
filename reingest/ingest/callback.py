"""The comment in which upstream reports how the app's ingest of a merge run went."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from reingest.github.models import Comment

BOT = "github-actions[bot]"
_COUNTS = re.compile(r"(?m)^\| *(benchmark|eval|trace|power) *\|" + r" *(\d+) *\|" * 5)


@dataclass(frozen=True)
class RowCounts:
    new: int
    duplicate: int
    skipped: int
    unmapped: int
    failed: int

    def __str__(self) -> str:
        return ", ".join(f"{number} {name}" for name, number in asdict(self).items())


@dataclass(frozen=True)
class Callback:
    succeeded: bool
    app_run: int
    app_attempt: int
    source_run: int
    counts: dict[str, RowCounts]


def find_callback(comments: Iterable[Comment], merge_run: int) -> Callback | None:
    marker = f"<!-- ingest-results-report merge-run={merge_run} -->"
    reports = (c.body for c in comments if c.author == BOT and c.body.startswith(marker))
    return next(filter(None, map(_parse, reports)), None)


def _parse(body: str) -> Callback | None:
    outcome = re.search(r"(?m)^\*\*Ingest report\*\* — (✅|❌).*`production`", body)
    app = re.search(r"\[Ingest workflow\]\([^)]*/runs/(\d+)/attempts/(\d+)\)", body)
    source = re.search(r"\[Benchmark source run\]\([^)]*/runs/(\d+)\)", body)
    if not (outcome and app and source):
        return None
    counts = {row[0]: RowCounts(*map(int, row[1:])) for row in _COUNTS.findall(body)}
    return Callback(outcome[1] == "✅", int(app[1]), int(app[2]), int(source[1]), counts)
