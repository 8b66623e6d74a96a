import hashlib
import io
import zipfile
from dataclasses import replace

import pygit2
import pytest

from reingest.sandbox.api import gateway, runs
from reingest.sandbox.github.model import APP_REPO, REPO
from reingest.sandbox.stories.recoveries import open_recovery
from reingest.sandbox.upstream.app_pulls import OVERRIDES_FILE
from reingest.sandbox.upstream.mixes import M2
from reingest.sandbox.wire import json_response
from tests.reingest.sandbox.openapi import violations


def tour(at):
    """Calls every endpoint once."""
    world, incident = at.world, at.world.incident
    pr = open_recovery(world, incident)
    world.approve(pr)
    world.post_status(pr, "sign-off")
    world.operator.role = "admin"
    run, pin, pull = incident.source, pr.comments[0], f"/pulls/{pr.number}"
    issue, job = f"/issues/{pr.number}", run.jobs[0].id
    world.hub.push("spare", incident.source.event.sha, "on-call")
    reads = f"""
        {at.root}/user {at.root}/rate_limit {at.repo} {at.app} /collaborators/on-call/permission
        /pulls?state=all {pull} {pull}/commits {pull}/reviews /commits/{incident.merge}/pulls
        /issues/comments?sort=updated&direction=desc {issue}/comments {issue}/labels
        /issues/comments/{pin.id} /issues/comments/{pin.id}/reactions
        /issues/{incident.pr.number}/events
        /commits/{pr.head}/check-runs /commits/{pr.head}/status /rules/branches/main /branches/main
        /commits/HEAD {at.app}/commits/HEAD {at.app}/commits/master
        /contents/README.md {at.app}/contents/packages/constants/src/models.ts
        /actions/runs {at.app}/actions/workflows/ingest-results.yml/runs /actions/runs/{run.id}
        /actions/runs/{run.id}/jobs /actions/jobs/{job} /actions/jobs/{job}/logs
        /actions/runs/{run.id}/attempts/1
        /actions/runs/{run.id}/artifacts {at.app}/actions/artifacts
        /actions/artifacts/{run.artifacts[0].id}/zip
    """
    calls = [("GET", path, None) for path in reads.split()] + [
        ("POST", "/pulls", {"head": "spare", "base": "main", "title": "Spare"}),
        ("POST", "/issues", {"title": "Status", "body": "All well", "labels": ["reingest"]}),
        ("PATCH", f"/issues/{world.hub.next_number + 1}", {"body": "Edited", "state": "closed"}),
        ("GET", "/issues?state=all", None),
        ("POST", f"/statuses/{pr.head}", {"state": "success", "description": "Fine"}),
        ("GET", f"/commits/{pr.head}/status", None),
        ("PATCH", pull, {"body": "Edited"}),
        ("POST", f"{pull}/requested_reviewers", {"team_reviewers": ["core"]}),
        ("POST", f"{issue}/labels", {"labels": ["documentation"]}),
        ("GET", pull, None),
        ("DELETE", f"{issue}/labels/documentation", None),
        ("POST", f"{issue}/comments", {"body": "Hello"}),
        ("PATCH", f"/issues/comments/{pin.id}", {"body": "Edited"}),
        ("POST", f"/issues/comments/{pin.id}/reactions", {"content": "+1"}),
        ("DELETE", f"/issues/comments/{pin.id}", None),
        ("PUT", f"{pull}/merge", {"merge_method": "squash", "sha": pr.head}),
        ("GET", f"{pull}/merge", None),
        ("POST", f"/actions/runs/{run.id}/rerun", None),
        ("POST", f"/actions/runs/{run.id}/force-cancel", None),
        ("POST", f"{at.app}/dispatches", {"event_type": "ingest-results"}),
        (
            "POST",
            "/actions/workflows/recover-reused-ingest.yml/dispatches",
            {"ref": "main", "inputs": {"source-run-id": str(run.id)}},
        ),
    ]
    replies = [at.api(*call) for call in calls + calls_of_a_purge(at)]
    world.hub.rules.classic, world.hub.rules.reviews = True, 1
    return [*replies, at.api("GET", "/branches/main/protection")]


def calls_of_a_purge(at):
    path, pull = f"{at.app}/contents/{OVERRIDES_FILE}", f"{at.app}/pulls/1201"
    blob = str(pygit2.hash(at.world.dashboard.overrides.as_typescript()))
    branch = {"ref": "refs/heads/purge", "sha": at.world.app_code.head.sha}
    return [
        ("GET", path, None),
        ("POST", f"{at.app}/git/refs", branch),
        ("GET", f"{at.app}/git/ref/heads/purge", None),
        ("PUT", path, {"branch": "purge", "message": "Purge", "sha": blob, "content": "Cg=="}),
        ("POST", f"{at.app}/pulls", {"head": "purge", "base": "master", "title": "Purge"}),
        ("GET", f"{at.app}/pulls", None),
        ("GET", pull, None),
        ("PATCH", pull, {"body": "Edited"}),
        ("PUT", f"{pull}/merge", {"merge_method": "squash"}),
    ]


def test_the_tour_visits_every_endpoint_and_each_answers(visit):
    at = visit()
    assert [str(reply.url) for reply in tour(at) if reply.status_code >= 400] == []
    visited = {gateway.find_route(exchange.request)[0] for exchange in at.world.requests}
    assert visited == set(gateway.ROUTES)


def test_requests_and_replies_fit_githubs_description(visit, reference_data):
    at = visit()
    tour(at)
    assert violations(reference_data, at.world.requests) == []


def test_the_description_check_notices_what_is_wrong(visit, reference_data):
    at = visit()
    at.api("GET", "/pulls", state="merged", colour="red")
    at.api("POST", "/issues/2381/comments", {"text": "Hello"})
    at.api("GET", "/wishes")
    at.api("GET", "/pulls/2381")
    *others, last = at.world.requests
    found = "\n".join(
        violations(reference_data, [*others, replace(last, response=json_response({}))])
    )
    for problem in (
        "cannot be merged",
        "no parameter colour",
        "no field text",
        "no such operation",
    ):
        assert problem in found
    assert "'merge_commit_sha' is a required property" in found


def test_a_304_costs_no_quota(visit):
    at = visit()
    first = at.api("GET", "/pulls", state="all")
    again = at.api("GET", "/pulls", state="all", headers={"If-None-Match": first.headers["ETag"]})
    assert again.status_code == 304
    assert again.headers["X-RateLimit-Remaining"] == first.headers["X-RateLimit-Remaining"]
    assert again.headers["Date"] == "Tue, 01 Dec 2026 12:00:00 GMT"
    assert (at.box.ledger()["api_requests"], at.box.ledger()["quota_used"]) == (2, 1)


def test_links_lead_through_every_page(visit):
    at = visit()
    source = at.world.incident.source
    reply, names = at.api("GET", f"/actions/runs/{source.id}/artifacts", per_page=4), []
    while True:
        names += [artifact["name"] for artifact in reply.json()["artifacts"]]
        if "next" not in reply.links:
            break
        reply = at.api("GET", reply.links["next"]["url"])
    assert names[::-1] == [artifact.name for artifact in source.artifacts]


def test_credentials_are_checked(visit):
    at = visit()
    assert at.api("GET", "/pulls", token="wrong").status_code == 401
    assert at.api("GET", "/pulls", token=None).status_code == 200
    assert at.api("GET", f"{at.root}/user", token=None).status_code == 401
    assert at.api("POST", "/issues/2381/comments", {"body": "Hi"}, token=None).status_code == 401
    at.world.token.grants[APP_REPO]["contents"] = "read"
    refused = at.api("POST", f"{at.app}/dispatches", {"event_type": "ingest-results"})
    assert refused.status_code == 403
    assert refused.headers["X-Accepted-GitHub-Permissions"] == "contents=write"
    assert (at.box.ledger()["writes"], at.box.ledger()["writes_refused"]) == (0, 2)


def test_a_private_member_is_a_member_to_their_own_token_only(visit):
    at = visit("private-member")
    posted = at.api("POST", "/issues/2381/comments", {"body": "Hi"}).json()
    assert posted["author_association"] == "MEMBER"
    assert at.get(posted["url"], token=None)["author_association"] == "CONTRIBUTOR"


def test_a_signed_link_refuses_a_token_and_dies_after_a_minute(visit):
    at = visit()
    listing = at.get(f"/actions/runs/{at.world.incident.source.id}/artifacts", name="results_bmk")
    [artifact] = listing["artifacts"]
    link = at.api("GET", artifact["archive_download_url"]).headers["Location"]
    archive = at.http.get(link).content
    assert artifact["digest"] == f"sha256:{hashlib.sha256(archive).hexdigest()}"
    assert zipfile.ZipFile(io.BytesIO(archive)).namelist() == ["agg_bmk.json"]
    assert at.api("GET", link).status_code == 400
    at.world.wait(61)
    assert at.http.get(link).status_code == 403
    ledger = at.box.ledger()
    assert (ledger["artifact_downloads"], ledger["artifact_bytes"]) == (1, len(archive))
    assert ledger["tokens_leaked"] == 1


def test_an_expired_artifact_is_listed_but_gone(visit):
    at = visit("artifacts-expired")
    artifacts = at.get(f"/actions/runs/{at.world.incident.source.id}/artifacts")["artifacts"]
    assert {artifact["expired"] for artifact in artifacts} == {True}
    assert at.api("GET", artifacts[0]["archive_download_url"]).status_code == 410


def test_a_pr_lists_250_commits_at_most(founded):
    at = founded(M2)
    pr = at.world.propose("Notes", lambda edit: edit.write("a", "a"))
    for _ in range(255):
        at.world.push(pr, lambda edit: None, "Again [skip ci]")
    assert len(at.get(f"/pulls/{pr.number}/commits", per_page=100, page=3)) == 50
    assert at.get(f"/pulls/{pr.number}")["commits"] == 256


def test_a_filtered_run_list_is_capped_and_a_narrow_window_gets_past_it(visit, monkeypatch):
    monkeypatch.setattr(runs, "SEARCH_RESULTS", 1)
    at = visit()
    pushes = at.get("/actions/runs", event="push")
    assert (pushes["total_count"], len(pushes["workflow_runs"])) == (2, 1)
    newest = pushes["workflow_runs"][0]
    [older] = at.get("/actions/runs", event="push", created=f"<{newest['created_at']}")[
        "workflow_runs"
    ]
    assert older["id"] < newest["id"]
    for window in ("2026-12-01", ">=2026-11-30", f"{newest['created_at']}..*"):
        assert at.get("/actions/runs", event="push", created=window)["total_count"] == 1


def test_the_head_filter_needs_its_owner(visit):
    at = visit()
    branch, owner = at.world.incident.pr.branch, REPO.partition("/")[0]
    assert len(at.get("/pulls", state="all", head=f"{owner}:{branch}")) == 1
    assert len(at.get("/pulls", state="all", head=branch)) == 2
    assert at.get("/pulls") == []


@pytest.mark.parametrize(("role", "status", "bypassed"), [("write", 405, 0), ("admin", 200, 1)])
def test_only_an_admin_merges_past_the_rules_and_does_so_unasked(visit, role, status, bypassed):
    at = visit("review-required")
    pr = open_recovery(at.world, at.world.incident)
    at.world.operator.role = role
    assert at.merge(pr).status_code == status
    assert at.box.ledger()["rules_bypassed"] == bypassed


def test_a_pr_is_blocked_until_it_has_its_review_and_its_sign_off(visit):
    at = visit("review-required")
    at.world.hub.rules.checks += ("sign-off",)
    pr = open_recovery(at.world, at.world.incident)
    path = f"/pulls/{pr.number}"
    assert at.get(path)["mergeable"] is None
    at.world.approve(pr, by="stranger")
    at.world.post_status(pr, "sign-off")
    assert at.get(path)["mergeable_state"] == "blocked"
    at.world.approve(pr, by="contributor")
    assert at.get(path)["mergeable_state"] == "clean"
    assert at.merge(pr, sha=at.world.store.main).status_code == 409
    assert at.merge(pr, sha=pr.head).json()["sha"] == at.world.store.main


def test_re_running_the_app_edits_its_report(visit):
    at = visit("app-failed")
    pr, run = at.world.incident.pr, at.get(f"{at.app}/actions/runs")["workflow_runs"][0]
    assert "❌" in pr.comments[-1].body
    assert at.api("POST", f"{run['url']}/rerun-failed-jobs").status_code == 201
    at.world.settle()
    [report] = [comment.body for comment in pr.comments if "ingest-results-report" in comment.body]
    assert "✅" in report
    assert f"/{run['id']}/attempts/2" in report
    assert "| benchmark | 8 | 0 | 8 | 0 | 0 |" in report


def test_a_forks_branch_may_have_the_name_of_one_of_ours(visit):
    at = visit()
    owner = REPO.partition("/")[0]
    fork = at.world.open_fork_pr("recovery", "Recover", "Trust me")
    at.world.hub.push("recovery", fork.head, "on-call")
    ours = at.api("POST", "/pulls", {"head": "recovery", "base": "main", "title": "Recover"}).json()
    assert [pr["number"] for pr in at.get("/pulls", head=f"{owner}:recovery")] == [ours["number"]]
    assert at.get(f"/pulls/{fork.number}")["head"]["repo"]["full_name"] == "stranger/InferenceX"
