"""The client against responses recorded from the real app."""

import json
from datetime import date
from urllib.parse import parse_qsl, urlsplit

import pytest

from reingest.dashboard.client import UnknownModel
from reingest.dashboard.curves import spot_of_published, spot_of_row
from reingest.dashboard.hidden_deployment import mask_deployment
from reingest.errors import Failure
from reingest.results.inspection import inspect
from tests.reingest.dashboard.published import NAMES
from tests.sweeps import sweep


@pytest.fixture
def list_responses(reference_data, api):
    """Yield each recorded response of a route and its query, while `api` serves it."""

    def list_responses(route, status=200):
        response_count = 0
        for path in sorted((reference_data / "app").glob("*.json")):
            for step in json.loads(path.read_text()).get("steps", []):
                url = urlsplit(step.get("get", ""))
                if url.path == f"/api/v1{route}" and step["status"] == status:
                    api.replies[route] = (status, step["body"])
                    response_count += 1
                    yield step["body"], dict(parse_qsl(url.query))
        assert response_count > 0

    return list_responses


@pytest.mark.parametrize("route", ["/benchmarks", "/benchmarks/history"])
def test_benchmark_rows_parse(dashboard, list_responses, route):
    for body, _ in list_responses(route):
        points = (
            dashboard.benchmarks("m") if route == "/benchmarks" else dashboard.history("m", None)
        )
        for point, row in zip(points, body, strict=True):
            assert f"/runs/{point.run_id}/attempts/{point.attempt}" in row["run_url"]
            assert str(point.curve_workflow_run_id) == row["curve_workflow_run_id"]
            assert f"{point.curve_run_started_at:%F %T}+00" == row["curve_run_started_at"]
            assert str(point.curve_date) == row["curve_date"]
            assert point.is_deployment_hidden == (row["model"] == "minimaxm4")


def test_other_routes_parse(dashboard, list_responses):
    day = date(2026, 12, 1)
    for body, _ in list_responses("/evaluations"):
        assert [row.task for row in dashboard.evaluations()] == [row["task"] for row in body]
    for body, _ in list_responses("/workflow-info"):
        run_ids = [str(run.github_run_id) for run in dashboard.workflow_info(day).runs]
        assert run_ids == [run["github_run_id"] for run in body["runs"]]
    for body, _ in list_responses("/workflow-info/changelogs"):
        days = dashboard.get_changelog_days(day, day)
        assert {str(key): str(info.changelogs[0].source_run_id) for key, info in days.items()} == {
            info["date"]: info["changelogs"][0]["workflow_run_id"] for info in body["dates"]
        }
    for body, query in list_responses("/trace-availability"):
        row_ids = [int(row_id) for row_id in query["ids"].split(",")]
        expected = {row_id: str(row_id) in body for row_id in row_ids}
        assert dashboard.get_trace_availability(row_ids) == expected


def test_only_unknown_model_raises_unknown_model(dashboard, list_responses):
    for body, query in list_responses("/benchmarks", 400):
        with pytest.raises(Failure) as error:
            dashboard.benchmarks(query["model"])
        assert (error.type is UnknownModel) == (query["model"] == "nope")
        assert error.type is UnknownModel or str(error.value).endswith(body["error"])


def test_hidden_row_matches_its_artifact_row_once_masked(reference_data, api, dashboard):
    ingest, response = json.loads((reference_data / "app/hidden-deployment.json").read_text())[
        "steps"
    ]
    api.replies["/benchmarks"] = response["body"]
    [artifact_row] = ingest["ingest"]["rows"]
    stored_key = spot_of_published(dashboard.benchmarks("minimaxm4")[0], NAMES)

    def get_key(**fields):
        return spot_of_row(inspect(sweep(artifact_row | fields)).rows[0], NAMES)

    assert get_key() != stored_key
    assert mask_deployment(get_key()) == mask_deployment(stored_key)
    assert mask_deployment(get_key(conc=2)) != mask_deployment(stored_key)
