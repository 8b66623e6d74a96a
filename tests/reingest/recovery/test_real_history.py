"""InferenceX's own incidents, replayed from its history."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime

import pygit2
import pytest
import yaml

from reingest.git.history import History
from reingest.sandbox.clock import VirtualClock
from reingest.sandbox.replay import replay
from reingest.sandbox.server import Sandbox
from tests.recoveries import Desk, ids

WITH_A_SOURCE = (1717, 1797, 1865, 1888, 1931, 2093, 2158, 2371, 2619)
RECENT_PRS = (2752, 3095, 4186, 4456, 5521, 5888, 5889, 5891, 5893, 5896, 5899, 6050)
CHANGELOG_PATHS = ("inferencex-e2e/perf-changelog.yaml", "perf-changelog.yaml")
AFTER_LAST_MERGE = datetime(2027, 1, 8, tzinfo=UTC)


@pytest.fixture
def open_replay(inferencex_git, tmp_path):
    def open_merge(merge, source=None):
        if source and not History.open(inferencex_git).find(source):
            pytest.skip(f"INFERENCEX_GIT lacks the source commit {source}")
        clock = VirtualClock(AFTER_LAST_MERGE)
        box = stack.enter_context(Sandbox.open(replay(inferencex_git, merge, source), clock))
        return Desk(box, clock, tmp_path)

    with ExitStack() as stack:
        yield open_merge


@pytest.fixture
def read_incident(reference_data):
    def read_row(directory, pr):
        incidents = json.loads((reference_data / directory / "incidents.json").read_text())
        [incident] = [each for each in incidents if each["pr"] == pr]
        return incident

    return read_row


@pytest.fixture
def replayed(open_replay, read_incident):
    def open_incident(pr):
        incident = read_incident("history", pr)
        return open_replay(incident["merge"], incident["source"]), incident

    return open_incident


def read_changelog(store, sha):
    return next(filter(None, (store.read(sha, path) for path in CHANGELOG_PATHS)))


@pytest.mark.parametrize("pr", WITH_A_SOURCE)
def test_is_recovered_with_its_own_entries_and_source(replayed, pr):
    desk, incident = replayed(pr)
    waivers = [] if incident["source_in_pr"] else ["source-rebased"]
    report = desk.recover(accept=waivers)
    assert (report.outcome, report.accepted, desk.counted("gpu_jobs_started")) == (
        "recovered",
        waivers,
        0,
    )

    store, [recovery] = desk.world.store, desk.our_prs
    before, after = (
        store.read(sha, "perf-changelog.yaml") for sha in (incident["merge"], store.main)
    )
    added = yaml.safe_load(after.removeprefix(before))
    assert [entry["config-keys"] for entry in added] == incident["config_keys"]
    assert added == [entry | {"pr-link": recovery.url} for entry in report.entries]
    assert str(pygit2.Repository(store.path)[recovery.head].parent_ids[1]) == incident["source"]


def test_a_damaged_changelog_stops_and_names_the_line(replayed):
    desk, _ = replayed(1767)
    report = desk.recover()
    assert (report.outcome, ids(report)[-1], desk.counted("writes")) == (
        "stopped",
        "changelog-damaged",
        0,
    )
    assert "line 3913" in report.findings[-1].evidence[0]


@pytest.mark.parametrize("pr", RECENT_PRS)
def test_a_recent_incident_has_its_expected_outcome(open_replay, read_incident, pr):
    incident = read_incident("recent", pr)
    desk = open_replay(incident["merge"], incident["source"])
    assert desk.world.mix.pins_by_trailers == incident["requires_pin_trailers"]

    waivers = ["source-rebased"] if incident["cause"] == "source-not-in-pr" else []
    report = desk.recover(accept=waivers)

    assert (report.outcome, report.accepted) == (incident["expected_outcome"], waivers)
    assert (report.cause.id == "L15") == (incident["cause"] == "no-pin-trailers")
    assert [entry["config-keys"] for entry in report.entries] == incident["config_keys"]
    ledger = desk.box.ledger()
    assert (ledger["gpu_jobs_started"], ledger["rows_published"]) == (0, ledger["rows_expected"])
    assert ledger["rows_published"] + ledger["videos_published"] > 0
    store = desk.world.store
    before, after = (read_changelog(store, sha) for sha in (incident["merge"], store.main))
    added_entries = yaml.safe_load(after.removeprefix(before)) or []
    expected_keys = incident["config_keys"] if report.route == "recovery-pr" else []
    assert [entry["config-keys"] for entry in added_entries] == expected_keys


@pytest.mark.parametrize(
    ("merge", "route", "row_count", "video_count"),
    [
        pytest.param("72b37ec28b", "recovery-workflow", 9, 0, id="5889-agentic-no-trailers"),
        pytest.param("fded5c8971", "recovery-pr", 0, 12, id="6053-video-recovery-no-trailers"),
        pytest.param("638b5d6acc", None, 0, 0, id="4126-append-only-before-the-workflow"),
    ],
)
def test_the_route_depends_on_the_tree_of_the_merge(
    open_replay, merge, route, row_count, video_count
):
    desk = open_replay(merge)
    report = desk.recover()
    assert (report.outcome, report.route) == ("recovered" if route else "stopped", route)
    assert desk.counted("rows_published", "videos_published") == (row_count, video_count)


def test_a_merge_with_trailers_publishes_the_run_and_attempt_that_they_name(open_replay):
    desk = open_replay("5b04a069bb")  # Reuse-Run-Id: 52787871239, Reuse-Run-Attempt: 2
    assert desk.recover().outcome == "recovered"
    stored_attempts = {run_id: run.attempt for run_id, run in desk.world.dashboard.runs.items()}
    assert stored_attempts == {52787871239: 2}


@pytest.mark.parametrize(
    ("merge", "rejected_field"),
    [
        pytest.param("8dc0df1796", "model.path", id="3741"),
        pytest.param("438503b3d4", "KV_OFFLOAD_DRAM_SIZE", id="5346"),
    ],
)
def test_a_merge_that_the_planner_rejected_stops_before_any_write(
    open_replay, merge, rejected_field
):
    desk = open_replay(merge)
    report = desk.recover()
    assert (report.outcome, ids(report), desk.counted("writes")) == (
        "stopped",
        ["planner-rejects"],
        0,
    )
    assert rejected_field in report.findings[0].evidence[0]
