"""The keys that a snapshot proposes when it has none."""

import json
import shlex

import pytest

from reingest.sandbox.faults import SERVER_ERROR
from tests.recoveries import ids
from tests.snapshots import DAY, KEY, MTP_KEY, change_main, snapshot

OLDEST_KEY = "dsv4-fp4-b300-sglang-mtp"
SHARED_CURVE_KEY = f"{KEY}-tp2"
JOBS_PER_KEY = 8


def merge_sweep(world, key):
    world.wait(DAY)
    world.publish(world.open_pr(key))
    world.settle()


@pytest.fixture
def harness(desk_for):
    """The curves of OLDEST_KEY, MTP_KEY and KEY were published in that order, a day apart."""

    def publish_curves(world):
        world.found(days_ago=5, keys=[KEY, MTP_KEY, OLDEST_KEY])
        merge_sweep(world, MTP_KEY)
        merge_sweep(world, KEY)

    harness = desk_for(publish_curves)
    harness.settings["snapshot_keys"] = ""
    return harness


def parse_commands(report):
    return [shlex.split(command) for command in report.findings[0].remedy.split("`")[1::2]]


@pytest.mark.parametrize(
    ("max_jobs", "expected_keys"),
    [(15, [OLDEST_KEY]), (16, [OLDEST_KEY, MTP_KEY]), (100, [OLDEST_KEY, MTP_KEY, KEY])],
)
def test_proposal_has_the_oldest_keys_that_fit_the_cap(harness, max_jobs, expected_keys):
    harness.settings["snapshot_max_jobs"] = str(max_jobs)
    report = snapshot(harness)
    assert (report.outcome, ids(report), harness.counted("writes")) == ("stopped", ["no-keys"], 0)
    assert report.proposed_keys == expected_keys
    assert parse_commands(report) == [
        ["reingest", "snapshot", "--config-keys", *expected_keys],
        ["reingest", "setup", "--set", f"snapshot_keys={','.join(expected_keys)}"],
    ]


def test_retired_keys_give_the_proposal(harness):
    harness.settings["snapshot_keys"] = f"{KEY} {MTP_KEY}"
    change_main(harness.world, lambda edit: edit.remove_config(KEY))
    change_main(harness.world, lambda edit: edit.remove_config(MTP_KEY))
    report = snapshot(harness)
    assert (ids(report), report.proposed_keys) == (["no-keys"], [OLDEST_KEY])
    assert report.findings[0].evidence[0].startswith(f"{KEY} names no config")


@pytest.mark.parametrize(
    ("max_jobs", "expected_keys"),
    [(31, [OLDEST_KEY, MTP_KEY]), (32, [OLDEST_KEY, MTP_KEY, KEY, SHARED_CURVE_KEY])],
)
def test_keys_that_share_a_curve_are_proposed_together(harness, max_jobs, expected_keys):
    world = harness.world
    with world.offstage():  # merged without an ingest, so the H100 key has no curve
        world.merge(world.open_pr(SHARED_CURVE_KEY, "dsv4-fp8-h100-sglang"))
    harness.settings["snapshot_max_jobs"] = str(max_jobs)
    assert snapshot(harness).proposed_keys == expected_keys


def test_proposed_command_raises_a_cap_that_fits_no_key(harness, reingest):
    harness.settings["snapshot_max_jobs"] = "1"
    _, *arguments = parse_commands(snapshot(harness, skip_ingest=True))[0]
    environment = harness.box.env | {"REINGEST_SNAPSHOT_MAX_JOBS": "1"}
    report = json.loads(reingest(*arguments, "--dry-run", "--json", env=environment).stdout)
    assert (report["outcome"], report["job_count"]) == ("planned", JOBS_PER_KEY)
    assert (list(report["keys"]), report["smoke"]) == ([OLDEST_KEY], True)


def test_dashboard_outage_stops_without_a_proposal(harness):
    harness.faults.before("GET .*/benchmarks", SERVER_ERROR, times=1000)
    report = snapshot(harness)
    assert (report.outcome, ids(report), report.proposed_keys) == ("stopped", ["no-keys"], [])
    [evidence] = report.findings[0].evidence
    assert "the dashboard cannot be read" in evidence


def test_unreadable_config_is_reported_and_not_proposed(harness):
    change_main(harness.world, lambda edit: edit.set_field(OLDEST_KEY, "tp", "eight"))
    report = snapshot(harness)
    assert report.proposed_keys == [MTP_KEY, KEY]
    assert OLDEST_KEY in report.findings[0].evidence[0]


def test_page_does_not_truncate_the_proposed_commands(desk_for):
    keys = [f"dsv4-fp4-b200-sglang-tp{size}" for size in range(1, 41)]
    harness = desk_for(lambda world: world.found(keys=keys))
    harness.settings |= {"snapshot_keys": "", "snapshot_max_jobs": "1000"}
    snapshot(harness)
    assert f"--set snapshot_keys={','.join(sorted(keys))}`" in harness.host.pages["snapshot"]
