"""Answers on GitHub, with Prefect's runs."""

import json

import pytest
from prefect import resume_flow_run

from reingest.sandbox.server import Sandbox
from reingest.sandbox.world import MAINTAINER, STRANGER


@pytest.fixture
def asked(deploy, monkeypatch):
    monkeypatch.setenv("REINGEST_POST_ON_GITHUB", "true")
    prefect = deploy("forgot-reuse")
    prefect.scan()
    assert prefect.work() == ["Suspended"]
    return prefect


def marked(world, kind):
    return [
        c for c in world.hub.comments.values() if c.body.startswith(f"<!-- reingest:v1 {kind} ")
    ]


def test_the_notice_links_to_the_plan_and_the_next_scan_acts_on_a_command(asked):
    world, pr = asked.world, asked.world.incident.pr
    [plan] = marked(world, "plan")
    assert f"{pr.url}#issuecomment-{plan.id}" in json.dumps(asked.chat.received)
    world.comment(pr, "/reingest approve", STRANGER)
    asked.scan()
    assert asked.work() == ["Suspended"]
    world.comment(pr, "/reingest approve", MAINTAINER)
    asked.scan()
    asked.scan()
    assert asked.work() == ["Not needed", "Recovered"]


@pytest.mark.parametrize("decision", ["decline", "dismiss"])
def test_a_no_in_the_form_outweighs_a_yes_in_a_comment(asked, decision):
    world, [run] = asked.world, asked.recoveries()
    world.comment(world.incident.pr, "/reingest approve", MAINTAINER)
    resume_flow_run(run.id, {"decision": decision, "reason": "Wrong numbers"})
    assert asked.work() == ["Declined"]
    asked.scan()
    asked.work()
    assert (len(marked(world, "dismissal")), world.ledger.recovery_prs) == (1, 0)


def test_a_dismissal_in_the_form_is_kept_and_can_be_undone_by_comment(asked):
    world, [run] = asked.world, asked.recoveries()
    resume_flow_run(run.id, {"decision": "dismiss", "reason": "Wrong numbers"})
    asked.work()
    assert "Wrong numbers" in marked(world, "dismissal")[0].body
    assert "/reingest approve" not in marked(world, "plan")[0].body
    asked.scan()
    assert asked.last_scan.state.name == "Healthy"

    world.comment(world.incident.pr, "/reingest dismiss --undo", MAINTAINER)
    asked.scan()
    assert asked.work()[1:] == ["Suspended"]
    world.comment(world.incident.pr, "/reingest dismiss Still wrong", MAINTAINER)
    asked.scan()
    assert asked.work()[1:] == ["Not needed"]


@pytest.mark.slow
def test_a_maintainers_comment_recovers_a_loss_with_no_machine_to_keep(reingest, tmp_path):
    with Sandbox.open("forgot-reuse") as box:
        world, pr = box.world, box.world.incident.pr

        def on_an_empty_home(name):
            env = {"REINGEST_HOME": str(tmp_path / name), "REINGEST_POST_ON_GITHUB": "true"}
            result = reingest("serve", "--once", "--json", env=box.env | env)
            assert result.returncode == 0, result.stderr
            flows = json.loads(result.stdout)["flows"]
            return [each["outcome"] for each in flows if each["flow"] == "recover"]

        assert on_an_empty_home("first") == ["waiting"]
        world.comment(pr, "/reingest approve", STRANGER)
        assert on_an_empty_home("second") == ["waiting"]
        assert (len(marked(world, "refusal")), box.ledger()["recovery_prs"]) == (1, 0)

        world.comment(pr, "/reingest approve", MAINTAINER)
        assert on_an_empty_home("third") == ["recovered"]
        [audit] = marked(world, "audit")
        assert f"| Approved | [{MAINTAINER}](" in audit.body
        ledger = box.ledger()
        assert (ledger["rows_published"], ledger["gpu_jobs_started"]) == (
            ledger["rows_expected"],
            0,
        )
