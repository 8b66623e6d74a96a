"""The recovery commands, run as a user runs them."""

import json

import pytest

from reingest.errors import BadInput
from reingest.sandbox.github.model import APP_REPO, REPO
from reingest.sandbox.server import Sandbox


@pytest.fixture
def box(request):
    with Sandbox.open(getattr(request, "param", "forgot-reuse")) as box:
        yield box


def test_plan_shows_cause_source_entries_and_writes(reingest, box):
    result = reingest("plan", box.target, env=box.env)
    incident = box.world.incident
    assert result.returncode == 0
    for expected in (
        "L1: the PR was merged without an authorized reuse command",
        f"run {incident.source.id}, attempt 1",
        "8 of 8 points",
        "expires in 89 days",
        "+ - config-keys:",
        f"/reuse-sweep-run {incident.source.id}",
        "no GPU job",
        f"Next: reingest recover {box.target}\n",
    ):
        assert expected in result.stdout
    assert box.ledger()["writes"] == 0


@pytest.mark.parametrize("command", ["plan", "scan"])
def test_reading_commands_print_json_and_never_import_prefect(reingest, box, command):
    target = [box.target] if command == "plan" else []
    result = reingest(command, *target, "--json", env=box.env | {"PYTHONPROFILEIMPORTTIME": "1"})
    document, incident = json.loads(result.stdout), box.world.incident
    if command == "plan":
        facts = [document[key] for key in ("outcome", "route", "findings", "source_run")]
        assert facts == ["planned", "recovery-pr", [], incident.source.id]
    else:
        [found] = document["incidents"]
        assert (found["pr"], found["merge"], found["cause"]) == (
            incident.pr.number,
            incident.merge,
            "L1",
        )
    assert " prefect" not in result.stderr


@pytest.mark.parametrize("box", ["config-drift"], indirect=True)
@pytest.mark.parametrize("command", [["plan"], ["recover", "--yes"]])
def test_a_stop_exits_3_and_says_how_to_waive_it(reingest, box, command):
    result = reingest(*command, box.target, env=box.env)
    assert result.returncode == 3
    assert "--accept drift-changed" in result.stdout


@pytest.mark.parametrize(
    ("target", "variables", "advice"),
    [
        ("999999", {}, "has no PR 999999"),
        ("https://github.com/other/repo/pull/1", {}, "--repo"),
        ("30000008105", {}, "paste the run's URL"),
        (f"https://github.com/{REPO}/actions/runs/1", {}, "try the PR's number"),
        ("abcdef1", {}, "not a commit on main"),
        ("2381", {"GH_TOKEN": "", "REINGEST_TOKEN": ""}, "set GH_TOKEN"),
        ("2381", {"REINGEST_TOKEN": "wrong"}, "set a valid one"),
    ],
)
def test_bad_input_gets_one_line(reingest, box, target, variables, advice):
    result = reingest("recover", target, "--yes", env=box.env | variables)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert advice in result.stderr
    assert box.ledger()["writes"] == 0


@pytest.mark.parametrize(
    ("scenario", "repo", "scope", "advice"),
    [
        ("forgot-reuse", REPO, "pull_requests", "pull_requests=write"),
        ("forgot-reuse", REPO, "contents", "Contents permission"),
        ("dispatch-lost", APP_REPO, "contents", "contents=write"),
        ("app-failed", APP_REPO, "actions", "actions=write"),
    ],
)
def test_a_missing_permission_is_found_before_any_write(desk_for, scenario, repo, scope, advice):
    desk = desk_for(scenario)
    desk.world.token.grants[repo][scope] = "read"
    with pytest.raises(BadInput, match=advice):
        desk.recover()
    assert desk.counted("writes") == 0


@pytest.mark.parametrize("command", ["plan", "recover"])
@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["2382", "2383"], "the second argument is read as the source"),
        (["2382", "#2383"], "the second argument is read as the source"),
        (["--all", "2382"], "give it no TARGET"),
        ([], "give a TARGET"),
    ],
)
def test_targets_that_do_not_fit_are_refused(reingest, command, arguments, advice):
    env = {"GH_TOKEN": "any", "REINGEST_API_URL": "http://127.0.0.1:1"}
    result = reingest(command, *arguments, env=env)
    assert result.returncode == 2
    assert advice in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("box", ["config-drift"], indirect=True)
def test_a_waiver_with_nobody_to_ask_waits_for_a_yes(reingest, box):
    env = box.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = reingest("recover", box.target, "--accept", "drift-changed", "--json", env=env)
    report = json.loads(result.stdout)
    assert (result.returncode, report["accepted"]) == (4, ["drift-changed"])
    assert "--yes" in report["findings"][-1]["remedy"]
    assert result.stderr.count("Carry out this plan?") == 1
    assert " prefect" not in result.stderr.partition("Carry out this plan?")[0]
    assert box.ledger()["writes"] == 0


@pytest.mark.slow
def test_recover_waits_for_a_yes_and_takes_a_no(reingest, box):
    unanswered = reingest("recover", box.target, "--json", env=box.env)
    assert (unanswered.returncode, json.loads(unanswered.stdout)["outcome"]) == (4, "waiting")
    assert reingest("recover", box.target, env=box.env, input="n\n").returncode == 3
    assert box.ledger()["writes"] == 0
    result = reingest("recover", box.target, env=box.env, input="y\n")
    assert result.returncode == 0
    assert result.stdout.count("Writes, by the route") == 1
    assert "8 of 8 benchmark rows are on the dashboard" in result.stdout
    assert "rows are on the dashboard" not in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("box", ["review-required"], indirect=True)
def test_abandon_closes_the_pr_that_waits(reingest, box):
    assert reingest("recover", box.target, "--yes", env=box.env).returncode == 4
    result = reingest("abandon", box.target, "--json", env=box.env)
    assert json.loads(result.stdout) == {"closed": [box.world.newest_pr.number]}
    assert not box.world.newest_pr.is_open


def test_plan_takes_the_requested_route_and_repeats_it_in_the_next_command(reingest, box):
    result = reingest("plan", box.target, "--route", "recovery-workflow", env=box.env)
    assert result.returncode == 0
    assert "dispatch recover-reused-ingest.yml" in result.stdout
    assert f"Next: reingest recover {box.target} --route=recovery-workflow\n" in result.stdout
    assert reingest("plan", box.target, "--route", "redispatch", env=box.env).returncode == 3
    assert reingest("plan", box.target, "--route", "sweep", env=box.env).returncode == 2


@pytest.mark.slow
def test_recover_takes_the_requested_route_within_its_quota(reingest, box):
    arguments = (box.target, "--route", "recovery-workflow", "--yes", "--json")
    report = json.loads(reingest("recover", *arguments, env=box.env).stdout)
    assert (report["outcome"], report["route"]) == ("recovered", "recovery-workflow")
    ledger = box.ledger()
    assert ledger["recovery_prs"] == 0
    assert ledger["quota_used"] - ledger["artifact_downloads"] <= 26
