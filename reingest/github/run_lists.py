"""Lists of workflow runs that lack none.

GitHub answers a list with a filter from a search index, which can lag for days and hands out 1,000
runs at most. The plain list is right, but long. So the newest runs come from the plain list, back
to where the index has caught up, and only the older ones from the index.
"""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import chain, islice, takewhile
from math import ceil

from reingest.errors import Failure
from reingest.github.models import Run
from reingest.http.transport import Transport

PAGE = 100
MOST_RUNS_FOUND = 1000
EVER = datetime(2008, 1, 1, tzinfo=UTC)
_KEY = "workflow_runs"
_SECOND = timedelta(seconds=1)


class RunList:
    def __init__(self, transport: Transport, path: str) -> None:
        self._http, self._path = transport, path

    def plain(self, since: datetime = EVER) -> Iterator[Run]:
        return takewhile(lambda run: run.created_at >= since, self._pages({}))

    def matching(
        self, filters: Mapping[str, str], start: datetime = EVER, end: datetime | None = None
    ) -> Iterator[Run]:
        """Yields runs newest first. Where the newest page covers `start`, that is one request."""

        def is_wanted(run: Run) -> bool:
            return start <= run.created_at <= (end or run.created_at) and matches(run, filters)

        plain = self.plain(start)
        newest = list(islice(plain, PAGE))
        yield from filter(is_wanted, newest)
        if len(newest) < PAGE:
            return
        found = self._search_between(filters, start, end) if end else self._pages(filters)
        first, seen = list(islice(found, 1)), {run.id for run in newest}
        has_caught_up = first and first[0].id in seen
        indexed_to = newest[0].created_at if has_caught_up else self._indexed_to()
        if indexed_to > newest[-1].created_at:
            plain = iter(())
        unindexed = takewhile(lambda run: run.created_at >= indexed_to, plain)
        for run in chain(unindexed, first, found):
            if run.id not in seen and is_wanted(run):
                yield run
            seen.add(run.id)

    def _indexed_to(self) -> datetime:
        """Returns the time of the newest run that the search index has."""
        query: dict[str, str | int] = {"created": f">={EVER:%Y-%m-%d}", "per_page": 1}
        found = self._http.get_json(self._path, query)[_KEY]
        return Run.model_validate(found[0]).created_at if found else EVER

    def _search_between(
        self, filters: Mapping[str, str], start: datetime, end: datetime
    ) -> Iterator[Run]:
        span = f"{_stamp(start)}..{_stamp(end)}"
        query: dict[str, str | int] = {**filters, "created": span, "per_page": PAGE}
        first = self._http.get_json(self._path, query)
        if first["total_count"] >= MOST_RUNS_FOUND:
            middle = _roundest_moment(start, end)
            yield from self._search_between(filters, middle, end)
            yield from self._search_between(filters, start, middle - _SECOND)
            return
        yield from map(Run.model_validate, first[_KEY])
        for number in range(2, ceil(first["total_count"] / PAGE) + 1):
            page = self._http.get_json(self._path, query | {"page": number})
            yield from map(Run.model_validate, page[_KEY])

    def _pages(self, filters: Mapping[str, str]) -> Iterator[Run]:
        return map(Run.model_validate, self._http.pages(self._path, filters, _KEY))


def matches(run: Run, filters: Mapping[str, str]) -> bool:
    """Whether GitHub's filters take the run. Of `created`, only the form `<DATE` is known."""
    taken = {
        "actor": [run.actor],
        "branch": [run.head_branch],
        "event": [run.event],
        "head_sha": [run.head_sha],
        "status": [run.status, run.conclusion],
    }
    return all(
        _stamp(run.created_at) < value.removeprefix("<")
        if name == "created" and value.startswith("<")
        else value in taken[name]
        for name, value in filters.items()
    )


def _roundest_moment(start: datetime, end: datetime) -> datetime:
    """Splits a span at a point that no new run moves, so that each part keeps its URL and ETag."""
    first, last = int(start.timestamp()), int(end.timestamp())
    if first == last:
        raise Failure(f"{MOST_RUNS_FOUND} runs or more were created at {start}")
    low_bits = (first ^ last).bit_length() - 1
    return datetime.fromtimestamp(last >> low_bits << low_bits, UTC)


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
