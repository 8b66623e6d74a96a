from collections import Counter
from datetime import date

import pytest

from reingest.curves.reading import Reading
from reingest.dashboard import run_rows
from reingest.dashboard.client import PublishedPoint
from tests.reingest.dashboard.published import NAMES, published

AGENTIC = {"benchmark_type": "agentic_traces", "isl": None, "osl": None}


@pytest.fixture
def reading(dashboard):
    return Reading(dashboard, lambda: NAMES)


def count_requests(api):
    return Counter(path for path, _ in api.requests)


def build_row(run_id, curve_day=None, **fields):
    """Return the only row of `run_id`, which ran on that day of May."""
    curve_date = f"2026-05-{curve_day or run_id:02}"
    return published(
        run=run_id, id=run_id, date=f"2026-05-{run_id:02}", curve_date=curve_date, **fields
    )


def serve_runs(api, rows, pending_run_id=None):
    api.replies["/benchmarks"] = api.replies["/benchmarks/history"] = rows
    api.replies["/availability"] = [row for row in rows if row["id"] != pending_run_id]


def test_day_uses_one_range_request_per_month(api, reading):
    day_info = {"date": "2028-02-03", "runs": [], "changelogs": [{"workflow_run_id": "7"}]}
    api.replies["/workflow-info/changelogs"] = {"dates": [day_info]}
    assert reading.day(date(2028, 2, 3)).changelogs[0].source_run_id == 7
    assert reading.list_changelogs(date(2028, 2, 4)) == ()
    assert api.requests == [
        ("/workflow-info/changelogs", {"from": "2028-02-01", "to": "2028-02-29"})
    ]


def test_day_without_changelog_entry_keeps_its_runs(api, reading):
    api.replies["/workflow-info/changelogs"] = {"dates": []}
    api.replies["/workflow-info"] = {"runs": [{"github_run_id": "7"}]}
    assert [run.github_run_id for run in reading.day(date(2026, 5, 4)).runs] == [7]


def test_shown_requests_one_model_key_per_display_name(api, reading):
    api.replies["/benchmarks"] = []
    reading.shown(["glm5.1"])
    reading.shown(["glm5", "glm5.1"])
    assert api.requests == [("/benchmarks", {"model": "glm5"})]


def test_points_of_run_switches_to_history(api, reading):
    serve_runs(api, [build_row(run_id) for run_id in range(1, 11)])
    api.replies["/benchmarks/history"] = [*api.replies["/benchmarks"], build_row(8, curve_day=9)]
    for run_id in range(1, 11):
        [point] = reading.points_of_run(run_id, ["dsr1"])
        assert (point.run_id, point.curve_date.day) == (run_id, run_id)
    assert count_requests(api) == {"/benchmarks": 3, "/availability": 1, "/benchmarks/history": 1}


def test_points_of_run_requests_pending_and_absent_runs(api, reading):
    serve_runs(api, [build_row(run_id) for run_id in range(1, 6)], pending_run_id=5)
    # Neither the workload that only the pending run has, nor the newest run, is in the history.
    api.replies["/benchmarks"] = [*api.replies["/benchmarks"], build_row(5, isl=1), build_row(6)]
    row_counts = [len(reading.points_of_run(run_id, ["dsr1"])) for run_id in range(1, 7)]
    assert (row_counts, count_requests(api)["/benchmarks"]) == ([1, 1, 1, 1, 2, 1], 5)


@pytest.mark.parametrize("is_declared", [True, False])
def test_points_of_run_does_without_an_oversized_history(api, reading, monkeypatch, is_declared):
    serve_runs(api, [build_row(run_id) for run_id in range(1, 6)])
    if is_declared:
        monkeypatch.setattr(run_rows, "MAX_HISTORY_ENTRIES", 4)
    else:
        api.replies["/benchmarks/history"] = [0] * 3_000_001
    assert all(reading.points_of_run(run_id, ["dsr1"]) for run_id in range(1, 6))
    assert count_requests(api)["/benchmarks"] == 5


def test_list_untraced_batches_agentic_ids(api, reading):
    rows = [published(id=row_id, **AGENTIC) for row_id in range(1, 503)] + [published(id=600)]
    api.replies["/trace-availability"] = dict.fromkeys(range(2, 502), True)
    points = [PublishedPoint.model_validate(row) for row in rows]
    assert [point.id for point in reading.list_untraced(points)] == [1, 502]
    assert reading.list_untraced(points[1:5]) == []
    assert [len(query["ids"].split(",")) for _, query in api.requests] == [500, 2]
