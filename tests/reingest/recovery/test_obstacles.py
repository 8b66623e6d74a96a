"""What GitHub would refuse halfway is found by the plan, before any write."""

import pytest

from reingest.errors import BadInput
from reingest.recovery.context import RecoveryRequest
from reingest.sandbox.github.model import APP_REPO, REPO
from reingest.sandbox.upstream.configs import FIXED_KEY
from reingest.sandbox.upstream.mixes import M1
from reingest.services import Services
from reingest.settings import configure
from tasks.planning import make_plan
from tests.recoveries import after_founding, ids


@pytest.mark.parametrize(
    ("rule", "value", "finding"),
    [
        ("allows_squash", False, "squash-disabled"),
        ("merge_methods", ("merge", "rebase"), "squash-disabled"),
        ("signatures", True, "signatures-required"),
    ],
)
def test_a_rule_that_would_block_the_merge(desk_for, rule, value, finding):
    desk = desk_for("forgot-reuse")
    setattr(desk.world.hub.rules, rule, value)
    report = desk.recover()
    assert (report.outcome, ids(report), desk.counted("writes")) == ("stopped", [finding], 0)


def test_a_route_without_a_pr_is_not_held_to_the_rules(desk_for):
    desk = desk_for("app-failed")
    desk.world.hub.rules.signatures, desk.world.token.scopes = True, ("repo",)
    assert desk.recover().outcome == "recovered"


def test_a_source_that_changes_a_workflow_needs_the_scope(desk_for):
    def events(world):
        pr = world.open_pr(FIXED_KEY)
        world.push(pr, lambda edit: edit.write(".github/workflows/lint.yml", "on: push\n"))
        world.sweep(pr)
        world.target = pr.url
        world.merge(pr)

    desk = desk_for(after_founding(events, M1))  # which needs the carrier
    desk.world.token.scopes = ("repo",)
    assert (ids(desk.recover()), desk.counted("writes")) == (["workflow-scope-missing"], 0)
    refused = desk.recover(accept=["workflow-scope-missing"]).findings[-1]
    assert refused.id == "push-refused"
    assert "without `workflow` scope" in refused.evidence[0]
    desk.world.token.scopes = ("repo", "workflow")
    assert (desk.recover().outcome, desk.counted("recovery_prs")) == ("recovered", 1)


def test_a_missing_scope_only_warns_where_no_workflow_is_changed(desk_for):
    desk = desk_for("forgot-reuse")
    desk.world.token.scopes = ("repo",)
    report = desk.recover()
    assert (report.outcome, ids(report)) == ("recovered", ["workflow-scope-missing"])


@pytest.mark.parametrize(("setting", "name"), [("repo", REPO), ("app_repo", APP_REPO)])
def test_a_renamed_repository_is_named(desk_for, setting, name):
    desk = desk_for("app-failed")
    desk.world.hub.old_names["old/name"] = name
    env = desk.box.env | {f"REINGEST_{setting.upper()}": "old/name"}
    with (
        Services(*configure({}, env, {}), clock=desk.clock, home=desk.home) as services,
        pytest.raises(BadInput, match=f"set {setting} to {name}$"),
    ):
        make_plan(services, RecoveryRequest(str(desk.world.incident.pr.number)))
