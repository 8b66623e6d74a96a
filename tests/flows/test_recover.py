import getpass
import json
import os
import subprocess
import sys

import pytest
from prefect.input.actions import read_flow_run_input

from flows.recover import recover
from flows.snapshot import snapshot
from reingest.errors import Failure
from reingest.sandbox.stories.losses import lose
from tasks.runtime import approval
from tasks.runtime.session import flush_logs_and_events
from tests.processes import LONG


def no_push_run(world):
    world.found()
    lose(world, "L6")


def started(deploy, story, **parameters):
    prefect = deploy(story)
    prefect.start("recover", target=prefect.box.target, **parameters)
    prefect.work()
    return prefect


def test_plan_only_keeps_the_plan_and_leaves_the_incident_to_the_scan(deploy):
    prefect = started(deploy, "forgot-reuse", plan_only=True)
    (run,) = prefect.recoveries()
    assert (run.name, run.state.name) == (f"plan PR {prefect.world.incident.pr.number}", "Planned")
    assert set(prefect.pages(run)) == {"plan", "coverage"}
    assert prefect.box.ledger()["writes"] == 0
    prefect.scan()
    assert prefect.work() == ["Planned", "Suspended"]


@pytest.mark.parametrize(("accepted", "ending"), [((), "Stopped"), (("no-push-run",), "Recovered")])
def test_a_yes_waives_only_what_is_accepted(deploy, accepted, ending):
    prefect = started(deploy, no_push_run)
    assert approval.question_of(prefect.recoveries()[0]).waivable == ("no-push-run",)
    assert prefect.answer(accepted=accepted) == [ending]
    assert prefect.box.ledger()["merges"] == len(accepted)


def test_a_yes_to_one_plan_is_none_to_the_next(deploy):
    prefect = started(deploy, "forgot-reuse")
    (as_shown,) = prefect.recoveries()
    prefect.rerun_the_source()
    assert prefect.answer() == ["Suspended"]
    with pytest.raises(Failure, match="moved on"):
        approval.answer(as_shown, approved=True, accepted=(), admin=False)
    assert prefect.box.ledger()["writes"] == 0
    assert prefect.answer() == ["Recovered"]


@pytest.mark.parametrize(
    ("started_as_admin", "approved_as_admin", "ending"),
    [(False, True, "Recovered"), (True, False, "Waiting")],
)
def test_whoever_approves_decides_on_an_admin_merge(
    deploy, started_as_admin, approved_as_admin, ending
):
    prefect = started(deploy, "review-required", admin=started_as_admin)
    prefect.world.operator.role = "admin"
    assert prefect.answer(admin=approved_as_admin) == [ending]


def test_bad_input_fails_the_run_with_one_line_and_a_notice(deploy):
    prefect = deploy("forgot-reuse")
    prefect.start("recover", target="yesterday's run")
    assert prefect.work() == ["Failed"]
    assert "is not a run URL" in prefect.recoveries()[0].state.message
    assert prefect.chat.subjects == ["The recovery of yesterday's run failed"]


def test_approve_in_a_terminal_wants_each_finding_accepted(deploy, reingest):
    prefect = started(deploy, no_push_run)
    pr = prefect.world.incident.pr
    refused = reingest("approve", f"{pr.url}/files", "--yes")
    assert refused.returncode == 3
    assert "add --accept no-push-run" in refused.stderr
    assert reingest("approve", pr.number + 1, "--yes").returncode == 2
    assert prefect.work() == ["Suspended"]
    assert reingest("approve", f"#{pr.number}", "--yes", "--accept", "no-push-run").returncode == 0
    assert prefect.work() == ["Recovered"]


def test_a_python_caller_gets_the_report(deploy, monkeypatch):
    prefect = deploy("forgot-reuse")
    unasked = recover(prefect.box.target)
    assert (unasked.outcome, prefect.box.ledger()["writes"]) == ("waiting", 0)
    monkeypatch.setenv("REINGEST_AUTO_APPROVE", "true")
    report = recover(prefect.box.target)
    assert (report.outcome, report.source_run) == ("recovered", prefect.world.incident.source.id)


def test_the_dialog_opens_with_a_summary_and_the_stops_and_folds_the_rest(deploy):
    (run,) = started(deploy, no_push_run).recoveries()
    key = run.state.state_details.run_input_keyset["description"]
    in_sight, _, folded = read_flow_run_input(key, flow_run_id=run.id).partition("<details>")
    assert "**stop** `no-push-run`" in in_sight
    assert len(in_sight) < 600
    assert "## Writes" in folded
    assert approval.question_of(run).page.startswith("# Recovery of")


def log_of(prefect, run):
    flush_logs_and_events()
    only = {"logs": {"flow_run_id": {"any_": [str(run.id)]}}}
    return [
        line["message"] for line in prefect.client.request("POST", "/logs/filter", json=only).json()
    ]


def test_a_run_says_once_what_it_waits_for_and_once_who_answered(deploy):
    prefect = started(deploy, no_push_run)
    (run,) = prefect.recoveries()
    waits = f"The recovery of PR {prefect.world.incident.pr.number} waits for a yes."
    assert run.state.message.startswith(waits)
    prefect.answer(accepted=["no-push-run"])
    log = log_of(prefect, run)
    assert len([line for line in log if waits in line]) == 1
    assert [line for line in log if line.startswith("Approved")] == [
        f"Approved by {getpass.getuser()} at a terminal, accepting no-push-run"
    ]


def test_only_the_newest_run_asks_about_an_incident_whichever_comes_first(deploy):
    prefect = deploy("forgot-reuse")
    first, second, third = (prefect.start("recover", target=prefect.box.target) for _ in range(3))
    for run in (first, third, second):
        prefect.carry_out(recover, run)
    assert prefect.work() == ["Not needed", "Not needed", "Suspended"]
    assert str(third.id) in prefect.recoveries()[0].state.message
    assert prefect.answer(approved=False) == ["Not needed", "Not needed", "Declined"]
    assert prefect.recoveries()[-1].state.is_cancelled()
    prefect.scan()
    assert len(prefect.recoveries()) == 3


def test_bad_input_is_told_in_the_forms_own_words(deploy):
    prefect = deploy("forgot-reuse")
    run = prefect.carry_out(snapshot, prefect.start("snapshot", run="7", after="8"))
    assert run.state.message == "run names a snapshot that exists; drop config_keys and after"
    elsewhere = prefect.start("recover", target="https://github.com/some/fork/pull/1")
    elsewhere = prefect.carry_out(recover, elsewhere)
    assert elsewhere.name == "recover pull/1"
    assert "the setting repo" in elsewhere.state.message
    assert "the setting repo" in prefect.chat.received[-1]["message"]


@pytest.mark.slow
def test_bad_input_and_a_decline_leave_no_traceback_in_a_process_of_their_own(deploy):
    prefect = started(deploy, "forgot-reuse")
    (declined,) = prefect.recoveries()
    approval.answer(declined, approved=False, accepted=(), admin=False)
    mistake = prefect.start("recover", target="https://github.com/some/fork/pull/1")
    for run in (declined, mistake):
        env = os.environ | {"PREFECT__FLOW_RUN_ID": str(run.id)}
        subprocess.run([sys.executable, "-m", "prefect.engine"], env=env, timeout=LONG)
        assert "Traceback" not in "".join(log_of(prefect, run))
    assert [run.state.name for run in prefect.recoveries()] == ["Declined", "Failed"]
    assert sum("some/fork" in line for line in log_of(prefect, mistake)) == 1
    assert sum(line.startswith("Declined by") for line in log_of(prefect, declined)) == 1


def test_approve_prints_json_for_scripts(deploy, reingest):
    prefect = started(deploy, no_push_run)
    pr, (run,) = prefect.world.incident.pr.number, prefect.recoveries()
    (listed,) = json.loads(reingest("approve", "--json").stdout)["waiting"]
    assert (listed["id"], listed["pr"], listed["waivable"]) == (str(run.id), pr, ["no-push-run"])
    declined = json.loads(reingest("approve", pr, "--decline", "--yes", "--json").stdout)
    assert declined == {"outcome": "declined", **listed}
    assert prefect.work() == ["Declined"]
