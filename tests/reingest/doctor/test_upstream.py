import pytest

from reingest.doctor.upstream import check_upstream
from reingest.sandbox.faults import UNAVAILABLE
from reingest.sandbox.github.model import APP_REPO, REPO
from reingest.services import Services
from reingest.settings import configure
from tests.recoveries import open_desk


@pytest.fixture
def examine(tmp_path):
    """The findings by check, after a change to the scenario's world."""

    def examine(change, scenario="forgot-reuse"):
        with open_desk(scenario, tmp_path) as desk:
            change(desk.world)
            with desk.services() as services:
                checkups = list(check_upstream(services))
            assert desk.counted("writes") == 0
        examine.checkups = {checkup.name: checkup for checkup in checkups}
        return {each.name: each.findings[0].id for each in checkups if each.findings}

    return examine


def say_something(world):
    world.comment(world.incident.pr, "Thanks", by=world.operator.login)


def test_a_sound_setup_says_what_it_saw(examine):
    assert examine(lambda world: setattr(world.hub.rules, "reviews", 1)) == {}
    assert examine.checkups["workflows"].summary.startswith("merge-ingest")
    assert "1 review, asked of" in examine.checkups["merge rules"].summary


def test_a_bad_token_is_one_finding(examine):
    assert examine(lambda world: world.hub.tokens.clear()) == {"token": "check-failed"}
    assert list(examine.checkups) == ["token", "dashboard"]


@pytest.mark.parametrize("scope", ["pull_requests", "contents", "actions"])
def test_a_missing_permission_is_named(examine, scope):
    found = examine(lambda world: world.token.grants[REPO].update({scope: "read"}))
    assert found == {"permissions": "check-failed"}
    assert f"{scope}=write" in examine.checkups["permissions"].findings[0].message


@pytest.mark.parametrize("scope", ["issues", "statuses"])
def test_posting_needs_more_permissions(desk_for, scope):
    desk = desk_for("forgot-reuse")

    def findings(post_on_github):
        desk.settings["post_on_github"] = post_on_github
        with desk.services() as services:
            return [f.message for each in check_upstream(services) for f in each.findings]

    assert (findings("true"), desk.counted("writes")) == ([], 0)
    desk.world.token.grants[REPO][scope] = "read"
    assert findings("false") == []
    [refusal] = findings("true")
    assert f"{scope}=write" in refusal


@pytest.mark.parametrize("scope", ["contents", "pull_requests"])
def test_the_apps_repository(examine, scope):
    read_only = examine(lambda world: world.token.grants[APP_REPO].update({scope: "read"}))
    assert read_only == {"app": "app-read-only"}
    assert examine(lambda world: world.token.grants.pop(APP_REPO)) == {"app": "app-unreadable"}


@pytest.mark.parametrize(
    ("scenario", "remedy"),
    [("private-member", "Make the membership public"), ("unauthorized-token", "public member")],
)
def test_a_pin_that_would_be_ignored(examine, scenario, remedy):
    assert examine(say_something, scenario) == {"pin": "pin-unauthorized"}
    assert remedy in examine.checkups["pin"].findings[0].remedy


def test_an_association_shows_only_on_a_comment(examine):
    assert examine(lambda world: None, "push-sweep-skipped") == {"pin": "pin-untested"}
    assert examine(say_something, "push-sweep-skipped") == {}


def test_a_repository_without_squash_merges(examine):
    found = examine(lambda world: setattr(world.hub.rules, "allows_squash", False))
    assert found == {"merge rules": "squash-disabled"}


def test_a_review_that_nobody_can_be_asked_for(examine):
    def disown(world):
        world.hub.rules.reviews = 1
        world.merge(world.propose("Disown", lambda edit: edit.write(".github/CODEOWNERS", "")))

    assert examine(disown) == {"merge rules": "no-reviewers"}


def test_a_dashboard_that_is_down(examine):
    found = examine(lambda world: world.faults.before("workflow-info", UNAVAILABLE, times=99))
    assert found == {"dashboard": "dashboard-unreadable"}


@pytest.mark.parametrize(
    ("rule", "value", "finding"),
    [
        ("merge_methods", ("rebase",), "squash-disabled"),
        ("signatures", True, "signatures-required"),
    ],
)
def test_a_ruleset_that_would_block_our_merge(examine, rule, value, finding):
    assert examine(lambda world: setattr(world.hub.rules, rule, value)) == {"merge rules": finding}


@pytest.mark.parametrize(
    ("scenario", "level"), [("forgot-reuse", "warn"), ("push-sweep-skipped", "stop")]
)
def test_a_token_without_the_workflow_scope(examine, scenario, level):
    examine(lambda world: setattr(world.token, "scopes", ("repo",)), scenario)
    [finding] = examine.checkups["permissions"].findings
    assert (finding.id, finding.level) == ("workflow-scope-missing", level)


def test_a_probe_that_proves_nothing_says_so(examine):
    def hide_what_is_missing(world):
        world.faults.finds_run_first = True
        for repo in (REPO, APP_REPO):
            world.token.grants[repo]["actions"] = "read"

    assert examine(hide_what_is_missing) == {}
    assert examine.checkups["permissions"].summary == (
        "may read runs and checks, open PRs, push; not tested: cancel runs, push workflow changes"
    )
    assert examine.checkups["app"].summary.endswith("dispatch ingests; not tested: re-run them")


@pytest.mark.parametrize(("setting", "name"), [("repo", REPO), ("app_repo", APP_REPO)])
def test_a_renamed_repository(desk_for, setting, name):
    desk = desk_for("forgot-reuse")
    desk.world.hub.old_names["old/name"] = name
    env = desk.box.env | {f"REINGEST_{setting.upper()}": "old/name"}
    with Services(*configure({}, env, {}), clock=desk.clock, home=desk.home) as services:
        [finding] = [found for each in check_upstream(services) for found in each.findings]
    assert finding.message == f"old/name has been renamed; set {setting} to {name}"
