"""One look at the dashboard, in which no reply that many verdicts share is fetched twice."""

from calendar import monthrange
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from functools import cached_property, partial
from typing import Any, TypeVar, cast

from reingest.dashboard.client import (
    MAX_IDS_PER_REQUEST,
    Availability,
    Dashboard,
    DayInfo,
    PublishedEval,
    PublishedPoint,
    StoredChangelog,
    UnknownModel,
    get_availability_key,
)
from reingest.dashboard.curves import Curve, points_of_prefixes, spot_of_published
from reingest.dashboard.names import MODELS_FILE, Names
from reingest.dashboard.run_rows import RunRowLoader
from reingest.errors import Failure, TryLater
from reingest.services import Services

T = TypeVar("T")


class DashboardUnreadable(Failure):
    """No verdict that rests on the dashboard can be given."""


class Reading:
    """Its methods raise `DashboardUnreadable`. To see a change, take a new reading."""

    def __init__(self, dashboard: Dashboard, names: Callable[[], Names]) -> None:
        self._dashboard, self._names = dashboard, names
        self._replies: dict[object, Any] = {}
        self._outage: DashboardUnreadable | None = None
        self._has_trace: dict[int, bool] = {}
        self._run_rows = RunRowLoader(dashboard, self.list_availability)

    @cached_property
    def names(self) -> Names:
        return self._names()

    def again(self) -> "Reading":
        return Reading(self._dashboard, self._names)

    def day(self, day: date) -> DayInfo:
        """A day without a changelog entry can still have runs, and takes a request of its own."""
        day_info = self._get_month(day).get(day)
        return day_info or self._once(day, partial(self._dashboard.workflow_info, day))

    def list_changelogs(self, day: date) -> tuple[StoredChangelog, ...]:
        day_info = self._get_month(day).get(day)
        return day_info.changelogs if day_info else ()

    def points_of_run(self, run_id: int, prefixes: Iterable[str]) -> list[PublishedPoint]:
        def fetch(model: str) -> list[PublishedPoint]:
            model_keys = self._list_model_keys(self.names.display.get(model, model))
            return self._run_rows.list_rows(model, run_id, model_keys)

        return self._load_points(prefixes, fetch)

    def all_points_of_run(self, run_id: int) -> list[PublishedPoint]:
        """Asks for every model that the app names. One that it has only just named is refused."""

        def fetch(model: str) -> list[PublishedPoint]:
            with suppress(UnknownModel):
                return self._dashboard.benchmarks_of_run(model, run_id)
            return []

        models = [*self.names.display, *self.names.overrides]
        if not models:
            raise DashboardUnreadable(f"the app's {MODELS_FILE} names no model that can be read")
        return self._once(("run", run_id), lambda: self._load_points(models, fetch))

    def history(self, curve: Curve) -> list[PublishedPoint]:
        """The curve's points of every stored run, be they on show or not."""
        fetch = partial(self._dashboard.history, lengths=curve.lengths)
        return self._on_curve(curve, ("history", curve.lengths), fetch)

    def evals_of_run(self, run_id: int) -> list[PublishedEval]:
        return self._once("evals", self._evals_by_run).get(run_id, [])

    def list_availability(self) -> list[Availability]:
        return self._once("availability", self._dashboard.list_availability)

    def is_available(self, point: PublishedPoint) -> bool:
        """Whether a run that is not pending has rows for the configuration and date of `point`."""
        keys = self._once("keys", lambda: set(map(get_availability_key, self.list_availability())))
        return get_availability_key(point) in keys

    def list_untraced(self, points: Iterable[PublishedPoint]) -> list[PublishedPoint]:
        """Return the agentic rows of `points` that have no trace."""
        agentic_rows = {point.id: point for point in points if point.is_agentic and point.id}
        while unknown_ids := sorted(agentic_rows.keys() - self._has_trace.keys()):
            # The rest of the request covers the rows that are likely to be checked next.
            other_ids = self._run_rows.agentic_ids.difference(self._has_trace, unknown_ids)
            nearest_ids = sorted(other_ids, key=lambda row_id: abs(row_id - unknown_ids[0]))
            row_ids = sorted([*unknown_ids, *nearest_ids][:MAX_IDS_PER_REQUEST])
            self._has_trace |= self._read(partial(self._dashboard.get_trace_availability, row_ids))
        return [point for row_id, point in agentic_rows.items() if not self._has_trace[row_id]]

    def shown(
        self, prefixes: Iterable[str], as_of: date | None = None
    ) -> dict[Curve, list[PublishedPoint]]:
        """The points that the dashboard shows for these models, by curve."""

        def fetch(model: str) -> list[PublishedPoint]:
            return self._once((model, as_of), partial(self._dashboard.benchmarks, model, as_of))

        return group_by_curve(self._load_points(prefixes, fetch), self.names)

    def _load_points(
        self, prefixes: Iterable[str], fetch: Callable[[str], list[PublishedPoint]]
    ) -> list[PublishedPoint]:
        """Call `fetch` with one model key per display name. The API adds the name's other keys."""

        def fetch_by_key(display_name: str) -> list[PublishedPoint]:
            return fetch(min(self._list_model_keys(display_name), default=display_name))

        names = self.names
        return self._read(lambda: points_of_prefixes(prefixes, names, fetch_by_key))

    def _list_model_keys(self, display_name: str) -> set[str]:
        return {key for key, name in self.names.display.items() if name == display_name}

    def _get_month(self, day: date) -> dict[date, DayInfo]:
        """Calendar months keep the URL stable, so the CDN's copy and the ETag can be reused."""
        month = day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1])
        return self._once(month, partial(self._dashboard.get_changelog_days, *month))

    def _on_curve(
        self, curve: Curve, key: object, fetch: Callable[[str], list[PublishedPoint]]
    ) -> list[PublishedPoint]:
        def by_curve() -> dict[Curve, list[PublishedPoint]]:
            return group_by_curve(self._load_points([curve.model], fetch), self.names)

        return self._once((key, curve.model), by_curve).get(curve, [])

    def _evals_by_run(self) -> dict[int | None, list[PublishedEval]]:
        by_run = defaultdict(list)
        for row in self._dashboard.evaluations():
            by_run[row.run_id].append(row)
        return by_run

    def _once(self, key: object, fetch: Callable[[], T]) -> T:
        if key not in self._replies:
            self._replies[key] = self._read(fetch)
        return cast(T, self._replies[key])

    def _read(self, fetch: Callable[[], T]) -> T:
        if self._outage:  # do not sit through its retries once for every merge
            raise self._outage
        try:
            return fetch()
        except DashboardUnreadable:
            raise
        except Failure as failure:
            unreadable = DashboardUnreadable(f"the dashboard cannot be read: {failure}")
            if isinstance(failure, TryLater):
                self._outage = unreadable
            raise unreadable from None


def group_by_curve(
    points: Iterable[PublishedPoint], names: Names
) -> dict[Curve, list[PublishedPoint]]:
    curves = defaultdict(list)
    for point in points:
        curves[spot_of_published(point, names).curve].append(point)
    return dict(curves)


def read_dashboard(services: Services) -> Reading:
    return Reading(services.dashboard, lambda: services.names)
