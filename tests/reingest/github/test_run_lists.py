"""The sandbox's runs are the truth, however far its search index is behind."""

from dataclasses import replace
from datetime import timedelta

import pytest

from reingest.sandbox.github.model import REPO

WORKFLOW = "merge-ingest.yml"
HOUR = timedelta(hours=1)


@pytest.fixture
def desk(desk_for):
    return desk_for("forgot-reuse")


def add_runs(desk, number):
    """One an hour up to now, of which every third failed. Returns them newest first."""
    runs = desk.world.actions.runs
    model = next(run for run in runs.values() if run.workflow.file == WORKFLOW)
    desk.clock.sleep(number * HOUR.total_seconds())
    added = []
    for age in reversed(range(number)):
        run_id = max(runs) + 1
        runs[run_id] = replace(
            model,
            id=run_id,
            event=replace(model.event, sha=f"{run_id:040}"),
            created_at=desk.clock.now() - age * HOUR,
            conclusion="success" if age % 3 else "failure",
        )
        added.insert(0, runs[run_id])
    return added


def numbers(runs):
    return [run.id for run in runs]


@pytest.mark.parametrize("lag", [0, 5, 150, 1000], ids=lambda hours: f"{hours} hours behind")
def test_a_filtered_list_lacks_no_run(desk, lag):
    runs = add_runs(desk, 320)
    desk.faults.search_lag = lag * HOUR.total_seconds()
    with desk.services() as services:
        actions = services.github.actions
        failed = [run for run in runs if run.conclusion == "failure"]
        assert numbers(actions.runs(WORKFLOW, status="failure"))[: len(failed)] == numbers(failed)
        for run in (runs[0], runs[120], runs[300]):
            assert numbers(actions.runs(head_sha=run.event.sha)) == [run.id]
        between = actions.runs_between(runs[250].created_at, runs[90].created_at, event="push")
        assert numbers(between) == numbers(runs[90:251])
        before = f"<{runs[200].created_at:%Y-%m-%d}"
        older = [run for run in failed if run.created_at.date() < runs[200].created_at.date()]
        listed = actions.runs(WORKFLOW, status="failure", created=before)
        assert numbers(listed)[: len(older)] == numbers(older)


def test_that_a_commit_has_no_run_is_not_taken_from_the_index(desk):
    dropped = add_runs(desk, 220)[210]
    desk.faults.unindexed_runs.add(dropped.id)
    with desk.services() as services:
        runs_at = services.github.actions.runs_at
        assert numbers(runs_at(dropped.event.sha, dropped.created_at, WORKFLOW)) == [dropped.id]
        assert runs_at("1" * 40, dropped.created_at, WORKFLOW) == []


def test_a_quiet_repeat_is_one_free_request(desk):
    runs = add_runs(desk, 150)
    with desk.services() as services:
        for _ in range(2):
            found = services.github.actions.runs_between(runs[50].created_at, runs[0].created_at)
    assert numbers(found) == numbers(runs[:51])
    assert desk.counted("api_requests", "quota_used") == (2, 1)


def test_past_a_thousand_runs_a_new_one_asks_for_no_new_url(desk):
    runs = add_runs(desk, 1310)
    span, urls = (runs[-1].created_at, desk.clock.now() + 48 * HOUR), []
    for _ in range(3):
        with desk.services() as services:
            found = services.github.actions.runs_between(*span, WORKFLOW, event="push")
        assert numbers(found) == numbers(runs)
        asked = (each.request for each in desk.world.requests if REPO in each.request.path)
        urls.append({(request.path, *request.query.items()) for request in asked})
        runs = add_runs(desk, 1) + runs
    assert len(urls[-1] - urls[0]) <= 1  # a list may spill over onto one more page
