import json

import pytest
from click.testing import CliRunner

from reingest.cli.scan import scan
from reingest.diagnosis.differences import find_app_differences, find_differences
from reingest.doctor.upstream import check_upstream
from reingest.sandbox.faults import ALWAYS, UNAVAILABLE
from reingest.sandbox.upstream.mixes import MIXES
from reingest.sandbox.wire import json_response
from tasks.upstream import announce_upstream_changes
from tests.upstream_edits import MERGE_WORKFLOW, SWEEP_WORKFLOW, append_comment

APP_WORKFLOW = ".github/workflows/ingest-results.yml"
APP_EVENTS = "[ingest-results, ingest-agentic-results]\n"


def list_app_messages(desk):
    with desk.services() as services:
        findings = find_app_differences(services, services.mirror.fetch_base(), refresh=True)
    return [finding.message for finding in findings]


@pytest.mark.parametrize("mix", MIXES, ids=lambda mix: mix.name)
def test_no_known_set_of_rules_differs(desk_for, mix):
    with desk_for(lambda world: world.found(mix)).services() as services:
        assert find_differences(services, services.mirror.fetch_base()) == []


def test_changes_to_the_app_and_the_dashboard(desk_for):
    desk = desk_for(lambda world: world.found())
    keys = "source-run-id source-run-attempt merge-run-id database-target-name"
    desk.world.app_code.edits = {
        APP_WORKFLOW: APP_EVENTS + keys,
        "packages/db/migrations-collectivex/009_split_runs.sql": "",
    }
    desk.faults.before("workflow-info", json_response({"runs": [], "runConfigs": []}))
    workflow, tables, dashboard = list_app_messages(desk)
    assert "no longer takes database-target" in workflow
    assert "009_split_runs.sql" in tables
    assert "no longer has changelogs" in dashboard


def test_the_app_must_accept_the_attempt_that_the_merge_workflow_sends(desk_for):
    desk = desk_for(lambda world: world.found())
    append_comment(desk.world, MERGE_WORKFLOW, "source-run-attempt")
    assert list_app_messages(desk) == []
    keys = "source-run-id merge-run-id database-target"
    desk.world.app_code.edits = {APP_WORKFLOW: APP_EVENTS + keys}
    [message] = list_app_messages(desk)
    assert "no longer takes source-run-attempt" in message


def test_an_outage_is_no_difference(desk_for):
    desk = desk_for(lambda world: world.found())
    desk.faults.before("workflow-info", UNAVAILABLE, times=ALWAYS)
    assert list_app_messages(desk) == []


def test_each_fingerprint_has_one_notice_key_and_a_repeated_comparison_is_free(desk_for):
    desk = desk_for(lambda world: world.found())
    append_comment(desk.world, SWEEP_WORKFLOW)

    def announce_changes():
        request_count = len(desk.world.requests)
        with desk.services() as services:
            announce_upstream_changes(services)
        exchanges = desk.world.requests[request_count:]
        return [(each.request.origin, each.response.status) for each in exchanges]

    def fetch_main():
        with desk.services() as services:
            services.mirror.fetch_base()

    desk.world.wait(3600 - desk.world.now.minute * 60)
    announce_changes()
    assert announce_changes() == []
    desk.world.advance_main()
    desk.world.wait(3600)
    fetch_main()
    assert [status for origin, status in announce_changes() if origin == "api"] == [304] * 3
    assert len({notice.key for notice in desk.host.notices}) == 1

    append_comment(desk.world, MERGE_WORKFLOW)
    fetch_main()
    announce_changes()
    assert len({notice.key for notice in desk.host.notices}) == 2
    assert any(MERGE_WORKFLOW in line for line in desk.host.notices[-1].lines)


def test_doctor_and_the_scan_report_an_unverified_fingerprint_once(desk_for, tmp_path):
    desk = desk_for("upstream-changed")
    with desk.services() as services:
        [finding] = (each for checkup in check_upstream(services) for each in checkup.findings)
    assert (finding.id, finding.level) == ("upstream-unverified", "stop")
    env = desk.box.env | {"REINGEST_HOME": str(tmp_path / "cli")}
    document = json.loads(CliRunner().invoke(scan, ["--json"], env=env).stdout)
    assert [each["message"] for each in document["upstream_changes"]] == [finding.message]
    assert CliRunner().invoke(scan, env=env).stdout.count("stop upstream-unverified") == 1
