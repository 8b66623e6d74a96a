"""Loads the rows of many runs with few requests."""

from collections import defaultdict
from collections.abc import Callable

from reingest.dashboard.client import Availability, Dashboard, PublishedPoint, get_availability_key
from reingest.errors import Unreadable

# A history response is much larger than one run's, so it is requested only for a frequent model.
MAX_RUN_REQUESTS_PER_MODEL = 3
# Bounds the memory of a history: each availability entry stands for the rows of about one curve.
MAX_HISTORY_ENTRIES = 500

RowsByRun = dict[int | None, list[PublishedPoint]]


class RunRowLoader:
    """Requests a model's first runs one by one, and takes further runs from its history."""

    def __init__(
        self, dashboard: Dashboard, list_availability: Callable[[], list[Availability]]
    ) -> None:
        self._dashboard, self._list_availability = dashboard, list_availability
        self._responses: dict[str, RowsByRun] = defaultdict(dict)
        self._histories: dict[str, RowsByRun] = {}
        self.agentic_ids: set[int] = set()  # of the rows in the loaded histories

    def list_rows(self, model: str, run_id: int, model_keys: set[str]) -> list[PublishedPoint]:
        """Return the rows that `run_id` stored for `model`, which selects `model_keys`."""
        responses = self._responses[model]
        if run_id not in responses:
            if len(responses) >= MAX_RUN_REQUESTS_PER_MODEL and model not in self._histories:
                self._histories[model] = self._load_history(model, model_keys)
            history_rows = self._histories.get(model, {}).get(run_id)
            responses[run_id] = history_rows or self._dashboard.benchmarks_of_run(model, run_id)
        return responses[run_id]

    def _load_history(self, model: str, model_keys: set[str]) -> RowsByRun:
        """Return the rows of the runs that are not pending.

        The availability excludes pending runs, so such a run can have a workload that it omits.
        """
        entries = [entry for entry in self._list_availability() if entry.model in model_keys]
        if len(entries) > MAX_HISTORY_ENTRIES:
            return {}
        workloads = {
            (entry.isl, entry.osl) if entry.isl and entry.osl else None for entry in entries
        }
        try:
            rows = [row for lengths in workloads for row in self._dashboard.history(model, lengths)]
        except Unreadable:  # a history exceeds the size limit
            return {}
        # An inherited row repeats for each later run. Its own run's copy ranks lowest.
        rows.sort(key=lambda row: row.curve_rank, reverse=True)
        rows_by_run: RowsByRun = defaultdict(list)
        for row in {row.id: row for row in rows}.values():
            rows_by_run[row.run_id].append(row)
        self.agentic_ids.update(row.id for row in rows if row.is_agentic and row.id)
        available_keys = set(map(get_availability_key, entries))
        return {
            run_id: run_rows
            for run_id, run_rows in rows_by_run.items()
            if available_keys.issuperset(map(get_availability_key, run_rows))
        }
