from datetime import UTC, date, datetime

import pytest

from reingest.errors import Failure
from tests.reingest.dashboard.published import published


def test_run_ids_may_be_strings_or_numbers(api, dashboard):
    api.replies["/workflow-info"] = {
        "runs": [{"github_run_id": "7"}, {"github_run_id": 8}],
        "changelogs": [{"workflow_run_id": "7", "head_ref": "abc"}],
        "runConfigs": [{"github_run_id": "7", "run_started_at": "2026-05-01 17:04:07+00"}],
    }
    info = dashboard.workflow_info(date(2026, 5, 1))
    assert api.requests == [("/workflow-info", {"date": "2026-05-01"})]
    assert [run.github_run_id for run in info.runs] == [7, 8]
    assert info.changelogs[0].source_run_id == 7
    assert info.run_configs[0].run_started_at == datetime(2026, 5, 1, 17, 4, 7, tzinfo=UTC)


def test_keeps_only_the_points_of_the_run_that_was_asked_for(api, dashboard):
    api.replies["/benchmarks"] = [published(1, 7), published(2, 77), published(3, run_url=None)]
    assert [point.conc for point in dashboard.benchmarks_of_run("R1", 7)] == [1]
    assert api.requests == [("/benchmarks", {"model": "R1", "runId": "7", "exactRun": "true"})]
    assert dashboard.benchmarks_of_run("R1", 7, attempt=2) == []


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((400, {"error": "Unknown model", "param": "model"}), "no model called R1"),
        ((400, {"error": "Invalid date format"}), "HTTP 400: Invalid date format$"),
        (
            (403, {"error": "Forbidden"}),
            "^GET /api/v1/benchmarks was denied with HTTP 403: Forbidden$",
        ),
        (401, "^GET /api/v1/benchmarks was denied with HTTP 401: no reason given$"),
        ({}, "at its top"),
        ([published(date="May")], r"at 0\.date"),
    ],
)
def test_a_reply_that_cannot_be_used_names_its_cause(api, dashboard, reply, cause):
    api.replies["/benchmarks"] = reply
    with pytest.raises(Failure, match=cause):
        dashboard.benchmarks("R1")
